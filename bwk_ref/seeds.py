"""Separate random streams, so that algorithms compared under one seed meet the same outcomes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from bwk_ref.errors import InputError

RngLike: TypeAlias = (
    "int | np.integer | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator"
    " | np.random.Generator | None"
)
Stream: TypeAlias = Literal["outcomes", "policy", "sampling", "instance"]
_STREAMS = {"outcomes": 0, "policy": 1, "sampling": 2, "instance": 3}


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
