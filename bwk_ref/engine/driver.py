"""Runs the method `play` of a tree of states, on the engine that is asked for or that pays."""

from __future__ import annotations

import contextlib
import copy
import functools
import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeAlias

from bwk_ref.engine.memory import ArrayKind, Inexact, Memory, Shape
from bwk_ref.engine.state import CompileError, Trust, all_built_in

Engine: TypeAlias = Literal["auto", "python", "numba"]
Kernel: TypeAlias = Callable[..., int]

START_SECONDS = 0.3
"""About what it costs to import Numba and load a cached kernel."""

COMPARED, STEP = 2_000, 50
"""Users' code must leave the interpreter's bits in its fields, every STEP of its first COMPARED steps."""

_lock = threading.Lock()
_kernels: dict[Shape, Kernel | None] = {}  # of built-in classes
_interpreted_seconds: dict[Shape, float] = {}
_compared: dict[Kernel, int] = {}
_inexact: set[Kernel] = set()


class Driver:
    """Both engines give the same numbers, so the choice is one of speed. It is made before the first step.

    "auto" compiles built-in classes once the time that this process has spent interpreting them, and the
    `seconds` that it expects to, exceed the cost of starting. Whatever goes wrong with the compiler or its
    cache, the interpreter takes over; only a class that cannot be compiled raises, a CompileError.
    """

    def __init__(self, root: Any, arguments: tuple[ArrayKind, ...], engine: Engine, seconds: float) -> None:
        self.root = root
        self.kernel: Kernel | None = None
        self.shape: Shape | None = None
        if engine == "python" or (engine == "auto" and not all_built_in(root)):
            return
        try:
            self.memory = Memory(root)
            self.shape = shape = self.memory.shape
            expected = _interpreted_seconds.get(shape, 0.0) + seconds
            if shape in _kernels:
                self.kernel = _kernels[shape]
            elif engine == "numba" or (shape.trust and expected > START_SECONDS):
                # In a thread, since Ctrl-C is lost if it arrives in one of LLVM's callbacks.
                with _lock, ThreadPoolExecutor(1) as thread:
                    self.kernel = thread.submit(_compile, root, arguments).result()
                self.memory = Memory(root)  # compiling may have widened a field
                if shape.trust == Trust.BUILT_IN:
                    _kernels[shape] = self.kernel
        except Inexact as reason:
            interpreting(str(reason))

    def play(self, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        """`root.play(*tables, *columns)`, which takes a step for each row of the columns until it stops.

        It returns the number of steps taken.
        """
        if self.kernel is None:
            return self._interpret(tables, columns)
        if self.memory.shape.trust == Trust.BUILT_IN:
            try:
                return self.kernel(self.memory.address, (*tables, *columns))
            finally:
                self.memory.copy_back()
        done, steps, kernel = 0, len(columns[0]), self.kernel
        while done < steps:
            comparing = _compared.setdefault(kernel, 0) < COMPARED
            part = [column[done : done + STEP if comparing else steps] for column in columns]
            done += (taken := (self._compare if comparing else self._attempt)(kernel, tables, part))
            if taken < len(part[0]):
                break
        return done

    def _interpret(self, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        began = time.perf_counter()
        # Through a memoryview the interpreter reads Python's numbers, which are thrice as fast as NumPy's.
        done: int = self.root.play(*tables, *(column.data for column in columns))
        if self.shape and self.shape.trust:
            seconds = time.perf_counter() - began
            _interpreted_seconds[self.shape] = _interpreted_seconds.get(self.shape, 0.0) + seconds
        return done

    def _attempt(self, kernel: Kernel, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        """Users' code raises wherever the engines could part. The interpreter then takes these steps anew."""
        if (memory := self._memory_for(kernel)) is not None:
            before = memory.saved()
            try:
                done = kernel(memory.address, (*tables, *columns))
            except Exception:
                memory.restore(before)
            else:
                memory.copy_back()
                return done
        return self._interpret(tables, columns)

    def _compare(self, kernel: Kernel, tables: Sequence[Any], columns: Sequence[Any]) -> int:
        """Interprets these steps, and then sees whether the kernel would have left the same bits."""
        memory = self._memory_for(kernel)
        before = memory and memory.saved()
        done = self._interpret(tables, columns)
        if memory and before and (interpreted := self._memory_for(kernel)):
            right, after, copies = _bits(interpreted, columns, done), memory.saved(), copy.deepcopy(columns)
            memory.restore(before)
            with contextlib.suppress(Exception):
                if _bits(memory, copies, kernel(memory.address, (*tables, *copies))) != right:
                    _inexact.add(kernel)
                    interpreting("its compiled form rounds differently, as NumPy's exp and long sums do")
            memory.restore(after)
        _compared[kernel] += done
        return done

    def _memory_for(self, kernel: Kernel) -> Memory | None:
        """The state as it is now, if the kernel may take it."""
        with contextlib.suppress(Inexact):
            if kernel not in _inexact and (memory := Memory(self.root)).shape == self.memory.shape:
                return memory
        return None


def _bits(memory: Memory, columns: Sequence[Any], done: int) -> list[Any]:
    values = memory.packer.unpack_from(memory.words)
    numbers = [repr(values[index]) for _, _, index in memory.numbers]
    return [numbers, [each.tobytes() for each in (*memory.arrays, *(column[:done] for column in columns))]]


def _compile(root: object, arguments: tuple[ArrayKind, ...]) -> Kernel | None:
    try:
        from bwk_ref.engine import compiler

        return compiler.kernel(root, arguments)
    except (CompileError, Inexact):
        raise
    except Exception as error:
        interpreting(f"the compiler failed: {error!r}")
        return None


@functools.cache
def interpreting(reason: str) -> None:
    """Say once why code is slower than it might be. A warning could be turned into an error."""
    logging.getLogger("bwk_ref").warning("bwk-ref: interpreting, since %s", reason)
