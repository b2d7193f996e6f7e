"""Many independent runs, through joblib."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bwk_ref.engine.driver import Engine
from bwk_ref.model import Array, Indices, PolicyFactory, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Instance
from bwk_ref.model.seeds import RngLike, Seed, seeded_globals
from bwk_ref.running import results
from bwk_ref.running.plots import Curve
from bwk_ref.running.results import Simulation
from bwk_ref.running.runs import check_arguments, play
from bwk_ref.running.workers import parallel_map

MAX_REPLICAS = 10**8
MAX_BLOCKS = 64
"""Replicas are summed in blocks that depend on their number alone, so any workers give the same bits."""


class _Block(NamedTuple):
    totals: Array
    spent: Array
    rounds: Indices
    worst: Array
    violation: Array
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
    first = instance(seed.stream("instance")) if callable(instance) else instance
    check_arguments(policy, first)
    marks, size = results.checkpoints(points, first.horizon), math.ceil(replicas / MAX_BLOCKS)
    job = _Job(policy, instance, seed.entropy, replicas, marks, engine, first.problem.n_resources)
    ranges = [range(start, min(start + size, replicas)) for start in range(0, replicas, size)]
    prefer, worthwhile = _plan(policy, first, replicas, engine)
    try:
        useful = len(ranges) if worthwhile else 1
        blocks = list(parallel_map(job.play_block, ranges, workers, useful, prefer=prefer))
    finally:
        job.abandoned = True
    mean = sum((block.history for block in blocks[1:]), blocks[0].history) / replicas
    return Simulation(
        first,
        np.concatenate([block.totals for block in blocks]),
        np.concatenate([block.spent for block in blocks]),
        np.concatenate([block.rounds for block in blocks]),
        Curve(marks, mean[:, 0], mean[:, 1:]),
        np.concatenate([block.worst for block in blocks]),
        np.concatenate([block.violation for block in blocks]),
    )


@dataclasses.dataclass
class _Job:
    policy: PolicyFactory
    source: Instance | Callable[[np.random.Generator], Instance]
    entropy: int
    replicas: int
    marks: Indices
    engine: Engine
    n_resources: int
    abandoned: bool = False  # after Ctrl-C or an error, this stops the threads, which cannot be killed

    def play_block(self, replicas: range) -> _Block:
        if _built_in(self.policy):
            return self._play(replicas)
        with seeded_globals(self.entropy + replicas.start):  # much published code draws from them
            return self._play(replicas)

    def _play(self, replicas: range) -> _Block:
        runs, history = [], np.zeros(())
        for replica in replicas:
            seed = Seed(self.entropy, replica)
            instance = self.source(seed.stream("instance")) if callable(self.source) else self.source
            if instance.problem.n_resources != self.n_resources:
                raise InputError(f"replica {replica} has another number of resources than replica 0")
            loop = play(
                self.policy,
                instance,
                seed,
                self.engine,
                marks=self.marks,
                replicas=self.replicas,
                wanted=self.wanted,
            )
            spent = instance.spent_in_user_units(loop.constraint.spent)
            violation = instance.violation(spent)
            worst = instance.worst_violation(loop.constraint, violation)
            runs.append((float(loop.reward * instance.max_reward), spent, loop.rounds, worst, violation))
            history = history + loop.history[:-1] * (instance.max_reward, *instance.cost_unit)
            if self.abandoned:
                break
        return _Block._make([*map(np.array, zip(*runs, strict=True)), history])

    def wanted(self, done: int) -> int | None:
        return 0 if self.abandoned else None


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
