"""Reports as plain text."""

import io
import os
import re
import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text as RichText

from bwk_ref.display import printable as printable
from proofs_check.report.model import Block, Heading, Table, Text


def command_line(words: Iterable[str]) -> str:
    """Quoted for this platform's shell, and wherever possible so that sh and cmd.exe read the same."""

    def quoted(word: str) -> str:
        if shlex.quote(word) == word:
            return word
        return f'"{word}"' if os.name == "nt" or not re.search(r'["$`!\\]', word) else shlex.quote(word)

    return " ".join(map(quoted, words))


def render(blocks: Iterable[Block]) -> str:
    """A table has one line a row unless a terminal is too narrow for that."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 250
    parts = []
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(f"== {printable(block.text)} ==")
        elif isinstance(block, Text):
            text = printable(block.text)
            parts.append(
                text if block.verbatim else textwrap.fill(text, min(width, 110), break_on_hyphens=False)
            )
        elif isinstance(block, Table) and not block.detail:
            parts.append(_table(block, width))
    return "\n\n".join(parts)


def _table(table: Table, width: int) -> str:
    unicode = (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf")
    rules = box.SIMPLE_HEAD if unicode else box.Box(str(box.SIMPLE_HEAD).replace("─", "-"))
    grid = RichTable(box=rules, show_edge=False, pad_edge=False, collapse_padding=True)
    for k, column in enumerate(table.columns):
        grid.add_column(
            RichText(printable(column)), justify="right" if table.numeric(k) else "left", overflow="fold"
        )
    for row in table.rows:
        grid.add_row(*(RichText(printable(str(cell))) for cell in row))
    text = io.StringIO()
    Console(file=text, width=width, color_system=None, force_jupyter=False).print(grid)
    lines = [printable(table.title), *text.getvalue().splitlines()]
    return "\n".join(line.rstrip() for line in lines).strip("\n")
