"""Writes a report's page, figures and tables."""

from __future__ import annotations

import itertools
import os
import re
from pathlib import Path

from proofs_check import files
from proofs_check.report import page, plots, tables
from proofs_check.report.model import Figure, Report, Table

Where = str | os.PathLike[str] | None


def write(report: Report, html: Where = None, folder: Where = None) -> None:
    """The page goes to `html`. `folder` gets it as report.html, with NAME.pdf, NAME.tex and NAME.csv.

    Everything is rendered before any file is replaced.
    """
    contents: dict[Path, str | bytes] = {}
    whole = page.render(report)
    if folder is not None:
        contents = {Path(folder, name): content for name, content in _parts(report).items()}
        contents[Path(folder, "report.html")] = whole
    if html is not None:
        contents[Path(html)] = whole
    for path, content in contents.items():
        files.write(path, content)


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
            add(block.name, "csv", tables.spreadsheet(block, report.provenance))
    return parts
