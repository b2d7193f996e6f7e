"""Tables as LaTeX and as CSV."""

import csv
import io
import math
import unicodedata

from bwk_ref.display import printable
from proofs_check.report.model import Cell, Name, Number, Provenance, Sheet, Table

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma "
    "sigma tau upsilon varphi chi psi omega"
)
_SYMBOLS = (
    "Γ Gamma Δ Delta Θ Theta Λ Lambda Ξ Xi Π Pi Σ Sigma Φ Phi Ψ Psi Ω Omega ± pm × times · cdot ≤ le ≥ ge "
)
_SYMBOLS += "≈ approx ≠ ne √ surd ∞ infty → to ∈ in ‖ Vert ℓ ell † dagger … ldots ∝ propto µ mu ρ rho"
_MATHS = {chr(ord("α") + k): "\\" + name for k, name in enumerate(_GREEK.split())}
_MATHS |= {c: "\\" + name for c, name in zip(_SYMBOLS.split()[::2], _SYMBOLS.split()[1::2], strict=True)}
_MATHS |= {"−": "-", "<": "<", ">": ">", "|": "|", "⁻": "^-"}
_MATHS |= {c: f"^{k}" for k, c in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")} | {c: f"_{k}" for k, c in enumerate("₀₁₂₃₄₅₆₇₈₉")}
_ESCAPES = {c: f"${maths}$" for c, maths in _MATHS.items()} | {c: "\\" + c for c in "&%$#_{}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
_ESCAPES |= {"[": "{[}", "*": "{*}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvc", strict=True))
_PLAIN = "ßæÆøØłŁœŒ£€¥§°–—‘’“”"  # pdflatex reads these as they are
_BOX = r"\begingroup\setlength{\tabcolsep}{4pt}\setbox0\hbox{%"
_FIT = (
    r"}\ifdim\wd0>\linewidth\ifdefined\resizebox\setbox0\hbox{\resizebox{\linewidth}{!}{\box0}}\fi\fi"
    r"\leavevmode\box0\endgroup"
)


def _character(c: str) -> str:
    if c in _ESCAPES or c.isascii() or c in _PLAIN:
        return _ESCAPES.get(c, c)
    letter, *marks = list(unicodedata.normalize("NFD", c))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(c):04X}]"


def escape(text: str) -> str:
    """Text that pdflatex prints with no package. A character that it lacks shows its code point."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", printable(text))))
    return escaped.replace("--", "-{}-").replace("--", "-{}-")


def _typeset(cell: Cell) -> str:
    if isinstance(cell, str):
        return escape(cell.label if isinstance(cell, Name) else cell)
    value, *margin = (escape(part.replace("-", "−")) for part in str(cell).split(" ± "))
    value = rf"\textbf{{{value}}}" if isinstance(cell, Number) and cell.bold else value
    return " ".join([value, *(rf"{{\scriptsize$\pm$ {x}}}" for x in margin)])


def latex(table: Table, provenance: Provenance) -> str:
    """A tabular, to \\input where it is wanted. It needs booktabs, and with graphicx it shrinks to fit."""
    alignment = "".join("r" if table.numeric(k) else "l" for k in range(len(table.columns)))
    head, *body = (" & ".join(map(_typeset, row)) + r" \\" for row in [table.columns, *table.rows])
    notes = [f"% {line}" for line in printable(f"{table.title}\n{provenance.record()}").splitlines() if line]
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", head, r"\midrule", *body, r"\bottomrule"]
    return "\n".join([*notes, _BOX, *lines, r"\end{tabular}%", _FIT, ""])


def _field(value: str | float | None) -> str | float:
    """A number in full. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return "" if value is None or math.isnan(value) else value


def spreadsheet(table: Table | Sheet, provenance: Provenance) -> bytes:
    """A plain rectangle, whose last column is the provenance."""
    head, *body = table.plain()
    record = provenance.record()
    rows = [[*head, "provenance" if body else record], *([*row, record] for row in body)]
    text = io.StringIO()
    csv.writer(text).writerows(map(_field, row) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles Greek letters
