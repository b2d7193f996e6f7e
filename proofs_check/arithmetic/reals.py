"""A real number that may be unknown: a quotient of SymPy polynomials, whose comparisons ask the current path.

An identity needs no solver, since its numerator cancels to 0. Each factor of a denominator is positive on the
path, so a number has the sign of its numerator.
"""

from __future__ import annotations

import functools
import itertools
import math
import numbers
import operator
from collections import Counter
from collections.abc import Callable
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, TypeAlias

import sympy

from proofs_check.framework.claim import Inconclusive

Polynomial: TypeAlias = Any
Signs: TypeAlias = frozenset[int]
NEGATIVE, ZERO, POSITIVE = (frozenset([sign]) for sign in (-1, 0, 1))
ANY = NEGATIVE | ZERO | POSITIVE

RING = sympy.ring("x:56", sympy.QQ)[0]
MAX_PRODUCT = 50_000
"""The most pairs of terms in one multiplication."""
PATH: ContextVar[Any] = ContextVar("path")
"""The path that this thread is following."""


@functools.lru_cache(maxsize=1 << 14)
def powers(monomial: tuple[int, ...]) -> tuple[tuple[int, int], ...]:
    """Each of its variables, with the exponent."""
    return tuple((k, exponent) for k, exponent in enumerate(monomial) if exponent)


def quotient(a: Polynomial, b: Polynomial) -> Polynomial | None:
    """a/b, if that is a polynomial. SymPy's own division would go on to find the remainder."""
    found, lead = RING.zero, max(b)
    while a:
        if (monomial := RING.monomial_div(top := max(a), lead)) is None:
            return None
        term = monomial, a[top] / b[lead]
        found[monomial], a = term[1], a - b.mul_term(term)
    return found


def times(a: Polynomial, b: Polynomial) -> Polynomial:
    if len(a) * len(b) > MAX_PRODUCT:
        raise Inconclusive("the polynomials grow too large")
    return a * b


def product(factors: Counter[Polynomial], start: Polynomial = RING.one) -> Polynomial:
    return functools.reduce(times, factors.elements(), start)


def _binary(finite: Callable[[Real, Real], Any], infinite: Callable[[Real, float], Any]) -> Any:
    """An operator that leaves arrays to NumPy."""

    def method(self: Real, other: Any) -> Any:
        if type(other) is Real:
            return finite(self, other)
        if not isinstance(other, numbers.Real):
            return NotImplemented
        return infinite(self, float(other)) if math.isinf(other) else finite(self, Real(other))

    return method


def _comparison(signs: Signs) -> Any:
    return _binary(lambda a, b: (a - b).has(signs), lambda a, b: (-1 if b > 0 else 1) in signs)


class Real:
    """`Real(x)` stands in for `float(x)`. Infinities stay floats."""

    top: Polynomial
    bottom: Counter[Polynomial]

    def __new__(cls, value: Any = 0) -> Any:
        if type(value) is Real or (isinstance(value, float) and math.isinf(value)):
            return value
        exact = Fraction(value.item() if hasattr(value, "item") else value)
        if isinstance(value, float) and 1 not in (abs(exact.numerator), exact.denominator):
            raise Inconclusive(f"{value!r} was computed in floating point")
        return cls.of(RING(sympy.QQ(exact.numerator, exact.denominator)))

    @classmethod
    def of(cls, top: Polynomial, bottom: Counter[Polynomial] | None = None) -> Real:
        self = object.__new__(cls)
        self.top, self.bottom = top, bottom if top and bottom else Counter()
        return self

    def cancelled(self) -> Real:
        top, bottom = self.top, Counter(self.bottom)
        for factor in self.bottom:
            while bottom[factor] and (rest := quotient(top, factor)) is not None:
                top, bottom[factor] = rest, bottom[factor] - 1
        return Real.of(top, +bottom)

    def known(self) -> Fraction | None:
        """Its value, if that depends on no unknown."""
        x = self.cancelled()
        if x.bottom or not x.top.is_ground:
            return None
        return Fraction(int(x.top.LC.numerator), int(x.top.LC.denominator))

    def has(self, signs: Signs) -> bool:
        if self.top.is_ground:
            return (self.top.LC > 0) - (self.top.LC < 0) in signs
        return bool(PATH.get().decide(self, signs))

    def _plus(self, other: Real) -> Real:
        if self.bottom == other.bottom:
            return Real.of(self.top + other.top, self.bottom)
        both = self.bottom | other.bottom
        return Real.of(product(both - self.bottom, self.top) + product(both - other.bottom, other.top), both)

    def _times(self, other: Real) -> Real:
        return Real.of(times(self.top, other.top), self.bottom + other.bottom)

    def _over(self, other: Real) -> Real:
        if not other.top:
            raise ZeroDivisionError("division by zero")
        constant, factors = (
            (other.top.LC, Counter()) if other.top.is_ground else PATH.get().factors(other.top)
        )
        above, below = other.bottom, self.bottom + factors
        return Real.of(product(above - below, self.top.quo_ground(constant)), below - above).cancelled()

    def _power(self, exponent: Real) -> Any:
        if (e := exponent.known()) is None:
            return (exponent * self.log()).exp()
        base = self.cancelled() if e.denominator == 1 else self.root(e.denominator)
        whole: Real = math.prod([base] * abs(e.numerator), start=Real(1))
        return whole if e >= 0 else Real(1)._over(whole)

    def _sign(self) -> int:
        return 1 if self > 0 else -1 if self < 0 else 0

    __add__ = __radd__ = _binary(_plus, lambda a, b: b)
    __sub__ = _binary(lambda a, b: a._plus(-b), lambda a, b: -b)
    __rsub__ = _binary(lambda a, b: b._plus(-a), lambda a, b: b)
    __mul__ = __rmul__ = _binary(_times, lambda a, b: a._sign() * b)
    __truediv__ = _binary(_over, lambda a, b: Real(0))
    __rtruediv__ = _binary(lambda a, b: b._over(a), lambda a, b: b / a._sign())
    __floordiv__ = _binary(lambda a, b: math.floor(a / b), lambda a, b: NotImplemented)
    __rfloordiv__ = _binary(lambda a, b: math.floor(b / a), lambda a, b: NotImplemented)
    __mod__ = _binary(lambda a, b: a - b * (a // b), lambda a, b: NotImplemented)
    __pow__ = _binary(_power, lambda a, b: NotImplemented)
    __rpow__ = _binary(lambda a, b: b._power(a), lambda a, b: NotImplemented)
    __lt__, __le__, __eq__ = map(_comparison, (NEGATIVE, NEGATIVE | ZERO, ZERO))
    __gt__, __ge__, __ne__ = map(_comparison, (POSITIVE, POSITIVE | ZERO, ANY - ZERO))
    __hash__ = object.__hash__

    def __neg__(self) -> Real:
        return Real.of(-self.top, self.bottom)

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    def __bool__(self) -> bool:
        return self.has(ANY - ZERO)

    def __floor__(self) -> Any:
        """A count is its own floor. Any other unknown takes a path for each whole number."""
        if (value := self.known()) is not None:
            return math.floor(value)
        constant = Real.of(RING(self.top.coeff(1)))
        if PATH.get().is_whole(self - constant):
            return self - constant + math.floor(constant)
        if self < 0:
            return next(-k for k in itertools.count(1) if self >= -k)
        return next(k for k in itertools.count() if self < k + 1)

    def __ceil__(self) -> Any:
        return -math.floor(-self)

    def __int__(self) -> int:
        return operator.index(math.floor(self) if self >= 0 else math.ceil(self))

    def __format__(self, how: str) -> str:
        return "an unknown" if (value := self.known()) is None else format(float(value), how)

    def root(self, order: int) -> Any:
        if (x := self.cancelled()) < 0:
            raise ValueError("the root of a negative number")
        if x == 0:
            return Real(0)
        if len(x.top) == 1 and not x.bottom and not any(e % order for e in x.top.LM):
            c = sympy.root(sympy.QQ.to_sympy(x.top.LC), order)
            if c.is_Rational:
                return abs(Real.of(RING({tuple(e // order for e in x.top.LM): c})))
        return PATH.get().root(x, order)

    def sqrt(self) -> Any:
        return self.root(2)

    def exp(self) -> Any:
        return Real(1) if not self.top else PATH.get().exp(self.cancelled())

    def log(self) -> Any:
        if self <= 0:
            raise ValueError("the logarithm of a number that is not positive")
        return Real(0) if self.known() == 1 else PATH.get().log(self.cancelled())
