"""The two sequences that make Theorem 3.1's trade-off tight, and the figure of what is measured on them."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import validation
from proofs_check.frozen.instances import T
from proofs_check.report.figures import frontier_figure
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Figure, Series

RHO, EPSILON, PREDICTION = 1 / 2, 0.1, (1.0, 0.0, 0.0)
EXPLANATION = (
    f"Here ρ = 1/2. In the first half only arm 0 pays, {EPSILON} at cost 1, and it is the prediction. In the "
    "second half either nothing pays, so the prediction is optimal and the share of OPT_FD earned is the "
    "consistency; or only arm 1 pays, 1 at cost 1, and the share is the robustness. On these two, every "
    f"algorithm has {1 - EPSILON:g} × consistency + robustness ≤ 1."
)


def _sequence(last: int, horizon: int = T) -> bwk.Adversarial:
    return bwk.instances.rising_phases(2, last, EPSILON, validation.count(horizon, "horizon") // 2)


SEQUENCES = {
    "frontier.right": functools.partial(_sequence, 1),
    "frontier.wrong": functools.partial(_sequence, 2),
}


def figure(measured: Mapping[str, Sequence[Sequence[Mean]]], horizon: int) -> Figure:
    """`measured` has each algorithm's shares on the two SEQUENCES, for each π."""
    drawn, points = frontier_figure(RHO, {}), []
    for label, (right, wrong) in measured.items():
        x, y = ([mean.value for mean in means] for means in (wrong, right))
        dx, dy = ([mean.margin() for mean in means] for means in (wrong, right))
        points.append(Series(label, x, y, dy, "points", dx))
    c = np.array([np.nanmin([RHO, *(np.nanmin(each.y, initial=1) for each in points)]), 1])
    limit = Series("limit on these sequences", 1 - (1 - EPSILON) * c, c, style="bound")
    title = f"Consistency against robustness as the trust π varies, at ρ = {RHO:g} and T = {horizon:,}"
    return replace(drawn, title=title, series=[*points, *drawn.series, limit])
