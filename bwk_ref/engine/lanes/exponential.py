"""`numerics.exp` of a whole array. NumPy's own rounds differently from one processor to the next."""

from __future__ import annotations

import contextlib

import numpy as np

from bwk_ref.engine.lanes.batch import Batch
from bwk_ref.engine.lanes.layout import Layout
from bwk_ref.engine.lanes.vectors import WIDTH
from bwk_ref.engine.state import state
from bwk_ref.numerics import Array, exp

FEW = 10**4
"""So many entries are not worth a compiler."""


@state
class _Exponential:
    def play(self, x: Array, out: Array) -> int:
        for t in range(len(x)):
            out[t] = exp(x[t])
        return len(x)


def exponential(x: Array) -> Array:
    flat, out, done = x.ravel(), np.empty(x.size), 0
    if x.size > FEW:
        with contextlib.suppress(Exception):  # without a compiler, the interpreter does it all
            shares = (each[: x.size - x.size % WIDTH].reshape(WIDTH, -1) for each in (flat, out))
            done = sum(Batch([Layout(_Exponential())], WIDTH).play(list(zip(*shares, strict=True))))
    _Exponential().play(flat[done:].tolist(), out[done:])
    return out.reshape(x.shape)
