"""What a sweep measured. Rewards and regrets are in the user's units."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Matrix
from proofs_check.experiments.bounds import Bound
from proofs_check.experiments.cells import Cell
from proofs_check.experiments.sizes import leading
from proofs_check.report.intervals import Mean, fitted_slope
from proofs_check.report.model import Provenance

MEASURES = ("reward", "regret", "share", "difference", "violation", "worst_violation")
ROUND_OFF = 1e-8
"""The relative gap that the LP solver may leave. A regret below it is 0."""


@dataclass(repr=False, eq=False)
class Results(dict[str, list[Any]]):
    """As a dictionary, the tidy columns: a row for each instance, algorithm and value.

    Attributes:
        parameter, grid: what varies, and its values. If nothing does, "" and [None].
        cells: by instance and then by algorithm, one for each value.
        bounds: the proven bound of each cell that has one.
        takers: the instances and algorithms that get the parameter.
    """

    parameter: str
    grid: list[Any]
    cells: dict[str, dict[str, list[Cell]]]
    bounds: dict[Cell, Bound]
    takers: list[str]
    advised: frozenset[str]
    replicas: int
    labels: dict[str, str]
    provenance: Provenance

    def __post_init__(self) -> None:
        for instance, algorithms in self.cells.items():
            for algorithm in algorithms:
                for key, column in self.summary(algorithm, instance).items():
                    self.setdefault(key, []).extend(column)

    @property
    def algorithms(self) -> list[str]:
        return list(next(iter(self.cells.values())))

    @property
    def numeric(self) -> bool:
        return all(
            isinstance(x, numbers.Real) and not isinstance(x, bool) and math.isfinite(x) for x in self.grid
        )

    def row(self, algorithm: str, instance: str | None = None) -> list[Cell]:
        """Its cell at each value, by default on the first instance."""
        instance = next(iter(self.cells)) if instance is None else instance
        for name, known in ((instance, self.cells), (algorithm, self.algorithms)):
            if name not in known:
                raise bwk.InputError(f"this sweep has no {name!r}; it has: {', '.join(known)}")
        return self.cells[instance][algorithm]

    def samples(self, measure: str, algorithm: str, instance: str | None = None) -> Matrix:
        """One of MEASURES, of shape (values, replicas). NaN where it was not measured."""
        if measure not in MEASURES:
            raise bwk.InputError(f"there is no measure {measure!r}; there are: {', '.join(MEASURES)}")
        pairs = zip(self.row(algorithm, instance), self.row(self.algorithms[0], instance), strict=True)
        return np.array([np.broadcast_to(_measured(measure, *pair), self.replicas) for pair in pairs])

    def means(self, measure: str, algorithm: str, instance: str | None = None) -> list[Mean]:
        return [Mean.of_skewed(samples) for samples in self.samples(measure, algorithm, instance)]

    def slope(self, algorithm: str, instance: str | None = None, measure: str = "regret") -> Mean:
        """Of the log of the mean against the log of the parameter. NaN unless both are clearly positive."""
        grid = self.grid if self.numeric else [math.nan] * len(self.grid)
        return fitted_slope(grid, self.samples(measure, algorithm, instance))

    def summary(self, algorithm: str, instance: str) -> dict[str, list[Any]]:
        """The tidy columns of one algorithm on one instance."""
        cells, slope = self.row(algorithm, instance), self.slope(algorithm, instance)
        found: dict[str, list[Any]] = {"benchmark": [_benchmark(cell) for cell in cells]}
        for measure in MEASURES:
            means = self.means(measure, algorithm, instance)
            found[f"{measure}_mean"] = [mean.value for mean in means]
            found[f"{measure}_margin"] = [mean.margin() for mean in means]
        found["slope"], found["slope_margin"] = [slope.value] * len(cells), [slope.margin()] * len(cells)
        found["bound"] = [self.bounds[cell].value if cell in self.bounds else math.nan for cell in cells]
        found["status"], found["reason"] = map(list, zip(*(cell.outcome for cell in cells), strict=True))
        return self._keys(algorithm, instance) | found

    def _keys(self, algorithm: str, instance: str) -> dict[str, list[Any]]:
        inputs = [cell.setting.instance for cell in self.row(algorithm, instance)]
        return {
            "instance": [instance] * len(inputs),
            "algorithm": [algorithm] * len(inputs),
            "parameter": [self.parameter] * len(inputs),
            "value": list(self.grid),
            "horizon": [each.horizon for each in inputs],
            "budget": [float(each.budget[leading(each)]) for each in inputs],
        }

    @property
    def runs(self) -> dict[str, list[Any]]:
        """Tidy columns with a row for each replica."""
        found: dict[str, list[Any]] = {}
        for instance, algorithms in self.cells.items():
            for algorithm in algorithms:
                for key, column in self._keys(algorithm, instance).items():
                    found.setdefault(key, []).extend(x for x in column for _ in range(self.replicas))
                found.setdefault("replica", []).extend([*range(self.replicas)] * len(self.grid))
                for measure in MEASURES:
                    found.setdefault(measure, []).extend(
                        self.samples(measure, algorithm, instance).ravel().tolist()
                    )
        return found

    @property
    def ok(self) -> bool:
        """Whether every policy either played to the end or declined."""
        return {"done", "declined"}.issuperset(self["status"])


def _benchmark(cell: Cell) -> float:
    return math.nan if cell.setting.best is None else cell.setting.best.value


def _measured(measure: str, cell: Cell, first: Cell) -> Any:
    if cell.runs is None:
        return math.nan
    instance, best = cell.setting.instance, _benchmark(cell)
    match measure:
        case "reward":
            return cell.runs.totals
        case "regret":
            return np.where(abs(best - cell.earned) <= ROUND_OFF * best, 0.0, best - cell.earned)
        case "share":
            return cell.earned / (best or math.nan)
        case "difference":
            return first.earned - cell.earned if first.runs else math.nan
    return (getattr(cell.runs, measure) / instance.max_cost * instance.soft).max(axis=1)
