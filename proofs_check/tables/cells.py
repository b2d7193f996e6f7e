"""Cells of text as labels and numbers. Whatever could be read in two ways is refused."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from bwk_ref.model import Array, Indices
from bwk_ref.model.errors import InputError
from proofs_check.tables.formats import Grid
from proofs_check.tables.names import shown

MAYBE_THOUSANDS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
ASK = "Pass --decimal point or --decimal comma"


@dataclass
class File:
    """`notes` tell the user what was decided. The decimal `mark` is stated, or learnt from the numbers."""

    path: str
    grid: Grid
    notes: list[str]
    mark: str
    currencies: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, as text. `cells` are by the column's position, and "" where empty."""

    file: File
    lines: Indices
    cells: dict[int, pl.Series]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, kept: np.ndarray) -> Block:
        mask = pl.Series(kept)
        cells = {k: column.filter(mask) for k, column in self.cells.items()}
        return replace(self, lines=self.lines[kept], cells=cells)

    def refuse(self, wrong: pl.Series | np.ndarray, column: int, cause: str) -> None:
        """Raise for the first row in which `wrong` is true."""
        if wrong.any():
            row = int(np.argmax(np.asarray(wrong)))
            place = f"{self.file.grid.unit} {self.lines[row]}, column {shown(self.file.grid.columns[column])}"
            what = f"{shown(value)} {cause}" if (value := self.cells[column][row]) else "the value is missing"
            raise InputError(f"{self.file.path}, {place}: {what}")

    def labels(self, column: int) -> pl.Series:
        cells = self.cells[column]
        self.refuse(cells == "", column, "")
        return cells.str.normalize("NFC") if cells.str.contains(r"[^\x00-\x7f]").any() else cells

    def settle_mark(self, columns: Iterable[int]) -> None:
        """Learn the decimal mark from numbers such as 0.5 or 1,234,567, which can be read in one way only."""
        cells = pl.concat([self.cells[k] for k in columns])
        doubtful = cells.filter(maybe := cells.str.contains(MAYBE_THOUSANDS))
        clear = cells.filter(~maybe)
        points = clear.str.contains(r"^[^.]*\.\d[^.,]*$|^[^.]*,\d{3},[^.]*$").sum()
        commas = clear.str.contains(r"^[^,]*,\d[^.,]*$|^[^,]*\.\d{3}\.[^,]*$").sum()
        if points or commas:
            self.file.mark = "." if points >= commas else ","
        elif self.file.grid.separator in ("", ",") and doubtful.str.contains(".", literal=True).any():
            # Commas between cells go with a decimal point, but no program prints 950 and 1.200 in one column.
            forms = (r"^\D*[1-9]\d{0,2}\D*$", r"\.\d\d0\D*$")
            if not any(all(self.cells[k].str.contains(form).any() for form in forms) for k in columns):
                self.file.mark = "."

    def decimals(self, column: int) -> pl.Series:
        """The cells as Python writes numbers: a decimal point, and no currency or thousands separator."""
        cells, mark = self.cells[column], self.file.mark
        if not cells.cast(pl.Float64 if mark == "." else pl.Int64, strict=False).has_nulls():
            return cells
        if (symbols := cells.str.extract(r"(\p{Sc})")).count():
            usual = self.file.currencies.setdefault(column, symbols.drop_nulls()[0])
            self.refuse(symbols.fill_null(usual) != usual, column, f"is not in {usual}, as those above are")
            cells = cells.str.replace(r"^([+-]?)\p{Sc}\s*|\s*\p{Sc}$", "${1}")
        if not mark:
            unsure = f"may be a fraction or have a thousands separator. {ASK}"
            self.refuse(cells.str.contains(MAYBE_THOUSANDS), column, unsure)
        mark, other = ",." if mark == "," else ".,"
        between = f"[{other} '’\u00a0\u202f]"
        grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?$")
        cells = cells.str.replace_all(between, "").zip_with(grouped, cells) if grouped.any() else cells
        cause = f"is not a number with the decimal mark {mark!r}, which the file seems to have. {ASK}"
        self.refuse(cells.str.contains(rf"^[\d.,+-]*[{other}][\d.,eE+-]*$"), column, cause)
        cells = cells.str.to_lowercase().str.replace_many([",", "−"], [".", "-"])
        return cells.replace({"true": "1", "false": "0"})

    def numbers(self, column: int) -> Array:
        """Any floats, NaN included. True and false are 1 and 0."""
        values = self.decimals(column).cast(pl.Float64, strict=False)
        self.refuse(values.is_null(), column, "is not a number")
        return values.to_numpy()

    def amounts(self, column: int, signed: bool = False) -> Array:
        """Rewards or costs: finite and not negative."""
        values = self.numbers(column)
        self.refuse(np.isnan(values), column, "is not a number")
        self.refuse((values < 0) & (not signed), column, "is negative")
        self.refuse(np.isinf(values), column, "is not finite")
        return values
