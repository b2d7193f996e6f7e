"""Plays the cells of a sweep, each one policy in one setting, in tasks that any worker can take."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from pathlib import Path
from typing import Literal

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from bwk_ref.running import simulation
from bwk_ref.running.simulation import Block, Job
from bwk_ref.running.workers import cores, parallel_map
from proofs_check.experiments.journal import Journal
from proofs_check.experiments.settings import Setting
from proofs_check.framework.progress import now, say, ticking

WORTH_COMPILING = 300_000
"""Rounds of a user's policy. Fewer are interpreted in about the time that compiling takes."""
Status = Literal["done", "declined", "failed", "unfinished"]
Played = list[tuple[range, "Block | tuple[Status, str]"]]


@dataclasses.dataclass(eq=False)
class Cell:
    """Attributes:
    runs: all replicas, once it is done.
    earned: each one's sum of the mean rewards of the arms that it played, or else its reward.
    problems: the refusal or the failure of a block, by its first replica.
    full: whether the policy has full feedback.
    asked: if not, a failure counts as a refusal.
    """

    algorithm: str
    instance: str
    setting: Setting
    job: Job
    blocks: dict[range, Block] = dataclasses.field(default_factory=dict)
    problems: dict[int, tuple[Status, str]] = dataclasses.field(default_factory=dict)
    runs: bwk.Simulation | None = None
    earned: Array = dataclasses.field(default_factory=lambda: np.empty(0))
    full: bool = False
    asked: bool = True

    @property
    def outcome(self) -> tuple[Status, str]:
        """With its reason. That of the earliest replica counts, whichever worker was first."""
        if not self.problems:
            return "done" if self.runs else "unfinished", ""
        status, reason = self.problems[min(self.problems)]
        return (
            ("declined", f"it failed: {reason}")
            if status == "failed" and not self.asked
            else (status, reason)
        )

    @property
    def missing(self) -> list[range]:
        end = 0 if self.runs else min(self.problems, default=self.job.replicas)
        return [part for part in self.job.ranges if part.start < end and part not in self.blocks]

    def add(self, part: range, found: Block | tuple[Status, str]) -> None:
        if not isinstance(found, Block):
            self.problems[part.start] = found
            return
        self.blocks[part] = found
        if sum(map(len, self.blocks)) == self.job.replicas:
            blocks = [self.blocks.pop(each) for each in self.job.ranges]
            self.runs, self.full = self.job.gathered(self.setting.instance, blocks), bool(found.full)
            self.earned = np.concatenate([block.worth for block in blocks])


def _place(error: Exception) -> str:
    """The line of the user's file at which the cause was raised."""
    own = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb((error.__cause__ or error).__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(("bwk_ref.", "proofs_check."))
    ]
    return f" ({Path(own[0][0]).name}, line {dict(own)[own[0][0]]})" if own else ""


def _task(number: int, job: Job, setting: Setting, parts: Sequence[range]) -> tuple[int, Played]:
    """The job comes without its instance, which is pickled once for all the cells that share it."""
    job, played = dataclasses.replace(job, source=setting.instance, worth=setting.worth), Played()
    try:
        for block in job.play_blocks(parts):
            played.append((parts[len(played)], block))
    except bwk.InputError as error:
        played.append((parts[len(played)], ("declined", str(error))))
    except bwk.PolicyError as error:
        played.append((parts[len(played)], ("failed", f"{error}{_place(error)}")))
    return number, played


def _played(
    wanted: dict[Cell, list[range]], workers: int | None, apart: bool = False
) -> Iterator[tuple[Cell, Played]]:
    """As the tasks finish. If `apart`, they are worth other processes however short they are."""
    cells, tasks, runs, total = list(wanted), [], 0, 0.0
    shares = math.ceil(cores(workers, simulation.MAX_BLOCKS) / max(len(cells), 1))
    for number, (cell, parts) in enumerate(wanted.items()):
        each = simulation.seconds(cell.job.policy, cell.setting.instance, cell.job.engine)
        runs, total = runs + (count := sum(map(len, parts))), total + count * each
        job = dataclasses.replace(cell.job, source=None)  # type: ignore[arg-type]
        tasks += [(number, job, cell.setting, some) for some in job.tasks(parts, each, shares)]
    if tasks:
        prefer, gains = simulation.plan([cell.job.policy for cell in cells], runs, total, cells[0].job.engine)
        useful = max(len(tasks), 2) if apart else len(tasks) if gains else 1
        prefer = "processes" if apart else prefer
        for number, played in parallel_map(
            _task, tasks, workers, useful, prefer=prefer, ordered=False, star=True
        ):
            yield cells[number], played


def _surviving(
    cells: Sequence[Cell], workers: int | None, alone: bool = False
) -> Iterator[tuple[Cell, Played]]:
    """If a worker dies, each policy goes on alone, and the one that kills another has failed."""
    try:
        yield from _played({cell: cell.missing for cell in cells if cell.missing}, workers, alone)
    except Exception as error:
        if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":  # Dask's
            raise
        left = [cell for cell in cells if cell.missing]
        if alone:
            for cell in left:
                yield (
                    cell,
                    [(cell.missing[0], ("failed", "its process died, by a crash or for lack of memory"))],
                )
        for name in () if alone else dict.fromkeys(cell.algorithm for cell in left):
            yield from _surviving([cell for cell in left if cell.algorithm == name], workers, True)


def _resume(cells: Sequence[Cell], workers: int | None, journal: Journal) -> None:
    """One kept block of each cell is played again. Unless it comes out the same, the others are dropped.

    That notices what no fingerprint shows, such as a change to a file that the policy reads.
    """
    kept = journal.read({cell: (cell.job, cell.setting) for cell in cells})
    for cell, played in _played({cell: [next(iter(blocks))] for cell, blocks in kept.items()}, workers):
        (part, again), blocks = played[0], kept[cell]
        if isinstance(again, Block) and all(map(np.array_equal, again, blocks[part])):
            for each, block in blocks.items():
                cell.add(each, block)
        else:
            journal.drop(cell)


def play(
    cells: Sequence[Cell],
    workers: int | None,
    journal: Journal | None,
    progress: bool,
    fatal: Callable[[Cell], bool],
) -> None:
    """Fills the cells in. The failure of one that is `fatal` is raised at once."""
    own = [cell for cell in cells if cell.job.engine == "auto" and not simulation.built_in(cell.job.policy)]
    interpreted = Counter[str]()
    for cell in own:
        interpreted[cell.algorithm] += cell.job.replicas * cell.setting.instance.horizon
    for cell in own:
        cell.job.engine = "numba" if interpreted[cell.algorithm] > WORTH_COMPILING else "auto"
    with ticking("sweep") if progress else contextlib.nullcontext():
        if journal:
            _resume(cells, workers, journal)
        left = sum(len(part) for cell in cells for part in cell.missing)
        whole = sum(cell.job.replicas for cell in cells if not cell.problems)
        if progress and left < whole:
            say(f"resuming: {whole - left:,} of {whole:,} runs were kept")
        for cell, played in _surviving(cells, workers):
            left -= sum(map(len, cell.missing))
            for part, found in played:
                if journal and isinstance(found, Block):
                    journal.write(cell, part, found)
                cell.add(part, found)
            left += sum(map(len, cell.missing))
            if cell.outcome[0] == "failed" and fatal(cell):
                raise bwk.PolicyError(f"{cell.algorithm}, on {cell.instance}: {cell.outcome[1]}")
            now.stage = f"{whole - left:,} of {whole:,} runs, last {cell.algorithm} on {cell.instance}"
