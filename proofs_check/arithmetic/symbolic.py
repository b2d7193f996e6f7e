"""Sympy behind one typed module. It is imported on first use."""

import copy
import importlib
import random
from collections.abc import Callable
from typing import Any

from proofs_check.framework.claim import Inconclusive, Inequality

POINTS = 200
VALUES = ("0", "1/1000", "1/20", "1/3", "9/10", "1", "2", "3", "10", "70", "1000", "10000", "-1", "-7/2")


def sympy() -> Any:
    """The module, to pass as `m` to the formulas of bwk_ref."""
    return importlib.import_module("sympy")


def positive(names: str) -> Any:
    """Symbols that stand for all positive numbers."""
    return sympy().symbols(names, positive=True)


def non_negative(names: str) -> Any:
    """Symbols that stand for all numbers ≥ 0."""
    return sympy().symbols(names, nonnegative=True)


def fraction(name: str) -> Any:
    """An expression that stands for all numbers in (0, 1), in a form whose signs Sympy can decide."""
    x = positive(name)
    return x / (1 + x)


def with_fields(config: Any, **fields: Any) -> Any:
    """A configuration with symbols in place of its tuning constants."""
    config = copy.copy(config)
    vars(config).update(fields)
    return config


def solved(a: Any, b: Any, unknown: Any) -> Any:
    """The one value of `unknown` at which a = b."""
    (value,) = sympy().solve(exact(a) - exact(b), unknown)
    return value


def exact(expression: Any) -> Any:
    """With decimal literals, such as 5.15, read as the rationals that they spell."""
    sp = sympy()
    expression = sp.sympify(expression)
    return expression.xreplace({x: sp.Rational(repr(float(x))) for x in expression.atoms(sp.Float)})


def identity(a: Any, b: Any, label: str) -> Inequality:
    """a = b for all values of the symbols. It holds only if Sympy reduces the difference to 0."""
    return _decided(a, b, label, lambda x: x == 0, lambda x: x.is_extended_positive or x.is_extended_negative)


def at_most(a: Any, b: Any, label: str) -> Inequality:
    """a ≤ b for all values of the symbols. It holds only if Sympy decides the sign of the difference."""
    return _decided(a, b, label, lambda x: x.is_nonnegative, lambda x: x.is_extended_negative)


def _decided(
    a: Any, b: Any, label: str, true: Callable[[Any], Any], false: Callable[[Any], Any]
) -> Inequality:
    """Proved of b − a, or refuted by numbers that the symbols may stand for. Otherwise it is Inconclusive."""
    sp, rng = sympy(), random.Random(0)
    rest = difference = exact(b) - exact(a)
    for step in (sp.expand, sp.factor, sp.simplify):
        if true(rest := step(rest)):
            return Inequality.true(True, label)
    allowed = {
        x: [v for v in map(sp.Rational, VALUES) if sp.check_assumptions(v, x)]
        for x in sp.ordered(difference.free_symbols)
    }
    for _ in range(POINTS if all(allowed.values()) else 0):
        point = {x: rng.choice(values) for x, values in allowed.items()}
        if false(value := difference.subs(point)):
            return Inequality.true(False, label, note=f"right − left is {value.evalf(6)} at {point}")
    raise Inconclusive(f"{label}: Sympy cannot decide it, and no numbers tried refute it: {str(rest)[:200]}")
