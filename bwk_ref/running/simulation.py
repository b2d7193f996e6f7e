"""Many independent runs, through joblib."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bwk_ref.engine.driver import Engine
from bwk_ref.engine.state import is_built_in
from bwk_ref.model import Array, Indices, Matrix, PolicyFactory, validation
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


Worth: TypeAlias = Callable[[Matrix, Indices, Indices], float]
"""A value of the rounds that `play` shows to its `watch`."""


@dataclasses.dataclass
class Flag:
    """After Ctrl-C or an error, this stops the threads, which cannot be killed."""

    raised: bool = False


class Block(NamedTuple):
    """Consecutive replicas."""

    totals: Array
    spent: Array
    rounds: Indices
    worst: Array
    violation: Array
    worth: Array  # the rewards, if the job has no other measure
    history: Array  # summed over the replicas
    squares: Array  # likewise, of the history's rewards
    full: Array  # whether the policy had full feedback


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
    marks = results.checkpoints(points, first.horizon)
    job = Job(policy, instance, seed.entropy, replicas, marks, engine, first.problem.n_resources)
    prefer, worthwhile = plan([policy], replicas, replicas * seconds(policy, first, engine), engine)
    try:
        useful = len(job.ranges) if worthwhile else 1
        blocks = list(parallel_map(job.play_block, job.ranges, workers, useful, prefer=prefer))
    finally:
        job.abandoned.raised = True
    return job.gathered(first, blocks)


@dataclasses.dataclass
class Job:
    """The runs of one simulation, which may be played a block at a time, anywhere and in any order."""

    policy: PolicyFactory
    source: Instance | Callable[[np.random.Generator], Instance]
    entropy: int
    replicas: int
    marks: Indices
    engine: Engine
    n_resources: int
    worth: Worth | None = None
    abandoned: Flag = dataclasses.field(default_factory=Flag)

    @property
    def ranges(self) -> list[range]:
        size = math.ceil(self.replicas / MAX_BLOCKS)
        return [range(start, min(start + size, self.replicas)) for start in range(0, self.replicas, size)]

    def play_block(self, replicas: range) -> Block:
        if built_in(self.policy):
            return self._play(replicas)
        with seeded_globals(self.entropy + replicas.start):  # much published code draws from them
            return self._play(replicas)

    def _play(self, replicas: range) -> Block:
        runs, history, squares, worth = [], np.zeros(()), np.zeros(()), 0.0

        def watch(contexts: Matrix, rows: Indices, arms: Indices) -> None:
            nonlocal worth
            worth += self.worth(contexts, rows, arms) if self.worth else 0.0

        for replica in replicas:
            seed, worth = Seed(self.entropy, replica), 0.0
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
                watch=watch,
            )
            reward = float(loop.reward * instance.max_reward)
            spent = instance.spent_in_user_units(loop.constraint.spent)
            violation = instance.violation(spent)
            worst = instance.worst_violation(loop.constraint, violation)
            runs.append((reward, spent, loop.rounds, worst, violation, worth if self.worth else reward))
            totals = loop.history[:-1] * (instance.max_reward, *instance.cost_unit)
            history, squares = history + totals, squares + totals[:, 0] ** 2
            if self.abandoned.raised:
                break
        return Block._make(
            [*map(np.array, zip(*runs, strict=True)), history, squares, np.array(loop.player.full)]
        )

    def wanted(self, done: int) -> int | None:
        return 0 if self.abandoned.raised else None

    def gathered(self, first: Instance, blocks: Sequence[Block]) -> Simulation:
        """`blocks` are those of all `ranges`, in order."""
        columns, n = list(zip(*blocks, strict=True)), self.replicas
        totals, spent, rounds, worst, violation = map(np.concatenate, columns[:5])
        mean, squares = (sum(column[1:], column[0]) / n for column in columns[6:8])
        errors = np.sqrt(np.maximum(squares - mean[:, 0] ** 2, 0) / (n - 1 or math.nan))
        curve = Curve(self.marks, mean[:, 0], mean[:, 1:])
        return Simulation(first, totals, spent, rounds, curve, worst, violation, errors)


def built_in(config: Any) -> bool:
    return (
        is_built_in(type(config))
        and dataclasses.is_dataclass(config)
        and all(built_in(part) for part in vars(config).values() if callable(part))
    )


def seconds(policy: PolicyFactory, instance: Instance, engine: Engine) -> float:
    """Of one run. Rough figures suffice."""
    if engine == "python" or not built_in(policy):
        return instance.horizon * 10e-6
    return instance.horizon * (instance.problem.n_arms + instance.problem.n_resources) * 10e-9 + 100e-6


def plan(policies: Sequence[PolicyFactory], runs: int, total: float, engine: Engine) -> tuple[str, bool]:
    """Threads or processes for runs of `total` seconds, and whether they repay their start."""
    if engine == "python" or not all(map(built_in, policies)):
        return "processes", total > 1.0
    if total > 2e-3 * runs:  # so most of a run is compiled, with the GIL released
        return "threads", total > 0.02
    return "processes", total > 1.5
