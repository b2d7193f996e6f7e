"""LagrangeCBwLC: inverse-gap weights, the ridge oracle, and the closed form that they give together."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.algorithms.contextual import inverse_gaps
from bwk_ref.learners.tsallis import NEWTON_TOLERANCE
from bwk_ref.model import Array, Matrix
from proofs_check.claims.models import cases, faults, runs
from proofs_check.claims.runs import PACED
from proofs_check.faults import scaled
from proofs_check.framework.claim import Claim, Inequality, halve, loses_at_most, round_off
from proofs_check.framework.means import Expectation
from proofs_check.price_certificate import hard_slack
from proofs_check.stats import azuma


def rule(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    run = parts.certify(setting, rng, runs.tuning(setting, capped=True).dual, bwk.LagrangeCBwLC)
    guess, (_, gamma) = runs.predictions(setting, run), runs.ridge_tuning(setting)
    L = run.priced(guess[:, :, 0], guess[:, :, 1:])
    gaps = (L.max(axis=1, keepdims=True) - L) * (gamma / run.scale)[:, None]
    tolerance = round_off(setting.horizon, gamma) + 2 * NEWTON_TOLERANCE
    yield Inequality.equal(run.p.sum(axis=1), 1, "p sums to 1", tolerance=round_off(L.shape[1]))
    nu = 1 / run.p.max(axis=1, keepdims=True)
    yield Inequality.equal(run.p, 1 / (nu + gaps), "p = 1/(ν + γ·gap/H)", tolerance=tolerance)


def weights(
    bound: Callable[..., Any], rng: np.random.Generator, n: int, gamma: float
) -> Iterator[Inequality]:
    guess, H, p = rng.random(n), 1 + rng.exponential(), np.zeros(n)
    inverse_gaps(guess, gamma / H, 1.0, p)
    tolerance = (round_off(n) + NEWTON_TOLERANCE) * n * (H + H / gamma + gamma)
    worst = 2 * (p - np.eye(n)) * H / (gamma * p)  # row k makes the proof's steps equalities for arm k
    for errors in (*worst, *rng.normal(size=(4, n))):
        mean, allowed = guess - errors, bound(n, gamma, H, p @ (errors / H) ** 2)
        yield Inequality(mean.max() - p @ mean, allowed, "the loss", tolerance=tolerance)


def _weights_bound(n: float, gamma: float, H: float, error: float) -> Any:
    return bwk.LagrangeCBwLC(gamma=gamma).primal_bound(n, 1, H, error)


def _in_order(part: Any, context: Array, arm: int, outcome: Array) -> Matrix:
    guess = np.array(part.predict(context))
    part.update(context, arm, outcome)
    return guess


def _updating_first(part: Any, context: Array, arm: int, outcome: Array) -> Matrix:
    part.update(context, arm, outcome)
    return np.array(part.predict(context))


def ridge(subject: Any, rng: np.random.Generator, contrary: bool, **case: Any) -> Iterator[Inequality]:
    """Feeds it random rows and arms. If `contrary`, each outcome is the sign that it predicts least."""
    (oracle, play_round), setting = subject, cases.Setting(**case)
    problem, T, (r, c) = setting.instance.problem, setting.horizon, setting.tables
    rows, arms = rng.integers(len(r), size=T), rng.integers(problem.null_arm, size=T)
    psi, y = runs.features(setting)[rows], np.dstack([r, c / setting.max_cost])[rows, arms]
    shown = psi if problem.labelled else np.array(setting.contexts)[rows]
    part, guesses = oracle(problem, rng), np.zeros((T, problem.null_arm, y.shape[1]))
    for t, arm in enumerate(arms):
        y[t] = np.where(part.predict(shown[t])[arm] > 0, -1, 1) if contrary else y[t]
        guesses[t] = play_round(part, shown[t], arm, y[t])
    X = (np.eye(problem.null_arm)[arms, :, None] * psi[:, None]).reshape(T, -1)
    theta = np.linalg.solve(np.eye(X.shape[1]) + X.T @ X, X.T @ y)  # it has the tightest bound
    regret = ((y - guesses[np.arange(T), arms]) ** 2 - (y - X @ theta) ** 2).sum(axis=0)
    for lost, size in zip(regret, (theta**2).sum(axis=0), strict=True):
        bound = bwk.Ridge().bound(X.shape[1], T, size)
        yield Inequality(lost, bound, "the squared error", tolerance=round_off(T), vacuous=bound >= T)
    expected = runs.forecasts(psi, arms, y, problem.null_arm)[:, :-1]
    yield Inequality.equal(guesses, expected, "ŷ = ψᵀA⁻¹b/(1 + ψᵀA⁻¹ψ)", tolerance=round_off(T))


def every_run(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
    setting = cases.Setting(**case)
    return runs.primal_steps(setting, parts.certify(setting, rng, runs.tuning(setting, capped=True).dual))


def _allowance(setting: cases.Setting, error: float, noise: float = 0) -> float:
    """Theorem 1 with both regrets' bounds, if Err ≤ `error` and M is `noise` times a step's range."""
    (dual, lam, width, _, _), T, n = runs.tuning(setting, True), setting.horizon, len(setting.rewards[0]) + 1
    reg_p = bwk.LagrangeCBwLC(gamma=runs.ridge_tuning(setting)[1]).primal_bound(n, T, 1 + lam, error)
    reg_d = dual.bound(lam, width, T, lam if np.any(setting.refill) else None)
    return float(hard_slack(reg_p + (1 + 2 * lam) * noise, reg_d, lam, 1))


def closed_form(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Inequality:
    setting = cases.Setting(**case)
    allowance = _allowance(setting, runs.likely_error(setting), azuma(setting.horizon, 1, runs.DELTA))
    opt, reward = bwk.lp_bound(setting.instance).value, parts.run(setting, rng, bwk.Capped()).reward
    return loses_at_most(opt, reward, allowance, "regret", delta=2 * runs.DELTA)


def in_expectation(parts: runs.Parts, rng: np.random.Generator, **case: Any) -> Iterator[Expectation]:
    setting, dual = cases.Setting(**case), bwk.Capped()
    opt, short = bwk.lp_bound(setting.instance).value, replace(setting, horizon=256)
    yield Expectation(
        lambda: opt - parts.run(setting, rng, dual).reward,
        _allowance(setting, runs.ridge_tuning(setting)[0]),
        "regret",
        within=(opt - setting.horizon, opt),
        runs=1_000,
    )
    if setting.contexts is None:
        return
    yield Expectation(
        lambda: runs.squared_errors(short, parts.certify(short, rng, dual)).sum(),
        runs.ridge_tuning(short)[0],
        "Err",
        within=(0, short.horizon),  # with labels, a forecast stays in [0, 1] as the outcomes do
    )


LINEAR = {**cases.TWO_CONTEXTS, "contexts": [[2.0, 0.5], [2.0, 0.5], [-1.0, 0.25], [-1.0, 0.25]]}
TABLES = (cases.GREEDY_TRAP, cases.TWO_CONTEXTS, LINEAR, cases.REFILLING, cases.COVERING)

CLAIMS = [
    Claim(
        "contexts.rule",
        "Recomputed from the raw run: LagrangeCBwLC plays inverse-gap weights at γ/H_t on the Lagrangian of "
        "the ridge forecasts, which know the earlier free rounds alone. The control's γ is 1% too large.",
        rule,
        subject=runs.SHIPPED,
        control=faults.policy_with(rate=lambda rate: rate * 1.01),
        faults={"the payoff regressed, though it moves with q": faults.PAYOFF_REGRESSED},
        source="derived, after Slivkins et al. 2023",
        evidence="pathwise",
        cases=[{**table, "horizon": 500} for table in TABLES],
        search=lambda: cases.settings(horizon=cases.HORIZONS),
        examples=30,
        shrink=halve(least=32),
    ),
    Claim(
        "contexts.weights",
        "Whatever the means, the worst ones included, inverse-gap weights lose at most H((n − 1)/γ + (γ/4) Σ "
        "p(i) ε(i)²) in a round. The control has 0.99(n − 1).",
        weights,
        subject=_weights_bound,
        control=lambda n, *rest: _weights_bound(1 + 0.99 * (n - 1), *rest),
        evidence="pathwise",
        cases=[{"n": n, "gamma": gamma} for n in (2, 3, 20) for gamma in (0.5, 30.0, 10_000.0)],
        repeats=10,
        latex=r"\max \bar L - p \cdot \bar L \leq H\left(\frac{n-1}{\gamma}"
        r" + \frac{\gamma}{4}\sum_i p(i)\,\varepsilon(i)^2\right)",
    ),
    Claim(
        "contexts.ridge",
        "Ridge makes the forecasts of Vovk, Azoury and Warmuth. On every sequence and for every θ, its "
        "squared error exceeds θ's by at most ‖θ‖² + m ln(1 + T/m). The control starts from A = 1.01·I.",
        ridge,
        subject=(bwk.Ridge(), _in_order),
        control=(scaled(bwk.Ridge(), A_inv=1 / 1.01), _in_order),
        faults={"the regression updated before it predicts": (bwk.Ridge(), _updating_first)},
        evidence="pathwise",
        cases=[{**table, "horizon": 300, "contrary": c} for table in TABLES[:3] for c in (False, True)],
        search=lambda: cases.settings(horizon=st.integers(8, 100), contrary=st.booleans()),
        examples=20,
        shrink=halve(),
        latex=r"\sum (y - \hat y)^2 \leq \sum (y - \theta\cdot\psi)^2 + \|\theta\|^2 + m\ln(1 + T/m)",
    ),
    Claim(
        "contexts.every-run",
        "In every round of LagrangeCBwLC the mean payoff lost is within the bound of inverse-gap weights. "
        "With labels and probability 0.99, Err ≤ E′ = (2Ē + (8d + 12) ln((d + 2)/δ))/(1 − 1/e), where Ē = "
        "(d + 1)m(1 + ln(1 + T/m)). The control's γ is a tenth smaller.",
        every_run,
        subject=runs.SHIPPED,
        control=faults.policy_with(rate=lambda rate: rate * 0.9),
        faults={"greedy play": faults.GREEDY, "the context ignored": faults.CONTEXT_IGNORED},
        with_policy=faults.playing,
        evidence="pathwise",
        cases=[{**table, "horizon": 10_000} for table in TABLES],
        repeats=2,
        shrink=halve(least=32),
    ),
    Claim(
        "contexts.closed-form",
        "With labels, hard budgets and probability 0.98, LagrangeCBwLC loses at most (1 + λ)((n − 1)T/γ + "
        "γE′/4) + (1 + 2λ)√(T ln(1/δ)/2) + 1.5 λΓ√T + λ against OPT_LP, with 1 for 1.5 if nothing refills. "
        "The control's plan is a tenth smaller.",
        closed_form,
        subject=runs.SHIPPED,
        control=faults.STINGY,
        faults={"LagrangeBwK, which is blind to contexts": runs.Parts(policy=lambda _: bwk.LagrangeBwK())},
        with_policy=faults.playing,
        cases=[
            {**cases.TWO_CONTEXTS, "horizon": 500_000},
            {**PACED, "horizon": 1_500_000},
            {**cases.GREEDY_TRAP, "horizon": 200_000},
            {**cases.REFILLING, "horizon": 1_000_000},
        ],
    ),
    Claim(
        "contexts.in-expectation",
        "With labels and hard budgets, E[Err] ≤ Ē, and LagrangeCBwLC expects to lose at most (1 + λ)√((n − "
        "1)TĒ) + 1.5 λΓ√T + λ against OPT_LP, with 1 for 1.5 if nothing refills. The control's plan is a "
        "tenth smaller.",
        in_expectation,
        subject=runs.SHIPPED,
        control=faults.STINGY,
        with_policy=faults.playing,
        cases=[{**table, "horizon": 80_000} for table in (cases.TWO_CONTEXTS, PACED)],
        latex=r"\mathbb{E}[\mathrm{OPT}_{LP} - \mathrm{ALG}] \leq (1+\lambda)\sqrt{(n-1)T\bar E}"
        r" + 1.5\lambda\Gamma\sqrt{T} + \lambda",
    ),
]
