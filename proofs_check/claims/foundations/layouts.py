"""How states are laid out for compiled code, and how rounds are cut into blocks."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ldexp
from types import SimpleNamespace
from typing import Any
from unittest import mock

import numpy as np

import bwk_ref as bwk
from bwk_ref.engine.driver import Driver
from bwk_ref.engine.memory import ArrayKind, Memory, Unfit, fits
from bwk_ref.engine.state import state
from bwk_ref.model import Array
from bwk_ref.running.runs import parts
from proofs_check.claims.foundations.compare import on_valid_input, same
from proofs_check.framework.claim import Claim, Inconclusive, Inequality, round_off


@state
class _Fields:
    """A slice is read through its strides, and an entry through the shape."""

    cube: Any
    flags: Any
    rng: Any
    count: Any
    total: Any  # it starts as an integer
    odd: bool = False

    def play(self, given: Array, out: Array) -> int:
        self.count, self.total, self.odd = self.count - 1, self.total + given[0], not self.odd
        out[0] = self.cube[:, 1, 2][1] + self.cube[1, :, 2][2] + self.cube[1, 2][3] + self.flags[:, 1][2]
        out[1] = ldexp(given[1], int(self.count)) + self.rng.random()
        return len(out)


def _laid_out(root: _Fields) -> bool:
    try:
        return bool(Memory(root).address)
    except Unfit:
        return False


def kernels(change: Callable[[Any], Any], rng: np.random.Generator) -> Iterator[Inequality]:
    from numba import config

    flags, given, outs = np.arange(6).reshape(3, 2) == 5, rng.random(2), np.zeros((2, 2))
    right = _Fields(rng.integers(999, size=(2, 3, 4), dtype=np.int32), flags, rng, np.int32(-3), 0)
    found, inner = change(copy.deepcopy(right)), replace(right)
    with mock.patch("bwk_ref.engine.compiler._cached", side_effect=OSError):  # so that it is compiled now
        driver = Driver(found, (ArrayKind("d", 1),) * 2, "numba", 0)
    if not (driver.kernel or config.DISABLE_JIT):  # the cause may lie with the machine
        raise Inconclusive("the compiler failed, so a built-in state was left to the interpreter")
    driver.play([given], [outs[0]]), right.play(given, outs[1])
    ends = (
        [*out, x.count, x.total, x.odd, x.rng.random()] for x, out in zip((found, right), outs, strict=True)
    )
    yield same(next(ends), next(ends), "the interpreter's numbers")
    for value in (flags.T, flags.astype(complex), np.ma.array(flags), [1], "a", None, same, np.complex64(1)):
        yield Inequality.true(not (fits(value) or _laid_out(replace(right, cube=value))), "no other value is")
    for cube, count, fit in (
        (inner, 1, True),
        (inner, inner, False),
        (SimpleNamespace(), 1, False),
        (2**63, 1, False),
    ):
        yield same(
            _laid_out(replace(right, cube=cube, count=count)), fit, "nor is a shared or a user's state"
        )


class _Watching(list[Array]):
    arm: int

    def act(self, context: Array) -> int:
        self.append(context)
        return self.arm

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        pass


@on_valid_input
def blocks(cells: int, rng: np.random.Generator, K: int, d: int, m: int, rows: int) -> Iterator[Inequality]:
    r, c, z = rng.random((rows, K)), rng.uniform(0.9, 1, (rows, K, d)), rng.random((rows, m))
    size, seed, seen = (K + 1) * (d + 1), int(rng.integers(2**62)), _Watching()
    for iid, times in ((bwk.Bernoulli(r[0], c[0], 1, 10**9), 1), (bwk.Stochastic(r, c, 1, 10**9), 16)):
        chunk, length = next(iid.chunks(rng)), min(max(times * cells // size, 1), 2**14)
        yield same(len(chunk.rows), length, "a chunk, on which a seed's outcomes depend")
    yield Inequality.true(not (chunk.rewards.flags.writeable or chunk.costs.flags.writeable), "it is fixed")
    T, seen.arm = min(18 * (cells // size + 1), 400), K - 1
    made = bwk.Stochastic(r, c, 0.6 * T, T, np.ones(rows), contexts=z)
    trace = bwk.run(lambda *_: seen, made, seed, engine="python")
    met, (rewards, _) = trace.sequence(), map(np.concatenate, zip(*trace.played(), strict=True))
    yield same(seen, np.asarray(met.contexts)[: trace.rounds], "each round shows its context")
    yield same(rewards, met.rewards[: trace.rounds, K - 1], "the rounds played")
    yield same(trace.curve([*range(1, trace.rounds + 1)]).reward, rewards.cumsum(), "the curve", round_off(T))
    yield same(met.rewards, np.vstack([x.rewards[x.rows] for x in met.chunks(rng)]), "a sequence's rounds")
    previewed, most = bwk.Stochastic(r, c, 1, T, contexts=z, preview=True), max(cells // (m + size), 1)
    shown = [(len(table), len(order)) for table, *_, order in parts(previewed, rng, {})]
    chunks = [min(length, T - t) for t in range(0, T, length)]
    pieces = [(min(most, each - t),) * 2 for each in chunks for t in range(0, each, most)]
    right = [(rows, each) for each in chunks] if rows <= min(16 * most, T) else pieces
    yield same(shown, right, "a small table's previews are laid out whole, and others in few parts")


SHAPES = (1, 1, 1, 3), (99, 19, 1, 70), (40, 30, 2_000, 3), (40, 30, 2_000, 50), (999, 140, 2, 2)
CLAIMS = [
    Claim(
        "engine.layout",
        "A built-in state is compiled, and not left to the interpreter, and its arrays, numbers and draws "
        "act as they do there. No other state is laid out. The control's counter is one ahead.",
        kernels,
        subject=lambda root: root,
        control=lambda root: replace(root, count=root.count + 1),
        evidence="exact",
    ),
    Claim(
        "model.blocks",
        "For tables of any shape, outcomes are drawn and shown 2¹⁷ at a time, or 16 times as many if they "
        "are only named, in at most 2¹⁴ rounds, and a run's contexts and rewards carry on from block to "
        "block. The control has a sixteenth more.",
        blocks,
        subject=2**17,
        control=2**17 + 2**13,
        evidence="exact",
        cases=[{"K": K, "d": d, "m": m, "rows": rows} for K, d, m, rows in SHAPES],
    ),
]
