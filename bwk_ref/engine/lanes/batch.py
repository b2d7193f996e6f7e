"""Plays many copies of a tree of states at once."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bwk_ref.engine import machine
from bwk_ref.engine.lanes import draws
from bwk_ref.engine.lanes.layout import Layout, Record, Stream, View
from bwk_ref.engine.lanes.translator import Translator
from bwk_ref.engine.lanes.vectors import REAL, WHOLE, WIDTH
from bwk_ref.engine.memory import Unfit

COMPILE_SECONDS = 0.008
"""About what a kernel takes to compile, for each field of its states."""

_lock = threading.Lock()


class _Kernel(NamedTuple):
    run: Callable[..., int]
    fixed: dict[int, float]  # the words that it takes for constants


@dataclass
class _Past:
    """Of one layout, in this process."""

    kernels: dict[tuple[Any, ...], list[_Kernel]] = field(default_factory=dict)
    forgone: float = 0.0  # the seconds of the work that was not given to lanes
    refused: bool = False


@functools.lru_cache(maxsize=64)  # a kernel holds 2 to 3 MB
def _past(record: Record) -> _Past:
    return _Past()


def pays(layout: Layout, now: float, in_all: float) -> bool:
    """Whether to use lanes for what takes `now` seconds without them, in a job that takes `in_all`."""
    with _lock:
        past = _past(layout.record)
        repays = past.forgone + in_all > COMPILE_SECONDS * len(layout.places)
        past.forgone += now
        return not past.refused and (repays or bool(past.kernels))


def _kernel(layout: Layout, arguments: Sequence[Any]) -> _Kernel:
    kinds = tuple(
        a if isinstance(a, Stream) else ({"f": REAL, "i": WHOLE}[a.dtype.kind], a.shape[1:])
        for a in arguments
    )
    with _lock:
        past = _past(layout.record)
        for kernel in (known := past.kernels.setdefault(kinds, [])):
            if all(layout.words[at] == word for at, word in kernel.fixed.items()):
                return kernel
        try:
            # A parameter that has had another ordinary value is read, or each value would have its kernel.
            seen = (pair for kernel in known for pair in kernel.fixed.items())
            written = {at for at, x in seen if x != layout.words[at] and 0 < x * layout.words[at] < math.inf}
            while True:  # a translation may learn that a field changes
                text = (code := Translator(layout.words, written)).module(layout.record, kinds)
                if written.isdisjoint(code.fixed):
                    known.append(_Kernel(machine.compiled(text, "play", 4, level=3), code.fixed))
                    return known[-1]
        except Exception:
            past.refused = True
            raise


def _vectors(groups: int, size: int) -> NDArray[np.float64]:
    """Aligned, as LLVM takes them to be."""
    room = np.zeros((groups * size + 1) * WIDTH)
    return room[-room.ctypes.data // 8 % WIDTH :][: groups * size * WIDTH].reshape(groups, size, WIDTH)


def _groups(array: NDArray[Any]) -> range:
    """The address of each."""
    return range(start := array.ctypes.data, start + array.nbytes, array[0].nbytes)


def _by_lane(rows: Any) -> NDArray[Any]:
    return np.reshape(rows, (len(rows) // WIDTH, WIDTH, -1)).transpose(0, 2, 1)


class Batch:
    """`count` states, a multiple of WIDTH: one for each layout, or copies of the only one."""

    def __init__(self, layouts: Sequence[Layout], count: int) -> None:
        self.layout, size = layouts[0], len(layouts[0].words)
        if any(layout.record != self.layout.record for layout in layouts):
            raise Unfit("the states are unlike")
        self.state, self.final, self.done = (_vectors(count // WIDTH, k) for k in (size, size, 1))
        words = np.array([layout.words for layout in layouts])
        self.state[:] = _by_lane(words) if layouts[1:] else words.T
        self.kernel: _Kernel | None = None

    def seed(self, stream: Stream, generators: Sequence[np.random.Generator]) -> None:
        """Each state's stream becomes a copy of one of these."""
        self.state[:, stream.offset : stream.offset + 4] = _by_lane(draws.words_of(generators))

    def read(self, view: View) -> NDArray[np.float64]:
        """A number or an array, with a row for each state."""
        words = self.state[:, view.offset : view.offset + math.prod(view.shape)]
        return words.transpose(0, 2, 1).reshape(-1, *view.shape)

    def play(self, arguments: Sequence[Sequence[Any]]) -> list[int]:
        """`root.play(*arrays)` for each state. The arrays are contiguous, and of the first state's shapes."""
        if self.kernel is None:
            self.kernel = _kernel(self.layout, arguments[0])
            if any((self.state[:, at] != word).any() for at, word in self.kernel.fixed.items()):
                raise Unfit("the states are unlike")
        ids = np.ascontiguousarray(_by_lane([[*map(id, arrays)] for arrays in arguments]), np.int64)
        buffers = self.state, self.final, self.done, ids
        if any(map(self.kernel.run, *map(_groups, buffers))):
            raise Unfit("a lane raised an exception")
        self.state, self.final = self.final, self.state
        return list(map(int, self.done.flat))
