"""Right learners, written from the textbooks and not from bwk_ref. Gains are in [0, 1]."""

import math

import numpy as np


def exponential(scores, rate, p):
    top = scores[0]
    for i in range(len(p)):
        top = max(top, scores[i])
    total = 0.0
    for i in range(len(p)):
        p[i] = math.exp(rate * (scores[i] - top))
        total += p[i]
    for i in range(len(p)):
        p[i] /= total


class Hedge:
    def __init__(self, game, rng):
        self.n, self.T = game.n_actions, game.horizon
        self.eta = math.sqrt(8 * math.log(self.n) / self.T)
        self.score, self.p, self.t = np.zeros(self.n), np.zeros(self.n), 1

    def rate(self):
        return self.eta

    def act(self):
        exponential(self.score, self.rate(), self.p)
        return self.p

    def observe_all(self, gains):
        self.t += 1
        for i in range(self.n):
            self.score[i] += gains[i]


class AnytimeHedge(Hedge):
    def rate(self):
        return math.sqrt(math.log(self.n) / self.t)


class Exp3:
    """On losses, with no mixing. Subclasses set gamma (uniform mixing) and change the estimate."""

    def __init__(self, game, rng):
        self.n, self.T = game.n_actions, game.horizon
        self.eta, self.gamma = math.sqrt(2 * math.log(self.n) / (self.n * self.T)), 0.0
        self.score, self.p, self.t = np.zeros(self.n), np.zeros(self.n), 1

    def rate(self):
        return self.eta

    def act(self):
        exponential(self.score, self.rate(), self.p)
        for i in range(self.n):
            self.p[i] += self.gamma * (1 / self.n - self.p[i])
        return self.p

    def observe(self, action, gain):
        self.t += 1
        self.credit(action, gain)

    def credit(self, action, gain):
        self.score[action] -= (1 - gain) / self.p[action]


class AnytimeExp3(Exp3):
    def rate(self):
        return math.sqrt(math.log(self.n) / (self.n * self.t))


class Exp3IX(Exp3):
    def credit(self, action, gain):
        self.score[action] -= (1 - gain) / (self.p[action] + self.eta / 2)


class AuerExp3(Exp3):
    """The original: weighted gains, with uniform exploration."""

    def __init__(self, game, rng):
        super().__init__(game, rng)
        self.gamma = min(1.0, math.sqrt(self.n * math.log(self.n) / ((math.e - 1) * self.T)))
        self.eta = self.gamma / self.n

    def credit(self, action, gain):
        self.score[action] += gain / self.p[action]


class Exp3P(Exp3):
    def __init__(self, game, rng):
        super().__init__(game, rng)
        n, T = self.n, self.T
        self.eta = 0.95 * math.sqrt(math.log(n) / (n * T))
        self.gamma = min(1.0, 1.05 * math.sqrt(n * math.log(n) / T))
        self.beta = math.sqrt(math.log(n / 0.01) / (n * T))

    def credit(self, action, gain):
        for i in range(self.n):
            self.score[i] += (self.beta + (gain if i == action else 0.0)) / self.p[i]


class PriceDescent:
    """Projected gradient descent on prices in {λ ≥ 0, Σ λ ≤ 1/ρ}: the interface of bwk_ref.Prices."""

    def __init__(self, d, horizon, rho):
        self.price, self.cap, self.step = np.zeros(d), 1 / rho, 1 / (rho * math.sqrt(d * horizon))

    def prices(self):
        return self.price

    def update(self, excess):
        for j in range(len(self.price)):
            self.price[j] += self.step * excess[j]
        self.project()

    def project(self):
        for _ in range(len(self.price) + 1):
            total, positive = 0.0, 0
            for j in range(len(self.price)):
                self.price[j] = max(self.price[j], 0.0)
                total += self.price[j]
                positive += int(self.price[j] > 0)
            if total <= self.cap:
                return
            for j in range(len(self.price)):
                self.price[j] = max(self.price[j] - (total - self.cap) / positive, 0.0)


class SlowPriceDescent(PriceDescent):
    """The step 1/√T, from the middle of the range."""

    def __init__(self, d, horizon, rho):
        super().__init__(d, horizon, rho)
        self.price[:], self.step = self.cap / (2 * d), 1 / math.sqrt(horizon)
