# ruff: noqa: PT018
"""Draws from `np.random` itself, whose C functions are not exported. NumPy has frozen their streams."""

import math
from typing import Any

import numpy as np

from bwk_ref.engine.native.draws import Old, draw, drawn
from bwk_ref.engine.native.emitter import STAND_INS, Emitter, Value, number, primitive, stands_for
from bwk_ref.engine.native.heap import SPARE


@primitive()
def exchange(code: Emitter, rng: Value, present: Value, spare: Value) -> Value:
    """Store the second normal of a pair, or none, and give what was there: NaN for none."""
    flag, old = (code.load(rng.word + SPARE + k, "spare") for k in (0, 8))
    code.store(rng.word + SPARE, present.word, "spare")
    code.store(rng.word + SPARE + 8, spare.word, "spare")
    return number(float, code.select(flag, old, -1))


def unit(rng: Any) -> Any:
    return draw("standard_uniform", float, rng)


def gauss(rng: Any) -> Any:
    """Marsaglia's polar method."""
    if not math.isnan(spare := exchange(rng, False, 0.0)):
        return spare
    while True:
        x, y = 2 * unit(rng) - 1, 2 * unit(rng) - 1
        if 0 < (square := x * x + y * y) < 1:
            factor = math.sqrt(-2 * math.log(square) / square)
            exchange(rng, True, factor * x)
            return factor * y


def gamma(rng: Any, shape: Any) -> Any:
    """Above 1, Marsaglia and Tsang's method. Below, rejection from a power with an exponential tail."""
    assert 0 < shape < math.inf, "a distribution's parameter is out of range"
    if shape == 1:
        return -math.log(1 - unit(rng))
    while shape < 1:
        u, wait = unit(rng), -math.log(1 - unit(rng))
        tail = 0.0 if u <= 1 - shape else -math.log((1 - u) / shape)
        if (x := (u if u <= 1 - shape else 1 - shape + shape * tail) ** (1 / shape)) <= wait + tail:
            return x
    d = shape - 1 / 3
    while True:
        if (v := 1 + 1 / math.sqrt(9 * d) * (x := gauss(rng))) > 0:
            v, u = v * v * v, unit(rng)
            if u < 1 - 0.0331 * (x * x) * (x * x) or math.log(u) < 0.5 * x * x + d * (1 - v + math.log(v)):
                return d * v


@stands_for(Old.beta)
def beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    def one(a: Any, b: Any) -> Any:
        while 0 < a <= 1 and 0 < b <= 1:  # Jöhnk's method
            x, y = unit(rng) ** (1 / float(a)), unit(rng) ** (1 / float(b))
            if x + y <= 1:
                return x / (x + y)
        x = gamma(rng, float(a))
        return x / (x + gamma(rng, float(b)))

    return drawn(one, float, size, a, b)


@stands_for(Old.normal)
def normal(rng: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    def one(loc: Any, scale: Any) -> Any:
        assert scale > 0, "a distribution's parameter is out of range"
        return float(loc) + float(scale) * gauss(rng)

    return drawn(one, float, size, loc, scale)


@stands_for(Old.binomial)
def coin(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
    def one(n: Any, p: Any) -> Any:
        assert isinstance(n, np.integer) and n == 1 and 0 <= p <= 1, "np.random.binomial is not one coin"
        return int((unit(rng) > math.exp(math.log(1 - min(p, 1 - p)))) != (p > 0.5))

    return drawn(one, int, size, n, p)


STAND_INS[Old.standard_normal] = lambda rng, size=None: drawn(lambda a, b: gauss(rng), float, size)
STAND_INS[Old.randn] = lambda rng, *shape: rng.standard_normal(shape if len(shape) else None)
