"""What a report contains. Every string here is plain text, except a Formula's `latex`."""

from __future__ import annotations

import math
import platform
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any, Literal, TypeAlias

from bwk_ref import __version__
from bwk_ref.display import Figure as Figure
from bwk_ref.display import Series as Series
from bwk_ref.display import printable

Outcome: TypeAlias = Literal["holds", "violated", "vacuous", "inconclusive", "skipped", "error"]


@dataclass(frozen=True)
class Number:
    """A value, with the half-width of its 95% interval if it has one. `format` is a format specification."""

    value: float
    margin: float | None = None
    format: str = ",.6g"
    bold: bool = False

    def __str__(self) -> str:
        margin = "" if self.margin is None else f" ± {self.margin:{self.format}}"
        return f"{self.value:{self.format}}{margin}"


class Name(str):
    """An identifier, which figures and LaTeX show by its `label`."""

    label: str

    @staticmethod
    def of(id: str, label: str) -> Name:
        name = Name(id)
        name.label = label
        return name


Cell: TypeAlias = str | int | Number


def bold(rows: Sequence[list[Cell]], column: int, losses: Iterable[float]) -> None:
    """Marks the winners of a column, which have the least loss. NaN is no rival, and one is needed."""
    rivals = [(loss, row) for loss, row in zip(losses, rows, strict=True) if not math.isnan(loss)]
    least = min((loss for loss, _ in rivals), default=0)
    for loss, row in rivals:
        if len(rivals) > 1 and math.isclose(loss, least) and isinstance(cell := row[column], Number):
            row[column] = replace(cell, bold=True)


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    """A paragraph, or lines to keep as they are if `verbatim`."""

    text: str
    verbatim: bool = False


@dataclass(frozen=True)
class Formula:
    """A statement, typeset if `latex` can be, under a title and an outcome. The terminal leaves it out."""

    text: str
    latex: str = ""
    title: str = ""
    outcome: str = ""


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. The terminal leaves a `detail` out, and the page folds it away."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    detail: bool = False

    def numeric(self, column: int) -> bool:
        return any(not isinstance(row[column], str) for row in self.rows)

    def plain(self) -> list[list[str | float | None]]:
        """The header and the rows as plain data. A column with margins is followed by one of them."""
        columns: list[list[str | float | None]] = []
        for k, name in enumerate(self.columns):
            cells = [row[k] for row in self.rows]
            columns.append([name, *(cell.value if isinstance(cell, Number) else cell for cell in cells)])
            margins = [cell.margin if isinstance(cell, Number) else None for cell in cells]
            if any(margin is not None for margin in margins):
                columns.append([f"{name} margin", *margins])
        return [list(row) for row in zip(*columns, strict=True)]


@dataclass(frozen=True)
class Sheet:
    """Columns of plain data, which only become a CSV file."""

    name: str
    columns: Mapping[str, Sequence[Any]]

    def plain(self) -> list[list[Any]]:
        return [list(self.columns), *map(list, zip(*self.columns.values(), strict=True))]


Block: TypeAlias = Heading | Text | Formula | Table | Sheet | Figure


def versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "cvxpy", "sympy", "hypothesis")}
    return {"bwk-ref": __version__, "python": platform.python_version(), **libraries}


@dataclass(frozen=True)
class Provenance:
    """What regenerates a report."""

    command: str
    seed: int | None
    versions: dict[str, str] = field(default_factory=versions)

    def __str__(self) -> str:
        seed = "" if self.seed is None else f"seed {self.seed}; "
        return seed + ", ".join(f"{name} {version}" for name, version in self.versions.items())

    def record(self) -> str:
        """The line that every file carries."""
        return printable(f"{self}; command: {self.command}")


@dataclass(frozen=True)
class Report:
    """`data` is what --json writes, beside the format version and the provenance."""

    title: str
    provenance: Provenance
    blocks: Sequence[Block]
    data: dict[str, Any] = field(default_factory=dict)
