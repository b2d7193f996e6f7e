"""The boundary around users' code: it gets copies, and what it returns is checked every round."""

from __future__ import annotations

import operator
import reprlib
from typing import Any, cast

import numpy as np

from bwk_ref.engine.state import is_ours, state
from bwk_ref.errors import PolicyError
from bwk_ref.model import Action, Array, BanditPolicy, FullPolicy, Policy, PolicyFactory, Problem

TOLERANCE = 1e-6
"""How far a distribution may be from the simplex: about ten roundings in single precision."""


def is_distribution(p: Array, n: int) -> bool:
    """Whether `p` has n entries, none negative or NaN, that sum to 1."""
    valid: bool = len(p) == n and abs(sum(p) - 1) <= TOLERANCE and min(p) >= -TOLERANCE
    return valid


def checked(action: Any, n: int) -> Action:
    """`action` as an arm or as probabilities, or a PolicyError that says why it is neither."""
    try:
        plain: Any = (
            action.tolist() if hasattr(action, "tolist") else action
        )  # Python numbers are faster here
        valid: Array = plain
        if isinstance(plain, (list, tuple)):
            if is_distribution(valid, n):
                return valid
            raise PolicyError(
                f"act() returned {reprlib.repr(plain)}, which is not a distribution over {n} choices: "
                f"it has {len(plain)} entries, the least is {min(plain, default=0):.6g} "
                f"and their sum is {sum(plain):.9g}"
            )
        if not isinstance(plain, bool) and 0 <= (arm := operator.index(plain)) < n:
            return arm
    except TypeError:
        pass
    raise PolicyError(
        f"act() returned {reprlib.repr(action)}, not an integer from 0 to {n - 1} or {n} probabilities"
    )


@state
class GuardedBandit:
    policy: BanditPolicy
    n: int

    def act(self) -> Action:
        return checked(self.policy.act(), self.n)

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.policy.observe(arm, float(reward), cost.copy())


@state
class GuardedFull:
    policy: FullPolicy
    n: int

    def act(self) -> Action:
        return checked(self.policy.act(), self.n)

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        self.policy.observe_all(arm, rewards.copy(), costs.copy())


@state
class BanditFeedback:
    """Takes the outcomes of all arms, and passes on that of the arm played."""

    policy: BanditPolicy

    def act(self) -> Action:
        return self.policy.act()

    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        self.policy.observe(arm, rewards[arm], costs[arm])


def wants_full_feedback(player: object, role: str = "policy") -> bool:
    """Whether a policy or learner has `observe_all` and not `observe`. It must have exactly one."""
    bandit, full = hasattr(player, "observe"), hasattr(player, "observe_all")
    if not hasattr(player, "act") or bandit == full:
        raise PolicyError(
            f"the {role} {type(player).__name__} needs act(), and either observe() for bandit feedback "
            "or observe_all() for full feedback, not both"
        )
    return full


def start(factory: PolicyFactory, problem: Problem, rng: np.random.Generator) -> Policy:
    """A fresh policy, behind a guard unless it is one of ours."""
    policy: Any = factory(problem, rng)
    if is_ours(policy):
        return cast("Policy", policy)
    return (GuardedFull if wants_full_feedback(policy) else GuardedBandit)(policy, problem.n_arms)


def with_feedback(policy: Any) -> FullPolicy:
    """`policy` in the form that is handed every arm's outcome, of which it sees what it may."""
    return cast("FullPolicy", policy) if wants_full_feedback(policy) else BanditFeedback(policy)
