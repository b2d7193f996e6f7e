"""Lists, deques and dicts, as rows of tagged items that move when they outgrow their room."""

from __future__ import annotations

import array

from bwk_ref.engine.native.arrays import position
from bwk_ref.engine.native.emitter import Emitter, Value, Word, number, primitive, single
from bwk_ref.engine.native.heap import MAX_ITEMS
from bwk_ref.engine.native.kinds import CAPACITY, HIDDEN, ITEMS, LENGTH, MAXLEN, Array, List, Site

PlainArray = array.array
_TOO_FAR = f"it reads a list further back than {MAX_ITEMS:,} items"


def _get(code: Emitter, items: Value, field: int) -> Word:
    return code.load(items.word + 8 * field, (items.kind.items, field))


def _set(code: Emitter, items: Value, changes: dict[int, Word]) -> None:
    items.kind.items.written = True
    for field, word in changes.items():
        code.store(items.word + 8 * field, word, (items.kind.items, field))


@primitive()
def fresh(code: Emitter, cls: Value) -> Value:
    site = code.layout.lists.setdefault((code.frame.path, code.frame.node), Site("an item of a list"))
    items = single(List(site, cls.known), code.allocate(40 + 64 * site.size))
    _set(code, items, {LENGTH: 0, CAPACITY: 8, ITEMS: items.word + 40, HIDDEN: 0, MAXLEN: -1})
    return items


@primitive()
def size(code: Emitter, items: Value) -> Value:
    if isinstance(items.kind, List):
        return number(int, _get(code, items, LENGTH) + _get(code, items, HIDDEN))
    code.require(isinstance(items.kind, Array) or issubclass(items.kind.cls, tuple), "")
    return number(int, items.words[2] if isinstance(items.kind, Array) else len(items.kind.parts))


@primitive()
def option(code: Emitter, items: Value) -> Value:
    """A deque's maxlen, or which of int, float and list is a defaultdict's factory. Otherwise −1."""
    return number(int, _get(code, items, MAXLEN))


def _address(code: Emitter, items: Value, index: Value) -> Word:
    code.use_items(site := items.kind.items)
    k = position(code, index, size(code, items).word) - _get(code, items, HIDDEN)
    code.require(k >= 0, _TOO_FAR)
    return _get(code, items, ITEMS) + k * (8 * site.size)


@primitive()
def get(code: Emitter, items: Value, index: Value) -> Value:
    return code.read(items.kind.items, _address(code, items, index))


@primitive()
def put(code: Emitter, items: Value, index: Value, value: Value) -> None:
    items.kind.items.edited = True
    code.write(items.kind.items, _address(code, items, index), value)


@primitive(list.append)
def push(code: Emitter, items: Value, value: Value) -> None:
    site, count = items.kind.items, _get(code, items, LENGTH)

    def grow() -> None:
        old, new = _get(code, items, ITEMS), code.allocate((2 * count + 8) * (8 * site.size))
        code.repeat(count * site.size, lambda k: code.store(new + 8 * k, code.load(old + 8 * k, site), site))
        _set(code, items, {CAPACITY: 2 * count + 8, ITEMS: new})

    code.either(count < _get(code, items, CAPACITY), lambda: None, grow)
    code.write(site, _get(code, items, ITEMS) + count * (8 * site.size), value)
    _set(code, items, {LENGTH: count + 1})


@primitive()
def drop(code: Emitter, items: Value, first: Value, last: Value) -> None:
    """Remove so many items from each end."""
    items.kind.items.edited = True
    code.use_items(site := items.kind.items)
    code.require(
        code.equal(first.word * _get(code, items, HIDDEN), 0) & (last.word <= _get(code, items, LENGTH)),
        _TOO_FAR,
    )
    changes = {
        LENGTH: 0 - first.word - last.word,
        CAPACITY: 0 - first.word,
        ITEMS: first.word * (8 * site.size),
    }
    _set(code, items, {field: _get(code, items, field) + change for field, change in changes.items()})
