"""Runs the method `play` of a tree of states, on the engine that is asked for or that pays."""

from __future__ import annotations

import functools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from bwk_ref.engine.memory import ArrayKind, Memory, Shape, Unfit
from bwk_ref.engine.state import CompileError


@dataclass(eq=False)
class Attempt:
    """An engine that does what "numba" does, and keeps its outcome in place of logging it.

    Attributes:
        compiled, interpreted: the rounds that each took, in all runs of this process that were given it.
        obstacle: what kept most rounds of the last run from being compiled, as "file:line: what", or None.
    """

    compiled: int = 0
    interpreted: int = 0
    obstacle: str | None = None


ENGINES = ("auto", "python", "numba")
Engine: TypeAlias = Literal["auto", "python", "numba"] | Attempt
Kernel: TypeAlias = Callable[..., int]

START_SECONDS = 0.3
"""About what it costs to import Numba and load a cached kernel."""

_lock = threading.Lock()
_kernels: dict[Shape, Kernel | None] = {}
_interpreted_seconds: dict[Shape, float] = {}


class Driver:
    """Both engines give the same numbers, so the choice is one of speed. It is made before the first step.

    "auto" compiles built-in classes once the time that this process has spent interpreting them, and the
    `seconds` that it expects to, exceed the cost of starting. Whatever goes wrong with the compiler or its
    cache, the interpreter takes over; only a built-in class that cannot be compiled raises, a CompileError.
    """

    def __init__(self, root: Any, arguments: tuple[ArrayKind, ...], engine: Engine, seconds: float) -> None:
        self.root, self.attempt = root, engine if isinstance(engine, Attempt) else None
        self.kernel: Kernel | None = None
        self.shape: Shape | None = None
        self.runner: Any = None  # of users' code
        if engine == "python":
            return
        try:
            self.memory = Memory(root)
        except Unfit:
            self.runner = None if engine == "auto" else _runner(root, self._interpret)
            return
        self.shape = shape = self.memory.shape
        if shape in _kernels:
            self.kernel = _kernels[shape]
        elif engine != "auto" or _interpreted_seconds.get(shape, 0.0) + seconds > START_SECONDS:
            # In a thread, since Ctrl-C is lost if it arrives in one of LLVM's callbacks.
            with _lock, ThreadPoolExecutor(1) as thread:
                self.kernel = _kernels[shape] = thread.submit(_compile, root, arguments).result()
            self.memory = Memory(root)  # compiling may have widened a field

    def play(self, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        """`root.play(*tables, *columns)`, which takes a step for each row of the columns until it stops.

        It returns the number of steps taken.
        """
        compiled, obstacle = 0, None
        if runner := self.runner:
            before, done = runner.compiled, int(runner.play(tables, columns))
            compiled, obstacle = runner.compiled - before, runner.obstacle
        elif self.kernel:
            try:
                compiled = done = self.kernel(self.memory.address, (*tables, *columns))
            finally:
                self.memory.copy_back()
        else:
            done = self._interpret(tables, columns)
        if self.attempt:
            self.attempt.compiled += compiled
            self.attempt.interpreted += done - compiled
            self.attempt.obstacle = obstacle
        elif obstacle:
            interpreting(obstacle)
        return done

    def _interpret(self, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        began = time.perf_counter()
        # Through a memoryview the interpreter reads Python's numbers, which are thrice as fast as NumPy's.
        done: int = self.root.play(*tables, *(column.data for column in columns))
        if self.shape:
            seconds = time.perf_counter() - began
            _interpreted_seconds[self.shape] = _interpreted_seconds.get(self.shape, 0.0) + seconds
        return done


def _runner(root: object, interpret: Callable[..., int]) -> Any:
    try:
        from bwk_ref.engine.native.runner import Runner
    except Exception as error:
        interpreting(f"the compiler failed: {error!r}")
        return None
    return Runner(root, interpret)


def _compile(root: object, arguments: tuple[ArrayKind, ...]) -> Kernel | None:
    try:
        from bwk_ref.engine import compiler

        return compiler.kernel(root, arguments)
    except CompileError:
        raise
    except Exception as error:
        interpreting(f"the compiler failed: {error!r}")
        return None


@functools.cache
def interpreting(reason: str) -> None:
    """Say once why code is slower than it might be. A warning could be turned into an error."""
    logging.getLogger("bwk_ref").warning("bwk-ref: interpreting, since %s", reason)
