"""Stores trees of states lane by lane: a vector for each number, and for each entry of an array."""

from __future__ import annotations

import array
import itertools
import math
import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bwk_ref.engine.lanes import draws
from bwk_ref.engine.lanes.vectors import COUNT, REAL, WHOLE, WIDTH, Code, Value, kind_of
from bwk_ref.engine.memory import Unfit, fits, switches
from bwk_ref.engine.state import held, trust

MAX_WORDS = 2**16
"""Of one state, beyond which lanes gain nothing."""
STATE = Value(f"{REAL}*", "%state")
FEW = 8
"""Among so many entries, it is faster to try each than to fetch one for each lane."""


@dataclass(frozen=True)
class View:
    """An array, or with no axes a number. Its place is `offset` and, for each of `picks`, index × stride."""

    offset: Any
    shape: tuple[Any, ...] = ()
    strides: tuple[int, ...] = ()
    picks: tuple[tuple[Value, Any, int], ...] = ()  # an index that differs by lane, its extent and its stride
    table: tuple[Value, str] | None = None  # of an argument: each lane's address, and the entries' kind

    @staticmethod
    def packed(offset: Any, shape: tuple[Any, ...], **more: Any) -> View:
        return View(offset, shape, tuple(math.prod(shape[k + 1 :]) for k in range(len(shape))), **more)


@dataclass(frozen=True)
class Stream:
    """A generator's words. As an argument it stands for its next draws, each of which is read once."""

    offset: int


@dataclass(frozen=True)
class Record:
    """A state. A bool among its fields is the value of a Switch."""

    cls: type
    fields: tuple[tuple[str, bool | View | Stream | Record], ...]


class Layout:
    """The `words` of one lane, and the `record` that says what is where."""

    def __init__(self, root: object) -> None:
        self.words, self.streams = list[float](), dict[np.random.Generator, Stream]()
        self.places: dict[tuple[int, str], Any] = {}
        self._arrays: dict[tuple[int, int], int] = {}  # the offset of each stretch of memory
        self.record = self._visit(root)
        self.argument = Stream(self._add([0.0] * 4, (4,)).offset)
        stretches = sorted(self._arrays)
        if any(start < end for (_, end), (start, _) in itertools.pairwise(stretches)):
            raise Unfit("two arrays overlap")

    def _visit(self, owner: object) -> Record:
        if not trust(owner):
            raise Unfit
        fields = dict[str, Any]()
        cls: Any = type(owner)
        for name, value in held(owner).items():
            if (id(owner), name) in self.places or not fits(value):
                raise Unfit
            if name in switches(cls):
                fields[name] = bool(value)
            elif isinstance(value, np.random.Generator):
                if value not in self.streams:
                    self.streams[value] = Stream(self._add(draws.words_of([value])[0].tolist(), (4,)).offset)
                fields[name] = self.streams[value]
            elif isinstance(value, (np.ndarray, array.array)):
                fields[name] = self._array(np.asarray(value))
            else:
                fields[name] = self._visit(value) if hasattr(value, "__dict__") else self._add([value], ())
            self.places[id(owner), name] = fields[name]
        return Record(cls, tuple(fields.items()))

    def _array(self, values: Any) -> View:
        stretch = (start := values.ctypes.data), start + values.nbytes
        if values.size and self._arrays.setdefault(stretch, len(self.words)) != len(self.words):
            return View.packed(self._arrays[stretch], values.shape)
        return self._add(values.flat[: MAX_WORDS + 1].tolist(), values.shape)

    def _add(self, values: list[Any], shape: tuple[int, ...]) -> View:
        self.words += values
        if len(self.words) > MAX_WORDS:
            raise Unfit("the state is too large")
        return View.packed(len(self.words) - len(values), shape)


class Arrays(Code):
    """Reads and writes the states at `%state`, and each lane's tables. No table is both read and written."""

    def cut(self, view: View, cuts: tuple[Any, ...]) -> View:
        """`view[cuts]`. An index that differs by lane is kept in range, since an idle lane's may not be."""
        offset, picks, shape, strides = view.offset, view.picks, [], []
        cuts += (slice(None),) * (len(view.shape) - len(cuts))
        for cut, size, stride in zip(cuts, view.shape, view.strides, strict=True):
            if isinstance(cut, slice):
                part = range(size)[cut]
                cut = part.start
                shape.append(len(part))
                strides.append(stride * part.step)
            elif kind_of(cut) != COUNT:
                picks, cut = (*picks, (self._within(cut, size), size, stride)), 0
            elif not isinstance(cut, Value):
                cut = self.apply(operator.add, cut, size if cut < 0 else 0)
            offset = self.apply(operator.add, offset, self.apply(operator.mul, cut, stride))
        return View(offset, tuple(shape), tuple(strides), picks, view.table)

    def _within(self, index: Value, size: Any) -> Value:
        if index.kind == WHOLE:  # it was read from a table
            return index
        index = self.extreme(operator.gt, 0.0, index)
        return self.cast(self.extreme(operator.lt, self.apply(operator.sub, size, 1), index), REAL)

    def position(self, view: View) -> Value:
        position = self.cast(view.offset, WHOLE)
        for index, _, stride in view.picks:
            step = self.apply(operator.mul, self.cast(index, WHOLE), stride)
            position = self.apply(operator.add, position, step)
        return position

    def either(self, test: Any, a: Any, b: Any) -> Any:
        """`a if test else b`, of two numbers or two arrays of the state."""
        if not isinstance(a, View):
            return self.select(test, a, b)
        if isinstance(b, View) and not (a.picks or a.table) and replace(b, offset=a.offset) == a:
            apart = self.apply(operator.sub, a.offset, b.offset)
            return replace(b, picks=((self.cast(test, REAL), 2, apart),))
        raise Unfit("a choice is between unlike arrays")

    def moved(self, view: View, position: Value, like: View) -> View:
        if view.table or like.table or (view.shape, view.strides) != (like.shape, like.strides):
            raise Unfit("a variable holds unlike arrays")
        return replace(view, offset=0, picks=((position, MAX_WORDS, 1),))

    def _vectors(self, view: View) -> list[tuple[Any, Value]]:
        """The vectors of the state that hold this number, each with its lanes; or none, if they are many."""
        if view.table or math.prod(size for _, size, _ in view.picks) > FEW:
            return []
        found = [(True, view.offset)]
        for index, size, stride in view.picks:
            found = [
                (
                    self.both(lanes, self.apply(operator.eq, index, k)),
                    self.apply(operator.add, at, k * stride),
                )
                for lanes, at in found
                for k in range(size)
            ]
        return [(lanes, self.advanced(STATE, at)) for lanes, at in found]

    def _entries(self, view: View) -> list[Value]:
        """A pointer to each lane's own entry."""
        picked, found, step = self.position(replace(view, offset=0)), [], 1 if view.table else WIDTH
        entry = "i64" if view.table and view.table[1] == WHOLE else "double"
        for lane in range(WIDTH):
            if view.table:
                place = self.convert("inttoptr", self.entry(view.table[0], lane), f"{entry}*")
            else:
                place = self.advanced(self.convert("bitcast", STATE, "double*"), lane)
            place = self.advanced(place, self.apply(operator.mul, self.entry(picked, lane), step))
            found.append(self.advanced(place, self.apply(operator.mul, view.offset, step)))
        return found

    def read(self, view: View) -> Value:
        if vectors := self._vectors(view):
            found = self.load(vectors[0][1])
            for lanes, place in vectors[1:]:
                found = self.select(lanes, self.load(place), found)
            return found
        entries, hint = iter(self._entries(view)), ", !invariant.load !{}" if view.table else ""
        return self.each(view.table[1] if view.table else REAL, lambda: self.load(next(entries), hint))

    def write(self, view: View, x: Any) -> None:
        if vectors := self._vectors(view):
            for lanes, place in vectors:
                self.store(place, x, self.both(self.mask, lanes))
            return
        new = self.cast(x, view.table[1] if view.table else REAL)
        new = new if view.table else self.select(self.mask, new, self.read(view))
        for lane, place in enumerate(self._entries(view)):
            self.store(place, self.entry(new, lane))

    def word(self, address: Value, k: int = 0) -> Value:
        return self.load(self.convert("inttoptr", self.apply(operator.add, address, 8 * k), "i64*"))

    def table(self, objects: Value, kind: str, shape: tuple[int, ...]) -> View:
        """NumPy's arrays, by their ids. Its C API fixes the fields: the data, the rank, and the shape."""
        head = object.__basicsize__ // 8
        data = self.each(WHOLE, lambda one: self.word(one, head), objects)
        length = self.word(self.word(self.entry(objects, 0), head + 2))
        return View.packed(0, (length, *shape), table=(data, kind))

    def draw(self, stream: Stream) -> Value:
        return draws.uniform(self, self.advanced(STATE, stream.offset))
