"""Copies the objects that translated code uses into an arena of words, and its changes back.

Arrays and generators stay where they are. New ones are cut from the arena, and nothing is ever freed: when it
fills, the state goes back to Python and is packed afresh.
"""

from __future__ import annotations

import array
import collections
import enum
import functools
import pickle
import struct
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from bwk_ref.engine.memory import bitgen_address, switches
from bwk_ref.engine.native.kinds import (
    DTYPES,
    ITEM,
    Array,
    Constant,
    Kind,
    List,
    Number,
    Opaque,
    Record,
    Site,
    Tuple,
    Unset,
    width,
)

MAX_ITEMS = 50_000
"""Copying a longer list in and out would cost more than compiling gains."""

NUMBERS = {cls: (Number(item), int(cls is not item)) for item in DTYPES for cls in (item, DTYPES[item].type)}
LISTS = (list, collections.deque, dict, collections.defaultdict)
GENERATORS = (np.random.Generator, np.random.RandomState)
_CONSTANTS = (
    NoneType,
    str,
    type,
    ModuleType,
    FunctionType,
    BuiltinFunctionType,
    np.ufunc,
    np.dtype,
    enum.Enum,
)
_DOUBLE, _WORD = struct.Struct("d"), struct.Struct("q")


class Unforeseen(Exception):
    """The state holds something that the code was not translated for. The message says what."""


def bits(number: Any) -> int:
    return int(_WORD.unpack(_DOUBLE.pack(number))[0] if isinstance(number, float) else number)


@functools.lru_cache(maxsize=1024)
def is_record(cls: type) -> bool:
    """Whether all its state is in attributes, because it is written in Python from `object` up."""
    in_python = all(base.__flags__ & 512 and not base.__flags__ & 256 for base in cls.__mro__[:-1])
    return cls is SimpleNamespace or (in_python and cls.__new__ is object.__new__)


class Layout:
    """The sites that the code uses. The fields of None are its arguments, globals and class attributes."""

    def __init__(self) -> None:
        self.fields: dict[type | None, dict[Any, Site]] = collections.defaultdict(dict)
        self.lists: dict[Any, Site] = {}  # by the place in the code that makes them
        self.version = 0

    def admit(self, site: Site, kinds: Any) -> None:
        if not site.kinds.issuperset(kinds):
            site.kinds.update(kinds)
            site.size, self.version = 1 + width(site.kinds), self.version + 1

    def offset(self, cls: type | None, site: Site | None = None) -> int:
        """In words. Without a site, it is the size of the record."""
        sites = list(self.fields[cls].values())
        return sum(each.size for each in sites[: sites.index(site) if site else None])


class Image:
    """The state as words that belong at `base`. With `learn`, the layout admits whatever is found.

    If that is None, the words are not needed.
    """

    def __init__(self, layout: Layout, arguments: Any, base: int = 0, learn: bool | None = False) -> None:
        self.layout, self.base, self.learn = layout, base, learn
        self.words: list[int] = []
        self.contents: list[Any] = []  # the numbers and arrays, in an order that depends on no address
        self.encoded: dict[int, tuple[Kind, list[int]]] = {}
        self.objects: dict[Any, Any] = {}  # by their words
        self.mutable: list[tuple[Any, Record | List, int]] = []
        self.owners: dict[int, Any] = {}  # of arrays' memory: Python's have negative keys
        self.arrays: list[Any] = []
        self.generators: list[Any] = []
        self._fill(arguments, None, self._reserve(layout.offset(None)))

    def _reserve(self, size: int) -> int:
        self.words += [0] * size
        return len(self.words) - size

    def _fill(self, owner: Any, cls: type | None, at: int) -> None:
        fixed = switches(cls) if cls else ()
        for site in self.layout.fields[cls].values():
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
        cls = type(value)
        if cls in NUMBERS and (cls is not int or abs(value) < 2**63):
            self.contents.append(value)
            return NUMBERS[cls][0], [bits(value), NUMBERS[cls][1]]
        if isinstance(getattr(value, "__self__", None) if callable(value) else None, GENERATORS):
            return self._tuple(
                (getattr(type(value.__self__), value.__name__), value.__self__), MethodType, site
            )
        if isinstance(value, _CONSTANTS) or (callable(value) and cls.__module__.startswith(("numpy", "_cy"))):
            return Constant(value), []
        if cls is np.ndarray and value.flags.writeable:
            self.contents.append(value)
        if id(value) in self.encoded:
            return self.encoded[id(value)]
        if cls is MethodType:
            return self._tuple((value.__func__, value.__self__), cls, site)
        if cls in (range, slice):
            return self._tuple((value.start, value.stop, value.step), cls, site)
        vector = cls is tuple and (len(value) > 8 or all(isinstance(each, float) for each in value))
        if cls in LISTS or vector:  # so that a tuple with an entry for each resource has one kind
            if part not in site.inner:
                made = (kind.items for kind in site.kinds if isinstance(kind, List) and kind.cls is cls)
                site.inner[part] = next(made, None) or Site(f"an item of {site.name}")
            return self._list(value, site.inner[part])
        if cls is tuple or (isinstance(value, tuple) and hasattr(cls, "_fields")):
            return self._tuple(value, cls, site)
        if cls is array.array:
            self.contents.append(np.asarray(value))
        if cls in (np.ndarray, memoryview, array.array) and (found := self._array(value)):
            return found
        if is_record(cls):
            at = self._reserve(self.layout.offset(cls) or 1)
            found = self._keep(value, Record(cls), [self.base + 8 * at], at)
            self._fill(value, cls, at)
            return found
        if cls in GENERATORS:
            self.generators.append(
                source := value.bit_generator if cls is GENERATORS[0] else value._bit_generator
            )
            return self._keep(value, Opaque(cls), [bitgen_address(source)])
        return self._keep(value, Opaque(cls), [id(value)])

    def _keep(self, value: Any, kind: Kind, words: list[int], at: int = 0) -> tuple[Kind, list[int]]:
        self.encoded[id(value)], self.objects[kind, *words] = (kind, words), value
        self.owners[-id(value) - 1] = value  # alive, so that its id stays its own
        if isinstance(kind, (Record, List)):
            self.mutable.append((value, kind, at))
        return kind, words

    def _tuple(self, values: Any, cls: type, site: Site) -> tuple[Kind, list[int]]:
        parts = [self._encode(value, site, k) for k, value in enumerate(values)]
        kind = Tuple(tuple(frozenset([kind]) for kind, _ in parts), cls)
        return kind, [word for kind, words in parts for word in (hash(kind), *words)]

    def _list(self, value: Any, site: Site) -> tuple[Kind, list[int]]:
        whole = site.read or type(value) is not list
        if whole and len(value) > MAX_ITEMS:
            raise Unforeseen(f"{site.name} is one of over {MAX_ITEMS:,}")
        items = list(value.items() if isinstance(value, dict) else value) if whole else []
        at, maxlen = self._reserve(5 + len(items) * site.size), getattr(value, "maxlen", None)
        if isinstance(value, collections.defaultdict):
            maxlen = {int: 0, float: 1, list: 2}.get(value.default_factory)  # type: ignore[arg-type]
        found = self._keep(value, List(site, type(value)), [self.base + 8 * at], at)
        header = len(items), len(items), self.base + 8 * (at + 5), len(value) - len(items)
        self.words[at : at + 5] = *header, -1 if maxlen is None else maxlen
        self.contents.append(len(value))
        for k, item in enumerate(items):
            pair = self._tuple(item, tuple, site) if isinstance(value, dict) else None
            self._put(at + 5 + k * site.size, site, *(pair or self._encode(item, site)))
        return found

    def _array(self, value: Any) -> tuple[Kind, list[int]] | None:
        owner = view = np.asarray(value)
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if view.dtype not in ITEM or not (view.ndim and view.flags.aligned and owner.flags.forc):
            return None
        self.owners[-id(owner) - 1] = owner
        self.arrays += [view] * view.flags.writeable
        kind = Array(ITEM[view.dtype], view.ndim, view.flags.writeable, type(value))
        return self._keep(value, kind, [-id(owner) - 1, view.ctypes.data, *view.shape, *view.strides])

    def fingerprint(self) -> list[Any]:
        arrays = [each for each in self.contents if isinstance(each, np.ndarray)]
        numbers = [each for each in self.contents if not isinstance(each, np.ndarray)]
        arrays = [np.where(each == each, each, True) for each in arrays]  # NaNs differ in their signs
        states = [source.state for source in self.generators]
        return [repr(numbers), pickle.dumps(states), [(a.shape, a.dtype, a.tobytes()) for a in arrays]]

    def saved(self) -> Callable[[], None]:
        """A function that undoes what translated code and `unpack` do from now on."""
        arrays, states = [each.copy() for each in self.arrays], [each.state for each in self.generators]
        self.undo: list[Callable[[], Any]] = []

        def restore() -> None:
            for each, copy in zip(self.arrays, arrays, strict=True):
                each[...] = copy
            for source, state in zip(self.generators, states, strict=True):
                source.state = state
            while self.undo:
                self.undo.pop()()

        return restore

    def unpack(self, arena: memoryview) -> None:
        """Give Python's objects what translated code has stored in their fields and items."""
        self.arena = arena
        for value, kind, at in self.mutable:
            self._update(value, kind, at)

    def _update(self, value: Any, kind: Record | List, at: int) -> None:
        if isinstance(kind, Record):
            for site in self.layout.fields[kind.cls].values():
                if site.written:
                    self.undo.append(functools.partial(_assign, value, site, site.get(value)))
                    _assign(value, site, self._decode(site.kinds, at))
                at += site.size
        elif kind.items.written and kind.cls is not tuple:
            hidden = self.arena[at + 3]
            self.undo.append(
                functools.partial(_replace, value, hidden, value[hidden:] if hidden else value.copy())
            )
            _replace(value, hidden, self._items(kind.items, at))

    def _items(self, site: Site, at: int) -> list[Any]:
        first = (self.arena[at + 2] - self.base) // 8
        return [self._decode(site.kinds, first + k * site.size) for k in range(self.arena[at])]

    def _decode(self, kinds: Any, at: int) -> Any:
        tag = self.arena[at]
        kind = next(kind for kind in kinds if hash(kind) == tag)
        words = self.arena[at + 1 : at + 1 + kind.width].tolist()
        if isinstance(kind, Number):
            value = _DOUBLE.unpack(_WORD.pack(words[0]))[0] if kind.cls is float else kind.cls(words[0])
            return DTYPES[kind.cls].type(value) if words[1] else value
        if isinstance(kind, Constant):
            return kind.value
        if isinstance(kind, Tuple):
            parts = []
            for part in kind.parts:
                parts.append(self._decode(part, at + 1))
                at += 1 + width(part)
            return tuple(parts) if kind.cls is tuple else kind.cls(*parts)
        if (key := (kind, *words)) in self.objects:
            return self.objects[key]
        if isinstance(kind, Array):
            return self.objects.setdefault(key, self._view(kind, *words))
        at = (words[0] - self.base) // 8
        if kind.cls is tuple:
            return tuple(self._items(kind.items, at))
        if kind.cls is collections.deque:
            self.objects[key] = collections.deque(
                maxlen=None if self.arena[at + 4] < 0 else self.arena[at + 4]
            )
        else:
            self.objects[key] = kind.cls.__new__(kind.cls)
        self._update(self.objects[key], kind, at)
        return self.objects[key]

    def _view(self, kind: Array, owner: int, address: int, *sizes: int) -> Any:
        if owner not in self.owners:  # in the arena, after a word that gives its size
            at = (owner - self.base) // 8
            self.owners[owner] = np.array(self.arena[at : at + self.arena[at - 1] // 8])
        memory, shape = self.owners[owner], sizes[: kind.ndim]
        offset = (address - (owner if owner > 0 else memory.ctypes.data)) * all(shape)
        view = np.ndarray(shape, DTYPES[kind.item], memory.ravel("K"), offset, sizes[kind.ndim :])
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
