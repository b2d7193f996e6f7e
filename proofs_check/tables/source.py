"""Opens a user's file, whatever its format, and gives its rows a block at a time."""

from __future__ import annotations

import codecs
import contextlib
import io
import itertools
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from xopen import xopen

from bwk_ref.model.errors import InputError
from proofs_check.tables import formats, names
from proofs_check.tables.cells import Block, File

MAX_COLUMNS = 20_000
TOTALS = r"(?i)^((grand|sub)[ -]?)?totals?:?$"
SUMMARY = rf"{TOTALS}|^(sum|mean|average|avg|all|overall):?$|\stotals?$|^totals?\s"
COMMENTS = ("#", "//", "```")
RESAVE = "Save it as CSV in UTF-8, or name its encoding, as in --encoding cp1251"


def _as_cp1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252"), error.end


codecs.register_error("or-cp1252", _as_cp1252)


class Source(File):
    @property
    def columns(self) -> list[str]:
        return self.grid.columns

    def column(self, name: str) -> int:
        return names.find(name, self.columns, self.path, "column")

    def optional(self, *usual: str) -> int | None:
        """The first of these columns that the file has."""
        return next((self.column(name) for name in usual if names.matches(name, self.columns)), None)

    def blocks(self, keys: Sequence[int], others: Sequence[int], numbers: Sequence[int]) -> Iterator[Block]:
        """The rows that are neither empty nor totals. There is at least one. `keys` name the round."""
        wanted, empty, noted = sorted({0, *keys, *others, *numbers}), True, False
        with _reading(self.path):
            for lines, columns in self.grid.read(wanted):
                cells = {k: c.fill_null("").str.strip_chars() for k, c in zip(wanted, columns, strict=True)}
                block = Block(self, np.asarray(pl.Series(lines)), cells)
                if self.grid.separator:
                    block = block.where(np.any([(c != "") & (c != "```") for c in cells.values()], axis=0))
                if len(block) and (totals := _totals(block, keys, others)).any():
                    if not noted:
                        place = f"{self.grid.unit} {block.lines[totals][0]}"
                        self.notes.append(f"Rows of totals are left out, the first in {place}.")
                    block, noted = block.where(~totals), True
                if len(block):
                    if not self.mark:
                        block.settle_mark(numbers)
                    empty = False
                    yield block
        if empty:
            raise InputError(f"{self.path} has a header but no rows")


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


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(f"{path} is not text in the encoding tried ({error}). {RESAVE}") from error
    except Exception as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


@contextlib.contextmanager
def open_source(
    path: str, required: Sequence[str], encoding: str | None = None, decimal: str | None = None
) -> Iterator[Source]:
    """The content tells the format, and the `required` columns locate the header. "-" is standard input."""
    notes: list[str] = []
    with contextlib.ExitStack() as stack:
        with _reading(path):
            file: Any = stack.enter_context(xopen(path, "rb", threads=0))
            if path.lower().endswith(".zip"):
                archive = zipfile.ZipFile(file)
                members = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
                if len(members) != 1:
                    raise InputError(f"{path} must hold one file, and holds {names.listed(members)}")
                file = archive.open(members[0])
            start = file.peek(4)[:4]
            if start == b"PAR1":
                grid = formats.parquet(file.read())
            elif start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
                grid = formats.workbook(file.read(), required, notes)
            else:
                errors = "strict" if encoding else "or-cp1252"
                text = io.TextIOWrapper(file, encoding or json.detect_encoding(start), errors)
                grid = _text(path, text, required)
        if len(grid.columns) > MAX_COLUMNS:
            raise InputError(f"{path} has {len(grid.columns):,} columns, and the limit is {MAX_COLUMNS:,}")
        yield Source(path, grid, notes, {"point": ".", "comma": ","}.get(decimal or "", ""))


def _text(path: str, file: io.TextIOWrapper, required: Sequence[str]) -> formats.Grid:
    head = list(itertools.islice(iter(lambda: file.readline(formats.BLOCK), ""), formats.HEAD))
    head[:1] = [line.lstrip("\ufeff") for line in head[:1]]
    if not (text := "".join(head).strip()):
        raise InputError(f"{path} is empty")
    if nul := [k for k, line in enumerate(head, 1) if "\0" in line]:
        raise InputError(f"{path}, line {nul[0]} holds a NUL character, so it is not text. {RESAVE}")
    text = "".join(line for line in head if not line.startswith(COMMENTS)).strip() or text
    if text[0] == "{" or (text[0] == "[" and text[1:].lstrip()[:1] in "{]"):
        lines = itertools.chain(io.StringIO("".join(head) + file.readline()), file)
        return formats.json_text("\n" if line.startswith(COMMENTS) else line for line in lines)
    if long := [k for k, line in enumerate(head, 1) if len(line) == formats.BLOCK]:
        raise ValueError(f"line {long[0]} is longer than the limit of {formats.BLOCK:,} characters")
    return formats.delimited(head, file, required)
