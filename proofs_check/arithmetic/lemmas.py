"""The inequalities on exp and log that proofs may cite, and how each is proved."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from proofs_check.arithmetic.symbolic import at_most, fraction, identity, sympy
from proofs_check.framework.claim import Inconclusive, Inequality

MAX_BOXES = 2_000


@dataclass(frozen=True)
class Lemma:
    """slack(m, constant, x, *others) ≥ 0 on the domain, where `m` supplies exp and log.

    The slack and its slope in x are 0 at x = 0. It is convex up to `bend`, and positive from there on.
    Any other argument is in [0, 1].
    """

    statement: str
    slack: Callable[..., Any]
    constant: Fraction
    domain: tuple[tuple[Any, Any], ...]
    bend: float = math.inf


TANGENT = Lemma("e^x ≥ 1 + x", lambda m, k, x: m.exp(x) - 1 - k * x, Fraction(1), ((-math.inf, math.inf),))
LOSS = Lemma(
    "e^(−x) ≤ 1 − x + x²/2 for x ≥ 0",
    lambda m, k, x: 1 - x + k * x * x - m.exp(-x),
    Fraction(1, 2),
    ((0, math.inf),),
)
GAIN = Lemma(
    "e^x ≤ 1 + x + (18/25)x² for x ≤ 1",
    lambda m, k, x: 1 + x + k * x * x - m.exp(x),
    Fraction(18, 25),
    ((-math.inf, 1),),
    bend=0.25,
)
HOEFFDING = Lemma(
    "ln(1 − μ + μe^x) ≤ μx + x²/8",
    lambda m, k, x, mean: mean * x + k * x * x - m.log(1 - mean + mean * m.exp(x)),
    Fraction(1, 8),
    ((-math.inf, math.inf), (0, 1)),
)
LEMMAS = {"tangent": TANGENT, "loss": LOSS, "gain": GAIN, "hoeffding": HOEFFDING}


def established(factor: Any, rng: object, name: str) -> Iterator[Inequality]:
    """The lemma, with its constant times `factor`. A parameter's end points follow by continuity."""
    lemma, sp = LEMMAS[name], sympy()
    (low, high), x = lemma.domain[0], sp.Symbol("x", real=True)
    others = [fraction(f"a{k}") for k in range(1, len(lemma.domain))]
    slack = lemma.slack(sp, sp.Rational(lemma.constant * factor), x, *others)
    yield identity(slack.subs(x, 0), 0, "the slack is 0 at 0")
    yield identity(slack.diff(x).subs(x, 0), 0, "and so is its slope")
    if others:
        yield at_most(0, slack.diff(x, 2), "it is convex")
        return
    if lemma.bend < high:
        yield non_negative(slack, x, lemma.bend, high, "it is positive beyond the bend")
    yield non_negative(slack.diff(x, 2), x, low, min(lemma.bend, high), "it is convex")


def non_negative(expression: Any, x: Any, low: float, high: float, label: str) -> Inequality:
    """By interval arithmetic, which rounds outward, on boxes that are halved until each is decided."""
    from mpmath.ctx_iv import MPIntervalContext

    intervals = MPIntervalContext()  # the shared one has a precision that anyone may set

    def enclosure(e: Any, box: Any) -> Any:
        if e.is_Atom:
            return box if e == x else intervals.mpf(e.p) / e.q
        parts = [enclosure(part, box) for part in e.args]
        operations = {"Add": sum, "Mul": math.prod, "Pow": lambda p: p[0] ** p[1]}
        name = type(e).__name__
        return operations[name](parts) if name in operations else getattr(intervals, name)(*parts)  # type: ignore[operator]

    boxes = [(low, high)]
    for _ in range(MAX_BOXES):
        a, b = boxes.pop(0)
        if not (values := enclosure(expression, intervals.mpf([a, b]))).a >= 0:
            if values.b < 0:
                return Inequality.true(False, label, note=f"it is negative for x in [{a:g}, {b:g}]")
            middle = (
                2 * min(b, 0) - 1 if a == -math.inf else 2 * max(a, 0) + 1 if b == math.inf else (a + b) / 2
            )
            boxes += [(a, middle), (middle, b)]
        if not boxes:
            return Inequality.true(True, label)
    raise Inconclusive(f"{label}: {MAX_BOXES} boxes do not decide it")
