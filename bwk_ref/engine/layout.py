"""Lays a tree of states out as 64-bit words, which compiled code reads in place of the objects.

A number takes one word, an array its address and its shape, a generator the address of its `bitgen_t`, and a
nested state its own words. Arrays and generators stay shared with Python; numbers are copied back.
"""

from __future__ import annotations

import ctypes
import functools
import struct
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bwk_ref.engine.state import is_ours

Kind: TypeAlias = "str | ArrayKind | Shape"
NUMBERS = {"float": "d", "int": "q", "bool": "?7x"}

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class ArrayKind(NamedTuple):
    dtype: str
    ndim: int


class Shape(NamedTuple):
    """The type of a state: equal shapes share their compiled code."""

    cls: type
    fields: tuple[tuple[str, Kind], ...]
    ours: bool  # every class in the tree is marked


def codes(kind: Kind) -> str:
    """The `struct` format of one field."""
    if isinstance(kind, Shape):
        return "".join(codes(inner) for _, inner in kind.fields)
    return "q" * (1 + kind.ndim) if isinstance(kind, ArrayKind) else NUMBERS.get(kind, "q")


@functools.lru_cache(maxsize=1024)
def _annotated(cls: type) -> dict[str, str]:
    """The fields annotated as numbers. A float that starts as 0 must not compile as an integer."""
    hints = {k: v for base in reversed(cls.__mro__) for k, v in getattr(base, "__annotations__", {}).items()}
    return {k: name for k, v in hints.items() if (name := getattr(v, "__name__", str(v))) in NUMBERS}


@functools.lru_cache(maxsize=1024)
def _packer(shape: Shape) -> struct.Struct:
    return struct.Struct("=" + codes(shape))


class Layout:
    """The words of `root`. Fields of any other type are left out, so compiled code cannot use them."""

    def __init__(self, root: object) -> None:
        self.root = root
        self.values: list[Any] = []
        self.numbers: list[tuple[object, str, int]] = []
        self.shape = self._visit(root)
        self.packer = _packer(self.shape)
        self.words = ctypes.create_string_buffer(self.packer.pack(*self.values))
        self.address = ctypes.addressof(self.words)

    def copy_back(self) -> None:
        """Give the Python objects the numbers that compiled code has written."""
        values = self.packer.unpack_from(self.words)
        for owner, name, index in self.numbers:
            owner.__dict__[name] = values[index]

    def _visit(self, owner: object) -> Shape:
        fields: list[tuple[str, Kind]] = []
        values, ours, annotated = self.values, is_ours(owner), _annotated(type(owner))  # type: ignore[arg-type]
        for name, value in vars(owner).items():
            kind: Kind
            if isinstance(value, (float, int, np.floating, np.integer, np.bool_)):
                kind = annotated.get(name) or type(np.asarray(value).item()).__name__
                self.numbers.append((owner, name, len(values)))
                values.append(value)
            elif isinstance(value, np.ndarray) and value.flags.c_contiguous and value.dtype.kind in "fiub":
                kind = ArrayKind(value.dtype.char, value.ndim)
                values += (value.ctypes.data, *value.shape)
            elif isinstance(value, np.random.Generator):
                kind = "generator"
                values.append(_capsule_pointer(value.bit_generator.capsule, b"BitGenerator"))
            elif hasattr(value, "__dict__") and not callable(value):
                kind = self._visit(value)
                ours = ours and kind.ours
            else:
                ours = False
                continue
            fields.append((name, kind))
        return Shape(type(owner), tuple(fields), ours)
