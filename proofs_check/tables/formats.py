"""A user's file, whatever its format, as named columns and blocks of records."""

import codecs
import contextlib
import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, product
from typing import IO, Any, cast

import polars as pl
from python_calamine import CalamineWorkbook
from xopen import xopen

from bwk_ref.model.errors import InputError
from proofs_check.tables.names import listed, shown, squeezed

BLOCK = 2**21  # characters read at a time, and the most that one row may have
HEAD = 100  # the header is among this many lines, and records show their keys in them
MAX_COLUMNS = 20_000
COMMENT = re.compile(r"^(#|//|```).*", re.MULTILINE)
RESAVE = "Save it as CSV in UTF-8, or name its encoding, as in --encoding cp1251"
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode  # no digit is lost
codecs.register_error("cp1252", cast(Any, lambda e: (e.object[e.start : e.end].decode("cp1252"), e.end)))
Parts = Iterator[tuple[Sequence[int], Any]]


class File:
    """`parts` gives rows' numbers in `unit`s, and their `wanted` columns. `notes` say what was decided."""

    columns: list[str]
    wanted: set[int]
    unit, line, separator = "line", 0, ""
    paths: Sequence[tuple[Any, ...]] = ()  # to each column, where records are not plain rows

    def __init__(self, path: str, required: Sequence[str], encoding: str | None, mark: str) -> None:
        self.path, self.required, self.mark = path, {*map(squeezed, required)}, mark
        self.notes, self.currencies, self.parts = list[str](), dict[int, str](), self._read(encoding)
        next(self.parts)

    def _cells(self, values: Any, column: int) -> pl.Series:
        for key in self.paths[column] if self.paths else [column]:
            if isinstance(values, pl.DataFrame):
                values = values[:, key]
            elif isinstance(values, pl.Series):
                values = values.struct[key] if type(key) is str else values.list.get(key, null_on_oob=True)
            elif isinstance(key, str):
                values = [v.get(key) if type(v) is dict else None for v in values]
            else:
                values = [v[key] if type(v) is list and key < len(v) else None for v in values]
        return pl.Series(values, dtype=pl.String, strict=False).fill_null("").str.strip_chars()

    def _read(self, encoding: str | None) -> Iterator[Any]:
        try:
            with xopen(self.path, "rb", threads=0) as file:
                parts = self._open(file, encoding)
                if len(self.columns) > MAX_COLUMNS:
                    raise ValueError(f"{len(self.columns):,} columns, and the limit is {MAX_COLUMNS:,}")
                yield  # the columns are known
                yield from ((lines, {k: self._cells(rows, k) for k in self.wanted}) for lines, rows in parts)
        except (ImportError, MemoryError):
            raise
        except UnicodeError as error:
            raise InputError(f"{self.path} is not text in the encoding tried ({error}). {RESAVE}") from error
        except csv.Error as error:
            raise InputError(f"{self.path}, line {self.line}: a quotation mark is loose: {error}") from None
        except json.JSONDecodeError as bad:
            raise InputError(f"{self.path}, line {self.line or bad.lineno} is not JSON: {bad.msg}") from None
        except Exception as error:  # each library has its own for a damaged file
            raise InputError(f"cannot read {self.path}: {getattr(error, 'strerror', '') or error}") from error

    def _open(self, file: Any, encoding: str | None) -> Parts:
        if self.path.lower().endswith(".zip"):
            archive = zipfile.ZipFile(file)
            if len(members := [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX" not in n]) != 1:
                raise ValueError(f"it must hold one file, and holds {listed(members)}")
            file = archive.open(members[0])
        if (start := file.peek(4)[:4]) == b"PAR1":
            frame = pl.read_parquet(file.read())
            return self._records(frame[:HEAD].to_dicts(), _slices(frame), "row")
        if start in (b"PK\3\4", b"\xd0\xcf\x11\xe0"):
            return self._sheet(CalamineWorkbook.from_filelike(io.BytesIO(file.read())))
        file = io.TextIOWrapper(file, encoding or json.detect_encoding(start), None if encoding else "cp1252")
        text = (file.read(BLOCK) + file.readline(BLOCK)).lstrip("\ufeff")
        head, body = list(islice(io.StringIO(text), HEAD)), COMMENT.sub("", text).lstrip()
        if not text.strip():
            raise ValueError("it is empty")
        if nul := [k for k, line in enumerate(head, 1) if "\0" in line]:
            raise ValueError(f"line {nul[0]} holds a NUL character, so it is not text. {RESAVE}")
        if re.match(r"\{.*\}[ \t]*\n\s*\S", body):
            parts = self._json_lines(io.StringIO(text + "".join(islice(file, HEAD))), file)
            return self._records((first := next(parts))[1], chain([first], parts), "line")
        if re.match(r"\{|\[\s*[{\]]", body):
            records = _json(_decode(COMMENT.sub("", text + file.read())))
            return self._records(records, _slices(records), "record")
        csv.field_size_limit(max(2 * BLOCK, csv.field_size_limit()))
        places = product(range(len(head)), ",;\t|")
        readers = ((s, k, csv.reader(head[k:], delimiter=s, skipinitialspace=True)) for k, s in places)
        self.separator, row, end = self._header((s, next(r), k + r.line_num) for s, k, r in readers)
        return self._delimited(text.removeprefix("".join(head[:end])), file, end + 1, len(row))

    def _records(self, head: list[Any], parts: Parts, unit: str) -> Parts:
        """A nested value is the column `cost.usd`, and an entry of a list is `p.0`."""
        self.paths = list(dict.fromkeys(path for record in head[:HEAD] for path in _paths(record)))
        self.columns, self.unit = [".".join(map(str, path)) for path in self.paths], unit
        return parts

    def _header(self, rows: Iterable[tuple[str, list[str], int]]) -> tuple[str, list[str], int]:
        """Of rows with their separator or sheet and their line, the first that names the most columns."""
        _, row, _ = best = max(rows, key=lambda candidate: self._score(candidate[1]))
        named = max((k + 1 for k, name in enumerate(row) if name.strip()), default=1)
        self.columns = [name.strip().removeprefix("# ") for name in row[:named]]
        return best

    def _score(self, row: list[str]) -> int:
        cells = {squeezed(cell.removeprefix("# ")) for cell in row} - {""}
        named = sum(2 if c in self.required else any(name in c for name in self.required) for c in cells)
        return min(named, 2 * len(self.required)) if len(cells) > 1 else -1

    def _sheet(self, book: CalamineWorkbook) -> Parts:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about merged cells
            sheets = {n: book.get_sheet_by_name(n).to_python(skip_empty_area=False) for n in book.sheet_names}
        for row in chain(*sheets.values()):
            row[:] = (repr(v).removesuffix(".0") if type(v) is float else str(v) for v in row)
        rows: Any = ((n, row, k) for n in sheets for k, row in enumerate(sheets[n][:HEAD] or [[]], 1))
        name, _, end = self._header(rows)
        self.unit, self.separator = "row", ","
        if len(sheets) > 1:
            self.notes.append(f"Of the sheets {listed(sheets)}, only {shown(name)} is read.")
        return _slices(sheets[name], end)

    def _delimited(self, text: str, file: IO[str], line: int, width: int) -> Parts:
        """Polars is many times as fast as `csv`, but knows no line numbers and misreads loose quotes."""
        separator, named = self.separator, len(self.columns)
        header = separator.join(map(str, range(width))) + "\n"
        while text := text + file.read(BLOCK) + file.readline(BLOCK):
            size, frame = text.count("\n", 0, -1) + 1, pl.DataFrame()
            if "\n" not in text[-BLOCK:-1] and len(text) > BLOCK:
                raise ValueError(f"line {line + size - 1} is longer than the limit of {BLOCK:,} characters")
            if size * width > 100 * BLOCK:
                raise ValueError(f"from line {line}, the rows are far shorter than the header")
            if text.count('"') % 2 == 0 and f'{separator} "' not in text:
                with contextlib.suppress(pl.exceptions.PolarsError):
                    frame = pl.read_csv((header + text).encode(), separator=separator, infer_schema=False)
            if len(frame) == size and not any(column.count() for column in [*frame][named:]):
                yield range(line, line + size), frame
            else:
                lines = chain(io.StringIO(text), file)  # a quoted cell may run on
                reader, rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True), {}
                while reader.line_num < size:
                    self.line = line + reader.line_num
                    rows[self.line] = row = next(reader)
                    if "".join(row[named:]).strip():
                        raise ValueError(f"line {self.line}: there are more cells than the header's {named}")
                yield list(rows), list(rows.values())
                size = reader.line_num
            line, text = line + size, ""

    def _json_lines(self, head: IO[str], file: IO[str]) -> Iterator[tuple[list[int], list[Any]]]:
        while lines := head.readlines() or file.readlines(BLOCK // 2):
            records = {}
            for self.line, text in enumerate(lines, self.line + 1):  # noqa: B020
                if text.strip() and not COMMENT.match(text):
                    records[self.line] = _decode(text)
            yield list(records), list(records.values())


def _slices(records: Any, start: int = 0) -> Parts:
    numbers, size = range(1, 1 + len(records)), BLOCK // 16
    return ((numbers[k : k + size], records[k : k + size]) for k in range(start, len(records), size))


def _paths(value: Any, depth: int = 3) -> list[tuple[str | int, ...]]:
    if not depth or not isinstance(value, (dict, list)):
        return [()]
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return [(key, *path) for key, item in items for path in _paths(item, depth - 1)]


def _json(whole: Any) -> list[Any]:
    """An array of records, alone or under one key; or an object of columns; or one record."""
    if isinstance(whole, list):
        return whole
    arrays = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if not arrays and {"columns", "data"} <= whole.keys():  # pandas' "split"
        return [dict(zip(whole["columns"], row, strict=True)) for row in whole["data"]]
    if not arrays and all(isinstance(v, (list, dict)) for v in whole.values()):
        columns = [v.values() if isinstance(v, dict) else v for v in whole.values()]
        return [dict(zip(whole, row, strict=True)) for row in zip(*columns, strict=True)]
    return arrays[0] if len(arrays) == 1 else [whole]
