"""Many independent runs, through joblib."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import itertools
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from bwk_ref.engine.driver import Engine
from bwk_ref.engine.lanes import batch
from bwk_ref.engine.lanes.vectors import WIDTH
from bwk_ref.engine.state import is_built_in
from bwk_ref.model import Array, Indices, PolicyFactory, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Instance
from bwk_ref.model.seeds import RngLike, Seed, seeded_globals
from bwk_ref.running import results
from bwk_ref.running.plots import Curve
from bwk_ref.running.replicas import Ended, Worth, alone, together
from bwk_ref.running.results import Simulation
from bwk_ref.running.runs import check_arguments
from bwk_ref.running.workers import cores, parallel_map

MAX_REPLICAS = 10**8
MAX_BLOCKS = 64
"""Replicas are summed in blocks that depend on their number alone, so any workers give the same bits."""
TASK_SECONDS = 0.2
"""Of the runs that a worker is given at once, if they were played one by one."""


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
    each = seconds(policy, first, engine)
    prefer, worthwhile = plan([policy], replicas, replicas * each, engine)
    useful = len(job.ranges) if worthwhile else 1
    tasks = job.tasks(job.ranges, each, cores(workers, useful))
    try:
        blocks = list(itertools.chain(*parallel_map(job.play_all, tasks, workers, useful, prefer=prefer)))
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

    def tasks(self, parts: Sequence[range], each: float, workers: int) -> list[Sequence[range]]:
        """Blocks that fill the lanes together, if that leaves some for all workers. A run takes `each` s."""
        size = len(parts[0])
        step = WIDTH // math.gcd(WIDTH, size) if built_in(self.policy) and size < 8 * WIDTH else 1
        step = min(step * math.ceil(TASK_SECONDS / (step * size * each)), math.ceil(len(parts) / workers))
        return [parts[k : k + step] for k in range(0, len(parts), step)]

    def play_blocks(self, parts: Sequence[range]) -> Iterator[Block]:
        ours = built_in(self.policy)
        follow = ours and all(a.stop == b.start for a, b in itertools.pairwise(parts))
        runs = self._runs(range(parts[0].start, parts[-1].stop)) if follow else None
        for part in parts:
            # Much published code draws from the global generators.
            with contextlib.nullcontext() if ours else seeded_globals(self.entropy + part.start):
                kept, history, squares = [], np.zeros(()), np.zeros(())
                for *run, totals, square in itertools.islice(runs or self._runs(part), len(part)):
                    kept.append(run)
                    history, squares = history + totals, squares + square
            if self.abandoned.raised:
                return
            full, *columns = map(np.array, zip(*kept, strict=True))
            yield Block._make([*columns, history, squares, np.array(full[-1])])

    def play_all(self, parts: Sequence[range]) -> list[Block]:
        return list(self.play_blocks(parts))

    def _runs(self, replicas: range) -> Iterator[tuple[Any, ...]]:
        """For each, whether it had full feedback, and then its part of a Block."""
        for ended in self._ended(replicas):
            instance, full, reward, rounds, spent, _, history, worth = ended
            reward, spent = reward * instance.max_reward, instance.spent_in_user_units(spent)
            violation = instance.violation(spent)
            totals = history[:, :-1] * (instance.max_reward, *instance.cost_unit)
            rounds, worst = rounds.astype(np.int64), instance.worst_violation(ended, violation)
            columns = reward, spent, rounds, worst, violation, worth if self.worth else reward
            yield from zip(itertools.repeat(full), *columns, totals, totals[:, :, 0] ** 2)
            if self.abandoned.raised:
                return

    def _ended(self, replicas: range) -> Iterator[Ended]:
        source, policy = self.source, self.policy
        fits = built_in(policy) and self.engine in ("auto", "numba") and len(replicas) > WIDTH // 2
        if fits and isinstance(source, Instance) and is_built_in(type(source)):
            each = seconds(policy, source, self.engine)
            pays = functools.partial(batch.pays, now=each * len(replicas), in_all=each * self.replicas)
            try:
                given = policy, source, self.entropy, replicas, self.marks, self.worth
                for ended in together(*given, pays, lambda: self.abandoned.raised):
                    replicas = replicas[len(ended.reward) :]
                    yield ended
            except Exception:  # a refusal; or an error, which is then raised as `run` would raise it
                logging.getLogger("bwk_ref").debug("bwk-ref: playing replicas one by one", exc_info=True)
        yield from map(self._alone, replicas)

    def _alone(self, replica: int) -> Ended:
        seed = Seed(self.entropy, replica)
        instance = self.source(seed.stream("instance")) if callable(self.source) else self.source
        if instance.problem.n_resources != self.n_resources:
            raise InputError(f"replica {replica} has another number of resources than replica 0")
        options = {"replicas": self.replicas, "wanted": lambda done: 0 if self.abandoned.raised else None}
        return alone(self.policy, instance, seed, self.marks, self.worth, self.engine, **options)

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
    return instance.horizon * (instance.problem.n_arms + instance.problem.n_resources) * 15e-9 + 200e-6


def plan(policies: Sequence[PolicyFactory], runs: int, total: float, engine: Engine) -> tuple[str, bool]:
    """Threads or processes for runs of `total` seconds, and whether they repay their start."""
    if engine == "python" or not all(map(built_in, policies)):
        return "processes", total > 1.0
    if total > 2e-3 * runs:  # so most of a run is compiled, with the GIL released
        return "threads", total > 0.02
    return "processes", total > 1.5
