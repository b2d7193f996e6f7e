"""Separate random streams, so that algorithms compared under one seed meet the same outcomes."""

from __future__ import annotations

import contextlib
import random
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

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


@dataclass
class _Hashed(ISeedSequence):
    words: NDArray[np.uint64]

    def generate_state(self, n_words: int, dtype: Any = None) -> NDArray[np.uint64]:
        return self.words


def streams(entropy: int, replicas: Sequence[int], name: Stream) -> list[np.random.Generator]:
    """`Seed(entropy, replica).stream(name)` of each replica, ten times as fast.

    SeedSequence hashes the spawn key into its pool last, a word at a time. This does so for all at once.
    """

    def hashed(words: Any, start: int, factor: int, first: int, count: int) -> NDArray[np.uint32]:
        keys = np.array([start * factor**k % 2**32 for k in range(first, first + count + 1)], np.uint32)
        return folded((words ^ keys[:-1]) * keys[1:])

    def folded(words: Any) -> NDArray[np.uint32]:
        return np.asarray(words ^ words >> 16, np.uint32)

    pool, used = np.random.SeedSequence(entropy).pool, 4 * max(-(-entropy.bit_length() // 32), 4)
    for k, word in enumerate([np.array(replicas, np.uint32)[:, None], _STREAMS[name]]):
        pool = folded(0xCA01F9DD * pool - 0x4973F715 * hashed(word, 0x43B0D7E5, 0x931E8875, used + 4 * k, 4))
    states = (
        hashed(np.tile(pool, 2), 0x8B51F9DD, 0x58F38DED, 0, 8).astype("<u4").view("<u8").astype(np.uint64)
    )
    return [np.random.Generator(np.random.PCG64(_Hashed(words))) for words in states]  # type: ignore[arg-type]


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
