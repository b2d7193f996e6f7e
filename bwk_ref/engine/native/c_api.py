"""Calls into NumPy's C API, for what is done in an order that only NumPy knows."""

from __future__ import annotations

import collections
import ctypes
import functools
import importlib

import numpy as np

from bwk_ref.engine.memory import _capsule_pointer
from bwk_ref.engine.native import arrays
from bwk_ref.engine.native.emitter import NONE, Emitter, Value, Word, bundle, constant, primitive
from bwk_ref.engine.native.kinds import DTYPES
from bwk_ref.engine.native.scalars import call_address

COPY_INTO, NEW, EINSTEIN_SUM, GET_ARR_FUNCS = 50, 93, 276, 365
"""Places in NumPy 2's table of functions."""

SORT, ARGSORT = 33, 36
"""Places in PyArray_ArrFuncs."""

FLAGS, C_CONTIGUOUS, WRITEABLE, KEEP_ORDER, SAFE_CASTING = object.__basicsize__ + 48, 1, 0x400, 2, 2


def _numpys(place: int) -> int:
    core = importlib.import_module("numpy._core")
    return ctypes.c_ssize_t.from_address(_capsule_pointer(core.multiarray._ARRAY_API, None) + 8 * place).value


def _call(code: Emitter, function: int | str, *words: Word) -> Word:
    """A function at this address, or Python's of this name."""
    if isinstance(function, str):
        function = ctypes.cast(getattr(ctypes.pythonapi, function), ctypes.c_void_p).value or 0
    return call_address(code, function, "i64", *(("i64", word) for word in words))


@primitive()
def sort_entries(code: Emitter, a: Value, order: Value = NONE) -> None:
    """NumPy's default sort of a fresh vector, or of its indices, which orders ties in its own way."""
    functions = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_ssize_t), ctypes.py_object)(_numpys(GET_ARR_FUNCS))
    function = functions(DTYPES[a.kind.item])[SORT if order is NONE else ARGSORT]
    code.require(function != 0, "")
    _call(code, function, a.words[1], *order.words[1:2], a.words[2], 0)


@functools.cache
def _kept(text: str) -> ctypes.Array[ctypes.c_char]:
    return ctypes.create_string_buffer(text.encode())


def _as_object(code: Emitter, a: Value) -> Word:
    sizes, ndim = code.named("%scratch") + 256, a.kind.ndim
    for k, word in enumerate(a.words[2:]):
        code.store(sizes + 8 * k, word, "scratch")
    dtype = DTYPES[a.kind.item].num
    return _call(
        code, _numpys(NEW), id(np.ndarray), ndim, sizes, dtype, sizes + 8 * ndim, a.words[1], 0, WRITEABLE, 0
    )


@primitive(np.einsum)
def _einsum(code: Emitter, subscripts: Value, *operands: Value) -> Value:
    """It needs objects, and so the GIL. Nothing may give way while that is held."""
    given, arrow, wanted = subscripts.known.replace(" ", "").partition("->")
    code.require(
        1 < len(operands) < 9 and given.replace(",", "").isalpha(), ""
    )  # one operand may give a view
    sizes: dict[str, Value] = {}
    for letters, a in zip(given.split(","), operands, strict=True):
        for letter, size in zip(letters, arrays.shape_of(code, a).parts, strict=True):
            code.require(a.kind.ndim < 9 and code.equal(sizes.setdefault(letter, size).word, size.word), "")
    once = sorted(
        letter for letter, count in collections.Counter(given).items() if count == 1 and letter != ","
    )
    shape = [sizes[letter] for letter in (wanted if arrow else once)]
    out = arrays.empty(code, bundle(shape or [constant(1)]), arrays.item_of(code, *operands))
    scratch, text = code.named("%scratch"), ctypes.addressof(_kept(subscripts.known))
    gil = _call(code, "PyGILState_Ensure")
    target, *objects = (_as_object(code, a) for a in (out, *operands))
    for k, each in enumerate(objects):
        code.store(scratch + 8 * k, each, "scratch")
    result = _call(code, _numpys(EINSTEIN_SUM), text, len(objects), scratch, 0, KEEP_ORDER, SAFE_CASTING, 0)
    source = code.select(result, result, target)
    done = (result > 0) & code.load(source + FLAGS, "flags", "i8") & C_CONTIGUOUS
    _call(code, _numpys(COPY_INTO), target, source)
    for each in (result, target, *objects):
        _call(code, "Py_DecRef", each)
    _call(code, "PyErr_Clear")
    _call(code, "PyGILState_Release", gil)
    code.require(done, "")
    return out if shape else arrays.get(code, out, constant(0))
