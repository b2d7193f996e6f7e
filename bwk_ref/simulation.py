"""Many independent runs, through joblib."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bwk_ref import results, validation
from bwk_ref.engine.driver import Engine
from bwk_ref.errors import InputError
from bwk_ref.instances import Instance
from bwk_ref.model import Array, Indices, PolicyFactory
from bwk_ref.results import Curve, Simulation
from bwk_ref.runs import check_arguments, play
from bwk_ref.seeds import RngLike, Seed

MAX_REPLICAS = 10**8
MAX_BLOCKS = 64
"""Replicas are summed in blocks that depend on their number alone, so any workers give the same bits."""


class _Block(NamedTuple):
    totals: Array
    spent: Array
    rounds: Indices
    history: Array  # summed over the replicas


def simulate(
    policy: PolicyFactory,
    instance: Instance | Callable[[np.random.Generator], Instance],
    replicas: int = 100,
    rng: RngLike = None,
    *,
    points: int | Sequence[int] = 20,
    engine: Engine = "auto",
    workers: int | None = None,
) -> Simulation:
    """Run `policy` on `instance` many times, keeping totals and checkpoints. Replica 0 is `run`'s.

    Args:
        instance: an instance, or a function that draws one for each replica from the generator given.
        points: the checkpoints of `.curve`, as a count or as rounds.
        workers: how many at once. By default all cores if the job is large enough to gain, or whatever
            `joblib.parallel_config` has chosen, such as a Dask cluster. The result is the same.
    """
    replicas, seed = validation.count(replicas, "replicas", MAX_REPLICAS), Seed.of(rng)
    if workers is not None and workers != -1:
        validation.count(workers, "workers", 100_000)
    first = instance(seed.stream("instance")) if callable(instance) else instance
    check_arguments(policy, first)
    marks, size = results.checkpoints(points, first.horizon), math.ceil(replicas / MAX_BLOCKS)
    jobs = [
        (policy, instance, seed.entropy, range(start, min(start + size, replicas)), marks, engine, replicas)
        for start in range(0, replicas, size)
    ]
    blocks = list(_spread(jobs, workers, _plan(policy, first, replicas, engine)))
    mean = sum((block.history for block in blocks[1:]), blocks[0].history) / replicas
    return Simulation(
        first,
        np.concatenate([block.totals for block in blocks]),
        np.concatenate([block.spent for block in blocks]),
        np.concatenate([block.rounds for block in blocks]),
        Curve(marks, mean[:, 0], mean[:, 1:]),
    )


def _play_block(
    policy: PolicyFactory,
    source: Any,
    entropy: int,
    replicas: range,
    marks: Indices,
    engine: Engine,
    total: int,
) -> _Block:
    spent: list[Array] = []
    totals, rounds, history = [], [], np.zeros(())
    for replica in replicas:
        seed = Seed(entropy, replica)
        instance = source(seed.stream("instance")) if callable(source) else source
        ledger = play(policy, instance, seed, engine, marks=marks, replicas=total)
        if spent and len(ledger.account.spent) != len(spent[0]):
            raise InputError(f"the instance of replica {replica} has another number of resources")
        totals.append(ledger.reward * instance.max_reward)
        spent.append(instance.spent_in_user_units(ledger.account.spent))
        rounds.append(ledger.rounds)
        history = history + ledger.history[:-1] * (instance.max_reward, *instance.cost_unit)
    return _Block(np.array(totals, np.float64), np.array(spent), np.array(rounds), history)


def _built_in(config: Any) -> bool:
    return (
        type(config).__module__.startswith("bwk_ref.")
        and dataclasses.is_dataclass(config)
        and all(_built_in(part) for part in vars(config).values() if callable(part))
    )


def _plan(policy: PolicyFactory, instance: Instance, replicas: int, engine: Engine) -> tuple[str, bool]:
    """Threads or processes, and whether they gain more than they cost to start. Rough figures suffice."""
    width = instance.problem.n_arms + instance.problem.n_resources
    if engine == "python" or not _built_in(policy):
        return "processes", replicas * instance.horizon * 10e-6 > 1.0
    compiled = instance.horizon * width * 10e-9  # seconds a replica, with the GIL released
    if compiled > 2e-3:
        return "threads", replicas * compiled > 0.02
    return "processes", replicas * (compiled + 100e-6) > 1.5


def _spread(jobs: list[tuple[Any, ...]], workers: int | None, plan: tuple[str, bool]) -> Iterable[_Block]:
    import joblib

    prefer, worthwhile = plan
    _, configured = joblib.parallel.get_active_backend()
    if workers is None and configured is None:
        workers = -1 if worthwhile and len(jobs) > 1 else 1
    blocks: Iterable[_Block] = joblib.Parallel(workers, prefer=prefer)(
        joblib.delayed(_play_block)(*job) for job in jobs
    )
    return blocks
