"""Arrays. Their arithmetic calls NumPy's own inner loops, so it rounds as NumPy does on this machine."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bwk_ref.engine.native.emitter import (
    NONE,
    Emitter,
    Value,
    Word,
    bundle,
    constant,
    number,
    primitive,
    single,
)
from bwk_ref.engine.native.kinds import DTYPES, ITEM, Array, List, Number, Tuple
from bwk_ref.engine.native.scalars import call_address, converted

_MISMATCH = "the shapes of two arrays do not match"


class _Ufunc(ctypes.Structure):
    """The start of PyUFuncObject, in NumPy's C API."""

    _fields_ = (
        ("head", ctypes.c_byte * object.__basicsize__),
        ("counts", ctypes.c_int * 4),
        ("functions", ctypes.POINTER(ctypes.c_ssize_t)),
        ("data", ctypes.POINTER(ctypes.c_ssize_t)),
    )


def _shape(a: Value) -> list[Word]:
    return list(a.words[2 : 2 + a.kind.ndim]) if isinstance(a.kind, Array) else []


def _strides(a: Value) -> list[Word]:
    return list(a.words[2 + a.kind.ndim :]) if isinstance(a.kind, Array) else []


def _item(a: Value) -> type:
    if not isinstance(a.kind, (Array, Number)):
        raise TypeError
    return a.kind[0]


def _integers(code: Emitter, sizes: Value) -> list[Word]:
    parts = sizes.parts if isinstance(sizes.kind, Tuple) else [sizes]
    for part in parts:
        code.require(code.equal(part.tag, hash(Number(int))), "a size or an index is not an integer")
    return [part.word for part in parts]


def _load(code: Emitter, item: type, address: Word, numpy: Word = 1) -> Value:
    return number(item, code.load(address, item, "i8" if item is bool else "i64"), numpy)


def _store(code: Emitter, item: type, address: Word, value: Value) -> None:
    code.store(address, converted(code, value, item), item, "i8" if item is bool else "i64")


def _new(code: Emitter, item: type, shape: Sequence[Word], transposed: Word = 0) -> Value:
    strides = [DTYPES[item].itemsize]
    for extent in reversed(shape):
        strides.insert(0, strides[0] * extent)
    address = code.allocate(strides.pop(0))
    if len(shape) == 2:
        step = strides[1]
        strides = [code.select(transposed, step, strides[0]), code.select(transposed, step * shape[0], step)]
    return single(Array(item, len(shape)), address, address, *shape, *strides)


@primitive(np.ndarray.shape)
def shape_of(code: Emitter, a: Value) -> Value:
    _item(a)
    return bundle(number(int, word) for word in _shape(a))


@primitive(np.ndarray.strides)
def strides_of(code: Emitter, a: Value) -> Value:
    return bundle(number(int, word) for word in _strides(a))


@primitive(np.ndarray.ndim)
def ndim_of(code: Emitter, a: Value) -> Value:
    return constant(len(_shape(a)))


@primitive(np.ndarray.dtype)
def dtype_of(code: Emitter, a: Value) -> Value:
    return constant(DTYPES[_item(a)])


@primitive()
def item_of(code: Emitter, *values: Value) -> Value:
    """The widest of bool, int and float among these numbers, arrays, dtypes and sequences of them."""

    def items(kind: Any) -> list[type]:
        if isinstance(kind, List):
            code.use_items(kind.items)
        if isinstance(kind, (List, Tuple)):
            parts = kind.parts if isinstance(kind, Tuple) else [kind.items.kinds]
            return [item for part in parts for each in part for item in items(each)]
        if isinstance(kind, (Array, Number)):
            return [kind[0]]
        if (dtype := np.dtype(kind.value)) not in ITEM:
            code.refuse(f"it uses {dtype}, and not bool, int64 or float64")
        return [] if kind.value is None else [ITEM[dtype]]

    found = [item for value in values for item in items(value.kind)]
    return constant(max(found, key=list(DTYPES).index, default=float))


@primitive()
def empty(code: Emitter, shape: Value, item: Value) -> Value:
    sizes = _integers(code, shape)
    for size in sizes:
        code.require(
            (size >= 0) & (size < 2 ** (56 // max(len(sizes), 2))), "an array's size is out of range"
        )
    code.require(len(sizes) > 0, "an array has no axes")
    return _new(code, item.known, sizes)


@primitive()
def view(code: Emitter, a: Value, shape: Value, strides: Value, writable: Value = NONE) -> Value:
    sizes = _integers(code, shape)
    kind = a.kind._replace(ndim=len(sizes), writable=a.kind.writable and writable is NONE)
    return single(kind, *a.words[:2], *sizes, *_integers(code, strides))


@primitive()
def moved(code: Emitter, a: Value, source: Value, target: Value) -> Value:
    """np.moveaxis"""
    shape, strides = _shape(a), _strides(a)
    for each in (shape, strides):
        axis = each.pop(source.known)
        each.insert(target.known % a.kind.ndim, axis)
    return single(a.kind, *a.words[:2], *shape, *strides)


def position(code: Emitter, index: Value, size: Word) -> Word:
    (k,) = _integers(code, index)
    k = code.select(k < 0, k + size, k)
    code.require((k >= 0) & (k < size), "an index is out of range")
    return k


def _cut(code: Emitter, cut: Value, size: Word) -> tuple[Word, Word, Word]:
    """The first index of a slice, how many it has, and its step."""
    start, stop, stride = cut.parts
    step = 1 if stride.kinds == NONE.kinds else stride.known
    least, most = (0, size) if step > 0 else (-1, size - 1)

    def bound(value: Value, default: Word) -> Word:
        if value.kinds == NONE.kinds:
            return default
        (k,) = _integers(code, value)
        k = code.select(k < 0, k + size, k)
        return code.select(k < least, least, code.select(k > most, most, k))

    first, last = (
        (bound(start, least), bound(stop, most)) if step > 0 else (bound(start, most), bound(stop, least))
    )
    span = (last - first) * (step // abs(step)) + (abs(step) - 1)
    count = span if abs(step) == 1 else code.emit("sdiv i64 {}, {}", span, abs(step))
    return first, code.select(count > 0, count, 0), step


@primitive()
def indices(code: Emitter, cut: Value, size: Value) -> Value:
    return bundle(number(int, word) for word in _cut(code, cut, size.word))


def _locate(code: Emitter, a: Value, keys: Sequence[Value]) -> Value:
    """The view that integers, slices, None and ... select. It may have no axes."""
    axes, address, kept = list(zip(_shape(a), _strides(a), strict=True)), a.words[1], []
    for k, key in enumerate(keys):
        if key.kinds == NONE.kinds:
            kept.append((1, 0))
        elif key.kind.cls is type(...):
            while len(axes) > sum(later.kinds != NONE.kinds for later in keys[k + 1 :]):
                kept.append(axes.pop(0))
        elif key.kind.cls is slice:
            size, stride = axes.pop(0)
            first, count, step = _cut(code, key, size)
            address += first * stride
            kept.append((count, stride * step))
        else:
            size, stride = axes.pop(0)
            address += position(code, key, size) * stride
    kept += axes
    return single(
        a.kind._replace(ndim=len(kept)), a.word, address, *(axis[k] for k in (0, 1) for axis in kept)
    )


def keys_of(key: Value) -> list[Value]:
    return key.parts if isinstance(key.kind, Tuple) and key.kind.cls is tuple else [key]


def is_basic(key: Value) -> bool:
    return not any(isinstance(kind, (Array, List)) for each in keys_of(key) for kind in each.kinds)


def get(code: Emitter, a: Value, key: Value) -> Value:
    def found(*keys: Value) -> Value:
        part = _locate(code, a, keys)
        return part if part.kind.ndim else _load(code, a.kind.item, part.words[1], a.kind.cls is np.ndarray)

    return code.split(keys_of(key), found)


def put(code: Emitter, a: Value, key: Value, value: Value) -> Value:
    return code.split(keys_of(key), lambda *keys: assign(code, _locate(code, a, keys), value))


def _broadcast(code: Emitter, a: Value, shape: Sequence[Word]) -> list[Word]:
    """The strides with which `a` is read as an array of this shape."""
    strides = [0] * (len(shape) - len(_shape(a)))
    for size, stride, wanted in zip(_shape(a), _strides(a), shape[len(strides) :], strict=True):
        if size is not wanted:
            fits = code.equal(size, wanted)
            code.require(fits | code.equal(size, 1), _MISMATCH)
            stride = code.select(fits, stride, 0)
        strides.append(stride)
    return strides


def _each(
    code: Emitter, shape: Sequence[Word], walks: list[tuple[Word, list[Word]]], body: Callable[..., Any]
) -> None:
    """`body(*addresses)` at each index of `shape`. A walk is an address and its strides."""
    if not shape:
        body(*(address for address, _ in walks))
    else:
        code.repeat(
            shape[0], lambda k: _each(code, shape[1:], [(at + k * by[0], by[1:]) for at, by in walks], body)
        )


def _transposed(code: Emitter, operands: Sequence[Value]) -> Word:
    """Whether NumPy would lay the result out by columns, which decides the order of later sums."""
    by_columns = by_rows = 0
    for a in operands:
        shape, strides = _shape(a), [code.select(s < 0, 0 - s, s) for s in _strides(a) if a.kind.ndim > 1]
        for k in range(len(shape) - 1):
            counts = (shape[k] > 1) & (shape[k + 1] > 1) & (strides[k] > 0) & (strides[k + 1] > 0)
            by_columns |= counts & (strides[k] < strides[k + 1])
            by_rows |= counts & (strides[k] >= strides[k + 1])
    if any(len(_shape(a)) > 2 for a in operands):
        code.require(by_columns ^ 1, "it computes with a transposed array of three axes")
    return by_columns & (by_rows ^ 1)


def _copy(code: Emitter, target: Value, source: Value, large: Word = 0) -> Value:
    shape, item = _shape(target), target.kind.item
    walks = [(target.words[1], _strides(target))]
    if isinstance(source.kind, Array):
        walks.append((source.words[1], _broadcast(code, source, shape)))

    def entry(to: Word, *at: Word) -> None:
        code.either(large, lambda: code.note(to, item), lambda: None)
        _store(code, item, to, _load(code, source.kind.item, *at) if at else source)

    _each(code, shape, walks, entry)
    return target


@primitive()
def copied(code: Emitter, a: Value, item: Value) -> Value:
    return _copy(code, _new(code, item.known, _shape(a), _transposed(code, [a])), a)


@primitive()
def assign(code: Emitter, target: Value, source: Value) -> None:
    code.require(target.kind.writable, "it writes to an array that is read-only")
    if isinstance(source.kind, Array):
        if len(target.words) == len(source.words) and all(map(operator.is_, target.words, source.words)):
            return
        original = source
        source = code.either(
            code.equal(target.word, source.word),  # they may overlap
            lambda: single(original.kind, *copied(code, original, constant(original.kind.item)).words),
            lambda: original,
        )
    _copy(code, target, source, target.word & 1)


@primitive()
def result_like(code: Emitter, item: Value, *operands: Value) -> Value:
    """An empty array of the shape to which the operands broadcast."""
    shape: list[Word] = []
    for own in sorted(map(_shape, operands), key=len, reverse=True):
        for k in range(-len(own), 0) if shape else ():
            if shape[k] is not own[k]:
                shape[k] = code.select(code.equal(shape[k], 1), own[k], shape[k])
        shape = shape or own
    return _new(code, item.known, shape, _transposed(code, operands))


@primitive()
def spread(code: Emitter, a: Value, like: Value) -> Value:
    """np.broadcast_to the shape of another array."""
    kind = a.kind._replace(ndim=like.kind.ndim)
    return single(kind, *a.words[:2], *_shape(like), *_broadcast(code, a, _shape(like)))


@functools.cache
def _inner_loop(ufunc: np.ufunc, items: tuple[type, ...]) -> tuple[int, int]:
    wanted = [DTYPES[item] for item in items]
    k = [[np.dtype(letter) for letter in each.replace("->", "")] for each in ufunc.types].index(wanted)
    fields = _Ufunc.from_address(id(ufunc))
    if not fields.functions[k]:
        raise TypeError(ufunc.__name__)
    return fields.functions[k], fields.data[k] if fields.data else 0


def _call(code: Emitter, ufunc: np.ufunc, items: Sequence[type], *tables: Sequence[Word]) -> None:
    """The tables are the loop's addresses, sizes and steps."""
    function, data = _inner_loop(ufunc, tuple(items))
    starts = [code.named("%scratch") + 128 * k for k in (1, 2, 3)]
    for start, table in zip(starts, tables, strict=True):
        for k, word in enumerate(table):
            code.store(start + 8 * k, word, "scratch")
    call_address(code, function, "void", *(("i64", word) for word in (*starts, data)))


@primitive()
def inner_loop(code: Emitter, ufunc: Value, arrays: Value, sizes: Value, steps: Value) -> None:
    items, addresses = [a.kind.item for a in arrays.parts], [a.words[1] for a in arrays.parts]
    _call(code, ufunc.known, items, addresses, _integers(code, sizes), _integers(code, steps))


@primitive()
def entrywise(code: Emitter, ufunc: Value, *operands: Value) -> Value:
    """A ufunc of numbers and arrays."""
    code.require(ufunc.known.signature is None, "")
    dtypes = ufunc.known.resolve_dtypes((*(DTYPES[_item(a)] for a in operands), None))
    *items, item = (ITEM[dtype] for dtype in dtypes)
    scratch, walks = code.named("%scratch"), []
    out = result_like(code, constant(item), *operands) if any(map(_shape, operands)) else NONE
    shape = _shape(out)
    for k, (a, wanted) in enumerate(zip(operands, items, strict=True)):
        if isinstance(a.kind, Array):
            a = a if a.kind.item is wanted else copied(code, a, constant(wanted))
            walks.append((a.words[1], _broadcast(code, a, shape)))
        else:
            _store(code, wanted, scratch + 32 * k, a)
            walks.append((scratch + 32 * k, [0] * len(shape)))
    walks.append((out.words[1], _strides(out)) if shape else (scratch + 96, []))
    steps = [strides[-1] if shape else 0 for _, strides in walks]
    _each(
        code,
        shape[:-1],
        walks,
        lambda *at: _call(code, ufunc.known, [*items, item], at, shape[-1:] or [1], steps),
    )
    return out if shape else _load(code, item, scratch + 96)
