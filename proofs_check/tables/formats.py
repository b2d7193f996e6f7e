"""Each format of file as a grid of text, a block of rows at a time."""

from __future__ import annotations

import contextlib
import csv
import functools
import io
import itertools
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import polars as pl
from python_calamine import CalamineWorkbook

from proofs_check.tables import names

BLOCK = 2**21
"""Characters read at a time, and the most that one row may have."""
HEAD = 100
"""The header is among this many lines, and records show their keys in them."""
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # no digit is lost
Rows = Iterator[tuple[Sequence[int], list[pl.Series]]]


class Grid(NamedTuple):
    """`read` gives the rows' numbers, counted in `unit`s, and the cells of the columns at these positions."""

    columns: list[str]
    read: Callable[[list[int]], Rows]
    unit: str = "line"
    separator: str = ""  # of a CSV file or a sheet, whose empty rows mean nothing


def _header(lines: list[str], required: Sequence[str]) -> tuple[int, list[str], str, int]:
    """The first line that, under some separator, names the most columns: score, cells, separator and end."""
    wanted, best = [names.squeezed(name) for name in required], (-1, [""], ",", 0)
    for start, separator in itertools.product(range(len(lines)), ",;\t|"):
        with contextlib.suppress(csv.Error):
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
            row = [cell.strip().removeprefix("# ") for cell in next(reader)]
            cells = set(map(names.squeezed, row)) - {""}
            score = sum(4 if c in wanted else 2 * any(name in c for name in wanted) for c in cells)
            if (score := (score + 1) * (len(cells) > 1)) > best[0]:
                best = score, row, separator, start + reader.line_num
        if best[0] > 4 * len(wanted):
            break
    return best


def _at_once(text: str, separator: str, width: int) -> pl.DataFrame | None:
    """Polars is many times as fast as `csv`, but knows no line numbers and misreads loose quotes."""
    if text.count('"') % 2 == 0 and f'{separator} "' not in text:
        with contextlib.suppress(pl.exceptions.PolarsError):
            header = separator.join(map(str, range(width))) + "\n"
            return pl.read_csv((header + text).encode(), separator=separator, infer_schema=False)
    return None


def delimited(head: list[str], file: IO[str], required: Sequence[str]) -> Grid:
    csv.field_size_limit(max(BLOCK, csv.field_size_limit()))
    _, columns, separator, start = _header(head, required)
    named = max((k + 1 for k, name in enumerate(columns) if name), default=len(columns))

    def read(wanted: list[int]) -> Rows:
        line, text = start + 1, "".join(head[start:])
        while text := text + file.read(BLOCK) + (end := file.readline(BLOCK)):
            size = text.count("\n", 0, -1) + 1
            if len(end) == BLOCK:
                raise ValueError(f"line {line + size - 1} is longer than the limit of {BLOCK:,} characters")
            if size * len(columns) > 50 * BLOCK:
                raise ValueError(f"from line {line}, the rows are far shorter than the header")
            frame = _at_once(text, separator, len(columns))
            if frame is not None and len(frame) == size and not any(c.count() for c in [*frame][named:]):
                yield range(line, line + size), [frame.to_series(k) for k in wanted]
            else:
                lines = itertools.chain(io.StringIO(text), file)  # a quoted cell may run on
                reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), {}
                while (done := reader.line_num) < size:
                    rows[line + done] = _row(reader, line + done, named)
                yield list(rows), [pl.Series([row[k] for row in rows.values()]) for k in wanted]
                size = done
            line, text = line + size, ""

    return Grid(columns[:named], read, "line", separator)


def _row(reader: Iterator[list[str]], line: int, width: int) -> list[str]:
    try:
        row = next(reader)
    except csv.Error:
        raise ValueError(f"line {line}: a quotation mark is not closed, or is in a cell") from None
    if "".join(row[width:]).strip():
        advice = "Quote any cell that holds the separator"
        raise ValueError(f"line {line}: there are more cells than the header's {width}. {advice}")
    return row + [""] * (width - len(row))


def workbook(data: bytes, required: Sequence[str], notes: list[str]) -> Grid:
    """The first sheet that names the most columns, by way of CSV."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def lines(sheet: str, rows: int | None = None) -> Iterator[str]:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            table = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False, nrows=rows)
        for row in table:
            cells = (repr(v).removesuffix(".0") if type(v) is float else str(v) for v in row)
            yield ",".join('"' + cell.replace('"', '""').replace("\n", " ") + '"' for cell in cells) + "\n"

    if len(sheets := book.sheet_names) > 1:
        sheets = sorted(sheets, key=lambda sheet: -_header(list(lines(sheet, HEAD)), required)[0])
        notes.append(f"Of the sheets {names.listed(sheets)}, only {names.shown(sheets[0])} is read.")
    text = list(lines(sheets[0]))
    return delimited(text[:HEAD], io.StringIO("".join(text[HEAD:])), required)._replace(unit="row")


def _paths(value: Any, depth: int = 3) -> Iterator[tuple[str | int, ...]]:
    if depth and isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from ((key, *path) for path in _paths(item, depth - 1))
    else:
        yield ()


def _nested(head: list[Any], parts: Iterable[tuple[Sequence[int], Any]], unit: str) -> Grid:
    """A nested value is the column `cost.usd`, and an entry of a list is `p.0`."""
    paths = list(dict.fromkeys(path for record in head for path in _paths(record)))

    def read(wanted: list[int]) -> Rows:
        for numbers, records in parts:
            columns = (functools.reduce(_entries, paths[k], records) for k in wanted)
            yield numbers, [pl.Series(values, dtype=pl.String, strict=False) for values in columns]

    return Grid([".".join(map(str, path)) for path in paths], read, unit)


def _entries(values: pl.Series | Sequence[Any], key: str | int) -> pl.Series | Sequence[Any]:
    if isinstance(values, pl.Series):
        return values.struct[key] if isinstance(key, str) else values.list.get(key, null_on_oob=True)
    if isinstance(key, str):
        return [v.get(key) if type(v) is dict else None for v in values]
    return [v[key] if type(v) is list and key < len(v) else None for v in values]


def parquet(data: bytes) -> Grid:
    rows, size = pl.read_parquet(data).to_struct(), BLOCK // 16
    parts = ((range(1, len(rows) + 1)[k : k + size], rows[k : k + size]) for k in range(0, len(rows), size))
    return _nested(rows.head(HEAD).to_list(), parts, "row")


def json_text(lines: Iterator[str]) -> Grid:
    """JSON Lines; or an array of records, alone or under one key; or an object of columns."""
    head = list(itertools.islice(lines, HEAD))
    first, *others = filter(None, map(str.strip, head))
    if others and first[0] + first[-1] == "{}":
        numbered = enumerate(itertools.chain(head, lines), 1)
        return _records(((k, _record(k, line)) for k, line in numbered if not line.isspace()), "line")
    whole = _DECODER.decode("".join(itertools.chain(head, lines)))
    if isinstance(whole, dict):
        arrays = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if {"columns", "data"} <= whole.keys() and not arrays:  # pandas' "split"
            arrays = [[dict(zip(whole["columns"], row, strict=True)) for row in whole["data"]]]
        if not arrays and all(isinstance(v, (list, dict)) for v in whole.values()):
            columns = [v.values() if isinstance(v, dict) else v for v in whole.values()]
            arrays = [[dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]]
        whole = arrays[0] if len(arrays) == 1 else [whole]
    return _records(enumerate(whole, 1), "record")


def _record(number: int, line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except json.JSONDecodeError as error:
        cause = f"{names.shown(line.strip())} is not one JSON object: {error.msg}"
        raise ValueError(f"line {number}: {cause}") from None


def _records(numbered: Iterator[tuple[int, Any]], unit: str) -> Grid:
    head = dict(itertools.islice(numbered, HEAD))
    rest, size = itertools.chain(head.items(), numbered), BLOCK * len(head) // (2 * len(str(head))) + 1
    parts = iter(lambda: dict(itertools.islice(rest, size)), {})
    return _nested(list(head.values()), ((list(part), list(part.values())) for part in parts), unit)
