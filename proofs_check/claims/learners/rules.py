"""Each learner plays its paper's distribution, recomputed here from the raw run.

A regret bound is loose by a constant, so it cannot tell a learner from a near relative. These claims can.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array, Indices
from proofs_check.faults import altered, scaled
from proofs_check.framework.claim import Claim, Inequality, halve, round_off
from proofs_check.recording import lone_learner

Rule = Callable[[Array, Array, Indices], Array]
"""(gains, the distributions played, the actions played) -> the distributions that the paper prescribes."""


def before(rows: Array) -> Array:
    """The sums of the rows before each round."""
    return np.vstack([np.zeros(rows.shape[1]), rows[:-1].cumsum(axis=0)])


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def hedge(g: Array, p: Array, arms: Indices, rate: float | None = None) -> Array:
    return softmax((rate or math.sqrt(8 * math.log(g.shape[1]) / len(g))) * before(g))


def adahedge(g: Array, p: Array, arms: Indices) -> Array:
    gap, rows = 0.0, []
    for gain, total in zip(g, before(g), strict=True):
        if gap == 0:
            weights = (total == total.max()) / np.sum(total == total.max())
            mix = (total + gain).max() - total.max()
        else:
            eta = math.log(len(gain)) / gap
            weights = softmax(eta * total)
            mix = (np.logaddexp.reduce(eta * (total + gain)) - np.logaddexp.reduce(eta * total)) / eta
        gap += max(mix - weights @ gain, 0) if np.ptp(gain) else 0
        rows.append(weights)
    return np.array(rows)


def gradient_descent(
    g: Array, p: Array, arms: Indices, scale: float = 1, start: float = 0, rate: float = 0
) -> Array:
    T, d = len(g), g.shape[1] - 1
    moved = p[:-1, :d] + (rate or scale / math.sqrt(d * T)) * (g[:-1, :d] - g[:-1, d:])
    excess = (np.sort(moved)[:, ::-1].cumsum(axis=1) - 1) / np.arange(1, d + 1)
    y = np.vstack([np.full(d, start / d), np.maximum(moved - excess.max(axis=1, initial=0)[:, None], 0)])
    return np.column_stack([y, 1 - y.sum(axis=1)])


def _importance(values: Array, p: Array, arms: Indices) -> Array:
    return np.divide(values, p, out=np.zeros_like(p), where=np.arange(p.shape[1]) == arms[:, None])


def exp3(g: Array, p: Array, arms: Indices) -> Array:
    T, n = g.shape
    return softmax(-math.sqrt(2 * math.log(n) / (T * n)) * before(_importance(1 - g, p, arms)))


def exp3_ix(g: Array, p: Array, arms: Indices) -> Array:
    T, n = g.shape
    eta = math.sqrt(2 * math.log(n + 1) / (T * n))
    return softmax(-eta * before(_importance(1 - g, p + eta / 2, arms)))


def exp3_p(g: Array, p: Array, arms: Indices) -> Array:
    T, n = g.shape
    root, beta = math.sqrt(math.log(n) / (T * n)), math.sqrt(math.log(n / 0.01) / (T * n))
    gamma = min(1.05 * n * root, 1)
    weights = softmax(0.95 * root * before(_importance(g, p, arms) + beta / p))
    return np.asarray((1 - gamma) * weights + gamma / n)


def tsallis(g: Array, p: Array, arms: Indices, reduced: bool = True) -> Array:
    eta = (4 if reduced else 2) / np.sqrt(np.arange(1, len(g) + 1))[:, None]
    baseline = 0.5 * (reduced & (p >= eta * eta))
    losses = before(_importance(1 - g - baseline, p, arms) + baseline)
    high = losses.min(axis=1, keepdims=True) - 2 / eta
    low = high - 2 * math.sqrt(g.shape[1]) / eta
    for _ in range(60):  # bisection on z
        z = (low + high) / 2
        weights: Array = 4 / (eta * (losses - z)) ** 2
        over = weights.sum(axis=1, keepdims=True) > 1
        low, high = np.where(over, low, z), np.where(over, z, high)
    return weights


def ucb1(g: Array, p: Array, arms: Indices) -> Array:
    (T, n), played = g.shape, np.eye(g.shape[1])[arms]
    pulls = np.maximum(before(played), 1)
    index = before(played * g) / pulls + np.sqrt(2 * np.log(np.maximum(np.arange(T), 1))[:, None] / pulls)
    allowed = index >= index.max(axis=1, keepdims=True) - round_off(T)  # any tie may be broken either way
    allowed[:n] = before(played)[:n] == 0
    return np.asarray(played * allowed)


def follows(
    rules: list[Rule], tolerance: float, learners: list[Any], rng: Any, n: int, horizon: int, skew: float
) -> Iterator[Inequality]:
    means = np.linspace(0.5 - skew, 0.5 + skew, n)[rng.permutation(n)]
    gains = rng.binomial(4, means, (horizon, n)) / 4
    # Sums of T terms, times a rate of up to n ln n / (1/4), the least gap that these gains allow.
    allowed = tolerance + round_off(horizon, 4 * n * n)
    for k, (rule, learner) in enumerate(zip(rules, learners, strict=True)):
        tap = lone_learner.recorded(learner, gains, rng)
        yield Inequality.equal(tap.p, rule(gains, tap.p, tap.arms), f"configuration {k}", tolerance=allowed)


def rule_claim(name: str, source: str, rules: dict[Any, Rule], fault: Any, tolerance: float = 0.0) -> Claim:
    sizes = {"n": st.integers(2, 6), "horizon": st.integers(2, 150), "skew": st.sampled_from([0.0, 0.2, 0.5])}
    return Claim(
        f"learner.{name}.rule",
        "In every round the learner plays its paper's distribution, recomputed from the run so far.",
        functools.partial(follows, list(rules.values()), tolerance),
        subject=list(rules),
        control=[fault, *list(rules)[1:]],
        source=source,
        evidence="pathwise",
        cases=[
            {"n": n, "horizon": T, "skew": skew} for n, T, skew in ((3, 300, 0.3), (2, 200, 0.5), (6, 6, 0.1))
        ],
        search=lambda: st.fixed_dictionaries(sizes),
        examples=12,
        shrink=halve(least=2),
    )


BUBECK = "Bubeck, Cesa-Bianchi 2012"
CLAIMS = [
    rule_claim(
        "hedge",
        "textbook",
        {bwk.Hedge(): hedge, bwk.Hedge(rate=0.3): functools.partial(hedge, rate=0.3)},
        scaled(bwk.Hedge(), eta=1.01),
    ),
    rule_claim(
        "adahedge",
        "de Rooij et al. 2014",
        {bwk.AdaHedge(): adahedge},
        altered(bwk.AdaHedge(), Delta=lambda _: 0.01),
    ),
    rule_claim(
        "gradient-descent",
        "textbook",
        {
            bwk.GradientDescent(): gradient_descent,
            bwk.GradientDescent(scale=3, start=0.5): functools.partial(gradient_descent, scale=3, start=0.5),
            bwk.GradientDescent(rate=2.0): functools.partial(gradient_descent, rate=2.0),
        },
        scaled(bwk.GradientDescent(), eta=1.01),
    ),
    rule_claim("exp3", BUBECK, {bwk.Exp3(): exp3}, scaled(bwk.Exp3(), eta=1.01)),
    rule_claim("exp3-p", BUBECK, {bwk.Exp3P(): exp3_p}, scaled(bwk.Exp3P(), beta=1.01)),
    rule_claim("exp3-ix", "Lattimore, Szepesvári", {bwk.Exp3IX(): exp3_ix}, scaled(bwk.Exp3IX(), gamma=1.01)),
    rule_claim(
        "tsallis-inf",
        "Zimmert, Seldin 2021",
        {bwk.TsallisINF(): tsallis, bwk.TsallisINF(False): functools.partial(tsallis, reduced=False)},
        altered(bwk.TsallisINF(), t=lambda t: t + 1),
        tolerance=2e-9,  # the learner's root search stops within 10⁻⁹ of a sum of 1
    ),
    rule_claim("ucb1", "Auer et al. 2002", {bwk.UCB1(): ucb1}, altered(bwk.UCB1(), N=lambda N: N + 1)),
]
