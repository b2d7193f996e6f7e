"""Lays a tree of built-in states out as 64-bit words, which compiled code reads in place of the objects.

A number takes one word, an array its address and its shape, a generator the address of its `bitgen_t`, and a
nested state its own words. Arrays and generators stay shared with Python; numbers are copied back.
"""

from __future__ import annotations

import array
import ctypes
import functools
import struct
import weakref
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bwk_ref.engine.state import held, trust

Kind: TypeAlias = "str | bool | ArrayKind | Shape"
"""A bool is the value of a Switch."""

NUMBERS = {"bool": "?7x", "int": "q", "float": "d"}  # each can hold the ones before it

WIDENED: weakref.WeakKeyDictionary[type, dict[str, str]] = weakref.WeakKeyDictionary()
"""The fields that a class starts as one kind of number and later gives a wider one, as a total that is 0."""

_SCALARS = {float: "float", np.float64: "float", int: "int", np.int64: "int", bool: "bool", np.bool_: "bool"}
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Unfit(Exception):
    """A state holds users' code, or something else that Numba's kernels do not take."""


class ArrayKind(NamedTuple):
    dtype: str
    ndim: int
    readonly: bool = False


class Shape(NamedTuple):
    """The type of a state: equal shapes share their compiled code."""

    cls: type
    fields: tuple[tuple[str, Kind], ...]


def bitgen_address(source: np.random.BitGenerator) -> int:
    address: int = _capsule_pointer(source.capsule, b"BitGenerator")
    return address


def codes(kind: Kind) -> str:
    """The `struct` format of one field."""
    if isinstance(kind, Shape):
        return "".join(codes(inner) for _, inner in kind.fields)
    if isinstance(kind, ArrayKind):
        return "q" * (1 + kind.ndim)
    return "" if isinstance(kind, bool) else NUMBERS.get(kind, "q")


def fits(value: object) -> bool:
    """Whether compiled code can use a field that holds this."""
    if isinstance(value, np.ndarray):
        return type(value) is np.ndarray and value.flags.c_contiguous and value.dtype.kind in "fiub"
    plain = isinstance(
        value, (int, float, np.integer, np.floating, np.bool_, array.array, np.random.Generator)
    )
    return plain or (hasattr(value, "__dict__") and (hasattr(value, "_mark") or not callable(value)))


@functools.lru_cache(maxsize=1024)
def switches(cls: type) -> set[str]:
    hints = (getattr(base, "__annotations__", {}) for base in cls.__mro__)
    return {name for each in hints for name, hint in each.items() if hint == "Switch"}


@functools.lru_cache(maxsize=1024)
def _packer(shape: Shape) -> struct.Struct:
    return struct.Struct("=" + codes(shape))


class Memory:
    """The words of `root`."""

    def __init__(self, root: object) -> None:
        self.values: list[Any] = []
        self.numbers: list[tuple[object, str, int]] = []
        self.seen: set[int] = set()
        self.shape = self._visit(root)
        self.packer = _packer(self.shape)
        try:
            self.words = ctypes.create_string_buffer(self.packer.pack(*self.values))
        except struct.error as error:
            raise Unfit("an integer does not fit 64 bits") from error
        self.address = ctypes.addressof(self.words)

    def copy_back(self) -> None:
        """Give the Python objects the numbers that compiled code has written."""
        values = self.packer.unpack_from(self.words)
        for owner, name, index in self.numbers:
            before, value = self.values[index], values[index]
            if (
                value != before
            ):  # NumPy's numbers stay NumPy's, since the two kinds divide by zero differently
                vars(owner)[name] = np.array(value)[()] if isinstance(before, np.generic) else value

    def _visit(self, owner: object) -> Shape:
        if not trust(owner) or (id(owner) in self.seen and vars(owner)):
            raise Unfit
        self.seen.add(id(owner))
        fields: list[tuple[str, Kind]] = []
        cls: Any = type(owner)
        values, fixed, widened = self.values, switches(cls), WIDENED.get(cls, {})
        for name, value in held(owner).items():
            kind: Kind
            if name in fixed:
                kind = bool(value)
            elif type(value) in _SCALARS or (isinstance(value, (int, float, np.number)) and fits(value)):
                kind = _SCALARS.get(type(value)) or type(np.asarray(value).item()).__name__
                kind = max(kind, widened[name], key=list(NUMBERS).index) if name in widened else kind
                self.numbers.append((owner, name, len(values)))
                values.append(value)
            elif not fits(value):
                raise Unfit
            elif isinstance(value, (np.ndarray, array.array)):
                value = np.asarray(value)
                kind = ArrayKind(value.dtype.str, value.ndim, not value.flags.writeable)
                values += (value.ctypes.data, *value.shape)
            elif isinstance(value, np.random.Generator):
                kind = "generator"
                values.append(bitgen_address(value.bit_generator))
            else:
                kind = self._visit(value)
            fields.append((name, kind))
        return Shape(cls, tuple(fields))
