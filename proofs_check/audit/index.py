"""Matches a log's rounds with a table's."""

import numpy as np
import polars as pl

import bwk_ref as bwk
from bwk_ref.model import Indices
from proofs_check.tables import ordering


class Index:
    """Finds rounds in a table by their labels, as numbers or times if they are such, and else as text."""

    def __init__(self, keys: tuple[pl.Series, ...]) -> None:
        self.readings: list[ordering.Reading] = [
            next(iter(ordering.readings(c)), pl.Series.clone) for c in keys
        ]
        self.rounds = self._frame(keys).with_row_index("t")

    def _frame(self, keys: tuple[pl.Series, ...]) -> pl.DataFrame:
        if len(keys) != len(self.readings):
            raise bwk.InputError("the log and the table must name their rounds by the same columns")
        return pl.DataFrame({str(k): read(keys[k]) for k, read in enumerate(self.readings)})

    def find(self, keys: tuple[pl.Series, ...], start: int) -> Indices:
        """-1 for a round that the table lacks. They are most likely those from `start` on."""
        wanted = self._frame(keys)
        if wanted.equals(self.rounds.slice(start, len(wanted)).drop("t")):
            return start + np.arange(len(wanted))
        found = wanted.join(self.rounds, on=wanted.columns, how="left", maintain_order="left")
        return found["t"].cast(pl.Int64).fill_null(-1).to_numpy()
