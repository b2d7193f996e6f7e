"""Shares the steps of one run between translated code and the interpreter."""

from __future__ import annotations

import collections
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bwk_ref.engine.native.emitter import JOURNAL
from bwk_ref.engine.native.heap import Image, Unforeseen, is_record
from bwk_ref.engine.native.program import Program

WARM_UP = 25
"""The steps that each run begins with in the interpreter, in which most fields get their lasting kinds."""

COMPARED, STEP = 500, 25
"""A program's first COMPARED steps, and STEP of each run, must leave the interpreter's bits in the state."""

WORTHWHILE, MAX_PAUSE = 200, 2**16
"""If it gives way after fewer steps, the interpreter takes twice as many as last time."""

CROWDED = 8 << 20
"""The bytes that one call allocates, which stay in the processor's cache. A large state gets more."""

MAX_TRANSLATIONS = 12

REMADE, BREAK_EVEN = 3, 30_000
"""A class that has been made anew so often is translated only once a run has lasted this long."""

_definitions = collections.Counter[int]()
_lock = threading.RLock()  # of the arena and the programs


@functools.cache
def _arena() -> Any:
    return np.empty(2**24, np.int64)  # only the pages that are touched take memory


def _journal() -> Any:
    pairs = _arena()[-JOURNAL:].reshape(-1, 2)
    return pairs[(pairs[0, 0] - pairs.ctypes.data) // 16 : 0 : -1].tolist()


@functools.lru_cache(maxsize=128)
def _program(classes: frozenset[type]) -> Program:
    _definitions[_definition(classes)] += 1
    return Program()


def _definition(classes: frozenset[type]) -> int:
    """The same for classes that one piece of code makes again and again, as a factory may in each run."""
    codes = (getattr(member, "__code__", None) for cls in classes for member in vars(cls).values())
    return hash((frozenset(codes), frozenset(cls.__qualname__ for cls in classes)))


def _classes(owner: Any, depth: int = 6) -> Iterator[type]:
    if depth and is_record(type(owner)):
        yield type(owner)
        for value in getattr(owner, "__dict__", {}).values():
            yield from _classes(value, depth - 1)


def _read_only(array: Any) -> Any:
    view = array.view()
    view.flags.writeable = False
    return view


class Runner:
    """`lost` counts the steps that the interpreter took because of an obstacle, and `reason` is the last."""

    def __init__(self, root: Any, interpret: Callable[[Sequence[Any], Sequence[Any]], int]) -> None:
        classes = frozenset(_classes(root))
        self.root, self.interpret, self.program = root, interpret, _program(classes)
        remade = not self.program.translations and _definitions[_definition(classes)] > REMADE
        self.waiting, self.pause, self.compared = BREAK_EVEN if remade else WARM_UP, 0, False
        self.compiled, self.lost, self.reason = 0, 0, ""

    @property
    def obstacle(self) -> str | None:
        return self.reason if self.lost > self.compiled + WORTHWHILE else None

    def play(self, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        done, stopped = 0, False
        while done < len(columns[0]) and not stopped:
            part = [column[done : done + self.waiting if self.waiting else None] for column in columns]
            if self.waiting:
                taken = self.interpret(tables, part)
                stopped, self.waiting = taken < len(part[0]), self.waiting - taken
                self.lost += taken * bool(self.reason)
            elif self.program.compared < COMPARED or not self.compared:
                taken, stopped = self._compare(tables, [column[:STEP] for column in part])
            else:
                taken, stopped = self._attempt(tables, part)
                self.compiled += taken
            done += taken
        return done

    def _compare(self, tables: Sequence[Any], columns: Sequence[Any]) -> tuple[int, bool]:
        """Take these steps on both engines, keep the interpreter's, and see whether the bits are the same."""
        program, found = self.program, []

        def look(taken: int) -> None:
            image = Image(program.layout, (self.root, None, None, None), learn=None)
            found.append([("the arms", columns[-1][:taken].tolist()), *image.fingerprint()])

        taken, stopped = self._attempt(tables, columns, trial=look)
        if not found:
            return 0, False
        asked = taken + stopped
        taken = self.interpret(tables, [column[:asked] for column in columns])
        with _lock:
            look(taken)
        if names := [right[0] for ours, right in zip(*found, strict=False) if ours != right]:
            program.refusal = f"compiled, it does not give the interpreter's bits in {names[0]}"
        program.compared, self.compared = program.compared + taken, True
        return taken, taken < asked

    def _give_way(self, reason: str, taken: int = 0) -> tuple[int, bool]:
        self.reason = reason
        self.waiting = self.pause = 1 if taken >= WORTHWHILE else min(2 * self.pause + 1, MAX_PAUSE)
        return 0, False

    def _attempt(
        self, tables: Sequence[Any], columns: Sequence[Any], trial: Callable[[int], None] | None = None
    ) -> tuple[int, bool]:
        """The steps that the code takes, and whether the run is over. After a `trial` they are undone."""
        program, progress, image = self.program, np.zeros(2, np.int64).data, None
        *inputs, arms = columns
        rows = (*(_read_only(each).data for each in inputs), arms.data)
        arguments = self.root, tuple(map(_read_only, tables)), rows, progress
        with _lock:
            if not (program.run or program.refusal):
                program.translate(arguments)
            if program.refusal or {"raise", "call"} & set(np.geterr().values()):
                return self._give_way(program.refusal or "NumPy is set to raise its warnings")
            try:
                image, reason = self._run(arguments)
                taken, stopped = progress
                if reason:  # in the middle of a step, so the steps before it are taken again
                    image.restore(_journal())
                    self._give_way(reason, taken)
                    if not taken:
                        return 0, False
                    image, _ = self._run((*arguments[:2], tuple(each[:taken] for each in rows), progress))
                image.unpack(_arena().data)
                if trial:
                    trial(taken)
                    image.restore(_journal())
                return taken, bool(stopped)
            except Unforeseen as surprise:
                if self.pause > WORTHWHILE and program.translations < MAX_TRANSLATIONS:
                    program.run = None
                return self._give_way(str(surprise))
            except Exception as error:  # a failure of ours is not the policy's
                if image:
                    image.restore(_journal())
                program.refusal = f"the compiler failed: {error!r}"
                return 0, False

    def _run(self, arguments: tuple[Any, ...]) -> tuple[Image, str]:
        arena, program = _arena(), self.program
        base = arena.ctypes.data
        image = Image(program.layout, arguments, base)
        if len(image.words) > len(arena) // 2:
            raise Unforeseen("its state is too large")
        end = base + 8 * (len(arena) - JOURNAL)
        arena[: len(image.words)], arena[-JOURNAL] = image.words, end
        image.save()
        assert program.run
        free = base + 16 * (len(image.words) // 2 + 1)
        status = program.run(
            base, free, free + min(CROWDED * (1 + len(image.words) // 4_096), (end - free) // 2), end
        )
        return image, str(program.reasons[status - 1]) if status else ""
