"""Each learner's regret, recomputed from the raw run, is within the bound that it carries."""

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
from bwk_ref.numerics import point_mass
from proofs_check import stats
from proofs_check.certificate import best_total
from proofs_check.claims import generators
from proofs_check.claims.learners import rules
from proofs_check.faults import as_policy, scaled
from proofs_check.framework.claim import Case, Claim, Inequality, halve, round_off
from proofs_check.recording.lone_learner import Alone, free, recorded

DELTA = 0.01
REPLICAS = 2_000


def gains_of(phases: list[list[list[float]]], horizon: int) -> Array:
    """Phases of equal length, each of which cycles through its rows."""
    length = horizon // len(phases)
    return np.vstack(
        [np.tile(np.array(cycle, float), (length // len(cycle) + 1, 1))[:length] for cycle in phases]
    )


def _best_and_worst(gains: Array) -> tuple[float, float]:
    """The best action's total, and the largest regret possible."""
    best = best_total(gains)
    return best, best - float(functools.reduce(np.minimum, gains.T).sum())


def pathwise(config: Any, learner: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    gains = gains_of(**case)
    (T, n), (best, worst) = gains.shape, _best_and_worst(gains)
    regret, bound = best - np.sum(recorded(learner, gains, rng).p * gains), config.bound(n, T)
    return Inequality(regret, bound, "regret", tolerance=round_off(T * n), vacuous=bound >= worst)


def realised(config: Any, learner: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    gains = gains_of(**case)
    (T, n), (best, worst) = gains.shape, _best_and_worst(gains)
    arms = bwk.run(Alone(learner), free(gains), rng).arms
    regret, bound = best - gains[np.arange(T), arms].sum(), config.bound(n, T, DELTA)
    return Inequality(regret, bound, "regret", delta=DELTA, vacuous=bound >= worst)


def _in_expectation(regrets: Array, width: float, bound: float, worst: float) -> Inequality:
    bound += stats.mean_margin(regrets, width, DELTA)
    return Inequality(regrets.mean(), bound, "mean regret", delta=DELTA, vacuous=bound >= worst)


def pseudo(config: Any, learner: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    gains = gains_of(**case)
    (T, n), (best, worst) = gains.shape, _best_and_worst(gains)
    totals = bwk.simulate(Alone(learner), free(gains), REPLICAS, rng, workers=1).totals
    return _in_expectation(best - totals, T, config.bound(n, T), worst)


def independent(
    learner: Any, rng: np.random.Generator, means: list[float], horizon: int
) -> Iterator[Inequality]:
    instance, best = bwk.Bernoulli(means, [0] * len(means), horizon, horizon), max(means)
    regrets = best * horizon - bwk.simulate(Alone(learner), instance, REPLICAS, rng, workers=1).totals
    config, gaps = bwk.UCB1(), [best - mean for mean in means if mean < best]
    bound = min(config.gap_bound(gaps, horizon), config.bound(len(means), horizon))
    yield _in_expectation(regrets, horizon, bound, max(gaps) * horizon)


class _Greedy(bwk.UCB1):
    """UCB1 with its confidence term dropped."""

    def act(self) -> Array:
        point_mass(int(np.where(self.N > 0, self.G / np.maximum(self.N, 1.0), math.inf).argmax()), self.p)
        return self.p


@st.composite
def _cycles(draw: st.DrawFn, horizon: int) -> Case:
    n = draw(st.integers(2, 4))
    row = st.lists(generators.QUARTERS, min_size=n, max_size=n)
    phases = draw(st.lists(st.lists(row, min_size=1, max_size=3), min_size=1, max_size=3))
    return {"phases": phases, "horizon": horizon}


WINNER, LAST_WINS = [[[1, 0, 0]]], [[[0, 1]]]
ALTERNATING = [[[1, 0], [0, 1]]]
SWITCH = [[[1, 0, 0.5]], [[0, 1, 0.5]], [[0, 1, 0.5]], [[0, 1, 0.5]]]
TIGHT = [[[1, 0], [0, 1]]] * 49 + [[[1, 0]]]
"""Alternating gains cost the term that grows with the rate, and then a winner costs the one that falls."""


def bound_claim(name: str, source: str, config: Any, latex: str, near_miss: Any = None) -> Claim:
    evaluate, what, horizon, examples = {
        "pathwise": (pathwise, "On every sequence, the regret of the distributions", 4_000, 40),
        "realised": (realised, "With probability 0.99, the regret of the actions sampled", 100_000, 10),
        "pseudo": (
            pseudo,
            "The expected regret, estimated from 2,000 runs at an error rate of 0.01,",
            4_000,
            0,
        ),
    }[config.guarantee]
    shapes = (WINNER, SWITCH, LAST_WINS, ALTERNATING)[: 4 if examples else 2]
    claim = Claim(
        f"learner.{name}.regret",
        f"{what} is at most the bound that {config!r} carries.",
        functools.partial(evaluate, config),
        subject=config,
        with_policy=as_policy,
        source=source,
        evidence="pathwise" if config.guarantee == "pathwise" else "statistical",
        cases=[{"phases": phases, "horizon": horizon} for phases in shapes],
        search=functools.partial(_cycles, horizon) if examples else None,
        examples=examples,
        shrink=halve(),
        latex=rf"\mathrm{{Reg}} \leq {latex}",
    )
    if near_miss is None:
        rule = f"learner.{name.removesuffix('-plain')}.rule"
        return replace(claim, paired=next(each for each in rules.CLAIMS if each.id == rule))
    statement = f"{claim.statement} The control's rate is a quarter larger."
    cases = [*claim.cases, {"phases": TIGHT, "horizon": 200_000}]
    return replace(claim, statement=statement, control=near_miss, cases=cases)


BUBECK, ZIMMERT = "Bubeck, Cesa-Bianchi 2012", "Zimmert, Seldin 2021"
CLAIMS = [
    bound_claim("hedge", "textbook", bwk.Hedge(), r"\sqrt{T \ln n / 2}", scaled(bwk.Hedge(), eta=1.25)),
    bound_claim(
        "adahedge",
        "de Rooij et al. 2014",
        bwk.AdaHedge(),
        r"\sqrt{T \ln n} + 2",
        scaled(bwk.AdaHedge(), log_n=1.25**2),  # Δ grows with the rate
    ),
    bound_claim(
        "gradient-descent",
        "textbook",
        bwk.GradientDescent(),
        r"\sqrt{(n-1)T}",
        scaled(bwk.GradientDescent(), eta=1.25),
    ),
    bound_claim("exp3", BUBECK, bwk.Exp3(), r"\sqrt{2Tn \ln n}"),
    bound_claim("exp3-p", BUBECK, bwk.Exp3P(), r"5.15 \sqrt{Tn \ln(n/\delta)}"),
    bound_claim(
        "exp3-ix",
        "Lattimore, Szepesvári",
        bwk.Exp3IX(),
        r"\sqrt{8Tn \ln(n+1)} + \sqrt{\frac{Tn}{2\ln(n+1)}} \ln\frac{1}{\delta} + \ln\frac{n+1}{\delta}",
    ),
    bound_claim("tsallis-inf", ZIMMERT, bwk.TsallisINF(), r"2\sqrt{nT} + 14n\ln T + 16"),
    bound_claim("tsallis-inf-plain", ZIMMERT, bwk.TsallisINF(False), r"4\sqrt{nT} + 1"),
    Claim(
        "learner.ucb1.regret",
        "On independent gains, the expected regret is at most 8 Σ ln T/Δ + (1 + π²/3) Σ Δ. The control drops "
        "the confidence term.",
        independent,
        subject=bwk.UCB1(),
        control=_Greedy(),
        with_policy=as_policy,
        source="Auer et al. 2002",
        cases=[{"means": [0.3, 0.6], "horizon": 8_000}, {"means": [0.9, 0.1, 0.4], "horizon": 4_000}],
        latex=r"\mathbb{E}[\mathrm{Reg}] \leq \sum_{\Delta_a>0} 8\ln T/\Delta_a + (1 + \pi^2/3) \Delta_a",
    ),
]
