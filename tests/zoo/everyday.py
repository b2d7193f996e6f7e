"""Policies in the styles in which people write them. All must compile as they stand. Not all are good."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

STEP = 2.0


class Rebinds:
    """Exp3 against Hedge, with multiplicative weights and a field that `act` creates."""

    def __init__(self, problem, rng):
        self.problem, self.rng = problem, rng
        self.w, self.v = np.ones(problem.n_arms), np.ones(problem.n_resources + 1)
        self.eta = math.sqrt(math.log(problem.n_arms) / (problem.n_arms * problem.horizon))

    def act(self):
        self.p = (1 - self.eta) * self.w / self.w.sum() + self.eta / len(self.w)
        return self.rng.choice(len(self.p), p=self.p)

    def observe(self, arm, reward, cost):
        usage = np.append(cost, self.problem.rho)
        gain = (self.problem.rho * reward + 1 - np.dot(self.v / np.sum(self.v), usage)) / 2
        estimate = np.zeros_like(self.w)
        estimate[arm] = (1 - gain) / self.p[arm]
        self.w = self.w * np.exp(-self.eta * estimate)
        self.w /= self.w.max()
        self.v = self.v * np.exp(self.eta * usage)
        self.v = self.v / self.v.sum()


class Means:
    def __init__(self, problem, rng):
        self.n, self.d, self.rho, self.rng = problem.n_arms, problem.n_resources, problem.rho, rng
        self.counts = np.zeros(self.n, dtype=int)
        self.rewards, self.costs = np.zeros(self.n), np.zeros((self.n, self.d))
        self.prices, self.t = 0, 0

    @property
    def step(self):
        return STEP / np.sqrt(self.t)

    def observe(self, arm, reward, cost):
        self.t += 1
        self.counts[arm] += 1
        self.rewards[arm] += reward
        self.costs[arm] += cost
        self.prices = np.clip(self.prices + self.step * (cost - self.rho), 0, 1 / self.rho)


class Inherits(Means):
    """UCB against prices, which start as the integer 0."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.history = []

    def act(self):
        if (self.counts == 0).any():
            return int(np.argmin(self.counts))
        bonus = np.sqrt(2 * np.log(self.t) / self.counts)
        low = np.maximum(self.costs / self.counts[:, None] - bonus[:, None], 0)
        score = np.minimum(self.rewards / self.counts + bonus, 1) - low @ self.prices
        score[-1] = 0
        return np.argmax(score)

    def observe(self, arm, reward, cost):
        super().observe(arm, reward, cost)
        self.history.append((arm, reward))


class Mixes(Means):
    """ε-greedy, which answers with an arm or with a distribution."""

    def act(self):
        if self.t < self.n or self.rng.random() < self.t ** (-1 / 3):
            return np.full(self.n, 1 / self.n)
        with np.errstate(divide="ignore", invalid="ignore"):
            net = np.where(
                self.counts > 0, (self.rewards - (self.costs * self.prices).sum(axis=1)) / self.counts, np.inf
            )
        return self.rng.choice(np.flatnonzero(net == net.max()))


class Samples(Means):
    """Thompson sampling."""

    def act(self):
        if not self.t:
            return self.rng.integers(self.n)
        theta = self.rng.beta(1 + self.rewards, 1 + self.counts - self.rewards)
        spread = 1 / np.sqrt(1 + self.counts)[:, np.newaxis]
        costs = self.rng.normal(self.costs * spread**2, spread)
        return (theta - costs.dot(self.prices))[:-1].argmax()


def softmax(x, temperature=1.0):
    e = np.exp((x - np.max(x)) / temperature)
    return e / e.sum()


def onto_simplex(v):
    u = np.sort(v)[::-1]
    sums = np.cumsum(u) - 1
    k = np.nonzero(u - sums / np.arange(1, len(v) + 1) > 0)[0][-1]
    return np.maximum(v - sums[k] / (k + 1), 0)


@dataclass
class Weights:
    size: int
    rate: float = 0.05
    scores: np.ndarray = field(init=False)

    def __post_init__(self):
        self.scores = np.zeros(self.size)

    def __call__(self):
        return softmax(self.scores, temperature=1 / self.rate)

    def update(self, gains):
        self.scores = self.scores + gains


class Restarts:
    """Full feedback, a nested learner that is replaced in each epoch, and a projection."""

    def __init__(self, problem, rng):
        self.problem, self.learner, self.t, self.epoch = problem, None, 0, 0
        self.y = np.ones(problem.n_resources + 1) / (problem.n_resources + 1)

    def act(self):
        if self.learner is None or self.t == 2**self.epoch:
            self.epoch += 1
            self.learner = Weights(self.problem.n_arms, rate=2 ** (-self.epoch / 2))
        return self.learner()

    def observe_all(self, arm, rewards, costs):
        self.t += 1
        self.learner.update(rewards - costs @ self.y[:-1] / self.problem.rho)
        self.y = onto_simplex(self.y + 0.01 * np.concatenate([costs[arm], [self.problem.rho]]))


class Arm:
    __slots__ = ("cost", "pulls", "reward")

    def __init__(self, d):
        self.pulls, self.reward, self.cost = 0, 0, [0] * d

    def index(self, prices, t):
        if self.pulls == 0:
            return float("inf")
        net = self.reward - sum(p * c for p, c in zip(prices, self.cost, strict=True))
        return net / self.pulls + math.sqrt(2 * math.log(t) / self.pulls)


class Lists:
    """No NumPy at all."""

    def __init__(self, problem, rng):
        self.arms = [Arm(problem.n_resources) for _ in range(problem.n_arms)]
        self.prices, self.rho, self.t = [0.0] * problem.n_resources, problem.rho, 1

    def act(self):
        scores = [arm.index(self.prices, self.t) for arm in self.arms]
        return scores.index(max(scores))

    def observe(self, arm, reward, cost):
        played = self.arms[arm]
        played.pulls += 1
        played.reward += reward
        for j, c in enumerate(cost):
            played.cost[j] += c
        self.prices = [
            max(0, p + (c - self.rho) / self.t**0.5) for p, c in zip(self.prices, cost, strict=True)
        ]
        self.t += 1


class Window:
    """A sliding window of the loop's own rows, with settings and counts in dicts."""

    def __init__(self, problem, rng):
        self.config = {"window": 20, "mode": "ratio", "floor": 0.05}
        self.recent, self.pulls = deque(maxlen=self.config["window"]), defaultdict(int)
        self.value = dict.fromkeys(range(problem.null_arm), 1.0)
        self.pace, self.null = problem.pace, problem.null_arm

    def act(self):
        if self.recent and np.any(np.mean(self.recent, axis=0) > self.pace):
            return self.null
        return max(self.value, key=lambda arm: self.value[arm] + 1 / (1 + self.pulls[arm]))

    def observe(self, arm, reward, cost):
        self.recent.append(cost)
        if arm != self.null:
            self.pulls[arm] += 1
            worth = (
                reward / max(cost.max(), self.config["floor"]) if self.config["mode"] == "ratio" else reward
            )
            self.value[arm] += (worth - self.value[arm]) / self.pulls[arm]


class Aliases:
    """Keeps old arrays, views and second names."""

    def __init__(self, problem, rng):
        self.table = np.zeros((2, problem.n_arms))
        self.a = self.b = self.table[0]
        self.old, self.last, self.rho = None, None, problem.rho

    def act(self):
        return softmax(self.a + self.table[1] if self.old is None else 2 * self.b - self.old)

    def observe(self, arm, reward, cost):
        self.old = self.a
        self.b[arm] += 0.01 * (reward - cost.sum() * (self.last is not None and self.last[0] > self.rho))
        self.a = self.a * 0.999
        if arm == 0:
            self.b = self.a
        self.table[1, 1:] += 0.001 * self.table[0, :-1]
        self.last = cost


class Ridge:
    """LinUCB with prices, a model for each arm."""

    def __init__(self, problem, rng):
        n, m, d = problem.n_arms, problem.context_size, problem.n_resources
        self.A, self.b = [np.eye(m) for _ in range(n)], np.zeros((n, m, 1 + d))
        self.q, self.pace = np.zeros(d), problem.pace

    def act(self, context):
        self.x, scores = context, []
        for A, b in zip(self.A, self.b, strict=True):
            inverse = np.linalg.inv(A)
            forecast = context @ np.linalg.solve(A, b)
            scores.append(forecast[0] - forecast[1:] @ self.q + np.sqrt(context @ inverse @ context))
        return int(np.argmax(scores))

    def observe(self, arm, reward, cost):
        self.A[arm] += np.outer(self.x, self.x)
        self.b[arm] += np.outer(self.x, np.hstack([reward, cost]))
        self.q = np.maximum(0, self.q + 0.02 * (cost - self.pace))


class ShermanMorrison:
    """The same with a stack of inverses, and inverse gap weighting."""

    def __init__(self, problem, rng):
        n, m = problem.n_arms, problem.context_size
        self.inverse, self.b, self.t = np.stack([np.eye(m)] * n), np.zeros((n, m)), 0

    def act(self, context):
        self.x, self.t = np.asarray(context, dtype=float), self.t + 1
        forecast = ((self.inverse @ self.x) * self.b).sum(axis=-1)
        best = forecast.argmax()
        p = 1 / (len(forecast) + math.sqrt(self.t) * (forecast[best] - forecast))
        p[best] = 0
        p[best] = 1 - p.sum()
        return p

    def observe(self, arm, reward, cost):
        u = self.inverse[arm] @ self.x
        self.inverse[arm] -= np.outer(u, u) / (1 + self.x.dot(u))
        self.b[arm] += (reward - np.linalg.norm(cost)) * self.x


class Previews:
    """Dual mirror descent, with a ledger of its own."""

    def __init__(self, problem, rng):
        self.left, self.pace, self.mu = problem.budgets, problem.pace, np.full(problem.n_resources, 0.1)

    def act(self, rewards, costs):
        net = rewards - costs @ self.mu
        net[~np.all(costs <= self.left, axis=1)] = -np.inf
        return net.argmax()

    def observe(self, arm, reward, cost):
        self.left -= cost
        self.mu *= np.exp(0.01 * (cost - self.pace))


BLIND = [Rebinds, Inherits, Mixes, Samples, Restarts, Lists, Window, Aliases]
INFORMED = [Ridge, ShermanMorrison, Previews]
