"""How far a logged number may be from the one that the program held."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from bwk_ref.model import Array

FEW = 2
"""A column with fewer decimals is more likely exact than rounded."""
PRINTF = 6
"""The decimals of C's %f, and the significant digits of its %g."""
DOUBLE = 16
"""A column with more digits than this is printed in full."""


@dataclass
class Digits:
    """The most decimals and significant digits that one column has shown. `stated` is the user's step."""

    stated: float | None = None
    decimals: int = 0
    significant: int = 0

    def see(self, cells: pl.Series) -> None:
        if self.stated is not None or not len(cells) or min(self.decimals, self.significant) > DOUBLE:
            return
        exponent: pl.Series | int = 0
        if cells.str.contains("[eE]").any():
            exponent = cells.str.extract(r"[eE]([+-]?\d{1,3})$").cast(pl.Int64).fill_null(0)
            cells = cells.str.replace(r"[eE].*", "")
        after = (cells.str.len_bytes().cast(pl.Int64) - cells.str.find(".", literal=True) - 1).fill_null(0)
        digits = cells.str.strip_chars_start("+-0.").str.replace(".", "", literal=True).str.len_bytes()
        self.decimals = max(self.decimals, int((after - exponent).to_numpy().max()))
        self.significant = max(self.significant, int(digits.to_numpy().max()))

    def error(self, values: Array, least: int = FEW) -> Array:
        """Half a unit of the last digit. A column with fewer than `least` decimals is taken as exact."""
        if self.stated is not None or self.decimals < least:
            return np.full(len(values), (self.stated or 0.0) / 2)
        unit: Array = np.full(len(values), 10.0**-self.decimals)
        if self.significant >= PRINTF:
            magnitude = np.floor(np.log10(np.nan_to_num(abs(values)) + 1e-300))
            unit = np.maximum(unit, 10.0 ** (magnitude + 1 - min(self.significant, 17)))
        return unit / 2
