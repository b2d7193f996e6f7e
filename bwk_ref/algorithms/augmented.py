"""The learning-augmented algorithms of Drago, Celli and Eliáš (CEUR-WS 3585, 2023; UAI 2024).

Each round plays a predicted mixture with probability p_A, a worst-case policy with probability p_W, and
otherwise null. Theorem 3.1: at a constant ρ, with high probability and up to o(T), they earn
(π + (1 − π)ρ) OPT_FD if the prediction is optimal, and (1 − π)ρ OPT_FD whatever it is.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref import contract, validation
from bwk_ref.account import Account, open_account
from bwk_ref.algorithms import skipping
from bwk_ref.algorithms.baselines import Fixed, frozen_mixture, over_arms
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.skipping import Plan, Skip
from bwk_ref.engine.state import state
from bwk_ref.errors import InputError
from bwk_ref.learners import Hedge
from bwk_ref.model import Array, BanditPolicy, FullPolicy, Policy, PolicyFactory, Problem
from bwk_ref.numerics import pick, sample

PREDICTION, WORST_CASE, SKIP = 0, 1, 2


@state
class Coin:
    """Chooses the side of each round."""

    prediction: Array
    p_A: float
    p_W: float
    rng: np.random.Generator
    side: int = SKIP

    def toss(self, proposal: int, prediction_live: bool, worst_case_live: bool) -> int:
        """The arm to play, when the worst-case policy proposes `proposal`."""
        u = self.rng.random()
        self.side = PREDICTION if u < self.p_A else WORST_CASE if u < self.p_A + self.p_W else SKIP
        if self.side == PREDICTION and prediction_live:
            return sample(self.prediction, self.rng.random())
        if self.side == WORST_CASE and worst_case_live:
            return proposal
        return len(self.prediction) - 1


@state
class Shadow:
    """The worst-case policy's own run, in every round, with all of B and the problem's stopping rule."""

    policy: FullPolicy
    account: Account
    rng: np.random.Generator
    arm: int = 0

    def propose(self) -> int:
        if self.account.open:
            self.arm = pick(self.policy.act(), self.rng.random())
        return self.arm

    def advance(self, rewards: Array, costs: Array) -> None:
        if self.account.open:
            self.policy.observe_all(self.arm, rewards, costs)
            self.account.charge(costs[self.arm])


@state
class VirtualBudgets:
    coin: Coin
    shadow: Shadow
    virtual: Account  # what the prediction would have spent, in expectation, in all rounds
    expected: Array

    def act(self) -> int:
        return self.coin.toss(self.shadow.propose(), self.virtual.open, self.shadow.account.open)

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        for j in range(len(self.expected)):
            cost = 0.0
            for i in range(len(rewards)):
                cost += self.coin.prediction[i] * costs[i, j]
            self.expected[j] = cost
        self.virtual.charge(self.expected)
        self.shadow.advance(rewards, costs)


@state
class SplitBudgets:
    coin: Coin
    shadow: Shadow
    share_A: Account
    share_W: Account

    def act(self) -> int:
        worst_case_live = self.share_W.open and self.shadow.account.open
        return self.coin.toss(self.shadow.propose(), self.share_A.open, worst_case_live)

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        if self.coin.side == PREDICTION:
            self.share_A.charge(costs[arm])
        elif self.coin.side == WORST_CASE:
            self.share_W.charge(costs[arm])
        self.shadow.advance(rewards, costs)


@state
class BanditShares:
    coin: Coin
    worst_case: BanditPolicy
    share_A: Account
    share_W: Account
    nothing: Array
    proposal: int = 0

    def act(self) -> int:
        if self.share_W.open:
            self.proposal = pick(self.worst_case.act(), self.coin.rng.random())
        return self.coin.toss(self.proposal, self.share_A.open, self.share_W.open)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        if self.coin.side == PREDICTION:
            self.share_A.charge(cost)
        if self.share_W.open:
            if self.coin.side != WORST_CASE:
                reward, cost = 0.0, self.nothing
            self.worst_case.observe(self.proposal, reward, cost)
            self.share_W.charge(cost)


def share(problem: Problem, budget: float) -> Problem:
    """The problem of one side. The strict rule applies to every share."""
    return replace(problem, budget=budget, stop="strict")


@dataclass(frozen=True)
class _Augmented:
    prediction: ArrayLike
    pi: float = 0.5
    _: KW_ONLY
    delta: float = 0.05
    skip: Skip = "tight"
    mu: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "prediction", frozen_mixture(self.prediction, "the prediction"))
        validation.between(self.pi, "pi", 0, 1, closed=True)
        validation.between(self.delta, "delta", 0, 1)
        if self.skip not in get_args(Skip):
            raise InputError(f"skip must be one of {', '.join(get_args(Skip))}, not {self.skip!r}")
        if self.mu is not None:
            validation.between(self.mu, "mu", 0, 1, closed=True)
            if not self.skip.endswith("paper"):
                raise InputError("mu belongs to a published rule: pass skip='short-paper' or 'full-paper'")

    def _coin(self, problem: Problem, plan: Plan, rng: np.random.Generator) -> Coin:
        return Coin(over_arms(self.prediction, "the prediction", problem), plan.p_A, plan.p_W, rng)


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

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Policy:
        plan = self.plan(problem)
        coin = self._coin(problem, plan, rng)
        policy = contract.with_feedback(contract.start(self.worst_case, problem, rng))
        shadow = Shadow(policy, open_account(problem), rng)
        if self.budgets == "virtual":
            return VirtualBudgets(coin, shadow, open_account(problem), np.zeros(problem.n_resources))
        share_A, share_W = (open_account(share(problem, budget)) for budget in (plan.B_A, plan.B_W))
        return SplitBudgets(coin, shadow, share_A, share_W)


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

    def __call__(self, problem: Problem, rng: np.random.Generator) -> BanditShares:
        plan = self.plan(problem)
        coin, own = self._coin(problem, plan, rng), share(problem, plan.B_W)
        share_A, share_W = open_account(share(problem, plan.B_A)), open_account(own)
        # A share that cannot pay for one round has no pace, and its policy is never asked.
        policy = contract.start(self.worst_case if share_W.open else Fixed(self.prediction), own, rng)
        if contract.wants_full_feedback(policy):
            raise InputError("AugmentedBandit needs a worst-case policy with bandit feedback")
        return BanditShares(
            coin, cast("BanditPolicy", policy), share_A, share_W, np.zeros(problem.n_resources)
        )
