"""How far a logged number may be from the one that the program held."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl

from bwk_ref.model import Array

PRINTF = 6
"""The decimals of C's %f, and the significant digits of its %g."""


def _magnitude(values: Array) -> Array:
    """The number of digits before the point, which is negative below 0.1."""
    return np.asarray(np.floor(np.log10(np.nan_to_num(abs(values)) + 1e-300)) + 1)


def single_step(values: Array) -> Array:
    """The distance between neighbours in single precision."""
    return np.asarray(np.ldexp(1.0, np.maximum(np.frexp(values)[1] - 24, -149)))


def could_be_single(values: Array, unit: Array) -> bool:
    """Whether each value is within half of its last printed `unit` of a single-precision number."""
    step = single_step(values)
    return bool((abs(np.round(values / step) * step - values) <= 0.501 * unit).all())


@dataclass
class Digits:
    """What one column has shown so far. `stated` is the user's step.

    Attributes:
        decimals, significant, magnitude: the most of each.
        whole: whether all values are whole numbers.
        padded: whether a value has zeros up to the sixth decimal, as only printf writes them.
        single: whether all values could be single-precision numbers.
    """

    stated: float | None = None
    decimals: int = -999
    significant: int = 0
    magnitude: float = -999
    whole: bool = True
    padded: bool = False
    single: bool = True

    def see(self, cells: pl.Series) -> None:
        if self.significant > 16 and not self.single:
            return
        values = cells.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        if not (shown := np.isfinite(values) & (values != 0)).any():
            return
        cells, values = cells.filter(shown), values[shown]
        exponent: pl.Series | int = 0
        if cells.str.contains("[eE]").any():
            exponent = cells.str.extract(r"[eE]([+-]?\d{1,3})$").cast(pl.Int64).fill_null(0)
            cells = cells.str.replace(r"[eE].*", "")
        after = (cells.str.len_bytes().cast(pl.Int64) - cells.str.find(".", literal=True) - 1).fill_null(0)
        decimals, magnitude = (after - exponent).to_numpy(), _magnitude(values)
        self.decimals = max(self.decimals, int(decimals.max()))
        self.significant = max(self.significant, int((magnitude + decimals).max()))
        self.magnitude = max(self.magnitude, magnitude.max())
        self.whole &= not (values % 1).any()
        self.padded = self.padded or bool((cells.str.ends_with("0") & (after >= PRINTF)).any())
        self.single = self.single and could_be_single(values, 10.0 ** -np.maximum(decimals, -300))

    @property
    def floating(self) -> bool:
        """Whether large values have fewer decimals than small ones, as under %.4g."""
        return self.significant >= 3 and (
            self.decimals < 0 or self.magnitude + self.decimals > self.significant
        )

    def unit(self, values: Array) -> Array:
        unit: Array = np.full(len(values), 10.0 ** -max(self.decimals, -300))
        if self.floating:
            unit = np.maximum(unit, 10.0 ** (_magnitude(values) - min(self.significant, 16)))
        return unit

    def error(self, values: Array, rounded: bool = False) -> Array:
        """Half a unit of the last digit, if the column may be rounded."""
        rounded |= self.floating or self.decimals >= 2 or (self.significant >= 4 and not self.whole)
        if self.stated is not None or not rounded or not self.significant:
            return np.full(len(values), (self.stated or 0.0) / 2)
        return (self.unit(values) + single_step(values) * (self.single and self.significant > PRINTF)) / 2

    def evident_error(self, values: Array) -> Array:
        """The same, if the column shows that it is rounded. Costs such as 0.0005 or 12.34 are exact."""
        shows = self.padded or self.significant >= (4 if self.floating else PRINTF)
        return self.error(values) * (self.stated is not None or (shows and not self.whole))
