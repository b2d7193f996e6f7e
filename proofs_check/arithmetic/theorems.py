"""The papers' formulas, written on the judge's side, so that a slip in bwk_ref's copies moves no verdict.

`m` supplies sqrt and log, so that Sympy can check them.
"""

import math
from typing import Any

import bwk_ref as bwk


def regret_bound(learner: Any, n: Any, T: Any, delta: Any, m: Any = math) -> Any:
    """For gains in [0, 1], with probability 1 − δ. A learner not named here is held to what it states."""
    kind = type(learner)
    if kind is bwk.Hedge:
        return m.log(n) / learner.rate + learner.rate * T / 8 if learner.rate else m.sqrt(T * m.log(n) / 2)
    if kind is bwk.AdaHedge:
        return m.sqrt(T * m.log(n)) + 2
    if kind is bwk.GradientDescent:
        eta, first = learner.rate or learner.scale / m.sqrt((n - 1) * T), learner.start / (n - 1)
        squared_radius = first * learner.start + max(1 - 2 * first, 0) if learner.start else 1
        return squared_radius / (2 * eta) + eta * (n - 1) * T / 2
    if kind is bwk.Exp3IX:
        log = m.log(n + 1)
        return m.sqrt(8 * T * n * log) + m.sqrt(T * n / (2 * log)) * m.log(1 / delta) + m.log((n + 1) / delta)
    if kind is bwk.Exp3P:
        log, surer = m.log(n / learner.delta), m.log(learner.delta / delta)
        return 5.15 * m.sqrt(T * n * log) + (surer + abs(surer)) / 2 / m.sqrt(log / (T * n))
    return learner.bound(n, T, delta, m)


def deviation(mean: Any, delta: Any, m: Any = math) -> Any:
    """φ, Bernstein's deviation. The claim `theorem-3.1.formulas` derives it and the next two."""
    log = -m.log(delta)
    return m.sqrt(2 * mean * log) + 2 * log / 3


def consistency(pi: Any, rho: Any) -> Any:
    return pi + (1 - pi) * rho


def robustness(pi: Any, rho: Any) -> Any:
    return (1 - pi) * rho


def skipped_share(d: int, T: int, rho: float, delta: float) -> float:
    """μ of Theorem 3.1 of Drago, Celli and Eliáš."""
    return 2 * math.sqrt(2 * math.log(d / delta) / T) / rho
