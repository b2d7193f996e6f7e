# ruff: noqa: PT018, RUF018, SIM110
"""NumPy's functions, step for step as NumPy does them. This code is only ever translated, never run.

A failed `assert` hands the round to the interpreter.
"""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy
from numpy._core.umath import clip as clip_entries  # type: ignore[attr-defined]
from numpy.linalg import _umath_linalg as lapack

from bwk_ref.engine.native.arrays import (
    assign,
    copied,
    empty,
    entrywise,
    inner_loop,
    item_of,
    moved,
    ndim_of,
    result_like,
    shape_of,
    spread,
    view,
)
from bwk_ref.engine.native.c_api import sort_entries
from bwk_ref.engine.native.emitter import STAND_INS, AnyFunction, stands_for
from bwk_ref.engine.native.objects import unsupported
from bwk_ref.engine.native.scalars import cast

NUMBER = (int, float, np.generic)
Array = np.ndarray
COUNTS_AS_NUMPY = isinstance(np.count_nonzero([]), np.generic)
TOP_APART = np.lib.NumpyVersion(scipy.__version__) >= "1.15.0"  # in logsumexp


def named(*names: str) -> Callable[[AnyFunction], AnyFunction]:
    """Stands for the functions and the methods of these names."""
    return stands_for(*(vars(owner)[name] for name in names for owner in (np, Array) if name in vars(owner)))


# New arrays


def operand(x: Any) -> Any:
    """An array, or one of NumPy's numbers."""
    if isinstance(x, NUMBER):
        return cast(x, item_of(x), True)
    return x if isinstance(x, Array) else stacked(x, None)


def stacked(rows: Any, dtype: Any) -> Any:
    assert isinstance(rows, (list, tuple, range, collections.deque))
    item = item_of(rows if dtype is None else dtype)
    if not len(rows):
        assert item is float or dtype is not None
        return empty(0, item)
    inner, reached = shape_of(operand(rows[0])), dtype is not None
    out = empty((len(rows), *inner), item)
    for k in range(len(rows)):
        row = operand(rows[k])
        assert shape_of(row) == inner, "the rows of an array differ in length"
        out[k], reached = row, reached or item_of(row) is item
    assert reached, "a list that may hold floats holds only integers"
    return out


@named("array", "copy", "astype")
def array(x: Any, dtype: Any = None, copy: Any = True, ndmin: int = 0) -> Any:
    assert copy and ndmin <= 1
    if isinstance(x, Array):
        return copied(x, item_of(x if dtype is None else dtype))
    if isinstance(x, NUMBER):
        return stacked((x,), dtype) if ndmin else cast(x, item_of(x if dtype is None else dtype), True)
    return stacked(x, dtype)


def in_rows(a: Any) -> Any:
    """A copy in C's order."""
    assign(out := empty(a.shape, item_of(a)), a)
    return out


STAND_INS[Array.copy] = lambda a: in_rows(a) if isinstance(a, Array) else a
STAND_INS[np.float64] = lambda x: array(x, float)
STAND_INS[np.int64] = lambda x: array(x, int)
STAND_INS[np.ndim] = lambda a: ndim_of(operand(a))
STAND_INS[np.shape] = lambda a: shape_of(operand(a))


@named("asarray")
def asarray(x: Any, dtype: Any = None) -> Any:
    return x if isinstance(x, Array) and (dtype is None or item_of(dtype) is item_of(x)) else array(x, dtype)


@named("atleast_1d")
def vector(x: Any) -> Any:
    return x if isinstance(x, Array) else array(x, ndmin=1)


@named("full")
def full(shape: Any, fill_value: Any, dtype: Any = None) -> Any:
    assign(out := empty(shape, item_of(fill_value if dtype is None else dtype)), operand(fill_value))
    return out


@named("full_like")
def full_like(a: Any, fill_value: Any, dtype: Any = None) -> Any:
    assign(
        out := result_like(item_of(operand(a) if dtype is None else dtype), operand(a)), operand(fill_value)
    )
    return out


STAND_INS[np.zeros] = STAND_INS[np.empty] = lambda shape, dtype=None: full(shape, 0.0, dtype)
STAND_INS[np.ones] = lambda shape, dtype=None: full(shape, 1.0, dtype)
STAND_INS[np.zeros_like] = STAND_INS[np.empty_like] = lambda a, dtype=None: full_like(a, 0, dtype)
STAND_INS[np.ones_like] = lambda a, dtype=None: full_like(a, 1, dtype)
STAND_INS[Array.fill] = lambda a, value: assign(a, cast(value, item_of(value), True))
STAND_INS[np.arange] = lambda *bounds, dtype=None: stacked(range(*bounds), int if dtype is None else dtype)


@named("eye", "identity")
def eye(n: Any, *, dtype: Any = None) -> Any:
    return diag(np.ones(n, dtype))


@named("diagonal")
def diagonal(a: Any) -> Any:
    assert a.ndim == 2
    return view(a, min(a.shape), a.strides[0] + a.strides[1], False)


@named("diag")
def diag(a: Any) -> Any:
    if (a := operand(a)).ndim == 2:
        return diagonal(a)
    out = full((len(a), len(a)), 0, item_of(a))
    assign(view(out, len(a), out.strides[0] + out.strides[1]), a)
    return out


@named("concatenate")
def concatenate(arrays: Any, axis: Any = 0) -> Any:
    first, n, reached = moved(operand(arrays[0]), axis, 0), 0, False
    for each in arrays:
        assert moved(part := operand(each), axis, 0).shape[1:] == first.shape[1:], "arrays differ in shape"
        assert part.ndim == 1 or contiguous(part)
        n, reached = n + part.shape[axis], reached or item_of(part) is item_of(arrays)
    assert reached
    k, shape = axis % first.ndim, operand(arrays[0]).shape
    out, n = empty((*shape[:k], n, *shape[k + 1 :]), item_of(arrays)), 0
    for each in arrays:
        part = moved(operand(each), axis, 0)
        moved(out, axis, 0)[n : n + len(part)] = part
        n += len(part)
    return out


@named("append")
def append(a: Any, values: Any, axis: Any = None) -> Any:
    return concatenate((ravel(a), ravel(values))) if axis is None else concatenate((a, values), axis)


def as_rows(a: Any) -> Any:
    return a if a.ndim > 1 else a[None]


STAND_INS[np.hstack] = lambda arrays: concatenate(
    [vector(a) for a in arrays], min(vector(arrays[0]).ndim - 1, 1)
)
STAND_INS[np.vstack] = lambda arrays: concatenate([as_rows(vector(a)) for a in arrays])
STAND_INS[np.stack] = lambda arrays, axis=0: in_rows(moved(stacked(arrays, None), 0, axis))
STAND_INS[type(np.r_).__getitem__] = lambda r, parts: (
    np.hstack(parts) if isinstance(r, type(np.r_)) and np.ndim(parts[0]) < 2 else unsupported()
)

# Shapes and indices


@stands_for(Array.size, np.size)
def size(a: Any) -> Any:
    n = 1
    for extent in shape_of(operand(a)):
        n *= extent
    return n


@stands_for(Array.T, Array.transpose, np.transpose)
def transposed(a: Any) -> Any:
    return view(a, a.shape[::-1], a.strides[::-1])


def contiguous(a: Any) -> Any:
    step = 1 if item_of(a) is bool else 8
    for k in (2, 1, 0)[3 - a.ndim :]:
        if a.shape[k] > 1 and a.strides[k] != step:
            return False
        step *= a.shape[k]
    return a.ndim <= 3


@named("ravel")
def ravel(a: Any) -> Any:
    a = vector(a)
    return view(a if contiguous(a) else in_rows(a), size(a), 1 if item_of(a) is bool else 8)


STAND_INS[Array.flatten] = lambda a: ravel(in_rows(a))


def resolved(shape: Any, rest: Any) -> Any:
    return () if len(shape) == 0 else (rest if shape[0] == -1 else shape[0], *resolved(shape[1:], rest))


def steps(shape: Any, step: Any) -> Any:
    return (step,) if len(shape) == 1 else (*steps(shape[:-1], step * shape[-1]), step)


@named("reshape")
def reshape(a: Any, *shape: Any) -> Any:
    shape, n, unknown = shape[0] if isinstance(shape[0], tuple) else shape, 1, 0
    for extent in shape:
        assert extent > 0 or extent == -1
        n, unknown = n * abs(extent), unknown + (extent < 0)
    assert (size(a) % n == 0 and unknown == 1) or (size(a) == n and not unknown), "a shape does not fit"
    assert a.ndim == 1 or contiguous(a)
    shape = resolved(shape, size(a) // n)
    return view(a, shape, steps(shape, a.strides[0] if a.ndim == 1 else ravel(a).strides[0]))


@named("item")
def item(a: Any) -> Any:
    assert size(a) == 1, "an array of several entries is used as one number"
    return cast(ravel(a)[0] if isinstance(a, Array) else a, item_of(a), False)


@named("tolist")
def tolist(a: Any) -> Any:
    return [tolist(row) for row in a] if isinstance(a, Array) else cast(a, item_of(a), False)


@named("flatnonzero")
def flatnonzero(a: Any) -> Any:
    a, out, n = ravel(a), empty(size(a), int), 0
    for k in range(len(a)):
        if a[k]:
            out[n], n = k, n + 1
    return out[:n]


@named("nonzero")
def nonzero(a: Any) -> Any:
    assert operand(a).ndim == 1
    return (flatnonzero(a),)


def selection(a: Any, key: Any) -> Any:
    """A view of `a`, the axis along which a key selects from it, and the indices."""
    if isinstance(key, tuple):
        if len(key) == 1:
            return selection(a, key[0])
        if isinstance(key[0], NUMBER):
            assert len(key) == 2 or isinstance(key[1], NUMBER)
            return selection(a[key[0]], key[1:])
        assert len(key) == 2
        if isinstance(key[0], slice):
            return a[key[0]], 1, selection(moved(a, 1, 0), key[1])[2]
        return selection(a[:, key[1]], key[0]) if isinstance(key[1], (slice, NUMBER)) else unsupported()
    key = operand(key)
    if item_of(key) is bool:
        assert key.shape == a.shape[: key.ndim], "a mask has the wrong shape"
        assert key.ndim == 1 or (key.ndim == a.ndim and contiguous(a))
        return a if key.ndim == 1 else ravel(a), 0, flatnonzero(key)
    assert item_of(key) is int and key.ndim == 1
    return a, 0, key


def gather(a: Any, key: Any) -> Any:
    a, axis, chosen = selection(a, key)
    a = moved(a, axis, 0)
    out = empty((len(chosen), *a.shape[1:]), item_of(a))
    for k in range(len(chosen)):
        out[k] = a[chosen[k]]
    return moved(out, 0, axis)


def scatter(a: Any, key: Any, values: Any) -> None:
    a, axis, chosen = selection(a, key)
    a, chosen = moved(a, axis, 0), in_rows(chosen)
    assign(moved(rows := empty((len(chosen), *a.shape[1:]), item_of(a)), 0, axis), operand(values))
    for k in range(len(chosen)):
        a[chosen[k]] = rows[k]


# Entry by entry


def stored(result: Any, out: Any) -> Any:
    assert item_of(result, out) is item_of(out), "a result does not fit the array that takes it"
    assign(out, result)
    return out


def apply(ufunc: np.ufunc, a: Any, b: Any = None, out: Any = None, where: Any = True) -> Any:
    assert b is None or ufunc is not np.power or item_of(a, b) is float or np.all(operand(b) >= 0)
    result = entrywise(ufunc, operand(a)) if b is None else entrywise(ufunc, operand(a), operand(b))
    if where is not True:
        result = choose(where, result, out)
    return result if out is None else stored(result, out)


def raised(a: Any, b: Any) -> Any:
    """a ** b, for which NumPy has short cuts."""
    if item_of(a) is float:
        if b == 2:
            return a * a
        if b == 0.5 or b == -1:
            return np.sqrt(a) if b == 0.5 else 1 / a
    return np.power(a, b)


def row(a: Any, k: int) -> Any:
    return a[k] if isinstance(a, Array) else a


def fill(out: Any, function: AnyFunction, a: Any, b: Any, c: Any) -> Any:
    """Set each entry to the function of three operands' entries, in C's order."""
    a = spread(a, out) if isinstance(a, Array) else a
    b = spread(b, out) if isinstance(b, Array) else b
    c = spread(c, out) if isinstance(c, Array) else c
    for k in range(len(out)):
        if out.ndim == 1:
            out[k] = function(row(a, k), row(b, k), row(c, k))
        else:
            fill(out[k], function, row(a, k), row(b, k), row(c, k))
    return out


@named("where")
def choose(test: Any, x: Any = None, y: Any = None) -> Any:
    if x is None:
        return nonzero(test)
    test, x, y = operand(test), operand(x), operand(y)
    if ndim_of(test) + ndim_of(x) + ndim_of(y) == 0:
        return cast(x if test else y, item_of(x, y), True)
    return fill(result_like(item_of(x, y), test, x, y), lambda t, a, b: a if t else b, test, x, y)


@named("clip")
def clip(
    a: Any, a_min: Any = None, a_max: Any = None, out: Any = None, min: Any = None, max: Any = None
) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if low is None or high is None:
        return np.minimum(a, high, out=out) if low is None else np.maximum(a, low, out=out)
    result = entrywise(clip_entries, operand(a), operand(low), operand(high))
    return result if out is None else stored(result, out)


@named("round", "around")
def rounded(a: Any, decimals: int = 0) -> Any:
    assert item_of(a) is float and 0 <= decimals < 16
    return np.rint(operand(a) * 10.0**decimals) / 10.0**decimals


@named("nan_to_num")
def nan_to_num(
    a: Any, *, nan: Any = 0.0, posinf: Any = 1.7976931348623157e308, neginf: Any = -1.7976931348623157e308
) -> Any:
    assert item_of(a := operand(a)) is float
    return choose(a != a, nan, choose(a == np.inf, posinf, choose(a == -np.inf, neginf, a)))


@named("isclose")
def isclose(a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8) -> Any:
    a, b = operand(a), asarray(b, float)
    return ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)


STAND_INS[np.allclose] = lambda a, b, rtol=1e-5, atol=1e-8: bool(np.all(isclose(a, b, rtol, atol)))
STAND_INS[np.outer] = lambda a, b: ravel(a)[:, None] * ravel(b)[None, :]

# Reductions


def over_rows(function: AnyFunction, a: Any, out: Any) -> Any:
    for k in range(len(a)):
        if a.ndim == 2:
            out[k] = function(a[k])
        else:
            over_rows(function, a[k], out[k])
    return out


def along(function: AnyFunction, a: Any, axis: Any, keepdims: bool, item: Any) -> Any:
    """The function of each vector along an axis, or of all entries."""
    if axis is None or a.ndim == 1:
        assert axis is None or axis == 0 or axis == -1
        result = cast(function(a if a.ndim == 1 else ravel(a)), item, True)
        return full((1, 1, 1)[: a.ndim], result) if keepdims else result
    rows = moved(a, axis, -1)
    assert a.ndim == 2 or (a.ndim == 3 and a.strides[0] >= a.strides[1] >= a.strides[2])
    out = over_rows(function, rows, empty(rows.shape[:-1], item))
    return moved(out[..., None], -1, axis) if keepdims else out


def fold(ufunc: np.ufunc, a: Any, pairwise: bool) -> Any:
    if ufunc is np.add and not pairwise:
        total = cast(0, item_of(a), True)
        for x in a:
            total += x
        return total
    out = empty(1, item_of(a))
    if ufunc is np.maximum or ufunc is np.minimum or ufunc is np.logaddexp:
        out[0], a = a[0], a[1:]
    else:
        out[0] = ufunc is np.multiply or ufunc is np.logical_and
    if len(a):
        inner_loop(ufunc, (out, a, out), len(a), (0, a.strides[0], 0))
    return out[0]


def innermost(a: Any, axis: Any) -> Any:
    """Whether NumPy's inner loop runs along this axis. Only there does it add pairwise."""
    for k in (0, 1, 2)[: a.ndim]:
        if a.shape[k] > 1 and abs(a.strides[k]) < abs(a.strides[axis]):
            return False
    return True


def reduce(ufunc: np.ufunc, a: Any, axis: Any = None, keepdims: bool = False) -> Any:
    a = vector(a)
    if ufunc is np.logical_or or ufunc is np.logical_and:
        a = asarray(a, bool)
    elif ufunc is np.add or ufunc is np.multiply:
        a = asarray(a, item_of(a, 0))
        if axis is None and a.ndim > 1 and item_of(a) is float:
            a = a if contiguous(a) else a.T
            assert contiguous(a), "it adds up part of a matrix"
    else:
        assert ufunc is np.maximum or ufunc is np.minimum or (ufunc is np.logaddexp and a.ndim == 1)
    pairwise = axis is None or a.ndim == 1 or innermost(a, axis)
    return along(lambda v: fold(ufunc, v, pairwise), a, axis, keepdims, item_of(a))


def _reduction(ufunc: np.ufunc) -> Any:
    def reduction(a: Any, axis: Any = None, *, dtype: Any = None, keepdims: bool = False) -> Any:
        assert dtype is None or item_of(dtype) is item_of(a := operand(a)) is float
        return reduce(ufunc, a, axis, keepdims)

    return reduction


named("sum")(_reduction(np.add))
named("prod")(_reduction(np.multiply))
named("max", "amax")(_reduction(np.maximum))
named("min", "amin")(_reduction(np.minimum))
named("any")(_reduction(np.logical_or))
named("all")(_reduction(np.logical_and))
STAND_INS[np.ufunc.reduce] = lambda ufunc, a, axis=0: reduce(ufunc, a, axis)
STAND_INS[np.count_nonzero] = lambda a: np.sum(asarray(a, bool)) if COUNTS_AS_NUMPY else len(flatnonzero(a))


@named("mean")
def mean(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    a = asarray(vector(a), float)
    return reduce(np.add, a, axis, keepdims) / (size(a) if axis is None else a.shape[axis])


@named("var")
def variance(a: Any, axis: Any = None, *, ddof: int = 0) -> Any:
    a = vector(a)
    gaps = a - mean(a, axis, keepdims=True)
    return reduce(np.add, gaps * gaps, axis) / max((size(a) if axis is None else a.shape[axis]) - ddof, 0)


named("std")(lambda a, axis=None, *, ddof=0: np.sqrt(variance(a, axis, ddof=ddof)))


def first_extreme(a: Any, largest: bool) -> Any:
    best, top = 0, a[0]
    for k in range(len(a)):
        x = a[k]
        if x != x:
            return k
        if x > top if largest else x < top:
            best, top = k, x
    return best


named("argmax")(lambda a, axis=None: along(lambda v: first_extreme(v, True), vector(a), axis, False, int))
named("argmin")(lambda a, axis=None: along(lambda v: first_extreme(v, False), vector(a), axis, False, int))


@stands_for(np.ufunc.accumulate)
def accumulate(ufunc: np.ufunc, a: Any, axis: Any = 0) -> Any:
    assert item_of(a) is not bool and ufunc in (np.add, np.multiply, np.maximum, np.minimum)
    out = array(ravel(a) if axis is None else a)
    rows = moved(out, 0 if axis is None else axis, 0)
    for k in range(1, len(rows)):
        rows[k] = rows[k - 1] + rows[k] if ufunc is np.add else ufunc(rows[k - 1], rows[k])
    return out


named("cumsum")(lambda a, axis=None: accumulate(np.add, asarray(a, item_of(operand(a), 0)), axis))


@stands_for(("scipy.special._logsumexp", "softmax"))
def softmax(x: Any, axis: Any = None) -> Any:
    weights = np.exp(operand(x) - np.max(x, axis, keepdims=True))
    return weights / np.sum(weights, axis, keepdims=True)


@stands_for(("scipy.special._logsumexp", "logsumexp"))
def logsumexp(a: Any) -> Any:
    a = asarray(a, float)
    assert a.ndim == 1 and np.isfinite(top := a.max())
    if not TOP_APART:
        return np.log(np.exp(a - top).sum()) + top
    ties = (a == top).sum()
    return np.log1p(np.exp(choose(a == top, -np.inf, a) - top).sum() / ties) + np.log(ties) + top


# Order


def order(keys: Any, reverse: bool = False) -> Any:
    """The indices that sort the keys, by merging, which keeps ties in their order."""
    n, run = len(keys), 1
    old, new = np.arange(n), empty(n, int)
    for key in keys:
        assert not isinstance(key, float) or key == key, "it sorts NaN"
    while run < n:
        for start in range(0, n, 2 * run):
            i, middle, end = start, min(start + run, n), min(start + 2 * run, n)
            j = middle
            for k in range(start, end):
                if i == middle or (
                    j < end and (keys[old[i]] < keys[old[j]] if reverse else keys[old[j]] < keys[old[i]])
                ):
                    new[k], j = old[j], j + 1
                else:
                    new[k], i = old[i], i + 1
        old, new, run = new, old, 2 * run
    return old


@stands_for(np.sort)
def sort(a: Any) -> Any:
    assert (a := in_rows(operand(a))).ndim == 1
    sort_entries(a)
    return a


@named("argsort")
def argsort(a: Any, kind: Any = None) -> Any:
    assert (a := in_rows(operand(a))).ndim == 1
    if kind is not None:
        assert kind == "stable" or kind == "mergesort"
        return order(a)
    sort_entries(a, found := np.arange(len(a)))
    return found


@named("searchsorted")
def searchsorted(a: Any, x: Any, side: str = "left") -> Any:
    a, low, high = operand(a), 0, len(a)
    assert isinstance(x, NUMBER) and x == x and (side == "left" or side == "right")
    for k in range(1, len(a)):
        assert a[k - 1] <= a[k], "it searches an array that is not sorted"
    while low < high:
        middle = (low + high) // 2
        low, high = (
            (middle + 1, high) if (a[middle] < x if side == "left" else a[middle] <= x) else (low, middle)
        )
    return cast(low, int, True)


# Linear algebra


def core(a: Any) -> Any:
    """The steps that a generalised ufunc is given."""
    return (a.strides[0] * (len(a) != 1), *(core(view(a, a.shape[1:], a.strides[1:])) if a.ndim > 1 else ()))


@stands_for(np.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = asarray(a, item_of(a, b)), asarray(b, item_of(a, b))
    assert a.ndim <= 3 and b.ndim <= 3
    if a.ndim == 3 or b.ndim == 3:
        assert a.ndim != b.ndim or len(a) == len(b)
        n = len(a if a.ndim == 3 else b)
        assert n > 0
        return stacked(
            [matmul(a[k] if a.ndim == 3 else a, b[k] if b.ndim == 3 else b) for k in range(n)], None
        )
    left, right = as_rows(a), b if b.ndim == 2 else b[:, None]
    assert left.shape[1] == len(right), "the shapes of a product do not match"
    out = empty((len(left), right.shape[1]), item_of(a))
    sizes = (1, len(left), len(right), right.shape[1])
    inner_loop(np.matmul, (left, right, out), sizes, (0, 0, 0, *core(left), *core(right), *core(out)))
    out = out[:, 0] if b.ndim == 1 else out
    return out[0] if a.ndim == 1 else out


def for_blas(a: Any) -> Any:
    return a if (a.strides[0] > 0 if a.ndim == 1 else contiguous(a) or contiguous(a.T)) else in_rows(a)


@named("dot")
def dot(a: Any, b: Any) -> Any:
    a, b = operand(a), operand(b)
    if ndim_of(a) == 0 or ndim_of(b) == 0:
        return a * b
    if a.ndim == 3 and b.ndim == 1:
        return over_rows(lambda v: dot(v, b), a, empty(a.shape[:2], item_of(a, b)))
    assert a.ndim < 3 and b.ndim < 3
    return matmul(for_blas(a), for_blas(b))


@stands_for(np.linalg.norm)
def norm(a: Any, ord: Any = None, axis: Any = None) -> Any:
    a = asarray(a, float)
    if axis is None and (ord is None or (a.ndim == 1 and ord == 2)):
        assert a.ndim == 1 or contiguous(a)
        return np.sqrt(dot(ravel(a), ravel(a)))
    assert axis is not None or a.ndim == 1
    if ord is None or ord == 2:
        return np.sqrt(reduce(np.add, a * a, axis))
    assert ord == 1 or ord == np.inf
    return reduce(np.add, abs(a), axis) if ord == 1 else reduce(np.maximum, abs(a), axis)


def factored(gufunc: np.ufunc, a: Any, b: Any = None) -> Any:
    """LAPACK's answer for a square matrix, or for each of a stack. It answers NaN where NumPy raises."""
    a = asarray(a, float)
    if a.ndim == 3:
        assert len(a) > 0 and (b is None or b.ndim < 3 or len(b) == len(a))
        return stacked(
            [factored(gufunc, a[k], b[k] if b is not None and b.ndim == 3 else b) for k in range(len(a))],
            None,
        )
    assert a.ndim == 2 and len(a) == a.shape[1] > 0 and (b is None or len(b) == len(a)), (
        "a matrix is not square"
    )
    out = empty(a.shape if b is None else b.shape, float)
    if b is None:
        inner_loop(gufunc, (a, out), (1, len(a)), (0, 0, *core(a), *core(out)))
    else:
        inner_loop(gufunc, (a, b, out), (1, *b.shape), (0, 0, 0, *core(a), *core(b), *core(out)))
    assert not np.isnan(ravel(out)).any(), "a matrix is singular"
    return out


def decomposed(a: Any) -> Any:
    """u and s of the singular value decomposition of a square matrix."""
    assert a.ndim == 2 and len(a) == a.shape[1] > 0 and np.isfinite(a).all()
    u, s, v = empty(a.shape, float), empty(len(a), float), empty(a.shape, float)
    inner_loop(
        SVD, (a, u, s, v), (1, len(a), len(a), len(a)), (0, 0, 0, 0, *core(a), *core(u), *core(s), *core(v))
    )
    assert s[0] == s[0]
    return u, s


SVD = getattr(lapack, "svd_f", None) or vars(lapack)["svd_n_f"]
STAND_INS[np.linalg.inv] = lambda a: factored(lapack.inv, a)
STAND_INS[np.linalg.cholesky] = lambda a: factored(lapack.cholesky_lo, a)
STAND_INS[np.linalg.solve] = lambda a, b: factored(
    lapack.solve1 if np.ndim(b) == 1 else lapack.solve, a, asarray(b, float)
)
