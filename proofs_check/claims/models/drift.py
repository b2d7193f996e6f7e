"""The sliding window: its rule, and each step of its bound, on noisy outcomes whose means move in phases."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check.claims import generators
from proofs_check.claims.models import cases, faults, runs
from proofs_check.framework.claim import Case, Claim, Inequality, halve, round_off


def _recent(values: Array, w: int) -> Array:
    """For each round, the sum over the w rounds before it."""
    sums: Array = values.cumsum(axis=0) - values
    sums[w:] -= sums[:-w].copy()
    return sums


class Windows:
    """A run on coin flips with the case's means, and the real arms' averages and radii in its free rounds."""

    def __init__(self, parts: runs.Parts, rng: np.random.Generator, window: int, **case: Any) -> None:
        setting = cases.Setting(**case)
        T, d, (r, c) = setting.horizon, len(setting.rho), setting.tables
        top = np.append(1.0, np.full(d, setting.max_cost))
        means = np.dstack([r, c])[generators.phase_of_round(len(r), T), :-1]
        drawn = np.sign(means) * top * (rng.random(means.shape) * top < abs(means))
        noisy = replace(setting, rewards=drawn[:, :, 0], costs=drawn[:, :, 1:], contexts=None)
        self.w = w = min(window, T)
        self.policy = functools.partial(bwk.SlidingWindow, window, delta=runs.DELTA)
        self.run = run = parts.certify(noisy, rng, runs.tuning(setting, capped=True).dual, self.policy)
        unit, t = np.append(1.0, noisy.instance.cost_unit), run.times
        self.means, pulled = means / unit, (run.trace.arms[:, None] == np.arange(means.shape[1]))[:, :, None]
        self.ranges = np.append(1.0, 1 + (np.full(d, setting.refill) + setting.soft > 0))
        pulls, totals = _recent(1.0 * pulled, w)[t], _recent(pulled * drawn, w)[t] / unit
        self.averages = np.where(pulls > 0, totals / np.maximum(pulls, 1), 1 - self.ranges / 2)
        self.log = math.log(2 * (d + 1) * r.shape[1] * T * w / runs.DELTA)
        self.radii = np.minimum(np.sqrt(self.log / np.maximum(2 * pulls[:, :, 0], 1)), 1)
        self.H = 1 + run.q @ self.ranges[1:]

    def payoffs(self, outcomes: Array, bonus: Any = 0) -> Array:
        """r − q·c and the bonus, and 0 for null."""
        priced = outcomes[:, :, 0] - np.einsum("tij,tj->ti", outcomes[:, :, 1:], self.run.q) + bonus
        return np.pad(priced, ((0, 0), (0, 1)))


def rule(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    seen, n, d = Windows(parts, rng, **case), len(case["rewards"][0]) + 1, len(case["rho"])
    index = seen.payoffs(seen.averages, seen.H[:, None] * seen.radii)
    missed, tolerance = index.max(axis=1) - seen.run.played(index), round_off(len(seen.means), seen.H.max())
    yield Inequality(missed.max(), 0, "the largest index is played", tolerance=tolerance, gauge=False)
    unset: Any = bwk.SlidingWindow(delta=runs.DELTA)(seen.run.problem, rng)
    yield Inequality.equal(unset.w, seen.policy().best_window(n, d, case["horizon"], 1), "by default P = 1")
    for T, P in ((case["horizon"], 0.5), (10**6, 3)):
        tuned = math.cbrt((T / P) ** 2 * math.log(2 * (d + 1) * n * T * T / runs.DELTA) * n / 2)
        yield Inequality.equal(
            seen.policy().best_window(n, d, T, P), min(math.ceil(tuned), T), "the tuned window"
        )


def bound(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    seen = Windows(parts, rng, **case)
    run, w, (T, real, outcomes), delta = seen.run, seen.w, seen.means.shape, runs.DELTA
    changes = abs(np.diff(seen.means, axis=0, append=seen.means[-1:])).max(axis=(1, 2))
    bias, today, tolerance = _recent(changes, w)[run.times], seen.means[run.times], run.tolerance()
    strays = (abs(seen.averages - today) / seen.ranges).max(axis=2) - seen.radii - bias[:, None]
    yield Inequality(strays.max(), 0, "steps 1 and 2", delta=delta, tolerance=tolerance, gauge=False)
    mean, radius = seen.payoffs(today), run.played(np.pad(seen.radii, ((0, 0), (0, 1))))
    loss = mean.max(axis=1) - run.played(mean)
    beyond = (loss - 2 * seen.H * (radius + bias)).max()
    yield Inequality(beyond, 0, "step 3", delta=delta, tolerance=tolerance, gauge=False)
    radii = math.ceil(T / w) * (real + 1 + math.sqrt(2 * seen.log * (real + 1) * w))
    yield Inequality(radius.sum(), radii, "step 4", vacuous=radii >= T)
    allowed = seen.policy().primal_bound(real + 1, outcomes - 1, T, w, seen.H.max(), changes.sum())
    yield Inequality(
        loss.sum(), allowed, "the loss", delta=delta, vacuous=allowed >= np.ptp(mean, axis=1).sum()
    )


@st.composite
def _slow_drift(draw: st.DrawFn) -> Case:
    """Long enough for the bound to say something: few changes, a clear best arm, and prices that stay low."""
    horizon, window = st.integers(60_000, 80_000), st.integers(4_000, 6_000)
    low, paces = st.sampled_from([0.0, 0.5, 0.25]), st.sampled_from([0.75, 0.625])
    case = draw(generators.tables(3, 2, 2, uses=low, paces=paces, horizon=horizon, window=window))
    for rewards in case["rewards"]:
        rewards[draw(st.integers(0, len(rewards) - 1))] = 1.0
    return {**case, "sequence": True}


SWAP = {
    "rewards": [[1, 0.125], [0.25, 0.875]],
    "costs": [[[0.25], [0.25]]] * 2,
    "rho": [1.0],
    "sequence": True,
}
FADE = {**SWAP, "rewards": [[1, 0.5]] * 3 + [[0, 0.5]], "costs": [[[0.25], [0.25]]] * 4}

CLAIMS = [
    Claim(
        "drift.rule",
        "Recomputed from the raw run: SlidingWindow plays the largest r̂ − q·ĉ + H·rad, from each arm's "
        "pulls in the last w rounds, forced ones counted. The control's window is one round shorter.",
        rule,
        subject=runs.SHIPPED,
        control=faults.policy_with(w=lambda w: max(w - 1, 1)),
        faults={"a window of pulls, not rounds": faults.WINDOW_OF_PULLS},
        evidence="pathwise",
        cases=[
            {**table, "horizon": 1_000, "window": 200, "sequence": True}
            for table in (SWAP, {**cases.SWITCH, "shape": [0.25, 1.75]}, cases.REFILLING, cases.COVERING)
        ],
        search=lambda: cases.settings(horizon=cases.HORIZONS, sequence=True, window=st.integers(1, 100)),
        examples=25,
        shrink=halve(least=32),
    ),
    Claim(
        "drift.window",
        "If the means change by P in all, then with probability 0.99 SlidingWindow loses at most 2 max H_t "
        "(⌈T/w⌉(n + √(2ℓnw)) + wP) of mean payoff to each round's best arm, and each step of the proof "
        "holds. The control drops the bonus.",
        bound,
        subject=runs.SHIPPED,
        control=faults.policy_with(ell=lambda _: 0.0),
        faults={"no window": runs.Parts(policy=lambda policy: replace(policy, window=10**6))},
        with_policy=faults.playing,
        cases=[
            {**SWAP, "horizon": 60_000, "window": 5_000},
            {**FADE, "horizon": 20_000, "window": 2_000},
            {**cases.SWITCH, "horizon": 10_000, "window": 1_000},
        ],
        search=lambda: generators.mostly(
            _slow_drift(), cases.settings(horizon=400, sequence=True, window=st.integers(1, 400))
        ),
        examples=12,
        latex=r"\sum_t (\max \bar L_t - \bar L_t(I_t)) \leq 2\max_t H_t"
        r"\left(\lceil T/w\rceil (n + \sqrt{2\ell n w}) + wP\right)",
    ),
]
