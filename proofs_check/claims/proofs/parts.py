"""Stand-ins for what surrounds the method under proof. Each may answer anything, and notes its calls."""

from fractions import Fraction
from typing import Any

import bwk_ref as bwk
from bwk_ref.engine.state import mark
from proofs_check.arithmetic.world import World

NEAR, TENTH = Fraction(101, 100), Fraction(11, 10)
"""A control has one constant of its statement off by 1%; or by 10%, where Z3's numbers do not refute it."""


class Part:
    """Its own factory. It always plays `answer`, and keeps a copy of each call's arguments."""

    def __init__(self, answer: Any) -> None:
        self.answer = answer
        self.calls: list[tuple[Any, ...]] = []

    def __init_subclass__(cls) -> None:
        mark(cls)  # so that no guard stands between it and the code

    def __call__(self, setting: Any, rng: Any) -> Any:
        self.setting = setting
        return self

    def act(self) -> Any:
        return self.answer

    def note(self, *arguments: Any) -> None:
        self.calls.append(tuple(x.copy() if hasattr(x, "copy") else x for x in arguments))

    def heard(self, w: World, label: str, *arguments: Any) -> None:
        """It was called once, with these."""
        for found, expected in zip(self.once(w, label), arguments, strict=True):
            w.equal(found, expected, label)

    def once(self, w: World, label: str) -> tuple[Any, ...]:
        w.true(len(self.calls) == 1, label)
        return self.calls.pop()


class Bandit(Part):
    """A learner, a policy or a dual that has `observe`. A forced round is a call with no arguments."""

    observe = Part.note

    def forced(self, *cost: Any) -> None:
        self.note()


class Full(Part):
    observe_all = Part.note


class Draws:
    """A generator whose draws are inputs. It gives the `first` ones, and then any."""

    def __init__(self, w: World, *first: Any) -> None:
        self.w, self.first = w, list(first)
        self.drawn: list[Any] = []

    def random(self) -> Any:
        self.drawn.append(self.first.pop(0) if self.first else uniform(self.w))
        return self.drawn[-1]


def uniform(w: World) -> Any:
    return 1 - w.positive("1 − u", 1)


def classical(w: World, n: int, d: int, **options: Any) -> Any:
    """Any horizon, and any budget up to it."""
    T = w.count("T", 1)
    return w.shipped(bwk.Problem)(n, d, T, w.positive("B", T), **options)


def outcomes(w: World, n: int, d: int, low: Any = 0, high: Any = 1) -> tuple[Any, Any]:
    """Any rewards and costs of a round, with those of null."""
    rewards, costs = w.reals("r", n - 1, 0, 1), w.reals("c", (n - 1, d), low, high)
    return w.array([*rewards, 0]), w.array([*costs, [0] * d])


def with_ties(w: World, x: Any) -> Any:
    """The same vector, in which entries that are equal are one unknown. So are their exponentials."""
    for i in range(len(x)):
        x[i] = next((x[j] for j in range(i) if x[j] == x[i]), x[i])
    return x
