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
    import matplotlib.axes
    import matplotlib.figure

MAX_SHOWN = 8
"""Of more arms or resources than this, only the largest are shown."""
WIDTH, COLUMN = 6.4, 3.25
"""Of a plot and its legend, and of a paper's column, in inches."""
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""From Okabe and Ito's palette, for colour-blind readers. In grey, dashes, markers and hatches differ too."""
DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (8, 2))
MARKERS, HATCHES = "os^DvPX<>*h", ("", "/////", ".....", "xxxxx", "|||||", "\\" * 5)


@dataclass(frozen=True)
class Series:
    """A "bound" is a grey reference line, and a "ceiling" a thin one in the look of the series before it.

    A "curve" is a line with every point marked. `margin` is the half-width of a band or of error bars.
    """

    label: str
    x: ArrayLike
    y: ArrayLike
    margin: ArrayLike | None = None
    style: Literal["line", "curve", "points", "bound", "ceiling", "bars"] = "line"
    x_margin: ArrayLike | None = None


@dataclass(frozen=True)
class Figure:
    """`name` is the stem of its files. With `categories`, x counts them, and they run down the side.

    `log` names the logarithmic axes. A y axis that has to show 0 or less is linear around 0.
    """

    name: str
    title: str
    xlabel: str
    ylabel: str
    series: Sequence[Series]
    categories: Sequence[str] = ()
    log: Literal["", "x", "y", "xy"] = ""

    @property
    def height(self) -> float:
        """In inches, with room for every label."""
        return max(3.4, 1 + 0.24 * max(len(self.categories), len(self.series)))

    @property
    def narrow(self) -> bool:
        """Whether it can be read at a column's width."""
        return sum(bool(series.label) for series in self.series) <= 8 and len(self.categories) <= 12

    def size(self, paper: bool) -> tuple[float, float]:
        if not (paper and self.narrow):
            return WIDTH, self.height
        listed = sum(bool(series.label) for series in self.series)
        if self.categories:
            return COLUMN, 0.7 + 0.12 * listed + len(self.categories) * max(0.26, 0.1 * listed)
        return COLUMN, 2.1 + 0.1 * listed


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


def _plot(axes: matplotlib.axes.Axes, series: Series, k: int, bars: int) -> Any:
    """Draws the k-th of its kind, and returns its handle."""
    x, y = np.asarray(series.x, float), np.asarray(series.y, float)
    margin = None if series.margin is None else np.asarray(series.margin, float)
    colour = COLOURS[k % len(COLOURS)]
    # Markers are hollow, so that points which coincide all show.
    look: dict[str, Any] = {"color": colour, "marker": MARKERS[k % len(MARKERS)], "fillstyle": "none"}
    look |= {"markersize": 4, "markeredgewidth": 0.8}
    match series.style:
        case "bound":
            return axes.plot(x, y, ("--", ":", "-.")[k % 3], color="0.25", linewidth=0.9)[0]
        case "ceiling":
            look.update(fillstyle="full", markersize=3)
            return axes.plot(x, y, linewidth=0.5, **look)[0]
        case "points":
            return axes.errorbar(x, y, margin, series.x_margin, linestyle="", elinewidth=0.6, **look)
        case "bars":
            look = {"color": colour, "hatch": HATCHES[k % len(HATCHES)], "edgecolor": "white", "linewidth": 0}
            places = x - 0.4 + 0.8 / bars * (k + 0.5)
            return axes.barh(places, y, 0.8 / bars, xerr=margin, error_kw={"elinewidth": 0.8}, **look)
    if margin is not None:
        axes.fill_between(x, y - margin, y + margin, color=colour, alpha=0.2, linewidth=0)
    every = None if series.style == "curve" else (0.04 * (k % 5), 0.2)
    return axes.plot(x, y, dashes=DASHES[k % len(DASHES)], linewidth=1.1, markevery=every, **look)[0]


def _make_room(axes: Any, figure: Figure) -> None:
    """Moves the legend to the corner that needs the least stretch of the y axis to hide nothing."""
    axes.get_figure(root=True).draw_without_rendering()
    to_axes = axes.transData + axes.transAxes.inverted()
    width, height = axes.get_legend().get_window_extent().size / axes.bbox.size + 0.05
    marks = [np.empty((0, 2))]
    for series in figure.series:
        for side in (-1, 1):
            edge = np.add(series.y, side * np.nan_to_num(0.0 if series.margin is None else series.margin))
            points = to_axes.transform(np.column_stack([np.asarray(series.x), edge]))
            steps = np.linspace(
                points[:-1], points[1:], 20 * (series.style != "points" and len(points) < 200)
            )
            marks += [points, steps.reshape(-1, 2)]
    x, y = np.concatenate(marks).T
    stretches, room = {}, max(1 - height, 0.3)
    for side_name, under in (("left", x < width), ("right", x > 1 - width)):
        there = y[under & np.isfinite(y)].clip(0, 1)
        stretches["upper", side_name] = max(there.max(initial=0) / room, 1)
        stretches["lower", side_name] = 1.0 if there.min(initial=1) > height else np.inf
    corner = min(stretches, key=stretches.__getitem__)
    axes.set_ylim(to_axes.inverted().transform([(0, 0), (0, stretches[corner])])[:, 1])
    axes.get_legend().set_loc(" ".join(corner))


def draw(figure: Figure, panel: matplotlib.figure.FigureBase, paper: bool = False) -> None:
    """For a `paper` there is no title, and a narrow figure has its legend inside."""
    axes, handles, labels, counts = panel.subplots(), [], [], {True: -1, False: -1}
    narrow, bars = paper and figure.narrow, sum(series.style == "bars" for series in figure.series)
    if "x" in figure.log:
        axes.set_xscale("log")
        axes.tick_params("x", which="minor", labelbottom=False)
    ys = np.concatenate([[], *(np.asarray(series.y, float) for series in figure.series)])
    if "y" in figure.log and (sizes := abs(ys[abs(ys) > 0])).size:
        linear = {"linthresh": 10 ** np.floor(np.log10(sizes.min()))} if (ys <= 0).any() else {}
        axes.set_yscale("symlog" if linear else "log", **linear)
    for series in figure.series:
        counts[grey := series.style == "bound"] += series.style != "ceiling"
        handle = _plot(axes, series, counts[grey], bars)
        if series.label:
            handles.append(handle)
            labels.append(_label(series.label, 44))
    if axes.get_yscale() != "linear" and not (ys < 0).any():  # a band that reaches 0 would squeeze the lines
        axes.set_ylim(bottom=max(axes.get_ylim()[0], sizes.min() / (-10 if linear else 2)))
    low, high = axes.get_xlim()
    if axes.get_xscale() == "linear":
        axes.locator_params("x", nbins=5 if narrow else "auto")
    elif high < 100 * low and sum(low <= 10.0**k <= high for k in range(-12, 13)) < 2:  # too few powers of 10
        ticks: list[float] = []
        marked = [x for s in figure.series if s.style == "curve" for x in np.asarray(s.x, float)]
        usual = (m * 10.0**k for m in (1, 3, 5, 2, 4, 6, 8, 1.5) for k in range(-12, 13))
        for x in (*(x for x in marked if x == float(f"{x:.2g}")), *usual):
            if low <= x <= high and all(max(x / t, t / x) ** 4 > high / low for t in ticks):
                ticks.append(x)  # a quarter of the axis from the others
        axes.set_xticks(ticks, [f"{x:,.12g}" for x in ticks])
    if not paper:
        axes.set_title(_label(figure.title, 70), loc="left", fontsize=10)
    axes.set_xlabel(
        _label(figure.xlabel, (28 if figure.categories else 44) if narrow else 60), fontsize=9 - narrow
    )
    axes.set_ylabel(_label(figure.ylabel, 36), fontsize=9 - narrow)
    axes.tick_params(which="both", labelsize=8 - narrow)
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set_fontsize(8 - narrow)
    axes.spines[["top", "right"]].set_visible(False)
    if figure.categories:
        names = [_label(name, 26 if narrow else 40) for name in figure.categories]
        axes.set_yticks(range(len(names)), names)
        axes.invert_yaxis()
    style: dict[str, Any] = {"frameon": False, "fontsize": 8 - narrow, "handlelength": 3, "labelspacing": 0.3}
    if labels and not narrow:
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), **style)
    elif labels and figure.categories:  # bars leave no corner free
        panel.legend(
            handles, labels, loc="outside upper right", ncols=1 + (max(map(len, labels)) < 20), **style
        )
    elif labels:
        axes.legend(handles, labels, loc="upper left", **style).set_in_layout(False)
        _make_room(axes, figure)


def show(*figures: Figure, paper: bool = False) -> matplotlib.figure.Figure:
    """The plots one under another, as pyplot's current figure."""
    from matplotlib import pyplot

    widths, heights = zip(*(figure.size(paper) for figure in figures), strict=True)
    with pyplot.rc_context({"text.usetex": False, "text.parse_math": True}):  # as _label assumes
        page = pyplot.figure(figsize=(max(widths), sum(heights)), layout="constrained")
        panels = page.subfigures(len(figures), squeeze=False, height_ratios=heights)
        for figure, panel in zip(figures, panels.flat, strict=True):
            draw(figure, panel, paper)
    return page
