"""Figures as files. The same figure always gives the same bytes."""

import io
import warnings
from typing import Literal

import matplotlib.figure
import matplotlib.style

from bwk_ref import display
from proofs_check.report.model import Figure, Provenance

STYLE = {"pdf.fonttype": 42, "svg.hashsalt": "bwk-ref", "svg.fonttype": "none"}
"""TrueType, since journals refuse Type 3 fonts. An SVG's text stays text, in the reader's fonts."""


def render(figure: Figure, kind: Literal["pdf", "svg"], provenance: Provenance | None = None) -> bytes:
    """A PDF is for a paper, so its title is only among its properties."""
    date, notes = ("CreationDate", "Subject") if kind == "pdf" else ("Date", "Description")
    metadata: dict[str, str | None] = {date: None}
    if provenance:
        metadata |= {
            "Title": display.printable(figure.title),
            "Creator": str(provenance),
            notes: provenance.record(),
        }
    file = io.BytesIO()
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        if kind == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        page = matplotlib.figure.Figure(figure.size(paper := kind == "pdf"), layout="constrained")
        display.draw(figure, page, paper)
        page.savefig(file, format=kind, metadata=metadata)
    return file.getvalue()
