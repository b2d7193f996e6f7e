"""Each format of file as a grid of text, a block of rows at a time."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import polars as pl

from proofs_check.tables import names

BLOCK = 2**21
"""Characters read at a time, and the most that one row may have."""
HEAD = 100
"""The header is among this many lines, and records show their keys in them."""
TOO_LONG = "line {} is longer than the limit of {:,} characters"
Rows = Iterator[tuple[Sequence[int], list[pl.Series]]]
Path = tuple[str | int, ...]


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


def delimited(head: list[str], file: IO[str], required: Sequence[str]) -> Grid:
    for line in (k for k, text in enumerate(head, 1) if len(text) == BLOCK):
        raise ValueError(TOO_LONG.format(line, BLOCK))
    _, columns, separator, start = _header(head, required)
    width = len(columns)
    named = max((k + 1 for k, name in enumerate(columns) if name), default=width)

    def at_once(text: str) -> pl.DataFrame | None:
        """Polars is fast but knows no line numbers, so it gets the blocks with one row on each line."""
        if text.count('"') % 2 == 0 and f'{separator} "' not in text:
            with contextlib.suppress(pl.exceptions.PolarsError):
                text = separator.join(map(str, range(width))) + "\n" + text
                frame = pl.read_csv(text.encode(), separator=separator, infer_schema=False)
                if len(frame) == text.count("\n") - 1 and not any(
                    c.count() for c in frame.get_columns()[named:]
                ):
                    return frame
        return None

    def by_row(lines: list[str], above: int) -> tuple[list[int], pl.DataFrame, int]:
        rest = itertools.chain(lines, file)  # a quoted cell may run on
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        numbers, rows = [], []
        while reader.line_num < len(lines):
            numbers.append(line := above + reader.line_num + 1)
            try:
                row = next(reader)
            except csv.Error:
                raise ValueError(f"line {line}: a quotation mark is not closed, or is in a cell") from None
            if "".join(row[named:]).strip():
                advice = f"Quote any cell that holds {separator!r}"
                raise ValueError(f"line {line}: there are more cells than the header's {named}. {advice}")
            rows.append((row + [""] * width)[:width])
        return (
            numbers,
            pl.DataFrame(rows, orient="row", schema=[(str(k), str) for k in range(width)]),
            reader.line_num,
        )

    def read(wanted: list[int]) -> Rows:
        above, text = start, "".join(head[start:])
        while text := text + file.read(BLOCK) + (end := file.readline(BLOCK)):
            text, size = text.removesuffix("\n") + "\n", text.count("\n", 0, -1) + 1
            if len(end) == BLOCK:
                raise ValueError(TOO_LONG.format(above + size, BLOCK))
            if size * width > 50 * BLOCK:
                raise ValueError(f"from line {above + 1}, the rows are far shorter than the header")
            numbers: Sequence[int] = range(above + 1, above + size + 1)
            if (frame := at_once(text)) is None:
                numbers, frame, size = by_row(list(io.StringIO(text)), above)
            yield numbers, [frame.to_series(k) for k in wanted]
            above, text = above + size, ""

    csv.field_size_limit(max(BLOCK, csv.field_size_limit()))
    return Grid(columns, read, "line", separator)


def workbook(data: bytes, required: Sequence[str], notes: list[str]) -> Grid:
    """The first sheet that names the most columns."""
    from python_calamine import CalamineWorkbook

    def line(row: list[Any]) -> str:
        cells = (repr(v).removesuffix(".0") if type(v) is float else str(v) for v in row)
        return ",".join('"' + cell.replace('"', '""').replace("\n", " ") + '"' for cell in cells) + "\n"

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))

    def lines(sheet: str, rows: int | None = None) -> list[str]:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            cells = book.get_sheet_by_name(sheet)
        return list(map(line, cells.to_python(skip_empty_area=False, nrows=rows)))

    sheet = book.sheet_names[0]
    if len(book.sheet_names) > 1:
        sheet = max(book.sheet_names, key=lambda name: _header(lines(name, HEAD), required)[0])
        notes.append(f"Of the sheets {names.listed(book.sheet_names)}, only {names.shown(sheet)} is read.")
    text = lines(sheet)
    return delimited(text[:HEAD], io.StringIO("".join(text[HEAD:])), required)._replace(unit="row")


def _paths(value: Any, depth: int = 3) -> Iterator[Path]:
    if not depth or not isinstance(value, (dict, list)):
        yield ()
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from ((key, *path) for path in _paths(item, depth - 1))


def _nested(head: list[Any]) -> tuple[list[str], list[Path]]:
    """A nested value is the column `cost.usd`, and an entry of a list is `p.0`."""
    paths = list(dict.fromkeys(path for record in head for path in _paths(record)))
    return [".".join(map(str, path)) for path in paths], paths


def parquet(data: bytes) -> Grid:
    frame = pl.read_parquet(data)
    columns, paths = _nested(frame.head(HEAD).to_dicts())

    def cells(part: pl.DataFrame, path: Path) -> pl.Series:
        column = part[str(path[0])]
        for key in path[1:]:
            column = column.struct[key] if isinstance(key, str) else column.list.get(key, null_on_oob=True)
        return column.cast(pl.String)

    def read(wanted: list[int]) -> Rows:
        for start in range(0, len(frame), BLOCK // 16):
            part = frame.slice(start, BLOCK // 16)
            yield range(start + 1, start + len(part) + 1), [cells(part, paths[k]) for k in wanted]

    return Grid(columns, read, "row")


_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)  # no digit is lost


def json_text(lines: Iterator[str]) -> Grid:
    """JSON Lines; or an array of records, alone or under one key; or an object of columns."""
    head = list(itertools.islice(lines, HEAD))
    first, *others = (line.strip() for line in head if line.strip())
    if others and first[0] + first[-1] == "{}":
        return _records(_json_lines(itertools.chain(head, lines)), "line")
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


def _json_lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.isspace():
            try:
                yield number, _DECODER.decode(line)
            except json.JSONDecodeError as error:
                cause = f"{names.shown(line.strip())} is not one JSON object: {error.msg}"
                raise ValueError(f"line {number}: {cause}") from None


def _records(numbered: Iterator[tuple[int, Any]], unit: str) -> Grid:
    head = list(itertools.islice(numbered, HEAD))
    (columns, paths), rest = _nested([record for _, record in head]), itertools.chain(head, numbered)

    def cells(values: Sequence[Any], path: Path) -> pl.Series:
        for key in path:
            if isinstance(key, str):
                values = [v.get(key) if type(v) is dict else None for v in values]
            else:
                values = [v[key] if type(v) is list and key < len(v) else None for v in values]
        return pl.Series([v if v is None or type(v) is str else str(v) for v in values], dtype=pl.String)

    def read(wanted: list[int]) -> Rows:
        while part := dict(itertools.islice(rest, BLOCK // (20 * len(paths)) + 1)):
            yield list(part), [cells(list(part.values()), paths[k]) for k in wanted]

    return Grid(columns, read, unit)
