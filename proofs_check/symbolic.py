"""Sympy behind one typed module. It is imported on first use."""

from __future__ import annotations

import importlib
from typing import Any

from proofs_check.claim import Inequality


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


def exact(expression: Any) -> Any:
    """With decimal literals, such as 5.15, read as the rationals that they spell."""
    sp = sympy()
    expression = sp.sympify(expression)
    return expression.xreplace({x: sp.Rational(repr(float(x))) for x in expression.atoms(sp.Float)})


def identity(a: Any, b: Any, label: str) -> Inequality:
    """a = b for all values of the symbols. It holds only if Sympy reduces the difference to 0."""
    sp = sympy()
    rest = exact(a) - exact(b)
    for step in (sp.expand, sp.factor, sp.simplify):
        if (rest := step(rest)) == 0:
            break
    return Inequality.true(rest == 0, label, note=f"the difference is {str(rest)[:200]}")


def at_most(a: Any, b: Any, label: str) -> Inequality:
    """a ≤ b for all values of the symbols. It holds only if Sympy decides the sign of the difference."""
    sp = sympy()
    rest = exact(b) - exact(a)
    for step in (sp.expand, sp.factor, sp.simplify):
        if (rest := step(rest)).is_nonnegative:
            break
    return Inequality.true(rest.is_nonnegative, label, note=f"Sympy cannot show that {str(rest)[:200]} ≥ 0")
