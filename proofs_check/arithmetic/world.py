"""What a proof is written against. The same function runs on unknowns, and on floats with bwk_ref itself."""

from __future__ import annotations

import math
import random
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from proofs_check.arithmetic.lemmas import Lemma

_T = TypeVar("_T")
ROUND_OFF = math.sqrt(sys.float_info.epsilon)
"""Of one round on floats: half the digits, since a root or a difference of squares can lose that many."""


class Failure(Exception):
    """A statement is false, or was not proved."""


class Excluded(BaseException):
    """These inputs are not the ones that the proof speaks of."""


class World:
    """Supplies the inputs and the code, and judges the statements. A plain `if` splits the cases.

    Attributes:
        np, math: those that the code is using.
        on_repeat: is given a `while` loop's variables when it is about to repeat, and ends that path. It must
            show that they are again among the inputs, which makes the proof an induction over the repeats.
    """

    np: Any = np
    math: Any = math
    on_repeat: Callable[[dict[str, Any]], None] | None = None

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.labels: set[str] = set()

    def shipped(self, definition: Any) -> Any:
        """This class or function of bwk_ref, for this world's numbers."""
        return definition

    def unknown(self, name: str, low: Any, high: Any, whole: bool) -> Any:
        raise NotImplementedError

    def choose(self, name: str, options: int) -> int:
        raise NotImplementedError

    def check(self, a: Any, b: Any, label: str, equal: bool, hints: Any = ()) -> None:
        """Raises Failure unless a = b, or if not `equal`, a ≤ b."""
        raise NotImplementedError

    def grant(self, slack: Any, label: str) -> None:
        raise NotImplementedError

    def fresh(self, name: str) -> str:
        while name in self.values:
            name += "′"
        self.values[name] = None
        return name

    def real(self, name: str, low: Any = -float("inf"), high: Any = float("inf")) -> Any:
        """Any number from `low` to `high`, both included."""
        return self.unknown(self.fresh(name), low, high, whole=False)

    def positive(self, name: str, high: Any = float("inf")) -> Any:
        self.assume((x := self.real(name, 0, high)) > 0)
        return x

    def count(self, name: str, low: Any = 0, high: Any = float("inf")) -> Any:
        """Any whole number in this range."""
        return self.unknown(self.fresh(name), low, high, whole=True)

    def choice(self, name: str, options: Sequence[_T]) -> _T:
        self.values[name] = k = self.choose(name := self.fresh(name), len(options))
        return options[k]

    def array(self, values: Any) -> Any:
        return self.np.array(values, self.np.float64)

    def reals(self, name: str, shape: Any, low: Any = -float("inf"), high: Any = float("inf")) -> Any:
        lows, highs = (np.broadcast_to(np.array(end, object), shape) for end in (low, high))
        entries = [self.real(f"{name}{list(i)}", lows[i], highs[i]) for i in np.ndindex(shape)]
        return self.array(entries).reshape(shape)

    def mixture(self, name: str, n: int, positive: bool = False) -> Any:
        """Any distribution over n actions."""
        p: list[Any] = []
        for i in range(n - 1):
            label, rest = f"{name}[{i}]", 1 - sum(p)
            p.append(self.positive(label, rest) if positive else self.real(label, 0, rest))
        self.assume(not positive or sum(p) < 1)
        return self.array([*p, 1 - sum(p)])

    def assume(self, condition: object) -> None:
        if not condition:
            raise Excluded

    def true(self, condition: object, label: str) -> None:
        self.labels.add(label)
        if not condition:
            raise Failure(label)

    def equal(self, a: Any, b: Any, label: str) -> None:
        """Arrays are compared entry by entry."""
        for x, y in self._pairs(a, b, label):
            self.check(x, y, label, equal=True)

    def at_most(self, a: Any, b: Any, label: str, because: Iterable[tuple[Any, Any]] = ()) -> None:
        """`because` is a hint: pairs of numbers, each shown to be at least 0, whose products fit in b − a."""
        hints = list(because)
        for x, y in self._pairs(a, b, label):
            self.check(x, y, label, equal=False, hints=hints)

    def distribution(self, p: Any, n: int, label: str = "act gives a distribution") -> None:
        self.true(np.shape(p) == (n,), label)
        self.at_most(0, p, label)
        self.equal(sum(p), 1, label)

    def lemma(self, lemma: Lemma, *arguments: Any) -> Any:
        """The lemma's slack at these arguments, which is from now on known to be at least 0."""
        for x, (low, high) in zip(arguments, lemma.domain, strict=True):
            self.at_most([low, x], [x, high], f"{lemma.statement} applies")
        self.grant(slack := lemma.slack(self.math, lemma.constant, *arguments), lemma.statement)
        return slack

    def _pairs(self, a: Any, b: Any, label: str) -> list[tuple[Any, Any]]:
        a, b = np.array(a, object), np.array(b, object)
        self.true(a.shape == b.shape or 0 in (a.ndim, b.ndim), label)
        pairs = list(np.broadcast(a, b))
        self.true(not any(x is None for pair in pairs for x in pair), label)
        return pairs


class Point(World):
    """Floats: the `given` values, and pseudo-random ones for the rest. `extreme` ones crowd the ends."""

    def __init__(self, seed: int, given: dict[str, Any] | None = None, extreme: bool = False) -> None:
        super().__init__()
        self.random, self.given, self.extreme = random.Random(seed).random, given or {}, extreme

    def unknown(self, name: str, low: Any, high: Any, whole: bool) -> Any:
        u, reach = self.random(), (20 if whole else 5) ** self.random()
        u = u**3 / (u**3 + (1 - u) ** 3) if self.extreme else u
        start = low if low > -math.inf else high - reach if high < math.inf else -reach / 2
        x = float(self.given.get(name, start + u * (high - start if high < math.inf else reach)))
        self.assume(low <= high)
        self.values[name] = x = min(max(x, float(low)), float(high))
        if whole:
            self.values[name] = x = round(x)
            self.assume(low <= x <= high)
        return x

    def choose(self, name: str, options: int) -> int:
        return int(self.given.get(name, self.random() * options))

    def check(self, a: Any, b: Any, label: str, equal: bool, hints: Any = ()) -> None:
        allowed = ROUND_OFF * max([1, *(abs(x) for x in (a, b) if math.isfinite(x))])
        if not (-allowed <= b - a <= (allowed if equal else math.inf)):
            raise Failure(label, f"{float(a):.9g} {'≠' if equal else '>'} {float(b):.9g}")

    def grant(self, slack: Any, label: str) -> None:
        self.at_most(0, slack, label)


def put(part: Any, **fields: Any) -> None:
    """Puts a running object into this state. A field that it lacks is an error."""
    for name, value in fields.items():
        if not hasattr(field := getattr(part, name), "__setitem__"):
            setattr(part, name, value)
        else:
            for i in range(len(field)):
                field[i] = value[i]
