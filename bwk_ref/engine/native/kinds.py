"""The kinds of value that translated code knows. A value is a tag, the hash of its kind, and some words."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from types import CodeType, FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np


class Number(NamedTuple):
    """Its words are its bits, and whether it is NumPy's: the two sorts divide by zero differently."""

    cls: type
    width: int = 2


class Constant(NamedTuple):
    """None, a string, a class, a module, or a function of ours or of a library."""

    value: Any
    width: int = 0

    @property
    def cls(self) -> type:
        return type(self.value)


class Array(NamedTuple):
    """Its words are the owner of its memory, its address, its shape and its strides."""

    item: type
    ndim: int
    writable: bool = True
    cls: type = np.ndarray

    @property
    def width(self) -> int:
        return 2 + 2 * self.ndim


class Tuple(NamedTuple):
    """Also a range, a slice, a bound method or a zip. Its words are the tag and the words of each part."""

    parts: tuple[Kinds, ...]
    cls: type = tuple

    @property
    def width(self) -> int:
        return sum(1 + width(part) for part in self.parts)


class List(NamedTuple):
    """Also a deque, or a dict as its pairs. Its word is the address of a HEADER."""

    items: Site
    cls: type = list
    width: int = 1


class Record(NamedTuple):
    """An object of a Python class. Its word is the address of its fields."""

    cls: type
    width: int = 1


class Function(NamedTuple):
    """A user's function, as a Record of its globals, cells and defaults. Its copies are of one kind."""

    code: CodeType
    file: str
    cls: type = FunctionType
    width: int = 1


class Generator(NamedTuple):
    """Of random numbers. Its word is the address of its `bitgen_t`."""

    cls: type
    width: int = 1


class Unusable(NamedTuple):
    """Anything else. Code that reads it gives way to the interpreter."""

    what: str
    cls: type = object
    width: int = 1


Kind: TypeAlias = Number | Constant | Array | Tuple | List | Record | Function | Generator | Unusable
Kinds: TypeAlias = frozenset[Kind]


class Unset:
    """Stands for a variable or a field that has no value yet."""


UNSET = Constant(Unset)
HEADER = LENGTH, CAPACITY, ITEMS, HIDDEN, MAXLEN = range(5)
"""HIDDEN counts the first items, which stay in Python because the list is long or is only appended to."""

DTYPES: dict[type, np.dtype[Any]] = {bool: np.dtype(bool), int: np.dtype(np.int64), float: np.dtype(float)}
ITEM = {dtype: item for item, dtype in DTYPES.items()}


def width(kinds: Iterable[Kind]) -> int:
    return max((kind.width for kind in kinds), default=0)


class Site:
    """A field of a class, a global or the items of some lists, with every kind that it may hold."""

    def __init__(self, name: str, get: Callable[[Any], Any] = lambda owner: Unset) -> None:
        self.name, self.get = name, get
        self.kinds: set[Kind] = set()
        self.size, self.read, self.written = 1, False, False
        self.edited = False  # whether its lists change other than by growing
        self.inner: dict[int, Site] = {}  # the items of the lists that Python has put here
