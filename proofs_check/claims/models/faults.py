"""Controls for the claims about the models: faults that their implementations make."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners.duals import hard_price, start_dual
from bwk_ref.model import Array, Matrix
from proofs_check.claims.models.runs import Parts
from proofs_check.faults import Stubborn, altered

METHODS = ("act", "observe", "forced", "predict", "update")


def dual_with(**changes: Callable[[Any], Any]) -> Parts:
    return Parts(dual=lambda dual: altered(dual, **changes))


def policy_with(**changes: Callable[[Any], Any]) -> Parts:
    return Parts(policy=lambda policy: altered(policy, **changes))


def _overridden(factory: Any, **methods: Callable[..., Any]) -> Callable[..., Any]:
    """Builds the factory's part, in which functions of it and their arguments replace these methods."""

    def build(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        part = factory(problem, rng)
        kept = {name: getattr(part, name) for name in METHODS if hasattr(part, name)}
        return SimpleNamespace(**kept | {name: functools.partial(f, part) for name, f in methods.items()})

    return build


def _told(cost: Callable[[Any, Array], Array]) -> Parts:
    """The dual is told cost(dual, true cost)."""
    return Parts(dual=lambda dual: _overridden(dual, observe=lambda part, c: part.observe(cost(part, c))))


def _ridge(**methods: Callable[..., Any]) -> Parts:
    return Parts(policy=lambda policy: replace(policy, oracle=_overridden(bwk.Ridge(), **methods)))


@dataclass(frozen=True)
class _Unheeding(bwk.Algorithm):
    """Keeps the dual informed, and plays as if there were none."""

    policy: Stubborn
    dual: Any
    supports = None

    def begin(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.p, self.dual_learner = self.policy.mixture(problem.n_arms), start_dual(self.dual, problem, rng)

    def act(self) -> Array:
        self.dual_learner.act()
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.dual_learner.observe(cost)

    def forced(self, cost: Array) -> None:
        self.dual_learner.forced()


def playing(policy: Stubborn) -> Parts:
    """The `with_policy` of a claim about Parts."""
    return Parts(policy=lambda shipped: _Unheeding(policy, shipped.dual))


class _LookAhead:
    """Judges each arm at the prices that playing it would lead to."""

    def __init__(self, policy: Any) -> None:
        self.dual, self.observe, self.forced = policy.dual_learner, policy.observe, policy.forced

    def act(self, rewards: Array, costs: Matrix) -> int:
        q, part = self.dual.act(), self.dual.part
        later = np.maximum(q + part.eta * (costs - part.rho[0]), 0)
        return int((rewards - (later * costs).sum(axis=1)).argmax())


class _HedgePrimal:
    """Has no regret over the whole horizon, and is slow to give up an arm with a long lead."""

    def __init__(self, dual: Any, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.dual = start_dual(dual, problem, rng)
        self.hedge = bwk.Hedge()(bwk.Game(problem.n_arms, problem.horizon), rng)
        self.act = self.hedge.act

    def observe_all(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.hedge.observe_all(rewards - costs @ self.dual.act())
        self.dual.observe(costs[arm])


def _regressing_payoffs(policy: Any) -> bwk.PolicyFactory:
    """The oracle learns r − q·c as a reward, though q moves, and no costs."""

    def build(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        def update(ridge: Any, context: Array, arm: int, y: Array) -> None:
            ridge.update(context, arm, np.append(y[0] - y[1:] @ built.dual_learner.act(), 0 * y[1:]))

        built = replace(policy, oracle=_overridden(bwk.Ridge(), update=update))(problem, rng)
        return built

    return build


def _window_of_pulls(policy: Any) -> bwk.PolicyFactory:
    """Null rounds do not age the window."""

    def observe(part: Any, arm: int, reward: float, cost: Array) -> None:
        if arm < len(part.U):
            part.slide(arm, reward, cost)
        part.dual_learner.observe(cost)

    return _overridden(policy, observe=observe, forced=lambda part, cost: part.dual_learner.forced())


def _capped_at(cap: Callable[[bwk.Problem], float]) -> Parts:
    """A capped dual takes this cap, and an uncapped one is left alone."""

    def build(dual: Any, problem: bwk.Problem, rng: np.random.Generator) -> Any:
        return (bwk.Capped(cap(problem)) if isinstance(dual, bwk.Capped) else dual)(problem, rng)

    return Parts(dual=lambda dual: functools.partial(build, dual))


def _over(pace: Callable[[bwk.Problem], float]) -> Parts:
    """λ is 1 over this pace, which is kept from 0."""
    return _capped_at(lambda problem: 1 / max(pace(problem), 1e-6))


NO_PRICE = dual_with(eta=lambda _: 0.0)
STINGY = dual_with(rho=lambda rho: 0.9 * rho)
EVEN_PLAN = dual_with(rho=lambda rho: np.tile(rho.mean(axis=0), (len(rho), 1)))
CLIPPED_COSTS = _told(lambda dual, c: np.maximum(c, dual.rho[0]))
CHARGED_THE_BID = _told(lambda dual, c: np.ceil(c))
WRONG_SIGN = _told(lambda dual, c: abs(c))
REFILL_IGNORED = _over(lambda problem: float((problem.pace - problem.refill).min()))
ZEROS_IN_THE_PLAN = _over(lambda problem: float(problem.plan.min()))
NULL_IS_SAFE = _capped_at(lambda problem: hard_price(problem) or 1.0)
"""The cap of a hard budget, which suffices only if null has a margin."""

GREEDY = policy_with(rate=lambda rate: rate * 1e9)
NEXT_PRICES = Parts(policy=lambda policy: lambda problem, rng: _LookAhead(policy(problem, rng)))
HEDGE_PRIMAL = Parts(policy=lambda policy: functools.partial(_HedgePrimal, policy.dual))
CONTEXT_IGNORED = _ridge(
    predict=lambda part, z: part.predict(0 * z), update=lambda part, z, *rest: part.update(0 * z, *rest)
)
PAYOFF_REGRESSED = Parts(policy=_regressing_payoffs)
WINDOW_OF_PULLS = Parts(policy=_window_of_pulls)
