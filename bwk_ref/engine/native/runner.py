"""Shares the steps of one run between translated code and the interpreter."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from bwk_ref.engine.native.heap import Image, Unforeseen, is_record
from bwk_ref.engine.native.program import Program

WARM_UP = 50
"""The steps that each run begins with in the interpreter, in which most fields get their lasting kinds."""

COMPARED, STEP = 1_000, 50
"""A program's first COMPARED steps, and STEP of each run, must leave the interpreter's bits in the state."""

WORTHWHILE, MAX_PAUSE = 200, 2**16
"""If it gives way after fewer steps, the interpreter takes twice as many as last time."""

MAX_TRANSLATIONS = 6

_lock = threading.RLock()  # of the arena and the programs


@functools.cache
def _arena() -> Any:
    return np.empty(2**24, np.int64)  # only the pages that are touched take memory


@functools.lru_cache(maxsize=128)
def _program(classes: frozenset[type]) -> Program:
    return Program()


def _classes(owner: object, depth: int = 6) -> Iterator[type]:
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
        self.root, self.interpret, self.program = root, interpret, _program(frozenset(_classes(root)))
        self.waiting, self.pause, self.compared = WARM_UP, 0, False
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
            else:
                with _lock:
                    taken, stopped = self._attempt(tables, part)
            done += taken
        return done

    def _give_way(self, reason: str, taken: int = 0) -> None:
        self.reason = reason
        self.waiting = self.pause = 1 if taken >= WORTHWHILE else min(2 * self.pause + 1, MAX_PAUSE)

    def _attempt(self, tables: Sequence[Any], columns: Sequence[Any]) -> tuple[int, bool]:
        program, progress = self.program, np.zeros(2, np.int64)
        comparing = program.compared < COMPARED or not self.compared
        columns = [column[: STEP if comparing else None] for column in columns]
        shown, inputs = tuple(map(_read_only, tables)), tuple(map(_read_only, columns[:-1]))
        arguments = self.root, shown, (*(each.data for each in inputs), columns[-1].data), progress
        if not (program.run or program.refusal):
            program.translate(arguments)
        if program.refusal or {"raise", "call"} & set(np.geterr().values()):
            self._give_way(program.refusal or "NumPy is set to raise its warnings")
            return 0, False
        try:
            image, restore, reason = self._run(arguments)
        except Unforeseen as surprise:
            if self.pause > WORTHWHILE and program.translations < MAX_TRANSLATIONS:
                program.run = None
            self._give_way(str(surprise))
            return 0, False
        taken, stopped = progress.tolist()
        if reason:  # in the middle of a step, so the steps before it are taken again
            restore()
            self._give_way(reason, taken)
            if comparing or not taken:
                self.waiting += taken
                return 0, False
            image, _, _ = self._run((*arguments[:2], tuple(each[:taken] for each in arguments[2]), progress))
        image.unpack(_arena().data)
        if comparing:
            progress[:] = 0
            found = taken, Image(program.layout, arguments, learn=None).fingerprint()
            restore()
            asked = min(taken + stopped, len(columns[0]))
            taken = self.interpret(tables, [column[:asked] for column in columns])
            if found != (taken, Image(program.layout, arguments, learn=None).fingerprint()):
                program.refusal = "its compiled form does not give the interpreter's bits"
            program.compared, self.compared = program.compared + taken, True
            return taken, taken < asked
        self.compiled += taken
        return taken, bool(stopped)

    def _run(self, arguments: tuple[Any, ...]) -> tuple[Image, Callable[[], None], str]:
        arena, program = _arena(), self.program
        base = arena.ctypes.data
        image = Image(program.layout, arguments, base)
        if len(image.words) > len(arena) // 2:
            raise Unforeseen("its state is too large")
        arena[: len(image.words)], restore = image.words, image.saved()
        assert program.run
        status = program.run(base, base + 16 * (len(image.words) // 2 + 1), base + arena.nbytes)
        return image, restore, str(program.reasons[status - 1]) if status else ""
