"""A file's rows a block at a time, and their cells as labels and numbers. What is ambiguous is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from bwk_ref.model import Array, Indices
from bwk_ref.model.errors import InputError
from proofs_check.tables.formats import File
from proofs_check.tables.names import find, matches, shown

TOTALS = r"(?i)^((grand|sub)[ -]?)?totals?:?$"
SUMMARY = rf"{TOTALS}|^(sum|mean|average|avg|all|overall):?$|\stotals?$|^totals?\s"
MAYBE_THOUSANDS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
MIXED = (r"^\D*[1-9]\d{0,2}\D*$", r"\.\d\d0\D*$")
ASK = "thousands separator. Pass --decimal point or --decimal comma"


class Source(File):
    def column(self, name: str) -> int:
        return find(name, self.columns, self.path, "column")

    def optional(self, *usual: str) -> int | None:
        """The first of these columns that the file has."""
        return next((self.column(name) for name in usual if matches(name, self.columns)), None)

    def blocks(self, keys: Sequence[int], others: Sequence[int], numbers: Sequence[int]) -> Iterator[Block]:
        """The rows that are neither empty nor totals. There is at least one. `keys` name the round."""
        self.wanted, rows, noted = {0, *keys, *others, *numbers}, 0, False
        for block in (Block(self, np.asarray(pl.Series(lines)), cells) for lines, cells in self.parts):
            if self.separator:
                block = block.where(np.any([(c != "") & (c != "```") for c in block.cells.values()], axis=0))
            if len(block) and (totals := _totals(block, keys, others)).any():
                note = f"Rows of totals are left out, the first in {self.unit} {block.lines[totals][0]}."
                self.notes += [] if noted else [note]
                block, noted = block.where(~totals), True
            if len(block):
                self.mark = self.mark or _mark([block.cells[k] for k in numbers], self.separator)
                rows += len(block)
                yield block
        if not rows:
            raise InputError(f"{self.path} has a header but no rows")


@dataclass(frozen=True)
class Block:
    """Consecutive rows of a file, as text. `cells` are by the column's position, and "" where empty."""

    file: File
    lines: Indices
    cells: dict[int, pl.Series]

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, kept: np.ndarray) -> Block:
        return Block(self.file, self.lines[kept], {k: cells.filter(kept) for k, cells in self.cells.items()})

    def refuse(self, wrong: pl.Series | np.ndarray, column: int, cause: str) -> None:
        """Raise for the first row in which `wrong` is true."""
        if wrong.any():
            row = int(np.argmax(np.asarray(wrong)))
            place = f"{self.file.unit} {self.lines[row]}, column {shown(self.file.columns[column])}"
            what = f"{shown(text)} {cause}" if (text := self.cells[column][row]) else "the value is missing"
            raise InputError(f"{self.file.path}, {place}: {what}")

    def labels(self, column: int) -> pl.Series:
        cells = self.cells[column]
        self.refuse(cells == "", column, "")
        return cells.str.normalize("NFC") if cells.str.contains(r"[^\x00-\x7f]").any() else cells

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
            self.refuse(cells.str.contains(MAYBE_THOUSANDS), column, f"may be a fraction or have a {ASK}")
        mark, other = ",." if mark == "," else ".,"
        between = f"[{other} '’\u00a0\u202f]"
        grouped = cells.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({between}\d{{3}})+([{mark}]\d*)?$")
        cells = cells.str.replace_all(between, "").zip_with(grouped, cells) if grouped.any() else cells
        cause = f"is not a number with the decimal mark {mark!r}, or misplaces a {ASK}"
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
        self.refuse(~np.isfinite(values), column, "is not a finite number")
        self.refuse((values < 0) & (not signed), column, "is negative")
        return values


def _totals(block: Block, keys: Sequence[int], others: Sequence[int]) -> np.ndarray:
    """Rows that say "Total" in place of a round, or as the last arm. "Mean" counts only among numbers."""
    found, unnamed = np.zeros(len(block), bool), np.zeros(len(block), bool)
    for key in (block.cells[k] for k in keys):
        numbered = len(key) < 3 or re.search(r"\d", key[0])
        found |= key.str.contains(SUMMARY if numbered else TOTALS).to_numpy()
        unnamed |= (key == "").to_numpy()
    for cells in (block.cells[k] for k in {0, *others} - {*keys}):
        if unnamed.any():
            found |= unnamed & cells.str.contains(SUMMARY).to_numpy()
        if re.search(f"{TOTALS}|^sum:?$", cells[-1]) and (cells == cells[-1]).sum() == 1:
            found[-1] = True
    return found


def _mark(columns: list[pl.Series], separator: str) -> str:
    """The decimal mark, by numbers such as 0.5 or 1,234,567 that can be read in one way only. Else ""."""
    cells = pl.concat(columns)
    clear = cells.filter(~(doubtful := cells.str.contains(MAYBE_THOUSANDS)))
    points = clear.str.contains(r"^[^.]*\.\d[^.,]*$|^[^.]*,\d{3},[^.]*$").sum()
    commas = clear.str.contains(r"^[^,]*,\d[^.,]*$|^[^,]*\.\d{3}\.[^,]*$").sum()
    if points or commas:
        return "." if points >= commas else ","
    # Commas between cells go with a decimal point, but no program prints 950 and 1.200 in one column.
    usual = separator in ("", ",") and cells.filter(doubtful).str.contains(r"\.").any()
    return "." if usual and not any(all(c.str.contains(f).any() for f in MIXED) for c in columns) else ""
