"""A scoreboard's tables and figures."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.frozen.instances import SUITE
from proofs_check.frozen.scores import Scores
from proofs_check.report.figures import comparison_figures
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Number, Series, Table, Text

FEW = 3
"""With up to this many instances, each has its figures of regret and spend."""


def _label(board: Scores, name: str) -> str:
    return f"{name} †" if name in board.advised else name


def _kinds(board: Scores) -> list[str]:
    return list(dict.fromkeys(id.partition(".")[0] for id in board.benchmarks))


def _ranked(board: Scores) -> list[str]:
    """The advised last; and otherwise the best first, on the first kind of instance."""
    score = {name: np.nan_to_num(board.shares(name, _kinds(board)[0]).mean()) for name in board.simulations}
    return sorted(score, key=lambda name: (name in board.advised, -score[name]))


def _cell(board: Scores, name: str, instances: str) -> Cell:
    mean = Mean.of(board.shares(name, instances))
    return "n/a" if math.isnan(mean.value) else mean.cell(".3f")


def ranking(board: Scores) -> Figure:
    names, bars = _ranked(board), []
    for kind in _kinds(board):
        means = [Mean.of(board.shares(name, kind)) for name in names]
        margins = [mean.margin() for mean in means] if board.replicas > 1 else None
        bars.append(Series(kind, np.arange(len(names)), [mean.value for mean in means], margins, "bars"))
    labels = [
        f"{_label(board, name)}{' (full feedback)' * (board.feedback[name] == 'full')}" for name in names
    ]
    title = "The frozen suite" + " († is told the optimum)" * bool(board.advised)
    return Figure("scoreboard", title, "mean share of the benchmark", "", bars, labels)


def _by_instance(board: Scores, kind: str) -> Table:
    ids = [id for id in board.benchmarks if id.startswith(kind)]
    rows = [[_label(board, name), *(_cell(board, name, id) for id in ids)] for name in _ranked(board)]
    columns = ["algorithm", *(id.partition(".")[2] for id in ids)]
    return Table(kind, f"Share of the benchmark by instance: {kind}", columns, rows, detail=len(ids) > FEW)


def _against_the_field(board: Scores, name: str) -> Iterator[Table]:
    """A user's policy against the best built-in algorithm that is told and shown no more than it is."""
    rows: list[list[Cell]] = []
    fair = [n for n in board.simulations if n in bwk.ALGORITHMS and n not in board.advised]
    fair = [n for n in fair if board.feedback[n] == "bandit" or board.feedback[name] == "full"]
    for id in board.simulations[name]:
        if rivals := {n: board.shares(n, id) for n in fair if id in board.simulations[n]}:
            best = max(rivals, key=lambda n: rivals[n].mean())
            lead = Mean.of(board.shares(name, id) - rivals[best]).cell(".3f")
            rows.append([id, _cell(board, name, id), best, _cell(board, best, id), lead])
    if rows:
        title = f"{name} against the best algorithm with no advice and no more feedback"
        yield Table(f"versus-{name}", title, ["instance", "share", "rival", "its share", "lead"], rows)


def suite_table(benchmarks: dict[str, bwk.Optimum], detail: bool = False) -> Table:
    rows: list[list[Cell]] = []
    for id, best in benchmarks.items():
        p = best.instance.problem
        sizes: list[Cell] = [p.n_arms - 1, p.n_resources, Number(p.horizon), Number(p.rho)]
        rows.append([id, *sizes, Number(best.value, format=",.1f"), SUITE[id].summary])
    columns = ["instance", "arms", "resources", "T", "ρ", "benchmark", "what it is"]
    return Table("instances", "The instances", columns, rows, detail)


def _summary(board: Scores) -> Table:
    kinds = _kinds(board)
    sequences = [id for id in board.benchmarks if id.startswith("adversarial")]
    rows: list[list[Cell]] = []
    for name in _ranked(board):
        rows.append(
            [_label(board, name), board.feedback[name], *(_cell(board, name, kind) for kind in kinds)]
        )
        if len(sequences) > 1:
            worst = float(np.min([board.shares(name, id).mean() for id in sequences]))
            rows[-1].append("n/a" if math.isnan(worst) else Number(worst, format=".3f"))
    title = f"Mean share of the benchmark (instances: {len(board.benchmarks)}; replicas: {board.replicas})"
    columns = ["algorithm", "feedback", *kinds, *["worst adversarial"] * (len(sequences) > 1)]
    return Table("scoreboard", title, columns, rows)


def _refusals(board: Scores) -> Iterator[Text]:
    alike: dict[tuple[str, str], list[str]] = {}
    for name, refusals in board.refusals.items():
        for reason in dict.fromkeys(refusals.values()):
            ids = ", ".join(id for id in refusals if refusals[id] == reason)
            alike.setdefault((ids, reason), []).append(name)
    for (ids, reason), names in alike.items():
        yield Text(f"n/a: {', '.join(names)} on {ids}, because {reason}")


def blocks(board: Scores) -> Iterator[Block]:
    names, kinds = _ranked(board), _kinds(board)
    yield _summary(board)
    yield Text(
        "The benchmark is OPT_LP of a stochastic instance and OPT_FD of a sequence, which a policy can beat. "
        "± is Student's 95% interval. † marks an advised algorithm: it is given the benchmark, so it is no "
        "fair rival to the others. n/a is not applicable: the algorithm declines an instance."
    )
    yield from _refusals(board)
    yield ranking(board)
    for name in names:
        if name not in bwk.ALGORITHMS:
            yield from _against_the_field(board, name)
    yield from (_by_instance(board, kind) for kind in kinds)
    yield suite_table(board.benchmarks, detail=True)
    for id, best in board.benchmarks.items() if len(board.benchmarks) <= FEW else ():
        runs = {_label(board, n): board.simulations[n][id] for n in names if id in board.simulations[n]}
        for figure in comparison_figures(runs, best):
            yield replace(figure, name=f"{id}-{figure.name}", title=f"{figure.title}: {id}")


def data(board: Scores) -> dict[str, Any]:
    algorithms = {
        name: {
            "feedback": board.feedback[name],
            "advised": name in board.advised,
            "rewards": {id: simulation.totals for id, simulation in runs.items()},
            "declined": board.refusals[name],
        }
        for name, runs in board.simulations.items()
    }
    benchmarks = {id: best.value for id, best in board.benchmarks.items()}
    return {"replicas": board.replicas, "benchmarks": benchmarks, "algorithms": algorithms}
