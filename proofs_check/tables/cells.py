"""Cells of text as labels and numbers. Whatever could be read in two ways is refused."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from bwk_ref.errors import InputError
from bwk_ref.model import Array, Indices
from proofs_check.tables.names import shown

TRUTH = {"true": "1", "false": "0"}
MAYBE_THOUSANDS = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
ASK = "Pass --decimal point or --decimal comma"


def _ungrouped(cells: pl.Series, separator: str) -> pl.Series:
    """Takes the separator out of those numbers that have it between groups of three digits."""
    grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([.,]\d*)?$")
    grouped &= ~cells.str.contains(rf"{separator}(\d{{0,2}}|\d{{4,}})$")
    return cells.str.replace_all(separator, "").zip_with(grouped, cells) if grouped.any() else cells


@dataclass
class Notation:
    """A file's decimal mark: `stated` by the user, or else the one that its numbers are first seen to use."""

    mark: str = ""
    stated: bool = False
    point_is_usual: bool = True  # not in a file with semicolons


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, as text. `cells` are by the column's position, and "" where empty."""

    path: str
    columns: list[str]
    lines: Indices
    cells: dict[int, pl.Series]
    notation: Notation

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, kept: np.ndarray) -> Block:
        cells = {k: column.filter(kept) for k, column in self.cells.items()}
        return replace(self, lines=self.lines[kept], cells=cells)

    def place(self, row: int, column: int) -> str:
        return f"{self.path}, line {self.lines[row]}, column {shown(self.columns[column])}"

    def refuse(self, wrong: pl.Series | np.ndarray, column: int, cause: str) -> None:
        """Raise for the first row in which `wrong` is true."""
        if wrong.any():
            row = int(np.argmax(np.asarray(wrong)))
            value = self.cells[column][row]
            what = f"{shown(value)} {cause}" if value else "the value is missing"
            raise InputError(f"{self.place(row, column)}: {what}")

    def labels(self, column: int) -> pl.Series:
        cells = self.cells[column]
        self.refuse(cells == "", column, "")
        return cells.str.normalize("NFC") if cells.str.contains(r"[^\x00-\x7f]").any() else cells

    def settle_mark(self, columns: Iterable[int]) -> None:
        """Learn the decimal mark from these columns of numbers, or hold them to it."""
        notation = self.notation
        if notation.stated:
            return
        marked = {
            (mark, k): has
            for k in columns
            for mark in ".,"
            if (has := self.cells[k].str.contains(mark, literal=True)).any()
        }
        if not notation.mark and marked:
            for mark, k in sorted(marked, reverse=True):
                plain = marked[mark, k] & ~self.cells[k].str.contains(MAYBE_THOUSANDS)
                if (mark == "." and notation.point_is_usual) or plain.any():
                    notation.mark = mark
                    break
        for (mark, k), has in marked.items():
            if mark != notation.mark:
                numeric = has & self.cells[k].str.contains(r"^[\d.,eE+-]+$")
                cause = f"has {mark!r} where the file's decimal mark seems to be {notation.mark!r}"
                unsure = "may be a fraction or have a thousands separator"
                self.refuse(numeric, k, f"{cause if notation.mark else unsure}. {ASK}")

    def decimals(self, column: int) -> pl.Series:
        """The cells with a decimal point and no thousands separators. Call `settle_mark` first."""
        cells, mark = self.cells[column], self.notation.mark
        if self.notation.stated:
            other = "," if mark == "." else "."
            cells = _ungrouped(cells, f"[{other}]")
            cause = f"is not a number with the decimal mark {mark!r}"
            self.refuse(cells.str.contains(other, literal=True), column, cause)
        return cells.str.replace(",", ".", literal=True) if mark == "," else cells

    def numbers(self, column: int) -> Array:
        """Any floats, NaN included. True and false are 1 and 0."""
        cells = self.decimals(column)
        values = cells.cast(pl.Float64, strict=False)
        if values.has_nulls():
            cells = (
                _ungrouped(cells, "[ '’\u00a0\u202f]")
                .str.to_lowercase()
                .str.replace("−", "-", literal=True)
                .replace(TRUTH)
            )
            values = cells.cast(pl.Float64, strict=False)
            self.refuse(values.is_null(), column, "is not a number")
        return values.to_numpy()

    def amounts(self, column: int) -> Array:
        """Rewards or costs: finite and not negative."""
        values = self.numbers(column)
        self.refuse(np.isnan(values), column, "is not a number")
        self.refuse(values < 0, column, "is negative")
        self.refuse(np.isinf(values), column, "is not finite")
        return values
