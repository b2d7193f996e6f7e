"""Subjects for negative controls: near misses, and play that learns nothing.

A near miss changes a number in a right part, so it needs no new compile.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from bwk_ref.model.rule import Rule


def altered(factory: Callable[..., Any], **changes: Callable[[Any], Any]) -> Callable[..., Any]:
    """Builds what `factory` builds, and applies a function to each field named. dual__eta is dual.eta."""

    def build(setting: Any, rng: np.random.Generator) -> Any:
        part = factory(setting, rng)
        for path, change in changes.items():
            *owners, name = path.split("__")
            owner = functools.reduce(getattr, owners, part)
            setattr(owner, name, change(getattr(owner, name)))
        return part

    return build


def scaled(factory: Callable[..., Any], **factors: float) -> Callable[..., Any]:
    """`altered`, where each change is a multiplication."""
    return altered(factory, **{path: functools.partial(operator.mul, k) for path, k in factors.items()})


def misinformed(factory: Callable[..., Any], **changes: Callable[[Any], Any]) -> Callable[..., Any]:
    """Builds what `factory` builds for a Problem or a Game to whose fields these functions were applied."""

    def build(setting: Any, rng: np.random.Generator) -> Any:
        wrong = {name: change(getattr(setting, name)) for name, change in changes.items()}
        return factory(replace(setting, **wrong), rng)

    return build


@dataclass(frozen=True)
class _Unmoved(Rule):
    """A learner that always plays the same distribution."""

    p: Array

    def begin(self, game: bwk.Game, rng: np.random.Generator) -> None:
        pass

    def act(self) -> Array:
        return self.p

    def observe(self, action: int, gain: float) -> None:
        pass


@dataclass
class Stubborn:
    """A policy or learner that is always uniform on these arms, or plays the last if it has none of them."""

    name: str
    arms: slice
    widest: int = 0  # the most arms that it has met

    def mixture(self, n: int) -> Array:
        self.widest, p = max(self.widest, n), np.zeros(n)
        p[list(range(n)[self.arms]) or -1] = 1
        return p / float(p.sum())

    def __call__(self, setting: bwk.Problem | bwk.Game, rng: np.random.Generator) -> Any:
        if isinstance(setting, bwk.Game):
            return _Unmoved(self.mixture(setting.n_actions))(setting, rng)
        return bwk.Fixed(self.mixture(setting.n_arms))(setting, rng)


def learning_nothing() -> Iterator[Stubborn]:
    """Uniform play, with null and without, and every constant arm of the instances that these then meet."""
    tried = [
        Stubborn("uniform play", slice(None)),
        Stubborn("uniform play of all but the last arm", slice(-1)),
        Stubborn("always the last arm", slice(-1, None)),
    ]
    yield from tried
    arm = 0
    while arm < max(policy.widest for policy in tried) - 1:
        tried.append(Stubborn(f"always arm {arm}", slice(arm, arm + 1)))
        yield tried[-1]
        arm += 1


def as_policy(policy: Stubborn) -> Stubborn:
    """The `with_policy` of a claim whose subject is a policy or a learner."""
    return policy


def as_algorithm(policy: Stubborn) -> Callable[..., Stubborn]:
    """The `with_policy` of a claim whose subject configures a policy."""
    return lambda *parameters, **options: policy
