"""Right and faulty policies for contexts, previews, refills, soft constraints and drift."""

import math

import numpy as np


class Priced:
    """Prices by gradient descent on the excess over the plan. Subclasses choose the arm."""

    def __init__(self, problem, rng):
        self.rng, self.T, self.t = rng, problem.horizon, 0
        self.n, self.d, self.null = problem.n_arms, problem.n_resources, problem.null_arm
        self.plan, self.q = np.array(problem.plan), np.zeros(problem.n_resources)
        self.step, self.floor, self.cap = 2 / math.sqrt(self.T), 0.0, math.inf
        self.setup(problem)

    def setup(self, problem):
        pass

    def reprice(self, cost):
        pace = self.plan[self.t * len(self.plan) // self.T]
        self.q = np.minimum(np.maximum(self.q + self.step * (cost - pace), self.floor), self.cap)
        self.t += 1

    def forced(self, cost):
        self.t += 1


class Pacer(Priced):
    def act(self, rewards, costs):
        return np.argmax(rewards - costs @ self.q)

    def observe(self, arm, reward, cost):
        self.reprice(cost)


class AnytimePacer(Pacer):
    def observe(self, arm, reward, cost):
        self.step = 1 / math.sqrt(self.t + 1)
        self.reprice(cost)


class Tables(Priced):
    """Averages for each label and arm, and optimism about their payoff."""

    def __init__(self, problem, rng):
        shape = problem.context_size, problem.n_arms
        self.N, self.r = np.full(shape, 1e-9), np.zeros(shape)
        self.c, self.z, self.boldness = np.zeros((*shape, problem.n_resources)), 0, math.log(problem.horizon)
        super().__init__(problem, rng)

    def best(self):
        N = self.N[self.z]
        index = (self.r[self.z] - self.c[self.z] @ self.q) / N + np.sqrt(self.boldness / N)
        index[self.null] = 0.0
        return np.argmax(index)

    def learn(self, arm, reward, cost):
        self.N[self.z, arm] += 1
        self.r[self.z, arm] += reward
        self.c[self.z, arm] += cost

    def observe(self, arm, reward, cost):
        self.learn(arm, reward, cost)
        self.reprice(cost)


class Optimist(Tables):
    def act(self):
        return self.best()


class ContextOptimist(Tables):
    def act(self, context):
        self.z = np.argmax(context)
        return self.best()


class ContextEpsilon(ContextOptimist):
    """Explores at the rate t^(−1/3), so its regret grows as T^(2/3)."""

    def setup(self, problem):
        self.boldness = 1e-6

    def act(self, context):
        self.z = np.argmax(context)
        return (
            int(self.rng.random() * self.null)
            if self.rng.random() < (self.t + 1) ** (-1 / 3)
            else self.best()
        )


class KnownMargin(Optimist):
    def setup(self, problem):
        self.cap, self.step = 20.0, 10 / math.sqrt(self.T)


class Restarting(Optimist):
    """Forgets everything after each T^(2/3) rounds."""

    def setup(self, problem):
        self.block, self.boldness = int(self.T ** (2 / 3)) + 1, 1.0

    def act(self):
        if self.t % self.block == 0:
            self.N[:], self.r[:], self.c[:] = 1e-9, 0.0, 0.0
        return self.best()


class Discounting(Optimist):
    def setup(self, problem):
        self.keep, self.boldness = 1 - self.T ** (-2 / 3), 2.0

    def act(self):
        self.N *= self.keep
        self.r *= self.keep
        self.c *= self.keep
        return self.best()


def with_margin(base):
    """Aims 2.5% below its plan."""

    class Margin(base):
        def setup(self, problem):
            super().setup(problem)
            self.plan = self.plan - 0.025 * np.abs(self.plan)

    return Margin


class IgnoresContext(ContextOptimist):
    def act(self, context):
        return self.best()


class ContextGreedy(ContextOptimist):
    def setup(self, problem):
        self.boldness = 1e-6


class RegressesPayoff(ContextOptimist):
    def learn(self, arm, reward, cost):
        self.N[self.z, arm] += 1
        self.r[self.z, arm] += reward - self.q @ cost


class UpdatesFirst(Tables):
    """Books the last outcome once the next context has arrived, and so under the wrong label."""

    def setup(self, problem):
        self.arm, self.reward, self.cost = self.null, 0.0, np.zeros(self.d)

    def act(self, context):
        self.z = np.argmax(context)
        self.learn(self.arm, self.reward, self.cost)
        return self.best()

    def observe(self, arm, reward, cost):
        self.arm, self.reward, self.cost[:] = arm, reward, cost
        self.reprice(cost)


class BudgetPerContext(ContextOptimist):
    def setup(self, problem):
        self.prices = np.zeros((problem.context_size, self.d))

    def act(self, context):
        self.prices[self.z] = self.q
        self.z = np.argmax(context)
        self.q[:] = self.prices[self.z]
        return self.best()


class PoolsCosts(ContextOptimist):
    def best(self):
        N = self.N[self.z]
        index = self.r[self.z] / N - self.c[0] @ self.q / self.N[0] + np.sqrt(self.boldness / N)
        index[self.null] = 0.0
        return np.argmax(index)


class ContextExplores(ContextOptimist):
    def act(self, context):
        self.z = np.argmax(context)
        return int(self.rng.random() * self.null) if self.rng.random() < 0.04 else self.best()


class StepWithoutRoot(Pacer):
    def setup(self, problem):
        self.step = 1 / self.T


class StepOfOne(Pacer):
    def setup(self, problem):
        self.step = 1.0


class NextPrice(Pacer):
    """Decides at the price that its first choice would lead to. Only a comparison shows that."""

    def act(self, rewards, costs):
        first = np.argmax(rewards - costs @ self.q)
        return np.argmax(rewards - costs @ np.maximum(self.q + self.step * (costs[first] - self.plan[0]), 0))


class ChargesBid(Pacer):
    def observe(self, arm, reward, cost):
        self.reprice(np.maximum(cost, reward / (1 + self.q)))


class PriceFloor(Pacer):
    def setup(self, problem):
        self.floor = 0.1


class DropsRounds(Pacer):
    def act(self, rewards, costs):
        return self.null if self.t % 50 == 0 else np.argmax(rewards - costs @ self.q)


class StopsForGood(Optimist):
    def setup(self, problem):
        self.stopped = False

    def act(self):
        return self.null if self.stopped else self.best()

    def forced(self, cost):
        self.stopped = True


class ClipsCosts(Optimist):
    def observe(self, arm, reward, cost):
        self.learn(arm, reward, cost)
        self.reprice(np.maximum(cost, 0.0))


class NoPrice(Optimist):
    def setup(self, problem):
        self.step = 0.0


class DividesByBudget(Optimist):
    def setup(self, problem):
        self.cap = problem.horizon / problem.budget


class NoIncomeWhileIdle(Optimist):
    def setup(self, problem):
        self.balance, self.income = problem.budgets + 1, problem.refill

    def act(self):
        return self.best() if self.balance.min() >= 1 else self.null

    def observe(self, arm, reward, cost):
        if arm != self.null:
            self.balance += self.income - cost
        super().observe(arm, reward, cost)


class ForgetsStock(Optimist):
    def setup(self, problem):
        self.plan = problem.refill[None]


class LowCap(Optimist):
    def setup(self, problem):
        self.cap = 4.0


class CoveringSign(Optimist):
    def setup(self, problem):
        self.plan = np.abs(self.plan)


class NullIsSafe(Optimist):
    """Waits at null until a violation is gone, which under an ROI target is for ever."""

    def setup(self, problem):
        self.over = np.zeros(self.d)

    def act(self):
        return self.null if self.over.max() > 1 else self.best()

    def observe(self, arm, reward, cost):
        self.over += cost - self.plan[0]
        super().observe(arm, reward, cost)


class RepaysLate(Optimist):
    """Ends within its constraints, having been far beyond them for most of the run."""

    def setup(self, problem):
        self.plan = np.vstack([self.plan + 0.05, self.plan - 0.05])


class Overshoots(Optimist):
    def setup(self, problem):
        self.plan = self.plan + 0.02


class NoWindow(Optimist):
    pass


class EvenPace(Restarting):
    def setup(self, problem):
        super().setup(problem)
        self.plan = problem.pace[None]


class WindowOfPulls(Discounting):
    def act(self):
        return self.best()

    def learn(self, arm, reward, cost):
        self.N[0, arm] *= self.keep
        self.r[0, arm] *= self.keep
        self.c[0, arm] *= self.keep
        super().learn(arm, reward, cost)


class DividesByPlan(Restarting):
    def setup(self, problem):
        super().setup(problem)
        self.step = 1 / (float(self.plan.min()) * math.sqrt(self.T))


class FixedWindow(Restarting):
    def setup(self, problem):
        self.block, self.boldness = 80, 1.0


RIGHT = {
    "contexts": [ContextOptimist, ContextEpsilon],
    "preview": [Pacer, AnytimePacer],
    "refills": [Optimist],
    "soft": [Optimist, KnownMargin],
    "drift": [Restarting, Discounting],
}
FAULTY = {  # by the check that refutes each
    "IgnoresContext": (IgnoresContext, "contexts.best-arm"),
    "ContextGreedy": (ContextGreedy, "contexts.exploration"),
    "RegressesPayoff": (RegressesPayoff, "contexts.shared-budget"),
    "UpdatesFirst": (UpdatesFirst, "contexts.shared-budget"),
    "BudgetPerContext": (BudgetPerContext, "contexts.shared-budget"),
    "PoolsCosts": (PoolsCosts, "contexts.costs"),
    "ContextExplores": (ContextExplores, "contexts.best-arm"),
    "ContextMargin": (with_margin(ContextOptimist), "contexts.pace"),
    "StepWithoutRoot": (StepWithoutRoot, "preview.threshold"),
    "StepOfOne": (StepOfOne, "preview.threshold"),
    "ChargesBid": (ChargesBid, "preview.auction"),
    "PriceFloor": (PriceFloor, "preview.slack"),
    "DropsRounds": (DropsRounds, "preview.best-arm"),
    "PacerMargin": (with_margin(Pacer), "preview.pace"),
    "StopsForGood": (StopsForGood, "refills.income"),
    "ClipsCosts": (ClipsCosts, "refills.restocking"),
    "NoPrice": (NoPrice, "refills.income"),
    "DividesByBudget": (DividesByBudget, "refills.income"),
    "NoIncomeWhileIdle": (NoIncomeWhileIdle, "refills.income"),
    "ForgetsStock": (ForgetsStock, "refills.stock"),
    "RefillMargin": (with_margin(Optimist), "refills.stock"),
    "IgnoresConstraint": (NoPrice, "soft.roi"),
    "LowCap": (LowCap, "soft.roi"),
    "CoveringSign": (CoveringSign, "soft.covering"),
    "NullIsSafe": (NullIsSafe, "soft.roi"),
    "RepaysLate": (RepaysLate, "soft.pace"),
    "Overshoots": (Overshoots, "soft.pace"),
    "SoftMargin": (with_margin(Optimist), "soft.pace"),
    "NoWindow": (NoWindow, "drift.fading"),
    "EvenPace": (EvenPace, "drift.plan"),
    "WindowOfPulls": (WindowOfPulls, "drift.improving"),
    "DividesByPlan": (DividesByPlan, "drift.pause"),
    "FixedWindow": (FixedWindow, "drift.steady"),
    "DriftMargin": (with_margin(Restarting), "drift.pace"),
}
