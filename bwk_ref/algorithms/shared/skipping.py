"""How often the learning-augmented algorithms play each side, and with what share of the budget.

Skipping some rounds keeps a side's sampled spend below its share with high probability. `m` supplies sqrt and
log, so that Sympy can check the very same formulas.
"""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple, TypeAlias

from bwk_ref.model import Problem
from bwk_ref.model.errors import InputError

Skip: TypeAlias = Literal["tight", "short-paper", "full-paper", "none"]
Variant: TypeAlias = Literal["virtual", "split", "bandit"]


class Plan(NamedTuple):
    """The probabilities of playing the prediction (A) and the worst-case policy (W), and their shares."""

    p_A: float
    p_W: float
    B_A: float
    B_W: float


def consistency(pi: Any, rho: Any) -> Any:
    """The fraction of OPT_FD that Theorem 3.1 promises when the prediction is optimal."""
    return pi + robustness(pi, rho)


def robustness(pi: Any, rho: Any) -> Any:
    """The fraction of OPT_FD that Theorem 3.1 promises whatever the prediction."""
    return (1 - pi) * rho


def deviation(mean: Any, delta: Any, m: Any = math) -> Any:
    """φ: Bernstein's deviation for a sum of independent terms in [0, 1] with this total mean."""
    return m.sqrt(2 * mean * m.log(1 / delta)) + 2 * m.log(1 / delta) / 3


def safe_mean(share: Any, delta: Any, m: Any = math) -> Any:
    """The v with v + φ(v, δ) = share − 1."""
    log = m.log(1 / delta)
    return (m.sqrt(share - 1 - log / 6) - m.sqrt(log / 2)) ** 2


def thin(share: float, budget: float, delta: float) -> float:
    """The largest p with pB + φ(pB, δ) ≤ share − 1, or 0 if there is none."""
    return float(safe_mean(share, delta) / budget) if deviation(0, delta) < share - 1 else 0.0


def published_mu(d: Any, T: Any, rho: Any, delta: Any, m: Any = math) -> Any:
    """μ of Theorem 3.1, for d resources."""
    return 2 * m.sqrt(2 * m.log(d / delta)) / (rho * m.sqrt(T))


def plan(
    problem: Problem, pi: float, delta: float, skip: Skip, variant: Variant, mu: float | None = None
) -> Plan:
    """The plan of a skip rule. `mu` replaces the μ of a published rule.

    >>> published = Problem(n_arms=5, n_resources=1, horizon=50_000, budget=5_000)
    >>> [round(p, 3) for p in plan(published, 0.9, 0.1, "tight", "split")]
    [0.871, 0.09, 4500.0, 500.0]
    """
    B, d = problem.budget, problem.n_resources
    B_A, B_W = pi * B, (1 - pi) * B
    if skip == "none":
        return Plan(pi, 1 - pi, B_A, B_W)
    if skip == "tight":
        if variant == "virtual":
            p = thin(B, B, delta / d)
            return Plan(p * pi, p * (1 - pi), B_A, B_W)
        p_W = 1 - pi if variant == "bandit" else thin(B_W, B, delta / d)
        return Plan(thin(B_A, B, delta / d), p_W, B_A, B_W)

    room = 1 - pi if skip == "short-paper" else min(pi, 1 - pi)
    used = published_mu(d, problem.horizon, problem.rho, delta) if mu is None else mu
    if used > room:
        least = math.ceil((published_mu(d, 1, problem.rho, delta) / room) ** 2) if room else None
        cure = f"At this ρ its μ needs a horizon of at least {least:,}" if least else "No horizon works"
        raise InputError(
            f"the {skip} rule gives the probability {room - used:.3g} at π = {pi:g}, μ = {used:.3g}. "
            f"{cure}; skip='tight' works at every horizon"
        )
    p_W = 1 - pi - used
    if skip == "full-paper":
        return Plan(pi - used, p_W, B_A, B_W)
    part = pi / (pi + p_W) if pi else 0.0
    return Plan(pi, p_W, part * B, (1 - part) * B)
