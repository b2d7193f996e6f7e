"""Which columns of a file hold what, and the constraints that they make."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from bwk_ref.model import Array
from proofs_check.tables.source import Source


class Soft(NamedTuple):
    """A soft constraint: over all rounds, Σ weight · column ≤ budget."""

    name: str
    weights: tuple[tuple[str, float], ...]
    budget: float

    @staticmethod
    def at_least(column: str, total: float) -> Soft:
        return Soft(f"{column} ≥ {total:,.12g}", ((column, -1.0),), -total)

    @staticmethod
    def roi(value: str, cost: str, kappa: float) -> Soft:
        return Soft(f"{value} ≥ {kappa:.12g} × {cost}", ((cost, kappa), (value, -1.0)), 0.0)

    def cost(self, amounts: Mapping[str, Array]) -> Array:
        return np.asarray(sum(weight * amounts[column] for column, weight in self.weights))


@dataclass(frozen=True)
class Columns:
    """`budget` maps each hard cost's column to its total, and `refill` some of those to their income."""

    budget: Mapping[str, float]
    round: Sequence[str] = ("round",)
    arm: str = "arm"
    reward: str = "reward"
    encoding: str | None = None
    decimal: str | None = None
    missing: Literal["drop", "zero"] | None = None
    refill: Mapping[str, float] = field(default_factory=dict)
    soft: Sequence[Soft] = ()
    context: Sequence[str] = ()

    @property
    def refills(self) -> Array:
        return np.array([self.refill.get(name, 0.0) for name in self.budget], np.float64)

    @property
    def soft_amounts(self) -> list[str]:
        return list(dict.fromkeys(name for soft in self.soft for name, _ in soft.weights))

    @property
    def amounts(self) -> list[str]:
        return [self.reward, *self.budget, *self.soft_amounts]

    @property
    def signed(self) -> list[bool]:
        """Which of the amounts may be negative."""
        return [False, *(self.refills > 0).tolist(), *[True] * len(self.soft_amounts)]

    def open(self, path: str, required: Sequence[str]) -> Source:
        """The `required` columns locate the header. "-" is standard input."""
        return Source(path, required, self.encoding, {"point": ".", "comma": ","}.get(self.decimal or "", ""))

    def keys(self, source: Source) -> list[int]:
        """The columns that name a round, in a file that may do without the default one."""
        find = source.optional if self.round == Columns.round else source.column
        return [k for name in self.round if (k := find(name)) is not None]
