"""Consistency and robustness, measured on the two sequences that make Theorem 3.1's trade-off tight."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from bwk_ref.running.workers import parallel_map
from proofs_check.arithmetic.theorems import consistency, robustness
from proofs_check.report.figures import frontier_figure
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Heading, Number, Series, Table, Text

RHO, EPSILON, REPLICAS = 1 / 2, 0.1, 4
TRUSTS = np.linspace(0, 1, 6)
ALGORITHMS: dict[str, Callable[..., bwk.PolicyFactory]] = {
    "virtual budgets": bwk.AugmentedFull,
    "split budgets": functools.partial(bwk.AugmentedFull, budgets="split"),
    "bandit feedback": bwk.AugmentedBandit,
}


def measure(horizon: int, seed: int) -> Array:
    """Shares of OPT_FD, by sequence (the prediction right, then wrong), algorithm, π and replica."""
    jobs = [(last, name) for last in (1, 2) for name in ALGORITHMS]
    shares = parallel_map(functools.partial(_shares, horizon, seed), jobs, None, len(jobs), prefer="threads")
    return np.reshape(list(shares), (2, len(ALGORITHMS), len(TRUSTS), REPLICAS))


def _shares(horizon: int, seed: int, job: tuple[int, str]) -> Array:
    last, name = job
    sequence = bwk.instances.rising_phases(2, last, EPSILON, horizon // 2)
    policies = [ALGORITHMS[name]([1, 0, 0], pi) for pi in TRUSTS]
    rewards = [bwk.run(policy, sequence, [seed, k, 3]).reward for policy in policies for k in range(REPLICAS)]
    return np.divide(rewards, bwk.best_fixed(sequence).value)


def figure(shares: Array, horizon: int) -> Figure:
    right, wrong = shares.mean(axis=-1)
    drawn = frontier_figure(RHO, {name: (wrong[a], right[a]) for a, name in enumerate(ALGORITHMS)})
    c = np.array([min(right.min(), RHO), 1])
    limit = Series("the limit on these sequences", 1 - (1 - EPSILON) * c, c, style="bound")
    title = f"Trust π from 1 (top) to 0, at ρ = {RHO:g} and T = {horizon:,}"
    return replace(drawn, name=f"frontier-{horizon}", title=title, series=[*drawn.series, limit])


def shortfall(shares: Array) -> Array:
    """For each algorithm, the most by which a mean is below its guarantee."""
    guaranteed = np.array([consistency(TRUSTS, RHO), robustness(TRUSTS, RHO)])
    worst: Array = np.maximum(guaranteed[:, None] - shares.mean(axis=-1), 0).max(axis=(0, 2))
    return worst


def blocks(horizon: int, seed: int) -> Iterator[Block]:
    """At `horizon`, and at a tenth and a hundredth of it."""
    measured = {T: measure(T, seed) for T in (horizon // 100, horizon // 10, horizon)}
    yield Heading("Adversarial sequences")
    yield Text(
        f"The paper has no such experiment. Here ρ = 1/2. In the first half only arm 0 pays, {EPSILON} at "
        "cost 1, and it is the prediction. In the second half either nothing pays, so the prediction is "
        "optimal and the share of OPT_FD earned is the consistency; or only arm 1 pays, 1 at cost 1, and "
        f"the share is the robustness. On these two, every algorithm has {1 - EPSILON:g} × consistency + "
        "robustness ≤ 1."
    )
    rows: list[list[Cell]] = []
    for k, (kind, guarantee) in enumerate((("consistency", consistency), ("robustness", robustness))):
        for p, pi in enumerate(TRUSTS):
            cells = [Mean.of(shares).cell(".3f") for shares in measured[horizon][k, :, p]]
            rows.append([kind, Number(pi, format=".1f"), Number(guarantee(pi, RHO), format=".3f"), *cells])
    title = f"Shares of OPT_FD at T = {horizon:,}, in {REPLICAS} runs each"
    yield Table("frontier", title, ["measure", "π", "proven", *ALGORITHMS], rows)
    rows = [
        [Number(T, format=","), *(Number(x, format=".3f") for x in shortfall(s))] for T, s in measured.items()
    ]
    title = "The largest shortfall from the proven share, which the theorem allows to be o(1)"
    yield Table("shortfall", title, ["T", *ALGORITHMS], rows)
    yield from (figure(measured[T], T) for T in (horizon // 100, horizon))
