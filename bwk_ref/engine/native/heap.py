"""Copies the objects that translated code uses into an arena of words, and its changes back.

Arrays and generators stay where they are. New ones are cut from the arena, and nothing is ever freed: when it
fills, the state goes back to Python and is packed afresh.
"""

from __future__ import annotations

import array
import collections
import ctypes
import enum
import functools
import pickle
import struct
import sys
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from bwk_ref.engine.memory import bitgen_address, switches
from bwk_ref.engine.native.kinds import (
    DTYPES,
    HEADER,
    HIDDEN,
    ITEM,
    ITEMS,
    LENGTH,
    Array,
    Constant,
    Function,
    Generator,
    Kind,
    List,
    Number,
    Record,
    Site,
    Tuple,
    Unset,
    Unusable,
    width,
)
from bwk_ref.engine.native.source import file_of

MAX_ITEMS = 4_096
"""Of a longer list only the end is copied in and out, or that would cost more than compiling gains."""

LARGE = 2**18
"""An array of more bytes is not saved whole. Its owner's word is odd, and each write to it is noted."""

SPARE = 48
"""The bytes from a RandomState's `bitgen_t` to the flag, and then the value, of the normal that it keeps."""

FOREIGN = {*sys.stdlib_module_names, "numpy", "scipy"} - {"__main__"}
NUMBERS = {cls: (Number(item), int(cls is not item)) for item in DTYPES for cls in (item, DTYPES[item].type)}
LISTS = (list, collections.deque, dict, collections.defaultdict)
GENERATORS = (np.random.Generator, np.random.RandomState)
_CONSTANTS = (NoneType, str, type, ModuleType, BuiltinFunctionType, np.dtype, enum.Enum, np.finfo)
_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("q")


class Unforeseen(Exception):
    """The state holds something that the code was not translated for. The message says what."""


def bits(number: Any) -> int:
    return int(_WORD.unpack(_DOUBLE.pack(number))[0] if isinstance(number, float) else number)


def package(thing: Any) -> str:
    name = thing.__name__ if isinstance(thing, ModuleType) else getattr(thing, "__module__", None)
    return (name or "__main__").partition(".")[0]


def is_record(cls: Any) -> bool:
    """Whether all its state is in attributes, because it is written in Python from `object` up."""
    heap_type, immutable = 1 << 9, 1 << 8  # CPython's flags
    in_python = all(base.__flags__ & (heap_type | immutable) == heap_type for base in cls.__mro__[:-1])
    return cls is SimpleNamespace or (in_python and cls.__new__ is object.__new__)


class Layout:
    """The sites that the code uses. The fields of None are its arguments and the attributes of classes."""

    def __init__(self) -> None:
        self.fields: dict[Kind | None, dict[Any, Site]] = collections.defaultdict(dict)
        self.lists: dict[Any, Site] = {}  # by the place in the code that makes them
        self.functions: dict[Kind, Any] = {}  # one of each kind
        self.version = 0

    def admit(self, site: Site, kinds: Any) -> None:
        if not site.kinds.issuperset(kinds):
            site.kinds.update(kinds)
            site.size, self.version = 1 + width(site.kinds), self.version + 1

    def offset(self, owner: Kind | None, site: Site | None = None) -> int:
        """In words. Without a site, it is the size of the record."""
        sites = list(self.fields[owner].values())
        return sum(each.size for each in sites[: sites.index(site) if site else None])


class Image:
    """The state as words that belong at `base`. With `learn`, the layout admits whatever is found.

    If that is None, the words are not needed.
    """

    def __init__(self, layout: Layout, arguments: Any, base: int = 0, learn: bool | None = False) -> None:
        self.layout, self.base, self.learn = layout, base, learn
        self.words: list[int] = []
        self.contents: list[tuple[str, Any]] = []  # each site's name and its value, or its length
        self.encoded: dict[int, tuple[Kind, list[int]]] = {}
        self.objects: dict[Any, Any] = {}  # by their words
        self.mutable: list[tuple[Any, Record | List, int]] = []
        self.owners: dict[int, Any] = {}  # of arrays' memory: Python's have negative keys
        self.arrays: list[Any] = []
        self.generators: list[Any] = []
        self.undo: list[Callable[[], Any]] = []
        self.kinds: dict[int, Kind] = {}  # by their tags
        self._fill(arguments, None, self._reserve(layout.offset(None)))

    def _reserve(self, size: int) -> int:
        self.words += [0] * size
        return len(self.words) - size

    def _fill(self, owner: Any, kind: Kind | None, at: int) -> None:
        fixed = switches(kind.cls) if isinstance(kind, Record) else ()
        for site in self.layout.fields[kind].values():
            value = site.get(owner)
            self._put(
                at, site, *((Constant(bool(value)), []) if site.name in fixed else self._encode(value, site))
            )
            at += site.size

    def _put(self, at: int, site: Site, kind: Kind, words: list[int]) -> None:
        if kind not in site.kinds and self.learn is not None:
            if not self.learn:
                raise Unforeseen(f"{site.name} keeps changing to a new {kind.cls.__name__}")
            self.layout.admit(site, [kind])
        self.words[at : at + 1 + len(words)] = hash(kind), *words

    def _encode(self, value: Any, site: Site, part: int = 0) -> tuple[Kind, list[int]]:
        cls: Any = type(value)
        if cls in NUMBERS and (cls is not int or abs(value) < 2**63):
            self.contents.append((site.name, value))
            return NUMBERS[cls][0], [bits(value), NUMBERS[cls][1]]
        if cls is array.array or (cls is np.ndarray and value.flags.writeable and value.nbytes <= LARGE):
            self.contents.append((site.name, np.asarray(value)))
        if id(value) in self.encoded:
            return self.encoded[id(value)]
        if cls in (np.ndarray, memoryview, array.array):
            return self._array(value)
        if cls is MethodType:
            return self._tuple(value, (value.__func__, value.__self__), site)
        if cls is FunctionType and package(value) not in FOREIGN and package(value) != "bwk_ref":
            kind = Function(value.__code__, file_of(value))
            self.layout.functions.setdefault(kind, value)
            return self._record(value, kind)
        if isinstance(value, _CONSTANTS) or value is sys.float_info:
            self.contents.append((site.name, value))
            return Constant(value), []
        if is_record(cls):
            return self._record(value, Record(cls))
        if callable(value) and (cls is FunctionType or package(cls).startswith(("numpy", "_cython"))):
            return Constant(value), []
        if cls in (range, slice):
            return self._tuple(value, (value.start, value.stop, value.step), site)
        vector = cls is tuple and (len(value) > 8 or all(isinstance(each, float) for each in value))
        if cls in LISTS or vector:  # so that a tuple with an entry for each resource has one kind
            if part not in site.inner:
                made = (kind.items for kind in site.kinds if isinstance(kind, List) and kind.cls is cls)
                site.inner[part] = next(made, None) or Site(f"an item of {site.name}")
            return self._list(value, site.inner[part])
        if cls is tuple or (isinstance(value, tuple) and hasattr(cls, "_fields")):
            return self._tuple(value, value, site)
        if cls in GENERATORS:
            self.generators.append(value.bit_generator if cls is GENERATORS[0] else value._bit_generator)
            address = bitgen_address(self.generators[-1]) if cls is GENERATORS[0] else self._old(value)
            return self._keep(value, Generator(cls), [address])
        return self._unusable(
            value, "an integer of over 64 bits" if cls is int else f"of the type {cls.__name__}"
        )

    def _old(self, value: Any) -> int:
        """A RandomState holds its own `bitgen_t`, then that one's address, and then its spare normal."""
        words = np.ctypeslib.as_array(
            (ctypes.c_int64 * (type(value).__basicsize__ // 8)).from_address(id(value))
        )
        (k,) = np.flatnonzero(words == id(value) + 8 * np.arange(len(words)) - (SPARE - 8))
        self.arrays.append(words[k + 1 : k + 3])
        self.contents.append(("the random generator", self.arrays[-1]))
        return int(words[k])

    def _unusable(self, value: Any, what: str) -> tuple[Kind, list[int]]:
        return self._keep(value, Unusable(what), [id(value)])

    def _keep(self, value: Any, kind: Kind, words: list[int], at: int = 0) -> tuple[Kind, list[int]]:
        self.encoded[id(value)], self.objects[kind, *words] = (kind, words), value
        self.owners[-id(value)] = value  # alive, so that its id stays its own
        if isinstance(kind, (Record, List)):
            self.mutable.append((value, kind, at))
        return kind, words

    def _record(self, value: Any, kind: Kind) -> tuple[Kind, list[int]]:
        at = self._reserve(self.layout.offset(kind) or 1)
        found = self._keep(value, kind, [self.base + 8 * at], at)
        self._fill(value, kind, at)
        return found

    def _tuple(self, value: Any, values: Any, site: Site) -> tuple[Kind, list[int]]:
        parts = [self._encode(each, site, k) for k, each in enumerate(values)]
        kind = Tuple(tuple(frozenset([kind]) for kind, _ in parts), type(value))
        for each, _ in parts:
            if isinstance(each, Unusable):
                return self._unusable(value, each.what)
        return kind, [word for kind, words in parts for word in (hash(kind), *words)]

    def _list(self, value: Any, site: Site) -> tuple[Kind, list[int]]:
        if isinstance(value, list):
            items = value[-MAX_ITEMS:] if site.read else []
        elif len(value) > MAX_ITEMS:
            return self._unusable(value, f"longer than {MAX_ITEMS:,}")
        else:
            items = list(value.items() if isinstance(value, dict) else value)
        at, option = self._reserve(len(HEADER) + len(items) * site.size), getattr(value, "maxlen", None)
        if hasattr(value, "default_factory") and value.default_factory in (int, float, list):
            option = (int, float, list).index(value.default_factory)
        found, first = self._keep(value, List(site, type(value)), [self.base + 8 * at], at), at + len(HEADER)
        header = len(items), len(items), self.base + 8 * first, len(value) - len(items)
        self.words[at:first] = *header, -1 if option is None else option
        self.contents.append((site.name, len(value)))
        for k, item in enumerate(items):
            pair = self._tuple(item, item, site) if isinstance(value, dict) else None
            self._put(first + k * site.size, site, *(pair or self._encode(item, site)))
        return found

    def _array(self, value: Any) -> tuple[Kind, list[int]]:
        owner = view = np.asarray(value)
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if view.dtype not in ITEM or not (view.ndim and view.flags.aligned and owner.flags.forc):
            return self._unusable(value, f"an array of {view.dtype} with {view.ndim} axes")
        large = owner.nbytes > LARGE
        self.owners[key := -id(owner) - large] = owner
        self.arrays += [view] * (view.flags.writeable and not large)
        kind = Array(ITEM[view.dtype], view.ndim, view.flags.writeable, type(value))
        return self._keep(value, kind, [key, view.ctypes.data, *view.shape, *view.strides])

    def fingerprint(self) -> list[tuple[str, Any]]:
        """The bits of each site, apart from the signs of NaNs."""
        return [
            (
                name,
                (x.shape, x.dtype, np.where(x == x, x, True).tobytes()) if type(x) is np.ndarray else repr(x),
            )
            for name, x in self.contents
        ] + [("the random generator", pickle.dumps(source.state)) for source in self.generators]

    def save(self) -> None:
        self.copies = [each.copy() for each in self.arrays], [each.state for each in self.generators]

    def restore(self, journal: Iterable[list[int]]) -> None:
        """Undo the code and `unpack`. The journal has addresses in large arrays and their old words."""
        for address, word in journal:
            ctypes.c_int64.from_address(address).value = word
        for each, copy in zip(self.arrays, self.copies[0], strict=True):
            each[...] = copy
        for source, state in zip(self.generators, self.copies[1], strict=True):
            source.state = state
        while self.undo:
            self.undo.pop()()

    def unpack(self, arena: memoryview) -> None:
        """Give Python's objects what translated code has stored in their fields and items."""
        self.arena, self.doubles = arena, arena.cast("B").cast("d")
        for value, kind, at in self.mutable:
            self._update(value, kind, at)

    def _update(self, value: Any, kind: Record | List, at: int) -> None:
        if isinstance(kind, Record):
            for site in self.layout.fields[kind].values():
                if site.written:
                    self.undo.append(functools.partial(_assign, value, site, site.get(value)))
                    _assign(value, site, self._decode(site.kinds, at))
                at += site.size
        elif kind.items.written and kind.cls is not tuple:
            kept = self.arena[at + HIDDEN] if kind.items.edited or kind.cls is not list else len(value)
            self.undo.append(functools.partial(_replace, value, kept, value[kept:] if kept else value.copy()))
            _replace(value, kept, self._items(kind.items, at, kept - self.arena[at + HIDDEN]))

    def _items(self, site: Site, at: int, start: int = 0) -> list[Any]:
        first = (self.arena[at + ITEMS] - self.base) // 8
        return [
            self._decode(site.kinds, first + k * site.size) for k in range(start, self.arena[at + LENGTH])
        ]

    def _decode(self, kinds: Any, at: int) -> Any:
        if (kind := self.kinds.get(self.arena[at])) is None:
            self.kinds.update((hash(each), each) for each in kinds)
            kind = self.kinds[self.arena[at]]
        if isinstance(kind, Number):
            value = self.doubles[at + 1] if kind.cls is float else kind.cls(self.arena[at + 1])
            return DTYPES[kind.cls].type(value) if self.arena[at + 2] else value
        if isinstance(kind, Constant):
            return kind.value
        if isinstance(kind, Tuple):
            parts = []
            for part in kind.parts:
                parts.append(self._decode(part, at + 1))
                at += 1 + width(part)
            return tuple(parts) if kind.cls is tuple else kind.cls(*parts)
        words = self.arena[at + 1 : at + 1 + kind.width].tolist()
        if (key := (kind, *words)) in self.objects:
            return self.objects[key]
        assert isinstance(kind, (Array, List, Record))
        if isinstance(kind, Array):
            return self.objects.setdefault(key, self._view(kind, *words))
        at = (words[0] - self.base) // 8
        if isinstance(kind, List) and kind.cls is tuple:
            return tuple(self._items(kind.items, at))
        self.objects[key] = (
            object.__new__(kind.cls) if kind.cls not in (*LISTS, SimpleNamespace) else kind.cls()
        )
        self._update(self.objects[key], kind, at)
        return self.objects[key]

    def _view(self, kind: Array, owner: int, address: int, *sizes: int) -> Any:
        if owner not in self.owners:  # in the arena, after a word that gives its size
            at = (owner - self.base) // 8
            self.owners[owner] = np.array(self.arena[at : at + self.arena[at - 1] // 8])
        memory, shape = self.owners[owner], sizes[: kind.ndim]
        start, memory = (owner, memory) if owner > 0 else (memory.ctypes.data, memory.ravel("K"))
        view = np.ndarray(
            shape, DTYPES[kind.item], memory, (address - start) * all(shape), sizes[kind.ndim :]
        )
        view.flags.writeable = kind.writable
        return view


def _assign(owner: Any, site: Site, value: Any) -> None:
    if value is not Unset:
        object.__setattr__(owner, site.name, value)
    elif site.get(owner) is not Unset:
        object.__delattr__(owner, site.name)


def _replace(container: Any, kept: int, items: Any) -> None:
    if isinstance(container, list):
        container[kept:] = items
    else:
        container.clear()
        (container.update if isinstance(container, dict) else container.extend)(items)
