"""Every algorithm, and the user's, on the frozen suite."""

from __future__ import annotations

import functools
import os
import zlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import joblib
import numpy as np

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.model import contract, validation
from bwk_ref.running.runs import check_arguments
from bwk_ref.running.workers import parallel_map
from proofs_check.frozen import views
from proofs_check.frozen.entries import own_entry
from proofs_check.frozen.instances import SUITE, select
from proofs_check.frozen.scores import Scores
from proofs_check.report import page, terminal
from proofs_check.report.model import Provenance, Report

if TYPE_CHECKING:
    import matplotlib.figure

REPLICAS, MAX_REPLICAS, POINTS = 5, 100_000, 50
RUNS_A_WORKER = 25
"""Fewer runs than this do not repay the start of a process."""


class Scoreboard(Scores):
    """Scores that can be printed, plotted and saved."""

    def report(self) -> Report:
        return Report("Scoreboard", self.provenance, list(views.blocks(self)), views.data(self))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the page, the figures as PDF, and the tables as LaTeX and CSV."""
        from proofs_check.report import export

        export.write(self.report(), folder=folder)

    def plot(self) -> matplotlib.figure.Figure:
        """Each algorithm's mean share of the benchmark."""
        return display.show(views.ranking(self))

    def __repr__(self) -> str:
        return terminal.render(views.blocks(self))

    def _repr_html_(self) -> str:
        return page.fragment(views.blocks(self))


def rng_of(id: str, seed: int) -> list[int]:
    """The `rng` of every policy on this instance. It does not depend on what else is run."""
    return [seed, zlib.crc32(id.encode())]


class _Job(NamedTuple):
    name: str
    own: bwk.PolicyFactory | None  # None for a built-in algorithm
    benchmarks: dict[str, bwk.Optimum]


def _play(replicas: int, seed: int, whole: bool, job: _Job) -> tuple[str, dict[str, Any]]:
    """The feedback, and for each instance a refusal or the fields of a simulation, less the instance.

    The `whole` suite includes budgets of 0 and negative costs, which a classical policy need not survive.
    """
    name, own, benchmarks = job
    feedback, found = "", dict[str, Any]()
    for id, best in benchmarks.items():
        try:
            policy = (bwk.ALGORITHMS[name] if own is None else own_entry(own)).build(best)
            with joblib.parallel_config(backend="sequential"):
                runs = bwk.simulate(
                    policy, best.instance, replicas, rng_of(id, seed), points=POINTS, workers=1
                )
        except bwk.InputError as refusal:
            found[id] = str(refusal)
        except bwk.PolicyError as error:
            if not (whole and own and best.instance.problem.limits):
                raise bwk.PolicyError(f"{name}, on {id}: {error}") from error
            found[id] = f"it failed: {error}"
        else:
            found[id] = {field: value for field, value in vars(runs).items() if field != "instance"}
            player = policy(best.instance.problem, np.random.default_rng(0))
            feedback = "full" if contract.wants_full_feedback(player) else "bandit"
    return feedback, found


def _named(
    policies: bwk.PolicyFactory | Mapping[str, bwk.PolicyFactory] | None,
) -> dict[str, bwk.PolicyFactory]:
    if policies is None:
        return {}
    if not isinstance(policies, Mapping):
        policies = {getattr(policies, "__name__", type(policies).__name__): policies}
    if taken := [name for name in policies if name in bwk.ALGORITHMS]:
        raise bwk.InputError(f"{taken[0]!r} is the name of a built-in algorithm; give your policy another")
    return {str(name): policy for name, policy in policies.items()}


def scoreboard(
    policies: bwk.PolicyFactory | Mapping[str, bwk.PolicyFactory] | None = None,
    *,
    algorithms: str | Iterable[str] = "*",
    instances: str | Iterable[str] = "*",
    replicas: int = REPLICAS,
    seed: int = 0,
    workers: int | None = None,
) -> Scoreboard:
    """Compare `policies`, one or several by name, with the built-in algorithms. All meet the same outcomes.

    A policy declines an instance by raising InputError when it is built. One that needs a third argument
    is given the benchmark's mixture.

    Args:
        algorithms, instances: names, wildcards or dotted prefixes, such as "stochastic".
        workers: by default all cores, or what `joblib.parallel_config` has chosen. The result is the same.
    """
    own, built_in = _named(policies), select(algorithms, bwk.ALGORITHMS, "algorithm")
    ids, replicas = select(instances, SUITE, "instance"), validation.count(replicas, "replicas", MAX_REPLICAS)
    if not ids or not (own or built_in):
        raise bwk.InputError("a scoreboard needs at least one instance and one algorithm")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise bwk.InputError(f"seed must be a non-negative integer, not {seed!r}")
    for policy in own.values():
        check_arguments(policy, SUITE[ids[0]].build())
    benchmarks = {id: bwk.benchmark(SUITE[id].build()) for id in ids}

    # A user's policy is slow, so it is spread over the workers. A built-in one is compiled, by one worker.
    jobs = [_Job(name, policy, {id: best}) for name, policy in own.items() for id, best in benchmarks.items()]
    jobs += [_Job(name, None, benchmarks) for name in built_in]
    useful = min(len(jobs), len(ids) * replicas * (len(own) + len(built_in)) // RUNS_A_WORKER)
    results = list(
        parallel_map(functools.partial(_play, replicas, seed, len(ids) == len(SUITE)), jobs, workers, useful)
    )

    chosen = {"algorithms": (built_in, len(bwk.ALGORITHMS)), "instances": (ids, len(SUITE))}
    keywords = [f"{key}={found}" for key, (found, every) in chosen.items() if len(found) < every]
    call = f"proofs_check.scoreboard({', '.join([*own, *keywords, f'{replicas=}', f'{seed=}'])})"
    names = [*own, *built_in]
    advised = frozenset(n for n in names if (own_entry(own[n]) if n in own else bwk.ALGORITHMS[n]).advised)
    provenance = Provenance(call, int(seed))
    board = Scoreboard(benchmarks, {}, {}, {}, replicas, provenance, advised)
    for name in names:
        board.simulations[name], board.refusals[name] = {}, {}
    for (name, _, _), (feedback, found) in zip(jobs, results, strict=True):
        board.feedback[name] = feedback or board.feedback.get(name, "")
        for id, result in found.items():
            if isinstance(result, str):
                board.refusals[name][id] = result
            else:
                board.simulations[name][id] = bwk.Simulation(benchmarks[id].instance, **result)
    for name in own:
        if not board.simulations[name]:
            raise bwk.InputError(f"{name} declines every instance: {board.refusals[name][ids[0]]}")
    return board
