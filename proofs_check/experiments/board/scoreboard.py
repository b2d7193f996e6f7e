"""Every algorithm, and the user's, on the frozen suite."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import bwk_ref as bwk
from bwk_ref import display
from proofs_check.experiments.board import views
from proofs_check.experiments.board.scores import Scores
from proofs_check.experiments.sweep import by_name, sweep
from proofs_check.frozen.instances import SUITE, select
from proofs_check.report.model import Provenance, Report
from proofs_check.report.shown import Reported

if TYPE_CHECKING:
    import matplotlib.figure

REPLICAS, POINTS = 5, 50


class Scoreboard(Reported, Scores):
    """Scores that can be printed, plotted and saved."""

    def report(self) -> Report:
        return Report("Scoreboard", self.provenance, list(views.blocks(self)), views.data(self))

    def plot(self) -> matplotlib.figure.Figure:
        """Each algorithm's mean share of the benchmark."""
        return display.show(views.ranking(self))


def scoreboard(
    policies: bwk.PolicyFactory | Mapping[str, bwk.PolicyFactory] | None = None,
    *,
    algorithms: str | Iterable[str] = "*",
    instances: str | Iterable[str] = "*",
    replicas: int = REPLICAS,
    seed: int = 0,
    workers: int | None = None,
    labels: Mapping[str, str] | None = None,
) -> Scoreboard:
    """Compare `policies`, one or several by name, with the built-in algorithms. All meet the same outcomes.

    A policy declines an instance by raising InputError when it is built. One that needs a third argument
    is given the benchmark's mixture.

    Args:
        algorithms, instances: names, wildcards or dotted prefixes, such as "stochastic".
        workers: by default all cores, or what `joblib.parallel_config` has chosen. The result is the same.
        labels: what figures and LaTeX call each algorithm.
    """
    own, built_in = by_name(policies), select(algorithms, bwk.ALGORITHMS, "algorithm")
    ids = select(instances, SUITE, "instance")
    # The whole suite includes budgets of 0 and negative costs, which a classical policy need not survive.
    must_play = [id for id in ids if len(ids) < len(SUITE) or not id.startswith(("refills.", "soft."))]
    found = sweep(
        own,
        ids,
        algorithms=built_in,
        labels=labels,
        replicas=replicas,
        seed=seed,
        workers=workers,
        points=POINTS,
        must_play=must_play,
    )
    chosen = {"algorithms": (built_in, len(bwk.ALGORITHMS)), "instances": (ids, len(SUITE))}
    keywords = [f"{key}={some}" for key, (some, every) in chosen.items() if len(some) < every]
    call = f"proofs_check.scoreboard({', '.join([*own, *keywords, f'{replicas=}', f'{seed=}'])})"
    board = Scoreboard(
        {}, {}, {}, {}, found.replicas, Provenance(call, found.provenance.seed), found.advised, found.labels
    )
    for name in found.algorithms:
        board.simulations[name], board.refusals[name], board.feedback[name] = {}, {}, ""
        for id in ids:
            (cell,) = found.row(name, id)
            assert cell.setting.best
            board.benchmarks[id], (status, reason) = cell.setting.best, cell.outcome
            if cell.runs:
                board.simulations[name][id], board.feedback[name] = (
                    cell.runs,
                    "full" if cell.full else "bandit",
                )
            else:
                board.refusals[name][id] = "it failed: " * (status == "failed") + reason
        if name in own and not board.simulations[name]:
            raise bwk.InputError(f"{name} declines every instance: {board.refusals[name][ids[0]]}")
    return board
