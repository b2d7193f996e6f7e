"""A report as one HTML page that loads nothing and runs nothing."""

import base64
import html
import io
import re
from collections.abc import Iterable
from typing import get_args

from bwk_ref.display import printable
from proofs_check.report.model import (
    Block,
    Cell,
    Figure,
    Formula,
    Heading,
    Outcome,
    Report,
    Sheet,
    Table,
    Text,
)

STYLE = """
.bwk { font: 15px/1.5 system-ui, sans-serif; color: #1c1e21; background: #fff; padding: 0.5em 1em; }
body.bwk { max-width: 72em; margin: auto; }
.bwk h2 { margin-top: 1.8em; border-bottom: 1px solid #ccc; }
.bwk p { max-width: 52em; overflow-wrap: anywhere; }
.bwk pre { background: #f4f5f7; padding: 0.7em; white-space: pre-wrap; overflow-wrap: anywhere; }
.bwk .wide { overflow-x: auto; margin: 1em 0; }
.bwk table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
.bwk summary { margin: 1em 0; cursor: pointer; }
.bwk caption { text-align: left; font-weight: 600; padding: 0.3em 0; }
.bwk th, .bwk td { padding: 0.2em 0.6em; text-align: left; border-bottom: 1px solid #e3e5e8; }
.bwk th { border-bottom-color: #555; vertical-align: bottom; }
.bwk .number { text-align: right; }
.bwk td.number { white-space: nowrap; }
.bwk .plot { width: 35em; max-width: 100%; margin: 0.4em 0; vertical-align: top; }
.bwk .formula { border-left: 3px solid #ccc; padding-left: 1em; margin: 1.5em 0 0.5em; }
.bwk .formula p { margin: 0.3em 0; }
.bwk .outcome { padding: 0.05em 0.5em; border-radius: 0.3em; background: #fdeec0; color: #634300; }
.bwk .holds { background: #d5f2dc; color: #0d5223; }
.bwk .violated { background: #b3261e; color: #fff; }
.bwk .skipped { background: #e8e9eb; color: #444; }
"""
SYNONYMS = {
    r"\\(le|ge|ne)": r"\\\1q",
    r"\\tfrac": r"\\frac",
    r"\\[bB]igg?[lr]?": "",
    r"\\[lr]Vert": r"\\Vert",
}
"""LaTeX that Matplotlib knows under another name."""


def _text(text: str) -> str:
    return html.escape(printable(text))


def _image(svg: bytes, alt: str, kind: str) -> str:
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
    return f'<img class="{kind}" alt="{_text(alt)}" src="{source}">'


def _outcome(text: str) -> str:
    return f'<span class="outcome {text}">{text}</span>' if text in get_args(Outcome) else _text(text)


def _table(table: Table) -> str:
    kinds = [' class="number"' * table.numeric(k) for k in range(len(table.columns))]
    shows = [_outcome if column == "outcome" else _text for column in table.columns]

    def row(cells: Iterable[Cell], tag: str) -> str:
        parts = zip(cells, kinds, shows, strict=True)
        texts = (
            (f"<b>{show(str(c))}</b>" if getattr(c, "bold", False) else show(str(c)), kind)
            for c, kind, show in parts
        )
        return f"<tr>{''.join(f'<{tag}{kind}>{text}</{tag}>' for text, kind in texts)}</tr>\n"

    caption = f"<caption>{_text(table.title)}</caption>" if table.title and not table.detail else ""
    head, body = row(table.columns, "th"), "".join(row(cells, "td") for cells in table.rows)
    whole = f'<div class="wide"><table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table></div>'
    return f"<details><summary>{_text(table.title)}</summary>{whole}</details>" if table.detail else whole


def typeset(latex: str) -> bytes | None:
    """The formula as an SVG, or None if it is outside the subset of LaTeX that Matplotlib sets."""
    import matplotlib.style
    from matplotlib import mathtext
    from matplotlib.font_manager import FontProperties

    from proofs_check.report import plots

    for pattern, known in SYNONYMS.items():
        latex = re.sub(pattern + "(?![a-zA-Z])", known, latex)
    file, font = io.BytesIO(), FontProperties(size=13, math_fontfamily="stix")
    with matplotlib.style.context(["default", {**plots.STYLE, "svg.fonttype": "path"}]):
        try:
            mathtext.math_to_image(f"${' '.join(latex.split())}$", file, font, format="svg")
        except (ValueError, RecursionError):
            return None
    return re.sub(rb"(?s)<metadata>.*</metadata>", b"", file.getvalue())  # which holds the date


def _formula(formula: Formula) -> str:
    svg = typeset(formula.latex) if formula.latex else None
    title = f"<p><b>{_text(formula.title)}</b> {_outcome(formula.outcome)}</p>" if formula.title else ""
    image = f'<div class="wide">{_image(svg, formula.latex, "maths")}</div>' if svg else ""
    return f'<div class="formula">{title}<p>{_text(formula.text)}</p>{image}</div>'


def _block(block: Block) -> str:
    match block:
        case Heading():
            return f"<h2>{_text(block.text)}</h2>"
        case Text():
            return f"<pre>{_text(block.text)}</pre>" if block.verbatim else f"<p>{_text(block.text)}</p>"
        case Formula():
            return _formula(block)
        case Table():
            return _table(block)
        case Sheet():
            return ""
        case Figure():
            from proofs_check.report import plots

            return _image(plots.render(block, "svg"), block.title, "plot")


def fragment(blocks: Iterable[Block]) -> str:
    """For a notebook, whose MathJax must leave users' dollar signs alone."""
    body = "\n".join(map(_block, blocks))
    return f'<style>{STYLE}</style><div class="bwk tex2jax_ignore mathjax_ignore">{body}</div>'


def render(report: Report) -> str:
    title, provenance = _text(report.title), report.provenance
    origin = Text(f"{provenance.command}\n{provenance}", verbatim=True)
    body = "\n".join(map(_block, [origin, *report.blocks]))
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{STYLE}</style>
<body class="bwk">
<h1>{title}</h1>
{body}
</body>
</html>
"""
