"""Consistency and robustness, measured on the two sequences that make Theorem 3.1's trade-off tight."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check.arithmetic.theorems import consistency, robustness
from proofs_check.experiments import frontier
from proofs_check.experiments.frontier import EXPLANATION, RHO, SEQUENCES
from proofs_check.experiments.sweep import AUGMENTED, sweep
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Heading, Number, Table, Text

REPLICAS, TRUSTS = 4, np.linspace(0, 1, 6)
ALGORITHMS = ("virtual budgets", "split budgets", "bandit feedback")


def measure(horizon: int, seed: int) -> Array:
    """Shares of OPT_FD, by sequence (the prediction right, then wrong), algorithm, π and replica."""
    sequences = {id: bwk.benchmark(make(horizon)) for id, make in SEQUENCES.items()}
    runs = [sweep(None, sequences, {"pi": TRUSTS}, replicas=1, seed=[seed, k, 3]) for k in range(REPLICAS)]
    return np.array(
        [
            [np.hstack([run.samples("share", name, id) for run in runs]) for name in AUGMENTED]
            for id in SEQUENCES
        ]
    )


def figure(shares: Array, horizon: int) -> Figure:
    means = {name: [list(map(Mean.of, each)) for each in shares[:, a]] for a, name in enumerate(ALGORITHMS)}
    return replace(frontier.figure(means, horizon), name=f"frontier-{horizon}")


def shortfall(shares: Array) -> Array:
    """For each algorithm, the most by which a mean is below its guarantee."""
    guaranteed = np.array([consistency(TRUSTS, RHO), robustness(TRUSTS, RHO)])
    worst: Array = np.maximum(guaranteed[:, None] - shares.mean(axis=-1), 0).max(axis=(0, 2))
    return worst


def blocks(horizon: int, seed: int) -> Iterator[Block]:
    """At `horizon`, and at a tenth and a hundredth of it."""
    measured = {T: measure(T, seed) for T in (horizon // 100, horizon // 10, horizon)}
    yield Heading("Adversarial sequences")
    yield Text(f"The paper has no such experiment. {EXPLANATION}")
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
