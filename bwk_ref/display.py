"""Results as text, as HTML and as plots. Matplotlib is imported only when something is drawn."""

from __future__ import annotations

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import matplotlib.figure

MAX_SHOWN = 8
"""Of more arms or resources than this, only the largest are shown."""
WIDTH = 6.4
"""Of a plot and its legend, in inches."""


@dataclass(frozen=True)
class Series:
    """A "bound" is a dashed reference line. `margin` is the half-width of a band or of error bars."""

    label: str
    x: ArrayLike
    y: ArrayLike
    margin: ArrayLike | None = None
    style: Literal["line", "points", "bound", "bars"] = "line"


@dataclass(frozen=True)
class Figure:
    """`name` is the stem of its files. With `categories`, x counts them, and they run down the side."""

    name: str
    title: str
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    categories: Sequence[str] = ()

    @property
    def height(self) -> float:
        """In inches, with room for every label."""
        return max(3.4, 1 + 0.24 * max(len(self.categories), len(self.series)))


def printable(text: str) -> str:
    """Users' text cannot move the cursor or colour the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def shown(values: ArrayLike) -> NDArray[np.intp]:
    """Where the MAX_SHOWN largest values are, in their own order."""
    return np.sort(np.argsort(-np.asarray(values), kind="stable")[:MAX_SHOWN])


def named(names: Sequence[str], values: NDArray[np.float64], notes: Sequence[str] = ()) -> str:
    parts = [f"{names[k]}: {values[k]:,.6g}{notes[k] if notes else ''}" for k in shown(values)]
    return "; ".join(parts + ([f"and {len(values) - len(parts):,} more"] if len(values) > len(parts) else []))


class Summarised(ABC):
    """Prints its facts in a terminal, and as a table in a notebook."""

    @abstractmethod
    def _facts(self) -> dict[str, str]: ...

    def __repr__(self) -> str:
        lines = (f"  {key:<8} {value}" for key, value in self._facts().items())
        return printable("\n".join([type(self).__name__, *lines]))

    def _repr_html_(self) -> str:
        cell = '<td style="text-align:left" class="tex2jax_ignore mathjax_ignore">'
        rows = (
            f"<tr><th>{k}</th>{cell}{html.escape(printable(v))}</td></tr>" for k, v in self._facts().items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{''.join(rows)}</table>"


def _label(text: str, width: int) -> str:
    """Users' text, wrapped, with no mathematics read into its dollar signs."""
    return textwrap.fill(printable(text), width, max_lines=3, placeholder=" …").replace("$", r"\$")


def draw(figure: Figure, panel: matplotlib.figure.FigureBase) -> None:
    axes, bounds, drawn = panel.subplots(), 0, 0
    handles: list[Any] = []
    for series in figure.series:
        x, y = np.asarray(series.x, float), np.asarray(series.y, float)
        margin = None if series.margin is None else np.asarray(series.margin, float)
        colour, lap = f"C{drawn % 10}", drawn // 10 % 3
        if series.style == "bound":
            handles.append(axes.plot(x, y, ("--", ":", "-.")[bounds % 3], color="0.25", linewidth=1)[0])
            bounds += 1
            continue
        if series.style == "bars":
            height = 0.8 / sum(other.style == "bars" for other in figure.series)
            handles.append(axes.barh(x - 0.4 + height * (drawn + 0.5), y, height, xerr=margin, color=colour))
        elif series.style == "points":
            marker = "ox^s+Dv"[drawn % 7]  # hollow, so that points which coincide all show
            handles.append(axes.errorbar(x, y, margin, fmt=marker, color=colour, fillstyle="none", capsize=2))
        else:
            handles.append(axes.plot(x, y, ("-", "-.", ":")[lap], color=colour, linewidth=1.4)[0])
            if margin is not None:
                axes.fill_between(x, y - margin, y + margin, color=colour, alpha=0.2, linewidth=0)
        drawn += 1
    axes.set_title(_label(figure.title, 70), loc="left", fontsize=10)
    axes.set_xlabel(_label(figure.xlabel, 60), fontsize=9)
    axes.set_ylabel(_label(figure.ylabel, 40), fontsize=9)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    if figure.categories:
        axes.set_yticks(range(len(figure.categories)), [_label(name, 40) for name in figure.categories])
        axes.invert_yaxis()
    if any(series.label for series in figure.series):
        listed = [k for k, series in enumerate(figure.series) if series.label]
        labels = [_label(figure.series[k].label, 26) for k in listed]
        handles = [handles[k] for k in listed]
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)


def show(*figures: Figure) -> matplotlib.figure.Figure:
    """The plots one under another, as pyplot's current figure."""
    from matplotlib import pyplot

    heights = [figure.height for figure in figures]
    with pyplot.rc_context({"text.usetex": False, "text.parse_math": True}):  # as _label assumes
        page = pyplot.figure(figsize=(WIDTH, sum(heights)), layout="constrained")
        panels = page.subfigures(len(figures), squeeze=False, height_ratios=heights)
        for figure, panel in zip(figures, panels.flat, strict=True):
            draw(figure, panel)
    return page
