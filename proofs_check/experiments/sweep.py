"""Any policies on any instances, as one parameter varies."""

from __future__ import annotations

import os
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.engine.driver import Engine
from bwk_ref.model import validation
from bwk_ref.model.seeds import Seed
from bwk_ref.running.results import checkpoints
from bwk_ref.running.simulation import Flag, Job
from bwk_ref.running.workers import n_jobs
from proofs_check.experiments import bounds, cells, frontier, names, routing, views
from proofs_check.experiments.journal import Journal
from proofs_check.experiments.results import MEASURES, Results
from proofs_check.frozen.instances import SUITE, T, select
from proofs_check.report.model import Provenance, Report
from proofs_check.report.shown import Reported

if TYPE_CHECKING:
    import matplotlib.figure

REPLICAS, MAX_REPLICAS, MAX_VALUES, MAX_RUNS = 20, 100_000, 1_000, 10**8
READY_MADE = {
    name: found
    for name in bwk.instances.__all__
    if name.islower() and (found := getattr(bwk.instances, name))
}
AUGMENTED = ("augmented-full", "augmented-split", "augmented-bandit")


class Sweep(Reported, Results):
    """Results that can be printed, plotted and saved, and that `pandas.DataFrame` takes as they are."""

    def report(self) -> Report:
        return Report(
            f"Sweep of {self.parameter}" if self.parameter else "Sweep",
            self.provenance,
            list(views.blocks(self)),
            views.data(self),
        )

    def plot(self, measure: str | None = None, instance: str | None = None) -> matplotlib.figure.Figure:
        """For a paper: by default the regret on the first instance, or the frontier if π varies."""
        if measure is None and instance is None and views.has_frontier(self):
            return display.show(views.trade_off(self)[0], paper=True)
        view = views.View(self, next(iter(self.cells)) if instance is None else instance)
        return display.show(view.figure(measure or view.main), paper=True)


def rng_of(id: str, seed: Any) -> Any:
    """The `rng` of every policy on this instance, at every value. It does not depend on what else is run."""
    return [seed, zlib.crc32(id.encode())] if id in SUITE else seed


def by_name(things: Any, usual: str = "") -> dict[str, Any]:
    """One thing, several or a mapping. A string is its own name."""
    if isinstance(things, Mapping):
        return {str(name): thing for name, thing in things.items()}
    found: dict[str, Any] = {}
    for thing in things if isinstance(things, list | tuple) else [] if things is None else [things]:
        name = thing if isinstance(thing, str) else getattr(thing, "__name__", usual or type(thing).__name__)
        found[f"{name} {len(found) + 1}" if name in found else name] = thing
    return found


def _policies(policies: Any) -> dict[str, Any]:
    found = by_name(policies)
    if taken := [name for name in found if name in bwk.ALGORITHMS]:
        raise bwk.InputError(f"{taken[0]!r} is the name of a built-in algorithm; give your policy another")
    return found


def _sources(instances: Any) -> dict[str, Any]:
    ours: dict[str, Any] = {id: each.build for id, each in SUITE.items()} | frontier.SEQUENCES
    found: dict[str, Any] = {}
    for name, source in by_name(instances, "instance").items():
        if not isinstance(source, str):
            found[name] = source
        elif source in READY_MADE:
            found[name] = READY_MADE[source]
        else:
            for id in select(source, SUITE if source == "*" else [*ours, *READY_MADE], "instance"):
                found[id] = (ours | READY_MADE)[id]
    return found


def grid_of(over: Mapping[str, Iterable[Any]] | None) -> tuple[str, list[Any]]:
    """The parameter, and the values at which it is run."""
    if over is None:
        return "", [None]
    if not isinstance(over, Mapping) or len(over) != 1:
        raise bwk.InputError(
            "a sweep varies one parameter, as in over={'horizon': [1e4, 1e5]}; others can be set"
        )
    ((name, values),) = over.items()
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise bwk.InputError(f"{name} needs a list of values, not {values!r}")
    grid = [
        x.tolist() if isinstance(x, np.generic | np.ndarray) else x for x in islice(values, MAX_VALUES + 1)
    ]
    validation.count(len(grid), f"the number of values of {name}", MAX_VALUES)
    if str(name).rpartition(".")[2] == "horizon":
        grid = [round(x) if isinstance(x, float) and 1 <= x < np.inf else x for x in grid]  # as from logspace
    if twice := [x for k, x in enumerate(grid) if x in grid[:k]]:
        raise bwk.InputError(f"{name} has the value {twice[0]!r} twice")
    return str(name), grid


def sweep(
    policies: Any = None,
    instances: Any = None,
    over: Mapping[str, Iterable[Any]] | None = None,
    *,
    algorithms: str | Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    replicas: int = REPLICAS,
    seed: int | Sequence[int] = 0,
    workers: int | None = None,
    engine: Engine = "auto",
    keep: str | os.PathLike[str] | None = None,
    progress: bool = True,
    points: int = 1,
    must_play: Collection[str] = (),
) -> Sweep:
    """Run `policies` and the built-in `algorithms` on `instances`, at each value of one parameter.

    A policy that declines or fails is reported so, beside the others' results. After Ctrl-C, the
    KeyboardInterrupt has what was finished as `.sweep`.

    Args:
        policies: a factory, a list of them, or a mapping from names.
        instances: likewise. Each is an instance, a function that returns one, or an id such as "soft.roi".
        over: {name: values}, for horizon, budget, rho, pi, error, or a parameter of an instance or a policy.
        algorithms: names or wildcards. By default the augmented ones if pi or error varies, else the default.
        settings: the values of other parameters. A function of the value that varies makes one follow it.
        labels: what figures and LaTeX call an algorithm, an instance, the parameter or a measure.
        workers: by default all cores, or what `joblib.parallel_config` has chosen. The result is the same.
        keep: a file for the finished runs, from which the same call resumes.
        points: the checkpoints of each simulation's curve.
        must_play: the instances on which a policy's failure raises PolicyError at once.
    """
    own, sources, (parameter, grid) = _policies(policies), _sources(instances), grid_of(over)
    key, settings = parameter.rpartition(".")[2], dict(settings or {})
    if algorithms is None:
        algorithms = AUGMENTED if key in ("pi", *routing.ADVICE) else "recommended-default"
    patterns = [algorithms] if isinstance(algorithms, str) else algorithms
    built_in = list(dict.fromkeys(chain(*(select(each, bwk.ALGORITHMS, "algorithm") for each in patterns))))
    added = {id: make for id, make in frontier.SEQUENCES.items() if key == "pi" and id not in sources}
    if not (sources or added) or not (own or built_in):
        raise bwk.InputError("at least one instance and one algorithm are needed")
    replicas = validation.count(replicas, "replicas", MAX_REPLICAS)
    size = len(sources | added) * len(grid) * (len(own) + len(built_in))
    validation.count(size * replicas, "the number of runs", MAX_RUNS)
    if not all(
        isinstance(x, int | np.integer) and x >= 0
        for x in (seed if isinstance(seed, list | tuple) else [seed])
    ):
        raise bwk.InputError(f"seed must be a non-negative integer, not {seed!r}")
    if parameter in settings:
        raise bwk.InputError(f"{parameter} cannot both vary and be set")
    n_jobs(workers, 1)
    labels = names.checked(labels, [*own, *built_in], [*sources, *[parameter] * bool(parameter), *MEASURES])
    journal, stop = None if keep is None else Journal(keep), Flag()

    def job(policy: bwk.PolicyFactory, id: str, instance: bwk.Instance) -> Job:
        marks, entropy = checkpoints(points, instance.horizon), Seed.of(rng_of(id, seed)).entropy
        return Job(
            policy, instance, entropy, replicas, marks, engine, instance.problem.n_resources, abandoned=stop
        )

    plan = routing.Plan(own, built_in, sources | added, parameter, grid, settings)
    table = {id: plan.cells(id, job) for id in sources}
    horizons = [row[0].setting.instance.horizon for rows in table.values() for row in rows.values()]
    for id in added if set(plan.takers) - set(sources) else ():
        for pi in grid:
            validation.between(pi, "pi", 0, 1, closed=True)
        plan.inputs[id].setdefault("horizon", [max(horizons[0], 2) if horizons else T])
        table[id] = plan.cells(id, job)
        for cell in chain(*table[id].values()):
            cell.asked = not sources  # a policy may be made for the user's instance alone
    distinct = list(
        dict.fromkeys(row[k] for k in range(len(grid)) for rows in table.values() for row in rows.values())
    )
    arguments = {"over": over and {parameter: grid}, "algorithms": built_in, "settings": settings or None}
    keywords = [f"{name}={value!r}" for name, value in arguments.items() if value is not None]
    call = ", ".join(
        [f"[{', '.join(own)}]", f"[{', '.join(sources)}]", *keywords, f"{replicas=}", f"{seed=}"]
    )
    provenance = Provenance(
        f"proofs_check.sweep({call})", int(seed) if isinstance(seed, int | np.integer) else None
    )

    def results() -> Sweep:
        proven = {
            cell: found
            for cell in distinct
            if cell.runs and (found := bounds.proven(cell.job.policy, cell.setting))
        }
        return Sweep(
            parameter, grid, table, proven, plan.takers, frozenset(plan.advised), replicas, labels, provenance
        )

    try:
        cells.play(distinct, workers, journal, progress, lambda cell: cell.instance in must_play)
    except KeyboardInterrupt as interruption:
        vars(interruption)["sweep"] = results()
        raise
    finally:
        stop.raised = True
    return results()
