"""A sweep's tables and figures."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from proofs_check.arithmetic.theorems import consistency, robustness
from proofs_check.experiments import frontier, names
from proofs_check.experiments.results import Results
from proofs_check.experiments.routing import ADVICE
from proofs_check.report.intervals import Mean
from proofs_check.report.model import (
    Block,
    Cell,
    Figure,
    Heading,
    Name,
    Number,
    Series,
    Sheet,
    Table,
    Text,
    bold,
)

SYMBOLS = {"horizon": "T", "budget": "B", "rho": "ρ", "pi": "π"}
AXES = {"share": "share of the benchmark", "violation": "violation, in largest costs"}
MARKS = {"done": "n/a", "declined": "n/a", "failed": "failed", "unfinished": "unfinished"}
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def _text(value: Any) -> str:
    return f"{value:,.12g}" if type(value) in (int, float) else str(value)


def _texts(grid: Sequence[Any]) -> list[str]:
    """As powers of 10, if all are large ones."""
    texts = list(map(_text, grid))
    if all(re.fullmatch("10*(,000)+", text) for text in texts):
        return ["10" + str(text.count("0")).translate(SUPERSCRIPTS) for text in texts]
    return texts


def _format(means: Sequence[Mean]) -> str:
    """Three digits of a typical mean."""
    sizes = [abs(mean.value) for mean in means if abs(mean.value) > 0] or [100]
    decimals = max(2 - math.floor(math.log10(np.median(sizes))), 0)
    return f",.{decimals}f" if decimals < 7 else ".2e"


class View:
    """Of one instance."""

    def __init__(self, sweep: Results, instance: str) -> None:
        self.sweep, self.instance, self.key = sweep, instance, sweep.parameter.rpartition(".")[2]
        self.settings = [cell.setting for cell in sweep.row(sweep.algorithms[0], instance)]
        self.playing = [
            name for name in sweep.algorithms if any(cell.runs for cell in sweep.row(name, instance))
        ]
        self.growth = sweep.numeric and len({setting.instance.horizon for setting in self.settings}) > 1
        self.soft = any(setting.instance.soft.any() for setting in self.settings)
        self.main = "regret" if any(setting.best for setting in self.settings) else "reward"
        self.about_advice = self.key in ("pi", *ADVICE)

    def name(self, algorithm: str) -> Name:
        return names.named(
            algorithm, self.sweep.labels, algorithm in self.sweep.advised and not self.about_advice
        )

    def axis(self, measure: str) -> str:
        pseudo = measure == "regret" and all(setting.worth for setting in self.settings)
        return self.sweep.labels.get(measure, "pseudo-regret" if pseudo else AXES.get(measure, measure))

    def stem(self, what: str) -> str:
        several = len(shown(self.sweep)) > 1
        return "-".join(filter(None, [self.instance * several, what, self.sweep.parameter]))

    def title(self, what: str) -> str:
        return f"{what[:1].upper()}{what[1:]} on {self.sweep.labels.get(self.instance, self.instance)}"

    def table(
        self, stem: str, title: str, rows: list[list[Cell]], *extra: str, first: str = "algorithm"
    ) -> Table:
        """A row for each algorithm; or a column, if that makes a narrower table."""
        symbol = SYMBOLS.get(self.key, self.sweep.labels.get(self.sweep.parameter, self.key))
        heads: list[Any] = [f"{symbol} = {x}" if symbol else "mean" for x in _texts(self.sweep.grid)]
        head = [first, *heads, *extra]
        if len(head) - 1 > max(4, len(rows)):
            head, *rows = map(list, zip(["value", *head[1:]], *rows, strict=True))
        return Table(self.stem(stem), self.title(title), head, rows)

    def rows(self, measure: str, algorithms: Sequence[str]) -> list[list[Cell]]:
        """The name and the means of each. Among all algorithms, the winners are bold."""
        means = {name: self.sweep.means(measure, name, self.instance) for name in algorithms}
        format = ".3f" if measure == "share" else _format([mean for row in means.values() for mean in row])
        rows: list[list[Cell]] = [[self.name(name)] for name in algorithms]
        for row, name in zip(rows, algorithms, strict=True):
            for mean, cell in zip(means[name], self.sweep.row(name, self.instance), strict=True):
                row.append(MARKS[cell.outcome[0]] if math.isnan(mean.value) else mean.cell(format))
        for k, losses in enumerate(self.losses().T if algorithms == self.sweep.algorithms else ()):
            bold(rows, k + 1, losses)
        return rows

    def losses(self) -> Any:
        """What the winners have least of, by algorithm and value. NaN for one that is no fair rival."""
        sweep, found = self.sweep, []
        units = np.array([setting.instance.max_reward for setting in self.settings])
        for name in sweep.algorithms:
            regret, reward, violation = (
                sweep.samples(measure, name, self.instance).mean(axis=1)
                for measure in ("regret", "reward", "violation")
            )
            loss = regret if self.main == "regret" else -reward
            fair = self.about_advice or name not in sweep.advised
            found.append(
                (np.maximum(loss / units, violation) if self.soft else loss) * (1 if fair else np.nan)
            )
        return np.array(found)

    def measured(self, measure: str) -> Table:
        rows = self.rows(measure, self.sweep.algorithms)
        if slopes := self.growth and measure in ("regret", "violation"):
            for row, name in zip(rows, self.sweep.algorithms, strict=True):
                slope = self.sweep.slope(name, self.instance, measure)
                row.append("none" if math.isnan(slope.value) else slope.cell(".2f"))
        return self.table(measure, self.axis(measure), rows, *["slope"] * slopes)

    def figure(self, measure: str, bounds: bool = False) -> Figure:
        sweep, lines = self.sweep, []
        x = np.array(sweep.grid if sweep.numeric else range(len(sweep.grid)), float)
        order, growing = np.argsort(x), self.growth and measure != "share"
        for name in self.bounded() if bounds else self.playing:
            means, label = sweep.means(measure, name, self.instance), self.name(name).label
            slope = sweep.slope(name, self.instance, measure)
            if growing and not bounds and not math.isnan(slope.value):
                label += f", slope {slope.cell('.2f')}"
            y, margin = np.array([(mean.value, mean.margin()) for mean in means])[order].T
            lines.append(Series(label, x[order], y, margin, "curve" if sweep.numeric else "bars"))
            if bounds:
                ceiling = np.array(sweep.summary(name, self.instance)["bound"])[order]
                lines.append(Series(f"{label}, bound", x[order], ceiling, style="ceiling"))
        parameter = sweep.labels.get(sweep.parameter, names.PARAMETERS.get(self.key, self.key))
        stem, title = self.stem("bound" if bounds else measure), self.title(self.axis(measure))
        if not sweep.parameter:
            y, margin = np.array([(line.y, line.margin) for line in lines]).reshape(-1, 2).T
            bars = [Series("", np.arange(len(y)), y, margin, "bars")]
            return Figure(stem, title, self.axis(measure), "", bars, [line.label for line in lines])
        if not sweep.numeric:
            return Figure(stem, title, self.axis(measure), parameter, lines, _texts(sweep.grid))
        wide = x.min() > 0 and x.max() >= (2 if self.growth else 10) * x.min()
        log: Any = "x" * bool(wide) + "y" * (growing or bounds)
        return Figure(stem, title, parameter, self.axis(measure), lines, log=log)

    def bounded(self) -> list[str]:
        return [
            name
            for name in self.playing
            if any(cell in self.sweep.bounds for cell in self.sweep.row(name, self.instance))
        ]

    def bounds(self) -> Iterator[Block]:
        rows: list[list[Cell]] = []
        for name in self.bounded():
            found = [self.sweep.bounds.get(cell) for cell in self.sweep.row(name, self.instance)]
            rows.append([self.name(name)])
            for bound, setting in zip(found, self.settings, strict=True):
                if not (bound and setting.best) or bound.value >= setting.best.value:
                    rows[-1].append("vacuous" if bound else "n/a")
                else:
                    rows[-1].append(Number(bound.value, format=",.6g" if bound.value < 100 else ",.0f"))
            rows[-1].append("; ".join(dict.fromkeys(bound.holds for bound in found if bound)))
        if rows:
            yield self.table("bound", "proven bound on the regret", rows, "holds")
            if self.sweep.numeric:
                yield self.figure("regret", bounds=True)

    def blocks(self) -> Iterator[Block]:
        measures = [self.main, *["share"] * (self.main == "regret"), *["violation"] * self.soft]
        for measure in measures:
            yield replace(self.measured(measure), detail=measure == "share" and self.growth)
            if self.playing:
                yield self.figure(measure)
        if self.playing[1:] and (first := self.playing[0]) == self.sweep.algorithms[0]:
            rows = self.rows("difference", self.playing[1:])
            yield self.table("difference", f"paired lead of {first} over each other algorithm", rows)
        yield from self.bounds()
        facts = self.sweep.summary(self.sweep.algorithms[0], self.instance)
        rows = [
            [key, *("none" if math.isnan(x) else Number(x, format=f",.{digits}g") for x in facts[key])]
            for key, digits in (("horizon", 12), ("budget", 7), ("benchmark", 7))
        ]
        yield self.table("sizes", "sizes", rows, first="size")
        for reason in dict.fromkeys(setting.lacking for setting in self.settings if setting.lacking):
            yield Text(f"Where it has no benchmark there is no regret: {reason}")


def shown(sweep: Results) -> list[str]:
    """The instances that get figures of their own."""
    return [name for name in sweep.cells if not (has_frontier(sweep) and name in frontier.SEQUENCES)]


def has_frontier(sweep: Results) -> bool:
    trust = sweep.parameter.rpartition(".")[2] == "pi" and sweep.numeric
    return trust and frontier.SEQUENCES.keys() <= sweep.cells.keys()


def trade_off(sweep: Results) -> tuple[Figure, list[Table]]:
    right, wrong = (View(sweep, name) for name in frontier.SEQUENCES)
    measured = {
        right.name(name).label: [sweep.means("share", name, id) for id in frontier.SEQUENCES]
        for name in right.playing
    }
    tables = []
    for view, stem, theorem in ((right, "consistency", consistency), (wrong, "robustness", robustness)):
        rows = view.rows("share", sweep.algorithms)
        rows.append(
            ["proven as T grows", *(Number(theorem(pi, frontier.RHO), format=".3f") for pi in sweep.grid)]
        )
        tables.append(replace(view.table("", f"{stem}: the share of OPT_FD", rows), name=stem))
    return frontier.figure(measured, right.settings[0].instance.horizon), tables


def _problems(sweep: Results) -> Iterator[Text]:
    alike: dict[tuple[str, str, str], dict[str, None]] = {}
    for instance, algorithms in sweep.cells.items():
        for name, cells in algorithms.items():
            for status in ("declined", "failed"):
                if found := [
                    (x, cell) for x, cell in zip(sweep.grid, cells, strict=True) if cell.outcome[0] == status
                ]:
                    where = (
                        ""
                        if len(found) == len(cells)
                        else f" at {sweep.parameter} = {'; '.join(_text(x) for x, _ in found)}"
                    )
                    alike.setdefault((status, name, found[0][1].outcome[1]), {})[instance + where] = None
    for (status, name, reason), places in alike.items():
        yield Text(
            f"{name} {'declines' if status == 'declined' else 'failed on'} {', '.join(places)}: {reason}"
        )


def blocks(sweep: Results) -> Iterator[Block]:
    views = [View(sweep, instance) for instance in shown(sweep)]
    for view in views:
        yield from [Heading(view.instance)] * (len(sweep.cells) > 1)
        yield from view.blocks()
    if has_frontier(sweep):
        figure, tables = trade_off(sweep)
        yield Heading("Consistency and robustness")
        yield Text(frontier.EXPLANATION)
        yield figure
        yield from tables
    yield from _problems(sweep)
    notes = [
        f"Means of {sweep.replicas:,} runs, all algorithms on the same outcomes. ± is a 95% interval.",
        f"{sweep.parameter} varies in {', '.join(sweep.takers)}." * bool(sweep.parameter),
        "A slope is of log mean against log value, and needs every mean to be clearly above 0."
        * any(view.growth for view in views),
        "Violating buys reward, so a winner has the least of the larger of regret and violation."
        * any(view.soft for view in views),
        "† is given the benchmark as advice, so it cannot win."
        * any(sweep.advised and not view.about_advice for view in views),
    ]
    yield Text(" ".join(filter(None, notes)))
    yield Sheet(
        "-".join(filter(None, ["sweep", sweep.parameter])), dict(sweep) | {"value": _plain(sweep["value"])}
    )


def _plain(values: Sequence[Any]) -> list[Any]:
    return [x if x is None or isinstance(x, int | float | str) else str(x) for x in values]


def data(sweep: Results) -> dict[str, Any]:
    """The first instance's results are also at the top level."""
    instances: dict[str, dict[str, Any]] = {}
    for instance in sweep.cells:
        algorithms = {}
        for name in sweep.algorithms:
            found: dict[str, Any] = sweep.summary(name, instance)
            sizes = {key: found.pop(key) for key in ("horizon", "budget", "benchmark")}
            del found["instance"], found["algorithm"], found["parameter"], found["value"]
            found |= {key: found[key][0] for key in ("slope", "slope_margin")}
            algorithms[name] = found | {
                "advised": name in sweep.advised,
                "regrets": sweep.samples("regret", name, instance),
            }
        instances[instance] = sizes | {"algorithms": algorithms}
    top = {
        "ok": sweep.ok,
        "parameter": sweep.parameter,
        "values": _plain(sweep.grid),
        "replicas": sweep.replicas,
    }
    return top | next(iter(instances.values())) | {"instances": instances}
