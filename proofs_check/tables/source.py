"""Streams a CSV or JSON Lines file a block at a time, in one pass, keeping each row's line number."""

from __future__ import annotations

import contextlib
import csv
import itertools
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, TextIO

import numpy as np
import polars as pl

from bwk_ref.errors import InputError
from bwk_ref.model import Indices
from proofs_check.tables import names
from proofs_check.tables.cells import Block, Notation

BLOCK = 2**21
"""Characters read at a time, and the most that one row may have."""
HEAD = 100
"""The header is among this many lines, and a JSON Lines file shows its keys in them."""
MAX_COLUMNS = 20_000
SEPARATORS = ",;\t|"
MARKS = {"point": ".", "comma": ","}
RESAVE = "Save it as CSV in UTF-8, or name its encoding, as in --encoding cp1252 or --encoding utf-16"
Piece = tuple[int, str]
"""Whole lines, and the number of the first."""


class Source(ABC):
    """Attributes:
    columns: as the file names them.
    """

    columns: list[str]

    def __init__(self, path: str, pieces: Iterator[Piece], notation: Notation) -> None:
        self.path, self.pieces, self.notation = path, pieces, notation

    def column(self, name: str) -> int:
        return names.find(name, self.columns, self.path, "column")

    def optional(self, *usual: str) -> int | None:
        """The first of these columns that the file has."""
        return next((self.column(name) for name in usual if names.matches(name, self.columns)), None)

    def blocks(self, labels: Sequence[int], numbers: Sequence[int]) -> Iterator[Block]:
        """The rows that are not empty. There is at least one."""
        rows = 0
        while piece := next(self.pieces, None):
            lines, cells = self._parse(*piece, sorted({*labels, *numbers}))
            if len(lines):
                block, rows = Block(self.path, self.columns, lines, cells, self.notation), rows + len(lines)
                block.settle_mark(numbers)
                yield block
        if not rows:
            raise InputError(f"{self.path} has a header but no rows")

    @abstractmethod
    def _parse(self, first: int, text: str, wanted: list[int]) -> tuple[Indices, dict[int, pl.Series]]: ...


class _Csv(Source):
    def find_header(self, text: str, required: Sequence[str]) -> None:
        """The header is the first line that, under some separator, names the most of the required columns."""
        head, best = text.split("\n", HEAD)[:HEAD], (-1, False)
        for number, separator in itertools.product(range(len(head)), SEPARATORS):
            with contextlib.suppress(csv.Error):
                rest = (line + "\n" for line in head[number:])
                reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
                row = [cell.strip() for cell in next(reader)]
                present = {names.folded(cell).replace("_", "") for cell in row[:MAX_COLUMNS]}
                named = sum(names.folded(name).replace("_", "") in present for name in required)
                if (score := (named, sum(map(bool, row)) > 1)) > best:
                    best, self.columns, self.separator, end = score, row, separator, number + reader.line_num
            if best == (len(required), True):
                break
        if best[0] < 0:
            raise InputError(f"{self.path} has no header in its first {HEAD} lines")
        self.notation.point_is_usual = self.separator != ";"
        self.pieces = itertools.chain([(end + 1, "".join(text.split("\n", end)[end:]))], self.pieces)

    def _parse(self, first: int, text: str, wanted: list[int]) -> tuple[Indices, dict[int, pl.Series]]:
        if '"' in text:
            text += self._rest_of_quoted_cell(text)
        # A first row of our own fixes the width, with one more column to catch rows that are too long.
        width = len(self.columns) + 1
        if text.count("\n") * width > 50 * BLOCK:
            raise InputError(f"{self.path}, from line {first}: the rows are far shorter than the header")
        header = self.separator.join(map(str, range(width)))
        try:
            frame = pl.read_csv(
                f"{header}\n{text}".encode(),
                separator=self.separator,
                infer_schema=False,
                empty_string_is_null=False,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.PolarsError as error:
            raise InputError(f"{self.path}, {self._misquoted(first, text)}") from error
        lines = first + np.arange(len(frame))
        if '"' in text:
            breaks = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
            lines[1:] += breaks.to_series().to_numpy().astype(np.int64).cumsum()[:-1]
        frame = frame.select(pl.all().fill_null("").str.strip_chars())
        if f'{self.separator} "' in text:  # the library keeps quotes that follow a space
            frame = frame.select(pl.all().str.replace(r'^"([^"]*)"$', "$1"))
        filled = frame.select(pl.any_horizontal(pl.all() != "")).to_series()
        frame, lines = frame.filter(filled), lines[filled.to_numpy()]
        named = max(k for k, name in enumerate(self.columns) if name) + 1
        if (long := frame[:, named:].select(pl.any_horizontal(pl.all() != "")).to_series()).any():
            raise InputError(
                f"{self.path}, line {lines[long.arg_true()[0]]}: there are more cells than the header's "
                f"{named}. Quote any cell that holds {self.separator!r}"
            )
        return lines, {k: frame.to_series(k) for k in wanted}

    def _rest_of_quoted_cell(self, text: str) -> str:
        """A piece may end at a line break inside quotes. Take lines from the next until they close."""
        if text.count('"') % 2 == 0 or (following := next(self.pieces, None)) is None:
            return ""
        lines, taken, odd = following[1].split("\n"), 0, 1
        while odd and taken < len(lines):
            odd, taken = (odd + lines[taken].count('"')) % 2, taken + 1
        self.pieces = itertools.chain([(following[0] + taken, "\n".join(lines[taken:]))], self.pieces)
        return "\n".join(lines[:taken]) + "\n"

    def _misquoted(self, first: int, text: str) -> str:
        reader, start = csv.reader(text.split("\n"), delimiter=self.separator, strict=True), 0
        with contextlib.suppress(csv.Error):
            for _ in reader:
                start = reader.line_num
            start = next((k for k, line in enumerate(text.split("\n")) if line.count('"') % 2), 0)
        return f"line {first + start}: a quotation mark is not closed, or stands inside a cell"


class _JsonLines(Source):
    """A nested value is the column `cost.usd`, and an entry of a list is `p.0`."""

    decode = staticmethod(json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode)

    def find_header(self, text: str) -> None:
        _, records = self._records(1, "\n".join(text.split("\n", HEAD)[:HEAD]))
        self.paths = list(dict.fromkeys(path for record in records for path in _paths(record, depth=3)))
        self.columns = [".".join(map(str, path)) for path in self.paths]
        self.pieces = itertools.chain([(1, text)], self.pieces)

    def _records(self, first: int, text: str) -> tuple[Indices, list[Any]]:
        lines, records = [], []
        for number, line in enumerate(text.split("\n"), first):
            if line and not line.isspace():
                try:
                    record = self.decode(line)
                    if type(record) is not dict:
                        raise ValueError("JSON Lines has one on each line")
                except (ValueError, RecursionError) as error:
                    cause = getattr(error, "msg", error)
                    raise InputError(
                        f"{self.path}, line {number}: {names.shown(line)} is not one JSON object: {cause}"
                    ) from error
                lines.append(number)
                records.append(record)
        return np.array(lines, np.int64), records

    def _parse(self, first: int, text: str, wanted: list[int]) -> tuple[Indices, dict[int, pl.Series]]:
        lines, records = self._records(first, text)
        cells = {}
        for k in wanted:
            values = records
            for key in self.paths[k]:
                if isinstance(key, str):
                    values = [v.get(key) if type(v) is dict else None for v in values]
                else:
                    values = [v[key] if type(v) is list and key < len(v) else None for v in values]
            texts = [v if type(v) is str else "" if v is None else str(v) for v in values]
            try:
                cells[k] = pl.Series(texts, dtype=pl.String).str.strip_chars()
            except (UnicodeError, TypeError) as error:
                raise InputError(f"{self.path}: {self.columns[k]!r} holds invalid Unicode") from error
        return lines, cells


def _paths(value: Any, depth: int) -> Iterator[tuple[str | int, ...]]:
    if not depth or not isinstance(value, (dict, list)):
        yield ()
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from ((key, *path) for path in _paths(item, depth - 1))


def _pieces(file: TextIO, path: str) -> Iterator[Piece]:
    line = 1
    try:
        while text := file.read(BLOCK):
            text += (end := file.readline(BLOCK))
            if len(end) == BLOCK:
                line += text.count("\n", 0, -1)
                raise InputError(f"{path}, line {line} is longer than the limit of {BLOCK:,} characters")
            if "\0" in text:
                line += text.count("\n", 0, text.index("\0"))
                raise InputError(f"{path}, line {line} holds a NUL character, so it is not text. {RESAVE}")
            yield line, text
            line += text.count("\n")
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            where = ", line " + str(line + error.object.count(b"\n", 0, error.start))
        encoding = file.encoding.removesuffix("-sig")
        raise InputError(f"{path}{where}: this is not text in the encoding {encoding}. {RESAVE}") from error


@contextlib.contextmanager
def open_source(
    path: str, required: Sequence[str], encoding: str = "utf-8-sig", decimal: str | None = None
) -> Iterator[Source]:
    """JSON Lines by the name or a leading "{", and else CSV, whose header the `required` columns locate."""
    try:
        file = open(path, encoding=encoding)  # noqa: SIM115
    except (OSError, LookupError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
    with file:
        pieces, notation = _pieces(file, path), Notation(MARKS.get(decimal or "", ""), bool(decimal))
        text = next(pieces, (1, ""))[1].lstrip("\ufeff")
        if not text.strip():
            raise InputError(f"{path} is empty")
        source: _Csv | _JsonLines
        if text.lstrip().startswith("{") or path.lower().endswith((".json", ".jsonl", ".ndjson")):
            source = _JsonLines(path, pieces, notation)
            source.find_header(text)
        else:
            source = _Csv(path, pieces, notation)
            source.find_header(text, required)
        if len(source.columns) > MAX_COLUMNS:
            raise InputError(f"{path} has {len(source.columns):,} columns, and the limit is {MAX_COLUMNS:,}")
        yield source
