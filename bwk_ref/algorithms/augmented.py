"""The learning-augmented algorithms of Drago, Celli and Eliáš (CEUR-WS 3585, 2023; UAI 2024).

Each round plays a predicted mixture with probability p_A, a worst-case policy with probability p_W, and
otherwise null. Theorem 3.1: at a constant ρ, with high probability and up to o(T), they earn
(π + (1 − π)ρ) OPT_FD if the prediction is optimal, and (1 − π)ρ OPT_FD whatever it is.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.algorithms.baselines import Fixed
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.shared import skipping
from bwk_ref.algorithms.shared.skipping import Plan, Skip
from bwk_ref.learners import Hedge
from bwk_ref.model import Array, Matrix, PolicyFactory, Problem, contract, validation
from bwk_ref.model.constraints import FREE, open_account
from bwk_ref.model.errors import InputError
from bwk_ref.model.rule import Algorithm
from bwk_ref.numerics import pick, sample

PREDICTION, WORST_CASE, SKIP = 0, 1, 2


def blind(problem: Problem) -> Problem:
    """The worst-case policy is shown no context, preview or plan."""
    return replace(problem, features=(), context_scale=(1.0,), labelled=True, schedule=None)


def share(problem: Problem, budget: float) -> Problem:
    """The problem of one side. The strict rule applies to every share."""
    return replace(blind(problem), budget=budget, stop="strict")


@dataclass(frozen=True)
class _Augmented(Algorithm):
    """The coin that gives each round to a side, and an account for each side's share."""

    prediction: ArrayLike
    pi: float = 0.5
    _: KW_ONLY
    delta: float = 0.05
    skip: Skip = "tight"
    mu: float | None = None
    supports = ("norm",)

    def __post_init__(self) -> None:
        object.__setattr__(self, "prediction", validation.frozen_mixture(self.prediction, "the prediction"))
        validation.between(self.pi, "pi", 0, 1, closed=True)
        validation.between(self.delta, "delta", 0, 1)
        if self.skip not in get_args(Skip):
            raise InputError(f"skip must be one of {', '.join(get_args(Skip))}, not {self.skip!r}")
        if self.mu is not None:
            validation.between(self.mu, "mu", 0, 1, closed=True)
            if not self.skip.endswith("paper"):
                raise InputError("mu belongs to a published rule: pass skip='short-paper' or 'full-paper'")

    def plan(self, problem: Problem) -> Plan:
        raise NotImplementedError

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.p_A, self.p_W, self.B_A, self.B_W = map(float, self.plan(problem))
        self.account_A, self.account_W = (open_account(share(problem, B)) for B in (self.B_A, self.B_W))
        self.xi = validation.over_arms(self.prediction, "the prediction", problem.n_arms)
        self.rng, self.side, self.proposal, self.no_context = rng, SKIP, 0, np.zeros(0)

    def toss(self, worst_case_live: bool) -> int:
        u = self.rng.random()
        self.side = PREDICTION if u < self.p_A else WORST_CASE if u < self.p_A + self.p_W else SKIP
        if self.side == PREDICTION and self.account_A.status == FREE:
            return sample(self.xi, self.rng.random())
        if self.side == WORST_CASE and worst_case_live:
            return self.proposal
        return len(self.xi) - 1


@dataclass(frozen=True, kw_only=True)
class AugmentedFull(_Augmented):
    """Full feedback. The worst-case policy sees every round, in a shadow run of its own.

    With W that run's reward and m = p_A V(prediction) + p_W W, ALG ≥ m − φ(m, δ) with probability 1 − 3δ.
    That holds under both stopping rules, with the tight skip rule or one that skips more.

    Args:
        prediction: ξ_A, whose last entry is the null arm.
        pi: π, the trust in it.
        delta: δ.
        skip: "tight" (derived), the rule of the "short-paper" or of the "full-paper", or "none", which has no
            guarantee.
        mu: replaces a published rule's μ. A smaller one loses the guarantee.
        budgets: "virtual" (the short paper): each side stops when it would have, alone with all of B.
            "split" (Algorithm 2 of the full paper): each side has a share.
        worst_case: any policy. By default LagrangeBwK with Hedge on both sides.
    """

    budgets: Literal["virtual", "split"] = "virtual"
    worst_case: PolicyFactory = field(default=LagrangeBwK(primal=Hedge()))

    def plan(self, problem: Problem) -> Plan:
        if self.budgets not in ("virtual", "split"):
            raise InputError(f"budgets must be 'virtual' or 'split', not {self.budgets!r}")
        return skipping.plan(problem, self.pi, self.delta, self.skip, self.budgets, self.mu)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        super().begin(problem, rng)
        self.policy, self.shadow = contract.start(self.worst_case, blind(problem), rng), open_account(problem)
        self.virtual, self.expected = self.budgets == "virtual", np.zeros(problem.n_resources)
        if self.virtual:
            self.account_A = open_account(problem)

    def act(self) -> int:
        live = self.shadow.status == FREE
        if live:
            self.proposal = pick(self.policy.act(self.no_context), self.rng.random())
        return self.toss(live and (self.virtual or self.account_W.status == FREE))

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        if self.virtual:
            self.expected[:] = self.xi @ costs
            self.account_A.charge(self.expected)
        elif self.side == PREDICTION:
            self.account_A.charge(costs[arm])
        elif self.side == WORST_CASE:
            self.account_W.charge(costs[arm])
        if self.shadow.status == FREE:
            self.policy.observe(self.proposal, rewards, costs)
            self.shadow.charge(costs[self.proposal])


@dataclass(frozen=True, kw_only=True)
class AugmentedBandit(_Augmented):
    """Bandit feedback (Algorithm 3 of the full paper). The arguments are those of AugmentedFull.

    The worst-case policy is built for its share B_W and the horizon T, so its pace is B_W/T. In rounds that
    are not its own, the arm it proposed shows it reward 0 and cost 0.

    >>> import bwk_ref as bwk
    >>> cliff = bwk.instances.cliff(1000)
    >>> bwk.run(AugmentedBandit([1, 0], pi=0.9), cliff, rng=0).reward > 0.8 * bwk.best_fixed(cliff).value
    True
    """

    worst_case: PolicyFactory = field(default=LagrangeBwK())

    def plan(self, problem: Problem) -> Plan:
        return skipping.plan(problem, self.pi, self.delta, self.skip, "bandit", self.mu)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        super().begin(problem, rng)
        # A share that cannot pay for one round has no pace, and its policy is never asked.
        worst_case = self.worst_case if self.account_W.status == FREE else Fixed(self.prediction)
        self.policy = contract.start(worst_case, share(problem, self.B_W), rng)
        if self.policy.full:
            raise InputError("AugmentedBandit needs a worst-case policy with bandit feedback")
        self.r, self.c = np.zeros(problem.n_arms), np.zeros((problem.n_arms, problem.n_resources))
        self.no_reward, self.no_cost = self.r.copy(), self.c.copy()

    def act(self) -> int:
        live = self.account_W.status == FREE
        if live:
            self.proposal = pick(self.policy.act(self.no_context), self.rng.random())
        return self.toss(live)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.side == PREDICTION:
            self.account_A.charge(cost)
        if self.account_W.status == FREE:
            if self.side == WORST_CASE:
                self.r[arm] = reward
                self.c[arm] = cost
                self.policy.observe(arm, self.r, self.c)
                self.account_W.charge(cost)
            else:
                self.policy.observe(self.proposal, self.no_reward, self.no_cost)
