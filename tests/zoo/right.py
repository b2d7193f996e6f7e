"""Right policies, written from the papers and not from bwk_ref."""

import math
import random
from types import SimpleNamespace

import numpy as np

from . import learners
from .learners import exponential


def game(n, problem):
    return SimpleNamespace(n_actions=n, horizon=problem.horizon, rho=problem.budget / problem.horizon)


def draw(p, u):
    for i in range(len(p) - 1):
        u -= p[i]
        if u < 0:
            return i
    return len(p) - 1


class Lagrangian:
    """The lecture's algorithm, but for how it is told the outcomes. It returns distributions."""

    Primal, Dual = learners.Exp3P, learners.Hedge

    def __init__(self, problem, rng):
        self.n, self.d, self.rho = problem.n_arms, problem.n_resources, problem.budget / problem.horizon
        self.primal = self.Primal(game(self.n, problem), rng)
        self.dual = self.Dual(game(self.d + 1, problem), rng)
        self.usage, self.gains = np.full(self.d + 1, self.rho), np.zeros(self.n)

    def act(self):
        return self.primal.act()

    def gain(self, reward, cost):
        y = self.dual.act()
        priced = y[self.d] * self.rho
        for j in range(self.d):
            priced += y[j] * cost[j]
        return (self.rho * reward + 1 - priced) / (1 + self.rho)

    def charge(self, cost):
        for j in range(self.d):
            self.usage[j] = cost[j]
        self.dual.observe_all(self.usage)


class Lecture(Lagrangian):
    def observe(self, arm, reward, cost):
        self.primal.observe(arm, self.gain(reward, cost))
        self.charge(cost)


class LagrangeIX(Lecture):
    Primal = learners.Exp3IX


class LagrangeExp3(Lecture):
    Primal = learners.Exp3


class LagrangeAuer(Lecture):
    Primal = learners.AuerExp3


class LagrangeAnytime(Lecture):
    Primal, Dual = learners.AnytimeExp3, learners.AnytimeHedge


class LagrangeFull(Lagrangian):
    Primal = learners.Hedge

    def observe_all(self, arm, rewards, costs):
        for i in range(self.n):
            self.gains[i] = self.gain(rewards[i], costs[i])
        self.primal.observe_all(self.gains)
        self.charge(costs[arm])


class Priced:
    """Castiglioni, Celli and Kroer: prices by gradient descent. It draws its own arms."""

    Primal, Dual = learners.Exp3IX, learners.PriceDescent

    def __init__(self, problem, rng):
        self.n, self.d, self.rho = problem.n_arms, problem.n_resources, problem.budget / problem.horizon
        self.primal = self.Primal(game(self.n, problem), rng)
        self.dual, self.rng = self.Dual(self.d, problem.horizon, self.rho), rng
        self.excess = np.zeros(self.d)

    def act(self):
        return draw(self.primal.act(), self.rng.random())

    def penalty(self, cost):
        total = 0.0
        for j in range(self.d):
            total += self.dual.prices()[j] * cost[j]
        return total

    def observe(self, arm, reward, cost):
        self.primal.observe(arm, (self.rho * (reward - self.penalty(cost)) + 1) / (1 + self.rho))
        for j in range(self.d):
            self.excess[j] = cost[j] - self.rho
        self.dual.update(self.excess)


class PricedSlowly(Priced):
    Primal, Dual = learners.Exp3P, learners.SlowPriceDescent


class Guarded:
    """Exp3-IX and prices, with a ledger of its own."""

    def __init__(self, problem, rng):
        self.inner, self.null, self.live = Priced(problem, rng), problem.null_arm, True
        self.left, self.t = np.full(problem.n_resources, float(problem.budget)), 0

    def can_pay(self):
        return self.left.min() >= 1

    def act(self):
        self.live = self.can_pay()
        return self.inner.act() if self.live else self.null

    def book(self, arm, reward, cost):
        for j in range(len(cost)):
            self.left[j] -= cost[j]

    def observe(self, arm, reward, cost):
        self.book(arm, reward, cost)
        self.t += 1
        if self.live:
            self.inner.observe(arm, reward, cost)


class Estimates:
    """Counts and sums for each real arm. `value` and `use` are what the subclass plans with."""

    def __init__(self, problem, rng):
        self.K, self.d, self.T, self.B = (
            problem.null_arm,
            problem.n_resources,
            problem.horizon,
            problem.budget,
        )
        self.pulls, self.sums = np.zeros(self.K), np.zeros((self.K, 1 + self.d))
        self.value, self.use = np.ones(self.K), np.zeros((self.K, self.d))
        self.log, self.rng, self.t = math.log(4 * (self.K + 1) * (self.d + 1) * self.T / 0.05), rng, 0

    def radius(self, mean, pulls):
        return math.sqrt(self.log / (2 * pulls))

    def observe(self, arm, reward, cost):
        self.t += 1
        if arm < self.K:
            self.pulls[arm] += 1
            pulls = self.pulls[arm]
            self.sums[arm, 0] += reward
            mean = self.sums[arm, 0] / pulls
            self.value[arm] = min(1.0, mean + self.radius(mean, pulls))
            for j in range(self.d):
                self.sums[arm, 1 + j] += cost[j]
                mean = self.sums[arm, 1 + j] / pulls
                self.use[arm, j] = max(0.0, mean - self.radius(mean, pulls))


class PrimalDual(Estimates):
    """Badanidiyuru, Kleinberg and Slivkins: the best ratio of optimistic reward to priced cost."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.load, self.v = np.zeros(self.d + 1), np.zeros(self.d + 1)
        self.rate = math.log1p(math.sqrt(math.log(self.d + 1) / self.B))

    def radius(self, mean, pulls):
        return math.sqrt(2 * self.log * mean / pulls) + 2 * self.log / pulls

    def time_cost(self):
        return self.B / self.T

    def weigh(self):
        exponential(self.load, self.rate, self.v)

    def act(self):
        if self.t < self.K:
            return self.t
        self.weigh()
        best, ratio = self.K, 0.0
        for arm in range(self.K):
            price = self.v[self.d] * self.time_cost() + 1e-300
            for j in range(self.d):
                price += self.v[j] * self.use[arm, j]
            if self.value[arm] / price > ratio:
                best, ratio = arm, self.value[arm] / price
        for j in range(self.d):
            self.load[j] += self.use[best, j] if best < self.K else 0.0
        self.load[self.d] += self.time_cost()
        return best


class Planner(Estimates):
    """Plays the LP's mixture. To save time it plans again only when 2% more rounds have passed."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace, self.due, self.x = self.B / self.T, 0, np.zeros(self.K + 1)
        self.table, self.basis = np.zeros((self.d + 2, self.K + self.d + 2)), np.zeros(self.d + 1, np.int64)

    def act(self):
        if self.t >= self.due:
            self.due = self.t + self.t // 50
            self.plan()
        return self.x

    def plan(self):
        self.solve()

    def solve(self):
        """The simplex method with Bland's rule, from the null arm."""
        K, d, table = self.K, self.d, self.table
        table[:] = 0.0
        for row in range(d + 1):
            for arm in range(K):
                table[row, arm] = self.use[arm, row] if row < d else 1.0
                table[-1, arm] = -self.value[arm]
            table[row, K + row], table[row, -1], self.basis[row] = 1.0, self.pace if row < d else 1.0, K + row
        for _ in range(200):
            column, row = 0, -1
            while column <= K + d and table[-1, column] > -1e-12:
                column += 1
            if column > K + d:
                break
            for i in range(d + 1):
                if table[i, column] > 1e-9 and (
                    row < 0 or table[i, -1] * table[row, column] < table[row, -1] * table[i, column]
                ):
                    row = i
            table[row] /= table[row, column]
            for i in range(d + 2):
                if i != row:
                    table[i] -= table[i, column] * table[row]
            self.basis[row] = column
        self.x[:] = 0.0
        for row in range(d + 1):
            if self.basis[row] < K:
                self.x[self.basis[row]] = max(table[row, -1], 0.0)
        self.x[K] = max(1 - self.x.sum(), 0.0)
        total = self.x.sum()
        for arm in range(K + 1):
            self.x[arm] /= total


class UcbBwK(Planner):
    """Agrawal and Devanur, holding back the ε that the explicit analysis needs."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        n = self.K + 1
        self.pace *= max(1 - (n + (2 * math.sqrt(n) + 1) * math.sqrt(2 * self.log * self.T)) / self.B, 0.0)


class Thompson(Planner):
    """Ferreira, Simchi-Levi and Wang's TS-fixed, with Beta posteriors."""

    def sample(self, arm, column):
        total = self.sums[arm, column]
        return self.rng.beta(1 + total, 1 + max(self.pulls[arm] - total, 0.0))

    def plan(self):
        for arm in range(self.K):
            self.value[arm] = self.sample(arm, 0)
            for j in range(self.d):
                self.use[arm, j] = self.sample(arm, 1 + j)
        self.solve()


class ExploreFirst(Planner):
    """T^(2/3) pulls of each arm, then the LP of the means."""

    def radius(self, mean, pulls):
        return 0.0

    def plan(self):
        if self.t < self.K * self.T ** (2 / 3):
            self.x[:] = 1 / self.K
            self.x[self.K] = 0.0
        else:
            self.solve()


class GlobalNumPy:
    """UCB with prices and a little random exploration, in lists, drawing from NumPy's global generator."""

    def __init__(self, problem, rng):
        self.rho, self.step = problem.budget / problem.horizon, problem.horizon**-0.5
        self.n, self.price, self.log = (
            problem.n_arms,
            [0.0] * problem.n_resources,
            math.log(problem.horizon + 1),
        )
        self.sums = [[0.0] * (2 + problem.n_resources) for _ in range(self.n)]
        self.arm, self.t = 0, 0

    def uniform(self):
        return np.random.rand()

    def index(self, arm):
        pulls, reward, *costs = self.sums[arm]
        if not pulls:
            return math.inf
        net = reward - sum(p * c for p, c in zip(self.price, costs, strict=True))
        return net / pulls + (1 + sum(self.price)) * math.sqrt(self.log / pulls)

    def act(self):
        if self.t % 16 == 0:  # in batches, to save time
            explore = self.uniform() < self.step
            self.arm = int(self.uniform() * self.n) if explore else max(range(self.n), key=self.index)
        self.t += 1
        return self.arm

    def observe(self, arm, reward, cost):
        sums, price = self.sums[arm], self.price
        sums[0] += 1
        sums[1] += reward
        for j, c in enumerate(cost.tolist()):
            sums[2 + j] += c
            price[j] = min(max(price[j] + self.step * (c / self.rho - 1), 0.0), 1 / self.rho)


class GlobalStdlib(GlobalNumPy):
    def uniform(self):
        return random.random()


class Unseeded(GlobalNumPy):
    """Right, but it cannot be replayed."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.uniform, self.step = np.random.default_rng().random, max(self.step, 0.5)


class Augmented:
    """Algorithm 3 of Drago, Celli and Eliáš, with the published μ."""

    PI, WorstCase = 0.5, Priced

    def __init__(self, problem, rng, prediction):
        B, T, d = problem.budget, problem.horizon, problem.n_resources
        self.p_A, self.p_W = self.probabilities(2 * math.sqrt(2 * math.log(d / 0.01) * T) / B)
        self.left = np.outer([self.PI * B, (1 - self.PI) * B], np.ones(d))
        own = SimpleNamespace(n_arms=problem.n_arms, n_resources=d, horizon=T, budget=self.paced(B))
        self.inner, self.xi, self.rng = self.WorstCase(own, rng), np.array(prediction, float), rng
        self.side, self.proposal, self.nothing = 2, 0, np.zeros(d)

    def probabilities(self, mu):
        return max(self.PI - mu, 0.0), max(1 - self.PI - mu, 0.0)

    def paced(self, budget):
        return (1 - self.PI) * budget

    def act(self):
        u, self.proposal = self.rng.random(), self.inner.act()
        self.side = 0 if u < self.p_A else 1 if u < self.p_A + self.p_W else 2
        if self.side == 2 or self.left[self.side].min() < 1:
            return len(self.xi) - 1
        return self.proposal if self.side else draw(self.xi, self.rng.random())

    def book(self, cost):
        if self.side < 2:
            for j in range(len(cost)):
                self.left[self.side, j] -= cost[j]

    def observe(self, arm, reward, cost):
        self.book(cost)
        if self.side == 1:
            self.inner.observe(self.proposal, reward, cost)
        else:
            self.inner.observe(self.proposal, 0.0, self.nothing)


class AugmentedTrusting(Augmented):
    PI, WorstCase = 0.9, PricedSlowly
