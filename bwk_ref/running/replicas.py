"""Plays replicas alone, or together in the engine's lanes. Either way each has the same draws and result."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bwk_ref.engine.driver import Engine
from bwk_ref.engine.lanes.batch import Batch
from bwk_ref.engine.lanes.layout import Layout
from bwk_ref.engine.lanes.vectors import WIDTH
from bwk_ref.model import Array, Indices, Matrix, PolicyFactory, seeds
from bwk_ref.model.constraints import Account
from bwk_ref.model.instance import Instance
from bwk_ref.running.loop import Loop
from bwk_ref.running.runs import parts, play, start_loop

Worth: TypeAlias = Callable[[Matrix, Indices, Indices], float]
"""A value of the rounds that `play` shows to its `watch`."""
MAX_CONTEXTS = 2**19
"""The numbers in the contexts that are drawn for one chunk. A batch holds two chunks for each lane."""


class Ended(NamedTuple):
    """What the loops of consecutive replicas hold at the end, with a row for each."""

    instance: Instance
    full: bool
    reward: Array
    rounds: Array
    spent: Matrix
    peak: Matrix | float
    history: Array
    worth: Array

    @staticmethod
    def of(instance: Instance, loop: Loop, read: Callable[[object, str], Any], worth: Array) -> Ended:
        """`read(owner, name)` gives a field of `loop`, or of its constraint, for every replica."""
        reward, history, spent = read(loop, "reward"), read(loop, "history"), read(loop.constraint, "spent")
        reached = np.arange(history.shape[1]) < read(loop, "marked")[:, None]
        history = np.where(reached[:, :, None], history, np.column_stack([reward, spent])[:, None])
        peak = read(loop.constraint, "peak") if hasattr(loop.constraint, "peak") else 0.0
        return Ended(instance, loop.player.full, reward, read(loop, "rounds"), spent, peak, history, worth)


def alone(
    policy: PolicyFactory,
    instance: Instance,
    seed: seeds.Seed,
    marks: Indices,
    worth: Worth | None = None,
    engine: Engine = "auto",
    **options: Any,
) -> Ended:
    """One replica. The `options` are `play`'s."""
    value = np.zeros(1)

    def watch(contexts: Matrix, rows: Indices, arms: Indices) -> None:
        value[0] += worth(contexts, rows, arms) if worth else 0.0

    loop = play(policy, instance, seed, engine, marks=marks, watch=watch, **options)
    return Ended.of(instance, loop, lambda owner, name: np.array([getattr(owner, name)]), value)


def _drawn_contexts(instance: Instance) -> int:
    """The numbers in the contexts of a chunk, unless it only names rows of one table."""
    if "contexts" not in instance.features:
        return 0
    table, _, rows, _ = next(instance.chunks(np.random.default_rng(0)))
    return instance.problem.context_size * len(rows) if len(table) == len(rows) else 0


def together(
    policy: PolicyFactory,
    instance: Instance,
    entropy: int,
    replicas: range,
    marks: Indices,
    worth: Worth | None,
    pays: Callable[[Layout], bool] = lambda layout: True,
    abandoned: Callable[[], bool] = lambda: False,
) -> Iterator[Ended]:
    """A batch at a time, or none if `pays` says so. Raises Unfit for what lanes cannot play."""
    problem = instance.problem

    def start(replica: int) -> tuple[Loop, np.random.Generator]:
        rng = seeds.Seed(entropy, replica).stream("policy")
        loop = start_loop(policy, problem, instance.constraint(), rng, True, marks)
        loop.pauses = not isinstance(loop.constraint, Account)
        return loop, rng

    loop, rng = start(0)
    if not pays(layout := Layout(loop)):
        return
    if (drawn := _drawn_contexts(instance)) > MAX_CONTEXTS:
        return
    untouched = seeds.Seed(entropy).stream("policy").bit_generator.state
    alike = rng.bit_generator.state == untouched and set(layout.streams) <= {rng}  # one start serves all
    cells = problem.horizon * problem.n_arms * (problem.n_resources + 1) + drawn + len(layout.words)
    kept: dict[Any, Any] = {}
    size = WIDTH * min(max(2**14 // cells, 1), 16)  # short runs share the cost of a batch
    for asked in (replicas[k : k + size] for k in range(0, len(replicas), size)):
        some = [*asked, *[asked[-1]] * (-len(asked) % WIDTH)]
        streams, values = functools.partial(seeds.streams, entropy, some), np.zeros(len(some))
        batch = Batch([layout] if alike else [Layout(start(k)[0]) for k in some], len(some))
        batch.seed(layout.argument, streams("sampling"))
        if alike and layout.streams:
            batch.seed(layout.streams[rng], streams("policy"))
        for shown in zip(*(parts(instance, own, kept) for own in streams("outcomes")), strict=True):
            (count,) = {len(rows) for *_, rows in shown}
            arms = (
                np.empty((len(some), count), np.int64) if worth else [np.empty(count, np.int64)] * len(some)
            )
            done = batch.play([(*part, layout.argument, own) for part, own in zip(shown, arms, strict=True)])
            if worth:
                values += [
                    worth(z, rows[:k], own[:k])
                    for (z, *_, rows), own, k in zip(shown, arms, done, strict=True)
                ]
            if max(done) < count or abandoned():
                break

        def read(owner: object, name: str, batch: Batch = batch, count: int = len(asked)) -> Array:
            return batch.read(layout.places[id(owner), name])[:count]

        yield Ended.of(instance, loop, read, values[: len(asked)])
