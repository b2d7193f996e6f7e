"""Wraps any policy into the one form that the loop plays. Users' code gets copies, and is checked."""

from __future__ import annotations

import operator
import reprlib
from itertools import takewhile
from typing import Any

import numpy as np

from bwk_ref.engine.state import Switch, Trust, state, trust
from bwk_ref.model import Action, Array, Matrix, PolicyFactory, Problem
from bwk_ref.model.errors import InputError, PolicyError
from bwk_ref.model.rule import require_support

TOLERANCE = 1e-6
"""How far a distribution may be from the simplex: about ten roundings in single precision."""


def is_distribution(p: Array, n: int) -> bool:
    """Whether `p` has n entries, none negative or NaN, that sum to 1."""
    valid: bool = len(p) == n and abs(sum(p) - 1) <= TOLERANCE and min(p) >= -TOLERANCE
    return valid


def checked(action: Any, n: int) -> Action:
    """`action` as an arm or as probabilities, or a PolicyError that says why it is neither."""
    try:
        plain: Any = action.tolist() if hasattr(action, "tolist") else action  # Python's numbers are faster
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
class Player:
    """The one protocol of the loop, recorders and combinators. `full`: it has full feedback."""

    full: Switch

    def act(self, context: Array) -> Action:
        raise NotImplementedError

    def observe(self, arm: int, rewards: Array, costs: Matrix) -> None:
        raise NotImplementedError

    def forced(self, cost: Array) -> None:
        """Called in place of both, when a constraint has played null."""


@state
class Wrapper(Player):
    """Shows a policy what its methods ask for, and no more.

    The loop's context is the m entries of the instance's, and then the preview's rewards and costs.
    """

    policy: Any
    n: int
    m: int
    only_label: Array
    shown: Switch  # whether the loop has a context
    contextual: Switch
    previews: Switch
    hears_forced: Switch
    guarded: Switch

    def act(self, context: Array) -> Action:
        if self.previews:
            m, n, seen = self.m, self.n, context.copy() if self.guarded else context
            rewards, costs = seen[m : m + n], seen[m + n :].reshape(n, -1)
            if self.contextual:
                action: Action = self.policy.act(seen[:m], rewards, costs)
            else:
                action = self.policy.act(rewards, costs)
        elif self.contextual:
            z = context[: self.m] if self.shown else self.only_label
            action = self.policy.act(z.copy() if self.guarded else z)
        else:
            action = self.policy.act()
        return checked(action, self.n) if self.guarded else action

    def observe(self, arm: int, rewards: Array, costs: Matrix) -> None:
        if not self.full:
            self.policy.observe(arm, float(rewards[arm]), costs[arm].copy() if self.guarded else costs[arm])
        elif self.guarded:
            self.policy.observe_all(arm, rewards.copy(), costs.copy())
        else:
            self.policy.observe_all(arm, rewards, costs)

    def forced(self, cost: Array) -> None:
        if self.hears_forced:
            self.policy.forced(cost.copy() if self.guarded else cost)


def wants_full_feedback(player: object, role: str = "policy") -> bool:
    """Whether a policy or learner has `observe_all` and not `observe`. It must have exactly one."""
    bandit, full = hasattr(player, "observe"), hasattr(player, "observe_all")
    if not hasattr(player, "act") or bandit == full:
        raise PolicyError(
            f"the {role} {type(player).__name__} needs act(), and either observe() for bandit feedback "
            "or observe_all() for full feedback, not both"
        )
    return full


def start(factory: PolicyFactory, problem: Problem, rng: np.random.Generator) -> Player:
    """A fresh policy, wrapped."""
    require_support(factory, problem)
    policy: Any = factory(problem, rng)
    if isinstance(policy, Player):
        return policy
    full, hears_forced = wants_full_feedback(policy), callable(getattr(policy, "forced", None))
    guarded, features = trust(policy) < Trust.BUILT_IN, problem.features
    takes = _arguments(policy.act, features)
    if takes > 1 and "preview" not in features:
        raise InputError(
            f"{type(policy).__name__}.act() takes the round's rewards and costs, which an instance shows "
            "only with preview=True"
        )
    shown = "contexts" in features or "preview" in features
    sizes = problem.n_arms, problem.context_size
    return Wrapper(full, policy, *sizes, np.ones(1), shown, takes % 2 == 1, takes > 1, hears_forced, guarded)


def _arguments(act: Any, features: tuple[str, ...]) -> int:
    """How many it needs; or, for one such as act(context=None), how many the instance can fill."""
    if (code := getattr(act, "__code__", None)) is None:
        return 0
    names = code.co_varnames[hasattr(act, "__self__") : code.co_argcount]
    shown = ("context",) * ("contexts" in features) + ("rewards", "costs") * ("preview" in features)
    return max(len(names) - len(act.__defaults__ or ()), len(list(takewhile(shown.__contains__, names))))
