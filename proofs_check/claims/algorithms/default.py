"""`recommended.default` beyond the classical model: the rules of its parts, and what its dual guarantees."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array, Matrix
from proofs_check.claims.learners.rules import before
from proofs_check.claims.models import cases, faults, runs
from proofs_check.framework.claim import Claim, Inconclusive, Inequality, halve, round_off
from proofs_check.price_certificate import PricedRun

STAKE = 0.2


def _run(parts: runs.Parts, setting: cases.Setting, rng: np.random.Generator) -> PricedRun:
    chosen: Any = bwk.recommended.default.choose(setting.instance.problem)
    return parts.certify(setting, rng, chosen.dual, lambda dual: replace(chosen, dual=dual))


class Books(NamedTuple):
    """For each free round: √G after it, the share of the deficit that it bears, and the θ that follows."""

    root: Matrix
    share: Matrix
    theta: Matrix
    held: Array
    ceiling: float

    @property
    def next_prices(self) -> Matrix:
        return np.asarray(STAKE * np.expm1(self.theta) / np.where(self.root > 0, self.root, np.inf))


def books(setting: cases.Setting, run: PricedRun) -> Books:
    T, unit, root = setting.horizon, setting.instance.cost_unit, np.sqrt((run.excess**2).cumsum(axis=0))
    held = np.maximum(setting.max_cost - np.array(setting.refill), 0) / unit * ~np.array(setting.soft)
    deficit = held + before(run.played(run.costs)) - before(run.plan)[run.times]
    share, theta, ceiling = deficit / (T - run.times[:, None]), [0 * held], math.log(1 + T / STAKE)
    for step in (run.excess + share) / np.where(root > 0, root, np.inf):
        theta.append(np.minimum(np.maximum(theta[-1] + step, 0), ceiling))
    return Books(root, share, np.array(theta[1:]), held, ceiling)


def _forecast(z: Matrix, labelled: bool, own: Any, y: Matrix) -> tuple[Array, float]:
    """Of the last row of z, from the rows `own` and their outcomes: the mean, and its relative variance."""
    if labelled:
        alike = (z[own] == z[-1]).all(axis=1)
        h = 1 / (alike.sum() + 10)
        return h * (y[alike].sum(axis=0) + 10 * y.mean(axis=0)), h + (10 * h) ** 2 / len(y)
    A = np.diag([10] * (z.shape[1] - 1) + [1e-3]) + z[own].T @ z[own]
    u = np.linalg.solve(A, z[-1])
    return u @ z[own].T @ y, u @ z[-1]


def _remembered(rewards: Array) -> int:
    """The first of an arm's pulls that it has not forgotten."""
    before_each = before(rewards[:, None])[:, 0] / np.maximum(np.arange(len(rewards)), 1)
    surprise, n = (rewards - before_each), np.arange(1, len(rewards) + 1)
    squares = before((surprise**2 * (1 - 1 / n))[:, None])[:, 0]
    alarms = np.flatnonzero(abs(surprise.cumsum() - rewards[0]) > 4 * (np.sqrt(squares) + 4 / 3))
    return int(alarms[0] + _remembered(rewards[alarms[0] :])) if len(alarms) else 0


def optimism(setting: cases.Setting, run: PricedRun) -> Iterator[Inequality]:
    K, T, labelled = run.problem.null_arm, setting.horizon, run.problem.labelled
    z = np.array(setting.contexts or [0] * len(setting.rewards), float)[setting.rows(run.trace)[run.times]]
    z, size = z.reshape(len(z), -1), K * (run.problem.context_size + (not labelled))
    if not labelled:
        past = (z[: t + 1] - z[0] for t in range(len(z)))
        scores = [(x[-1] - x.mean(axis=0)) / (x.std(axis=0) * math.sqrt(z.shape[1]) + 1e-300) for x in past]
        z = np.column_stack([scores, np.ones(len(z))])
    y, blind = np.column_stack([run.played(run.costs), run.played(run.rewards)]), setting.contexts is None
    explore, revisit = 1 if blind else 0.25, 3 if setting.shape else 0.5 if blind else 0.25
    yield Inequality.equal(run.arms[:K], np.arange(K)[: len(y)], "each arm is tried")
    paid = y[:, -1] - (run.q * y[:, :-1]).sum(axis=1)
    last, loss, doubt = np.flatnonzero(run.arms[:K] < K) * (paid[:K] < 0), 0.0, 0
    for t in range(K, len(y)):
        q, usual, (sober, U) = run.q[t], (1 + y[:t, -1].sum()) / (1 + t), np.zeros((2, K + 1))
        for i in range(K):
            own = np.flatnonzero(run.arms[:t] == i)
            own = own[_remembered(y[own, -1]) :] if blind else own
            (mean, w), price = _forecast(z[: t + 1], labelled, own, y[own]), q @ y[own, :-1].mean(axis=0)
            affordable = (T - run.times[t]) * usual / (usual + max(price, 0))
            zw = w * (math.log(1 + affordable * w / size) * explore + doubt / 10)
            variance = y[own].var(axis=0) @ np.append(q, 1) ** 2
            reach = 1 + price - q @ y[:t, :-1].min(axis=0, initial=0)
            sober[i], U[i] = mean[-1] - q @ mean[:-1], math.sqrt(2 * zw * variance) + zw * reach
        hope, arm = (U := U + sober).max(), run.arms[t]
        U[:K] += revisit * usual * (t - last) / (K * math.sqrt(T))
        loss = max(loss, (U.max() - U[arm]) / (1 + q.sum()))
        doubt = 0 if sober.max() + q @ run.problem.pace > 0 else doubt + 1
        if arm < K and paid[t] < hope:
            last[arm] = t
    # The intercept's variance falls from 1,000, which magnifies round-off as much.
    yield Inequality(loss, 0, "the arm is the most hopeful", tolerance=round_off(T, 1e3), gauge=False)


def rule(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    run = _run(parts, setting := cases.Setting(**case), rng)
    kept = books(setting, run)
    theta = np.log1p(run.q[1:] * kept.root[:-1] / STAKE)
    tolerance = round_off(setting.horizon, kept.ceiling)
    yield Inequality.equal(
        np.vstack([run.q[0], theta - kept.theta[:-1]]), 0, "the prices", tolerance=tolerance
    )
    yield from (runs.primal_steps if setting.preview else optimism)(setting, run)


def _jitter(run: PricedRun, kept: Books) -> float:
    """C, which bounds Reg_D against prices of 0."""
    moves = np.vstack([run.q[1:], kept.next_prices[-1]]) - run.q
    return float((moves * (run.excess + kept.share) + run.q * kept.share).sum())


def pacing(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    run = _run(parts, setting := cases.Setting(**case), rng)
    kept, owed = books(setting, run), np.maximum(-run.plan, 0)
    owed[run.times] = 0
    over = run.played(run.costs).cumsum(axis=0) - (run.plan + owed).cumsum(axis=0)[run.times]
    theta = np.log1p(np.vstack([run.q[1:], kept.next_prices[-1]]) * kept.root / STAKE)
    tolerance = round_off(setting.horizon, kept.ceiling)
    covered = np.maximum.accumulate(theta) < kept.ceiling - tolerance
    beyond = (over - kept.root * theta).max(where=covered, initial=0)
    yield Inequality(
        beyond, 0, "the overspend ≤ √G·θ", tolerance=tolerance, gauge=False, vacuous=not covered.any()
    )
    yield Inequality(
        run.dual_regret(0 * kept.held), _jitter(run, kept), "Reg_D ≤ C", tolerance=run.tolerance()
    )


def guarantee(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    run = _run(parts, setting := cases.Setting(**case), rng)
    kept, best, hard = books(setting, run), runs.comparator(setting, run), ~run.problem.soft
    if (np.log1p(run.q[1:] * kept.root[:-1] / STAKE) > kept.ceiling - round_off(1, kept.ceiling)).any():
        yield from runs.primal_steps(setting, run)  # which can still refute the claim
        raise Inconclusive("a price met its ceiling, and then nothing is promised")
    most, opt = kept.root[-1] * kept.ceiling, best.value.sum()
    early = ((most + kept.held) / np.where(hard, run.plan[0], np.inf)).max()
    allowance = _jitter(run, kept) - run.martingale(best) + early * best.value[0]
    yield Inequality(
        opt - run.trace.reward, allowance, "the loss", tolerance=run.tolerance(), vacuous=allowance >= opt
    )
    if not hard.any():
        over = (run.excess.cumsum(axis=0) / most).max()
        yield Inequality(over, 1, "the violation, over √G ln(1 + T/b)")


def _table(seed: int, **options: Any) -> dict[str, Any]:
    """Three arms whose costs differ 30-fold."""
    rng = np.random.default_rng(seed)
    rewards, costs = rng.random((6, 3)) * [1, 0.7, 0.3], rng.random((6, 3, 2)) * [[0.9], [0.2], [0.03]]
    costs[:, :, 1] -= 0.05 * bool(options.get("soft"))
    return {
        "rewards": rewards.tolist(),
        "costs": costs.tolist(),
        "rho": [0.1, 0.05],
        "horizon": 300,
        **options,
    }


LABELS, FEATURES = [0, 1, 2, 0, 1, 0], [[7, 100 + s, s % 2 / 64] for s in range(6)]
MIXED = {"soft": [False, True], "refill": [0.0625, 0], "rho": [0, 0]}
TABLES = [
    _table(0, contexts=LABELS),
    _table(1, contexts=FEATURES),
    _table(2, **MIXED),
    _table(3, shape=[0.5, 1.5]),
    _table(4, **MIXED, contexts=FEATURES, shape=[0, 2]),
    _table(5, **MIXED, preview=True),
    _table(6, soft=True, contexts=LABELS, rho=[0.1, -0.01]),
]
AFFORDABLE = {**cases.TWO_CONTEXTS, "costs": [[[0.5], [0.25]]] * 4}
"""No play takes a price to its ceiling, so the bound applies to every policy."""
DOUBTFUL = [
    {**cases.COVERING, "rho": [0.75, rho], "horizon": 200, "contexts": contexts}
    for rho in (-0.5, -0.9375)
    for contexts in (None, [0, 1])
]
"""Forecasts that lean on the averages cannot keep the constraint, so doubt grows."""
TURNS = {
    **_table(8, shape=[1], sequence=True, horizon=400),
    "rewards": [[0.9, 0.2, 0.3], [0.1, 0.8, 0.3]] * 3,
}
"""The best arm keeps changing, so arms are forgotten."""

CLAIMS = [
    Claim(
        "recommended-default.rule",
        "Recomputed from the raw run: the prices are ScaleFree's, and each arm is the best reply under a "
        "preview, and otherwise OptimisticLagrange's. The control's deficit leaves out what the stopping "
        "rule holds back.",
        rule,
        subject=runs.SHIPPED,
        control=faults.dual_with(D=lambda D: 0 * D),
        evidence="pathwise",
        cases=[*TABLES, TURNS, *DOUBTFUL],
        shrink=halve(least=32),
    ),
    Claim(
        "recommended-default.pacing",
        "On every run, a resource's spend beyond its plan is at most √G·θ until θ meets its ceiling, and the "
        "prices' regret against 0 is at most C. The control's plan is a fiftieth larger.",
        pacing,
        subject=runs.SHIPPED,
        control=faults.dual_with(rho=lambda rho: rho * 1.02),
        evidence="pathwise",
        cases=TABLES,
        search=lambda: cases.settings(3, 3, 3, horizon=cases.HORIZONS, contexts=None, preview=True),
        examples=30,
        shrink=halve(least=32),
        latex=r"\sum_{s \le t} (c_s - \rho_s) \leq \sqrt{G_t}\,\theta_{t+1}",
    ),
    Claim(
        "recommended-default.preview",
        "On i.i.d. input with a preview, on every run in which no θ meets its ceiling, it loses at most "
        "C − M and the rounds that √G ln(1 + T/b) and the reserve pay for. Soft constraints alone are never "
        "violated by more than √G ln(1 + T/b). The control's plan is a tenth smaller.",
        guarantee,
        subject=runs.SHIPPED,
        control=faults.STINGY,
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[
            {**table, "preview": True, "horizon": 50_000}
            for table in (
                AFFORDABLE,
                cases.ALLOCATION,
                cases.TWO_CONTEXTS,
                cases.ROI,
                cases.COVERING,
                _table(7),
            )
        ],
    ),
]
