# ruff: noqa: PT018
"""Random draws, by the C functions that NumPy's generators call. Stand-ins are translated, never run."""

import ctypes
from typing import Any

import numpy as np

from bwk_ref.engine.native.arrays import empty, ndim_of, result_like
from bwk_ref.engine.native.emitter import (
    STAND_INS,
    AnyFunction,
    Emitter,
    Value,
    number,
    primitive,
    stands_for,
)
from bwk_ref.engine.native.of_numpy import NUMBER, decomposed, fill, operand
from bwk_ref.engine.native.scalars import call_address, cast, double

New, Old = np.random.Generator, np.random.RandomState


@primitive()
def draw(code: Emitter, name: Value, returns: Value, rng: Value, *parameters: Value) -> Any:
    function = getattr(ctypes.CDLL(np.random._generator.__file__), f"random_{name.known}")
    arguments = [("double", double(code, x)) if x.kind.cls is float else ("i64", x.word) for x in parameters]
    if name.known == "binomial":  # it keeps its set-up in a struct, which starts with a flag
        code.store(scratch := code.named("%scratch"), 0, "scratch")
        arguments.append(("i64", scratch))
    address, form = (
        ctypes.cast(function, ctypes.c_void_p).value,
        "double" if returns.known is float else "i64",
    )
    result = call_address(code, address, form, ("i64", rng.word), *arguments)
    return number(returns.known, code.emit(f"bitcast {form} {result} to i64"))


def drawn(one: AnyFunction, item: Any, size: Any, a: Any = 0.0, b: Any = 0.0) -> Any:
    """`one(a, b)`, for each entry of `size` or of the parameters."""
    a, b = operand(a), operand(b)
    if size is None and ndim_of(a) + ndim_of(b) == 0:
        return one(a, b)
    return fill(
        empty(result_like(item, a, b).shape if size is None else size, item),
        lambda x, y, _: one(x, y),
        a,
        b,
        0,
    )


def real(name: Any, rng: Any, a: Any, b: Any, least: float) -> Any:
    assert float(a) > least and float(b) > 0 and abs(a + b) < np.inf, (
        "a distribution's parameter is out of range"
    )
    return draw(name, float, rng, float(a), float(b))


@stands_for(New.random, Old.random, Old.random_sample)
def random(rng: Any, size: Any = None) -> Any:
    return drawn(lambda a, b: draw("standard_uniform", float, rng), float, size)


def _located(name: Any) -> Any:
    return lambda rng, loc=0.0, scale=1.0, size=None: drawn(
        lambda a, b: real(name, rng, a, b, -np.inf), float, size, loc, scale
    )


for _name in ("normal", "gumbel", "laplace", "logistic"):
    STAND_INS[getattr(New, _name)] = _located(_name)
STAND_INS[Old.rand] = lambda rng, *shape: random(rng, shape if len(shape) else None)


@stands_for(New.uniform, Old.uniform)
def uniform(rng: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    return drawn(lambda a, b: real("uniform", rng, a, float(b) - float(a), -np.inf), float, size, low, high)


@stands_for(New.standard_normal)
def standard_normal(rng: Any, size: Any = None) -> Any:
    return drawn(lambda a, b: draw("standard_normal", float, rng), float, size)


@stands_for(New.beta)
def beta(rng: Any, a: Any, b: Any, size: Any = None) -> Any:
    return drawn(lambda a, b: real("beta", rng, a, b, 0.0), float, size, a, b)


@stands_for(New.gamma)
def gamma(rng: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return drawn(lambda a, b: real("gamma", rng, a, b, 0.0), float, size, shape, scale)


@stands_for(New.exponential)
def exponential(rng: Any, scale: Any = 1.0, size: Any = None) -> Any:
    return drawn(lambda a, b: real("exponential", rng, a, 1.0, 0.0), float, size, scale)


@stands_for(New.binomial)
def binomial(rng: Any, n: Any, p: Any, size: Any = None) -> Any:
    def one(n: Any, p: Any) -> Any:
        assert isinstance(n, np.integer) and n >= 0 and 0 <= p <= 1, (
            "a distribution's parameter is out of range"
        )
        return draw("binomial", int, rng, float(p), n)

    return drawn(one, int, size, n, p)


@stands_for(New.multivariate_normal)
def multivariate_normal(rng: Any, mean: Any, cov: Any, method: str = "svd") -> Any:
    mean, cov = np.asarray(mean), np.asarray(cov, float)
    assert mean.ndim == 1 and len(mean) == len(cov) and (method == "svd" or method == "cholesky")
    x = standard_normal(rng, (1, len(mean)))
    if method == "cholesky":
        return (mean + x @ np.linalg.cholesky(cov).T)[0]
    u, s = decomposed(cov)
    return (mean + x @ (u * np.sqrt(s)).T)[0]


@stands_for(New.integers, Old.randint)
def integers(rng: Any, low: Any, high: Any = None, size: Any = None) -> Any:
    low, high = (0, low) if high is None else (low, high)
    assert isinstance(low + high, (int, np.integer)) and -(2**62) < low < high < 2**62, "a range is empty"
    if isinstance(rng, Old):
        return drawn(lambda a, b: int(low) + draw("interval", int, rng, high - low - 1), int, size)
    return drawn(
        lambda a, b: cast(draw("bounded_uint64", int, rng, low, high - low - 1, 0, 0), int, True), int, size
    )


@stands_for(New.choice, Old.choice)
def choice(rng: Any, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
    a = a if isinstance(a, NUMBER) else operand(a)
    n = a if isinstance(a, NUMBER) else len(a)
    assert replace and isinstance(n, (int, np.integer))
    if p is None:
        chosen = integers(rng, n, None, size)
    else:
        p = np.asarray(p, float)
        cdf = p.cumsum()
        assert p.shape == (n,) and abs(cdf[-1] - 1) < 1e-8, "choice's probabilities do not sum to 1"
        for chance in p:
            assert chance >= 0, "one of choice's probabilities is negative"

        def one(a: Any, b: Any) -> Any:
            u = random(rng)
            return next(k for k in range(n) if u < cdf[k] / cdf[-1])

        chosen = drawn(one, int, size)
    if isinstance(a, NUMBER):
        return int(chosen) if size is None else chosen
    return a[chosen]
