"""A scoreboard's tables and figures."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.experiments.board.scores import Scores
from proofs_check.experiments.names import named
from proofs_check.frozen.instances import MODELS, SUITE
from proofs_check.report.figures import comparison_figures
from proofs_check.report.intervals import Mean
from proofs_check.report.model import Block, Cell, Figure, Name, Number, Series, Table, Text, bold

FEW = 3
"""With up to this many instances, each has its figures of regret and spend."""


def _label(board: Scores, name: str) -> Name:
    return named(name, board.labels, name in board.advised)


def _with_winners(board: Scores, names: list[str], table: Table) -> Table:
    """Of the unadvised: the largest share, or where there is a violation beside it, the least violation."""
    rows = [list(row) for row in table.rows]
    for k, column in enumerate(table.columns):
        if f"{column} violation" not in table.columns:
            sign, cells = (
                1 if column.endswith("violation") else -1,
                zip(names, (row[k] for row in rows), strict=True),
            )
            bold(
                rows,
                k,
                [
                    sign * x.value if isinstance(x, Number) and n not in board.advised else math.nan
                    for n, x in cells
                ],
            )
    return replace(table, rows=rows)


def _kinds(board: Scores) -> list[str]:
    return list(dict.fromkeys(id.partition(".")[0] for id in board.benchmarks))


def _sections(board: Scores) -> list[list[str]]:
    """The classical kinds of instance, and the further models."""
    sections = ([kind for kind in _kinds(board) if (kind in MODELS) == further] for further in (False, True))
    return [kinds for kinds in sections if kinds]


def _ranked(board: Scores, kind: str) -> list[str]:
    """The advised last; and otherwise the best first, which under soft constraints is the least violating."""
    loss = {n: board.violations(n) if kind == "soft" else -board.shares(n, kind) for n in board.simulations}
    return sorted(loss, key=lambda n: (n in board.advised, np.nan_to_num(loss[n].mean(), nan=math.inf)))


def _columns(instances: str, title: str) -> list[str]:
    return [title, *[f"{title} violation"] * instances.startswith("soft")]


def _cells(board: Scores, name: str, instances: str) -> list[Cell]:
    """The share, and beside it the violation if constraints are soft."""
    means = [(Mean.of(board.shares(name, instances)), ".3f")]
    if instances.startswith("soft"):
        means.append((Mean.of(board.violations(name, instances)), ",.0f"))
    return ["n/a" if math.isnan(mean.value) else mean.cell(format) for mean, format in means]


def _figure(
    board: Scores, stem: str, title: str, names: list[str], groups: list[str], violation: bool = False
) -> Figure:
    bars, places = [], np.arange(len(names))
    for group in groups:
        means = [Mean.of((board.violations if violation else board.shares)(name, group)) for name in names]
        margins = [mean.margin() for mean in means] if board.replicas > 1 else None
        bars.append(Series(group.rpartition(".")[2], places, [mean.value for mean in means], margins, "bars"))
    labels = [
        f"{_label(board, name).label}{' (full feedback)' * (board.feedback[name] == 'full')}"
        for name in names
    ]
    if not violation and any(group.startswith("soft") for group in groups):
        worst = (board.violations(name).mean() for name in names)
        labels = [
            x if math.isnan(v) else f"{x} (violation {v:,.0f})" for x, v in zip(labels, worst, strict=True)
        ]
    title += " († is told the optimum)" * bool(board.advised & set(names))
    axis = "mean worst violation, in largest costs" if violation else "mean share of the benchmark"
    return Figure(stem, title, axis, "", bars, labels)


def ranking(board: Scores) -> Figure:
    kinds = _sections(board)[0]
    return _figure(board, "scoreboard", "The frozen suite", _playing(board, kinds), kinds)


def _playing(board: Scores, kinds: list[str]) -> list[str]:
    """In their ranks on the first kind, the algorithms that accept any instance of these kinds."""
    names = _ranked(board, kinds[0])
    return [name for name in names if any(id.startswith(tuple(kinds)) for id in board.simulations[name])]


def _by_instance(board: Scores, kind: str) -> Iterator[Block]:
    ids, names = [id for id in board.benchmarks if id.startswith(kind)], _playing(board, [kind])
    if kind in MODELS and names:
        yield _figure(board, f"{kind}-shares", f"By instance: {kind}", names, ids)
        if kind == "soft":
            yield _figure(board, "soft-violations", "Violation by instance: soft", names, ids, violation=True)
    rows = [
        [_label(board, name), *(cell for id in ids for cell in _cells(board, name, id))]
        for name in _ranked(board, kind)
    ]
    columns = ["algorithm", *(column for id in ids for column in _columns(id, id.partition(".")[2]))]
    detail = len(ids) > FEW or len(_kinds(board)) > FEW
    table = Table(kind, f"Share of the benchmark by instance: {kind}", columns, rows, detail)
    yield _with_winners(board, _ranked(board, kind), table)


def _against_the_field(board: Scores, name: str) -> Iterator[Table]:
    """A user's policy against the best built-in algorithm that is told and shown no more than it is.

    Under soft constraints that is the best of those that violate no more, or else the least violating.
    """
    rows: dict[bool, list[list[Cell]]] = {}
    fair = [n for n in board.simulations if n in bwk.ALGORITHMS and n not in board.advised]
    fair = [n for n in fair if board.feedback[n] == "bandit" or board.feedback[name] == "full"]
    for id in board.simulations[name]:
        if rivals := {n: board.shares(n, id) for n in fair if id in board.simulations[n]}:
            soft = id.startswith("soft")
            over = {n: soft * board.violations(n, id).mean() for n in (name, *rivals)}
            best = max(rivals, key=lambda n: (-max(over[n], over[name]), rivals[n].mean()))
            lead = Mean.of(board.shares(name, id) - rivals[best]).cell(".3f")
            rows.setdefault(soft, []).append(
                [id, *_cells(board, name, id), _label(board, best), *_cells(board, best, id), lead]
            )
    for soft, found in rows.items():
        title = (
            f"{name} against the best algorithm with no advice and no more feedback{' or violation' * soft}"
        )
        columns = [
            "instance",
            "share",
            *["violation"] * soft,
            "rival",
            "its share",
            *["its violation"] * soft,
        ]
        yield Table(f"{'soft-' * soft}versus-{name}", title, [*columns, "lead"], found)


def suite_table(benchmarks: dict[str, bwk.Optimum], detail: bool = False) -> Table:
    rows: list[list[Cell]] = []
    for id, best in benchmarks.items():
        p = best.instance.problem
        sizes: list[Cell] = [p.n_arms - 1, p.n_resources, Number(p.horizon), Number(float(p.pace.min()))]
        rows.append([id, *sizes, Number(best.value, format=",.1f"), SUITE[id].summary])
    columns = ["instance", "arms", "resources", "T", "ρ", "benchmark", "what it is"]
    return Table("instances", "The instances", columns, rows, detail)


def _summary(board: Scores, stem: str, kinds: list[str]) -> Table:
    sequences = [id for id in board.benchmarks if id.startswith("adversarial") and "adversarial" in kinds]
    rows: list[list[Cell]] = []
    for name in _ranked(board, kinds[0]):
        cells = [cell for kind in kinds for cell in _cells(board, name, kind)]
        rows.append([_label(board, name), board.feedback[name], *cells])
        if len(sequences) > 1:
            worst = float(np.min([board.shares(name, id).mean() for id in sequences]))
            rows[-1].append("n/a" if math.isnan(worst) else Number(worst, format=".3f"))
    size = sum(id.startswith(tuple(kinds)) for id in board.benchmarks)
    title = f"Mean share of the benchmark (instances: {size}; replicas: {board.replicas})"
    columns = ["algorithm", "feedback", *(column for kind in kinds for column in _columns(kind, kind))]
    table = Table(stem, title, columns + ["worst adversarial"] * (len(sequences) > 1), rows)
    return _with_winners(board, _ranked(board, kinds[0]), table)


def _briefly(board: Scores, ids: list[str]) -> str:
    """A whole group is named by its prefix."""
    partial = {id.partition(".")[0] for id in board.benchmarks if id not in ids}
    names = (id if (kind := id.partition(".")[0]) in partial or len(ids) == 1 else f"{kind}.*" for id in ids)
    return ", ".join(dict.fromkeys(names))


def _refusals(board: Scores) -> Iterator[Text]:
    alike: dict[tuple[str, str], list[str]] = {}
    for name, refusals in board.refusals.items():
        for reason in dict.fromkeys(refusals.values()):
            ids = _briefly(board, [id for id in refusals if refusals[id] == reason])
            general = re.sub(r"^\w+ does not support", "of no support for", reason)
            alike.setdefault((ids, general), []).append(name)
    for (ids, reason), names in alike.items():
        yield Text(f"n/a: {', '.join(names)} on {ids}, because {reason}")


def blocks(board: Scores) -> Iterator[Block]:
    kinds = _kinds(board)
    names = _ranked(board, kinds[0])
    for stem, section in zip(("scoreboard", "models"), _sections(board), strict=False):
        yield _summary(board, stem, section)
    yield Text(
        "The benchmark is OPT_LP of a stochastic instance and OPT_FD of a sequence, which a policy can beat. "
        "± is Student's 95% interval. † marks an advised algorithm: it is given the benchmark, so it is no "
        "fair rival to the others. n/a is not applicable: the algorithm declines an instance."
    )
    if set(kinds) & set(MODELS):
        yield Text(
            "Beyond the classical model, OPT_LP uses the context or the preview, and a sequence has OPT_dyn, "
            "or OPT_plan if it has a plan. A violation is the most by which a soft constraint was ever "
            "exceeded, in units of its largest cost. Violating buys reward, so read the two together."
        )
    yield from _refusals(board)
    yield ranking(board)
    for name in names:
        if name not in bwk.ALGORITHMS:
            yield from _against_the_field(board, name)
    for kind in kinds:
        yield from _by_instance(board, kind)
    yield suite_table(board.benchmarks, detail=True)
    for id, best in board.benchmarks.items() if len(board.benchmarks) <= FEW else ():
        runs = {_label(board, n).label: board.simulations[n][id] for n in names if id in board.simulations[n]}
        for figure in comparison_figures(runs, best):
            yield replace(figure, name=f"{id}-{figure.name}", title=f"{figure.title}: {id}")


def data(board: Scores) -> dict[str, Any]:
    algorithms = {
        name: {
            "feedback": board.feedback[name],
            "advised": name in board.advised,
            "rewards": {id: simulation.totals for id, simulation in runs.items()},
            "violations": {id: board.violations(name, id) for id in runs if id.startswith("soft")},
            "declined": board.refusals[name],
        }
        for name, runs in board.simulations.items()
    }
    benchmarks = {id: best.value for id, best in board.benchmarks.items()}
    return {"replicas": board.replicas, "benchmarks": benchmarks, "algorithms": algorithms}
