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


def _significant(values: Array, magnitude: Array) -> int:
    """The most digits that any value needs. 1200.0 needs two, and so does 0.012000000000000002."""
    mantissas = np.round(abs(values) * 10.0 ** (14 - magnitude).clip(max=300)).astype(np.int64)
    divisor = str(np.gcd.reduce(mantissas))
    return max(1, 14 - len(divisor) + len(divisor.rstrip("0")))


@dataclass
class Digits:
    """What one column has shown so far. `stated` is the user's step.

    Attributes:
        decimals, significant, magnitude: the most of each. Zeros at the end count only if `padded`.
        whole: whether all values are written as integers.
        padded: the most decimals of a value such as 0.50, whose last zero only printf writes.
        shortened: whether a value is written as 1.23e+05, which only printf does.
        single: whether all values could be single-precision numbers.
        varied: whether there are too many values for a list of prices.
        slips: whether a running total shows that the values are rounded.
    """

    stated: float | None = None
    decimals: int = -999
    significant: int = 0
    magnitude: float = -999
    whole: bool = True
    padded: int = 0
    shortened: bool = False
    single: bool = True
    varied: bool = False
    slips: bool = False

    def see(self, cells: pl.Series) -> None:
        if self.significant > 16 and not self.single:
            return
        values = cells.cast(pl.Float64, strict=False).fill_null(0).to_numpy()
        if not (shown := np.isfinite(values) & (values != 0)).any():
            return
        cells, values = cells.filter(shown), values[shown]
        self.whole = self.whole and not cells.str.contains("[.eE]").any()
        self.varied = self.varied or len(np.unique(values)) > 30
        exponent: pl.Series | int = 0
        if cells.str.contains("[eE]").any():
            exponent = cells.str.extract(r"[eE]([+-]?\d{1,3})$").cast(pl.Int64).fill_null(0)
            cells = cells.str.replace(r"[eE].*", "")
        after = (cells.str.len_bytes().cast(pl.Int64) - cells.str.find(".", literal=True) - 1).fill_null(0)
        decimals, magnitude = (after - exponent).to_numpy(), _magnitude(values)
        self.padded = int(
            after.filter(cells.str.ends_with("0") & (after > 1)).to_numpy().max(initial=self.padded)
        )
        self.shortened |= bool(((decimals < 0) & (magnitude <= 16)).any())
        self.single = self.single and could_be_single(values, 10.0 ** -np.maximum(decimals, -300))
        for size in np.unique(magnitude):
            own = magnitude == size
            digits = int(size + decimals[own].max())
            if not (self.whole or self.padded) and (needed := _significant(values[own], size)) < 13:
                digits = needed
            self.decimals, self.significant = (
                max(self.decimals, digits - int(size)),
                max(self.significant, digits),
            )
            self.magnitude = max(self.magnitude, size)

    @property
    def floating(self) -> bool:
        """Whether large values have fewer decimals than small ones, as under %.4g."""
        return self.significant >= 3 and (self.shortened or self.magnitude + self.decimals > self.significant)

    @property
    def likely(self) -> bool:
        """Whether the column is likely to be rounded, by signs that are the same in any units."""
        return self.floating or (not self.whole and (self.padded > 0 or self.significant >= 3 or self.varied))

    def unit(self, values: Array) -> Array:
        unit: Array = np.full(len(values), 10.0 ** -max(self.decimals, -300))
        if self.floating:
            unit = np.maximum(unit, 10.0 ** (_magnitude(values) - min(self.significant, 16)))
        return unit

    def error(self, values: Array, rounded: bool | None = None) -> Array:
        """Half a unit of the last digit, if the column is `rounded`; by default, if it may be."""
        rounded = self.likely or self.decimals >= 2 if rounded is None else rounded
        if self.stated is not None or not rounded or not self.significant:
            return np.full(len(values), (self.stated or 0.0) / 2)
        return (self.unit(values) + single_step(values) * (self.single and self.significant > PRINTF)) / 2

    def hidden_error(self, rounded: bool) -> float:
        """That of a column that is not `likely` to be rounded, and is so all the same."""
        return 10.0**-self.decimals / 2 if rounded and self.stated is None and not self.likely else 0.0

    def evident_error(self, values: Array) -> Array:
        """The same, if the column shows that it is rounded. Costs such as 0.0005 or 12.34 are exact."""
        shows = self.padded >= PRINTF or self.significant >= (4 if self.floating else PRINTF)
        return self.error(values, shows and not self.whole)
