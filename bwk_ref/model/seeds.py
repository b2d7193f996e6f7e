"""Separate random streams, so that algorithms compared under one seed meet the same outcomes."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bwk_ref.model.errors import InputError

RngLike: TypeAlias = (
    "int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator"
    " | np.random.Generator | None"
)
Stream: TypeAlias = Literal["outcomes", "policy", "sampling", "instance"]
_STREAMS = {"outcomes": 0, "policy": 1, "sampling": 2, "instance": 3}
_global_generators = threading.RLock()


@dataclass(frozen=True)
class Seed:
    """What redraws one replica."""

    entropy: int
    replica: int = 0

    @staticmethod
    def of(rng: RngLike) -> Seed:
        """Takes whatever `numpy.random.default_rng` takes (SPEC 7). A generator is advanced."""
        try:
            high, low = np.random.default_rng(rng).bit_generator.random_raw(2).tolist()
        except (TypeError, ValueError) as error:
            raise InputError(
                f"rng must be a non-negative integer or a NumPy generator, not {rng!r}"
            ) from error
        return Seed(high << 64 | low)

    def stream(self, name: Stream) -> np.random.Generator:
        key = (self.replica, _STREAMS[name])
        return np.random.Generator(np.random.PCG64(np.random.SeedSequence(self.entropy, spawn_key=key)))


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed NumPy's and Python's global generators, and give the caller's back afterwards."""
    with _global_generators:
        numpy_state, python_state = np.random.get_state(), random.getstate()
        np.random.seed(np.random.SeedSequence(seed).generate_state(4))
        random.seed(seed)
        try:
            yield
        finally:
            np.random.set_state(numpy_state)
            random.setstate(python_state)
