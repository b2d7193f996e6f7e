"""The ready-made instances that separate the models, against benchmarks worked out by hand."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

import bwk_ref as bwk
from proofs_check.framework.claim import Claim, Inequality
from proofs_check.price_certificate import SOLVER


def values(
    lp: Callable[[bwk.Instance], bwk.Optimum], rng: np.random.Generator, horizon: int
) -> Iterator[Inequality]:
    made, T = bwk.instances, horizon
    drifting, roi = made.drifting(horizon=T), lp(made.roi(horizon=T))
    found = {
        "refilling": (lp(made.refilling(horizon=T)), 0.3),
        "allocation": (lp(made.allocation(horizon=T)), 0.18),
        "allocation, blind": (bwk.lp_bound(made.allocation(horizon=T), blind=True), 0.1),
        "two_contexts": (lp(made.two_contexts(horizon=T)), 0.575),
        "two_contexts, blind": (bwk.lp_bound(made.two_contexts(horizon=T), blind=True), 0.375),
        "greedy_trap": (lp(made.greedy_trap(horizon=T)), 0.9),
        "roi": (roi, 0.5),
        "late_cost": (bwk.benchmark(made.late_cost(horizon=T)), 0.95),
        "drifting, OPT_dyn": (bwk.best_dynamic(drifting), 0.45),
        "drifting, an even plan": (bwk.best_dynamic(drifting, [0.5]), 0.35),
        "drifting, the plan (0.1, 0.9)": (bwk.benchmark(made.drifting(horizon=T, plan=[0.1, 0.9])), 0.43),
        "drifting, OPT_FD": (bwk.best_fixed(drifting), 0.25),
    }
    for name, (best, value) in found.items():
        yield Inequality.equal(best.value / T, value, name, tolerance=SOLVER)
    yield Inequality.equal(roi.prices, 5, "roi's price", tolerance=5 * SOLVER)


CLAIMS = [
    Claim(
        "benchmarks.instances",
        "A round of the benchmark earns 0.3 on `refilling`, 0.18 on `allocation` (0.1 blind), 0.575 on "
        "`two_contexts` (0.375 blind), 0.9 on `greedy_trap`, 0.5 on `roi` and 0.95 on `late_cost`. On "
        "`drifting`, OPT_FD earns 0.25, OPT_dyn 0.45, the even plan 0.35 and the plan (0.1, 0.9) 0.43. The "
        "control is blind.",
        values,
        subject=bwk.lp_bound,
        control=lambda instance: bwk.lp_bound(instance, blind=True),
        evidence="exact",
        cases=[{"horizon": 1_000}],
    )
]
