"""Feeds outcomes to a Loop, on the engine that is asked for or that pays."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Literal, TypeAlias

import numpy as np

from bwk_ref.engine.layout import Layout, Shape
from bwk_ref.engine.state import all_ours
from bwk_ref.errors import InputError
from bwk_ref.loop import Loop
from bwk_ref.model import Array, Indices

Engine: TypeAlias = Literal["auto", "python", "numba"]

LOAD_SECONDS = 0.3
"""About what it costs to import Numba and load a cached kernel."""
FIRST_PROBE = 8

_kernels: dict[Shape, Callable[..., int]] = {}
_interpreted_seconds: dict[Shape, float] = {}


class Driver:
    """Both engines give the same numbers, so "auto" may time the interpreter and change over in mid-run.

    It compiles our own classes once the time that this process has spent interpreting them, and is about to
    spend, exceeds the cost of loading.
    """

    def __init__(self, loop: Loop, engine: Engine, rounds: int) -> None:
        if engine not in ("auto", "python", "numba"):
            raise InputError(f"engine must be 'auto', 'python' or 'numba', not {engine!r}")
        self.loop, self.rounds = loop, rounds
        self.kernel: Callable[..., int] | None = None
        self.probe = 0  # while it is open whether to compile, the rounds to time next
        if engine == "numba" or (engine == "auto" and all_ours(loop)):
            self.layout = Layout(loop)
            self.kernel = _kernels.get(self.layout.shape)
            if self.kernel is None and engine == "numba":
                self._compile()
            if self.kernel is None and self.layout.shape.ours:
                self.probe = FIRST_PROBE
        # Through a memoryview the interpreter reads Python's floats, which are thrice as fast as NumPy's.
        account = vars(loop.ledger.account) if self.kernel is None and not self.probe else {}
        self.viewed = {name: value for name, value in account.items() if isinstance(value, np.ndarray)}
        account.update({name: array.data for name, array in self.viewed.items()})

    def _compile(self) -> None:
        from bwk_ref.engine import compiler

        self.kernel, self.probe = compiler.kernel(self.layout.shape), 0
        if self.layout.shape.ours:
            _kernels[self.layout.shape] = self.kernel

    def play(self, rewards: Array, costs: Array, rows: Indices, draws: Array) -> Indices:
        """The arms played on these rounds: fewer than `rows` if the run has stopped."""
        arms, done = np.empty(len(rows), np.int64), 0
        while done < len(rows):
            part = slice(done, min(done + self.probe, len(rows)) if self.probe else len(rows))
            began = time.perf_counter()
            if self.kernel is not None:
                done += self.kernel(self.layout.address, rewards, costs, rows[part], draws[part], arms[part])
            else:
                done += self.loop.play(rewards, costs, rows[part].tolist(), draws[part].tolist(), arms[part])
            if done < part.stop:
                break
            if self.probe:
                self._decide(time.perf_counter() - began, done - part.start)
        return arms[:done]

    def _decide(self, seconds: float, rounds: int) -> None:
        shape, self.rounds, self.probe = self.layout.shape, self.rounds - rounds, min(2 * self.probe, 4096)
        _interpreted_seconds[shape] = _interpreted_seconds.get(shape, 0.0) + seconds
        if _interpreted_seconds[shape] + seconds / rounds * self.rounds > LOAD_SECONDS:
            self.layout = Layout(self.loop)
            self._compile()

    def close(self) -> None:
        """Bring the Python objects up to date."""
        vars(self.loop.ledger.account).update(self.viewed)
        if self.kernel is not None:
            self.layout.copy_back()
