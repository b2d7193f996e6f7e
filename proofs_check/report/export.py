"""Writes a report's page, figures and tables."""

import itertools
import os
import re
from pathlib import Path

from bwk_ref.model.errors import InputError
from proofs_check import files
from proofs_check.report import page, plots, tables
from proofs_check.report.model import Figure, Report, Sheet, Table

Where = str | os.PathLike[str] | None
MARK = re.compile(rb"bwk-ref \d\S*, python \d")
"""The provenance, which every file of ours carries."""


def write(report: Report, html: Where = None, folder: Where = None) -> None:
    """The page goes to `html`. `folder` gets it as report.html, with NAME.pdf, NAME.tex and NAME.csv.

    Everything is rendered before any file is replaced. In `folder`, only files that we wrote are replaced.
    """
    contents: dict[Path, str | bytes] = {}
    whole = page.render(report)
    if folder is not None:
        contents = {Path(folder, name): content for name, content in _parts(report).items()}
        contents[Path(folder, "report.html")] = whole
        if foreign := [path for path in contents if path.exists() and not _ours(path)]:
            raise InputError(
                f"{foreign[0]} is in the way, and bwk-ref did not write it; choose another folder"
            )
    if html is not None:
        contents[Path(html)] = whole
    for path, content in contents.items():
        files.write(path, content)


def _ours(path: Path) -> bool:
    return path.is_file() and os.access(path, os.R_OK) and bool(MARK.search(path.read_bytes()))


def _parts(report: Report) -> dict[str, str | bytes]:
    parts: dict[str, str | bytes] = {}

    def add(name: str, suffix: str, content: str | bytes) -> None:
        stem = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:100] or "untitled"
        numbered = (f"{stem}{f'-{k}' if k > 1 else ''}.{suffix}" for k in itertools.count(1))
        parts[next(file for file in numbered if file not in parts)] = content

    for block in report.blocks:
        if isinstance(block, Figure):
            add(block.name, "pdf", plots.render(block, "pdf", report.provenance))
        elif isinstance(block, Table):
            add(block.name, "tex", tables.latex(block, report.provenance))
        if isinstance(block, Table | Sheet):
            add(block.name, "csv", tables.spreadsheet(block, report.provenance))
    return parts
