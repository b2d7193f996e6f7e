"""Right policies as people write them: whole-array NumPy, lists, inheritance, fields that appear late."""

import math

import numpy as np


class Pacer:
    """Optimistic estimates, and prices by gradient descent."""

    def __init__(self, problem, rng):
        self.n, self.T, self.rho, self.rng = problem.n_arms, problem.horizon, problem.rho, rng
        self.pulls = np.zeros(self.n)
        self.reward, self.cost = np.zeros(self.n), np.zeros((self.n, problem.n_resources))
        self.price, self.t = np.zeros(problem.n_resources), 0
        self.pace, self.step = self.rho, 1 / (self.rho * math.sqrt(self.T))

    def values(self):
        return self.reward - self.cost @ self.price

    def bonus(self):
        return np.sqrt(math.log(self.T + 1) / self.pulls)

    def act(self):
        if self.t < self.n:
            return self.t
        return int(np.argmax(self.values() + (1 + self.price.sum()) * self.bonus()))

    def observe(self, arm, reward, cost):
        self.t += 1
        self.pulls[arm] += 1
        self.reward[arm] += (reward - self.reward[arm]) / self.pulls[arm]
        self.cost[arm] += (cost - self.cost[arm]) / self.pulls[arm]
        self.price = np.clip(self.price + self.step * (cost - self.pace), 0, 1 / self.rho)


class EpsilonGreedy(Pacer):
    """Explores with the textbook probability (n ln t/t)^(1/3), so its regret is of order T^(2/3)."""

    def epsilon(self):
        return (self.n * math.log(self.t) / self.t) ** (1 / 3)

    def act(self):
        if self.t < self.n:
            return self.t
        if self.rng.random() < self.epsilon():
            return int(self.rng.integers(self.n))
        return int(self.values().argmax())


class ExploreThenCommit(Pacer):
    """Each arm in turn, T^(2/3) (ln T)^(1/3) times."""

    def act(self):
        if self.t == 0:
            self.exploring = self.n * self.T ** (2 / 3) * math.log(self.T + 1) ** (1 / 3)
        return self.t % self.n if self.t < self.exploring else int(np.argmax(self.values()))


class GaussianThompson(Pacer):
    def act(self):
        noise = self.rng.normal(size=self.n) / np.sqrt(self.pulls + 1)
        return int(np.argmax(self.values() + (1 + self.price.sum()) * noise))


class Exp3Lagrange:
    """Exp3-IX on the Lagrangian, which returns its distribution."""

    def __init__(self, problem, rng):
        self.n, self.d, self.rho = problem.n_arms, problem.n_resources, problem.rho
        self.restart(problem.horizon)

    def restart(self, rounds):
        self.loss, self.price = np.zeros(self.n), np.zeros(self.d)
        self.eta = math.sqrt(2 * math.log(self.n) / (self.n * rounds))
        self.step = 1 / (self.rho * math.sqrt(rounds))

    def act(self):
        w = np.exp(-self.eta * (self.loss - self.loss.min()))
        self.p = w / w.sum()
        return self.p

    def learn(self, arm, gain):
        self.loss[arm] += (1 - gain) / (self.p[arm] + self.eta / 2)

    def observe(self, arm, reward, cost):
        self.learn(arm, (self.rho * (reward - self.price @ cost) + 1) / (1 + self.rho))
        self.price = np.maximum(self.price + self.step * (cost - self.rho), 0)
        self.price /= max(1.0, self.rho * self.price.sum())


class Doubling(Exp3Lagrange):
    """Forgets everything whenever the time has doubled, so its regret is a saw."""

    GROWTH = 2

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.length = self.left = 0

    def act(self):
        if self.left == 0:
            self.left = self.length = max(self.GROWTH * self.length, 8)
            self.restart(self.length)
        self.left -= 1
        return self.distribution()

    def distribution(self):
        return Exp3Lagrange.act(self)


class Exp3P1(Doubling):
    """Exp3.P.1 of Auer, Cesa-Bianchi, Freund and Schapire (2002), at δ = 0.01. Its constant is large."""

    def restart(self, rounds):
        super().restart(rounds)
        r = math.log2(rounds)
        self.alpha = 2 * math.sqrt(math.log(self.n * rounds * (r + 1) * (r + 2) / 0.01) / (self.n * rounds))
        self.gamma = min(3 / 5, 2 * math.sqrt(3 / 5 * self.n * math.log(self.n) / rounds))
        self.eta = self.gamma / (3 * self.n)

    def distribution(self):
        self.p = (1 - self.gamma) * Exp3Lagrange.act(self) + self.gamma / self.n
        return self.p

    def learn(self, arm, gain):
        self.loss -= self.alpha / self.p
        self.loss[arm] -= gain / self.p[arm]


class BangPerBuck:
    """The best ratio of optimistic reward to priced cost, in lists. Time is the last resource."""

    def __init__(self, problem, rng):
        self.K, self.rho, self.log = problem.null_arm, problem.rho, math.log(problem.horizon + 1)
        self.weights = [1.0] * (problem.n_resources + 1)
        self.rate = math.sqrt(math.log(len(self.weights)) / problem.budget)
        self.count, self.earned = [0] * self.K, [0.0] * self.K
        self.spent = [[0.0] * problem.n_resources for _ in range(self.K)]

    def radius(self, arm):
        return math.sqrt(self.log / self.count[arm])

    def ratio(self, arm):
        if self.count[arm] == 0:
            return math.inf
        radius, n = self.radius(arm), self.count[arm]
        bill = sum(self.weights[j] * max(s / n - radius, 0.0) for j, s in enumerate(self.spent[arm]))
        return (self.earned[arm] / n + radius) / (bill + self.weights[-1] * self.rho + 1e-300)

    def act(self):
        return max(range(self.K), key=self.ratio)

    def observe(self, arm, reward, cost):
        self.count[arm] += 1
        self.earned[arm] += reward
        for j, c in enumerate(cost):
            self.spent[arm][j] += c
            self.weights[j] *= 1 + self.rate * c
        self.weights[-1] *= 1 + self.rate * self.rho
        total = sum(self.weights)
        self.weights = [w / total for w in self.weights]
