"""The smooth ℓ_p norms of Kesselheim and Singla (COLT 2020), as duals whose weights are a gradient.

Ψ(Λ) = (p/ε)(‖1 + εΛ/p‖_p − 1),   and (1/ε) ln Σ_j exp(εΛ_j) for p = ∞          (§2)
Ψ_{p,r}(Λ, time) = (‖(‖1 + δΛ‖_p, 1 + δ·time)‖_r − 1)/δ,   δ = ε/(p + r)          (Appendix A)
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.model import Array
from bwk_ref.numerics import largest, softmax


def ones_norm(d: Any, p: Any) -> Any:
    """N = ‖1‖_p, the most that a round's costs can weigh."""
    return d ** (1 / p)


def smoothing(d: Any, p: Any, m: Any = math) -> Any:
    """A = p(N − 1), which tends to ln d. Ψ exceeds the norm by at most A/ε."""
    return m.log(d) if p == math.inf else p * m.expm1(m.log(d) / p)


def norm_gradient(u: Array, p: float, out: Array) -> float:
    """Set `out`, which may be `u`, to the gradient (u/‖u‖_p)^(p − 1) of the norm at u > 0. Returns ‖u‖_p."""
    top, total = largest(u), 0.0
    for j in range(len(u)):
        share = u[j] / top
        out[j] = math.pow(share, p - 1)
        total += out[j] * share
    norm = math.pow(total, 1 / p)
    for j in range(len(u)):
        out[j] *= norm / total
    return top * norm


@state
class Potential:
    """Plays ∇Ψ(Λ)/`width`, so that the weighted cost of a round is at most 1."""

    p: float
    rate: float  # ε/p, or ε for p = ∞
    width: float
    load: Array
    g: Array

    def act(self) -> Array:
        if self.p == math.inf:
            softmax(self.load, self.rate, self.g)
            return self.g
        for j in range(len(self.g)):
            self.g[j] = 1 + self.rate * self.load[j]
        self.differentiate()
        for j in range(len(self.g)):
            self.g[j] /= self.width
        return self.g

    def differentiate(self) -> None:
        norm_gradient(self.g, self.p, self.g)

    def observe_all(self, gains: Array) -> None:
        for j in range(len(gains)):
            self.load[j] += gains[j]


@state
class TimedPotential(Potential):
    """Ψ_{p,r}, time last, at the rate δ. For p = ∞ it is Ψ over the d + 1 coordinates."""

    r: float
    outer: Array

    def differentiate(self) -> None:
        resources, outer = self.g[:-1], self.outer
        outer[0], outer[1] = norm_gradient(resources, self.p, resources), self.g[-1]
        norm_gradient(outer, self.r, outer)
        for j in range(len(resources)):
            resources[j] *= outer[0]
        self.g[-1] = outer[1]


def potential(d: int, p: float, epsilon: float) -> Potential:
    """Ψ over d resources, at no load."""
    return Potential(p, epsilon if p == math.inf else epsilon / p, ones_norm(d, p), np.zeros(d), np.zeros(d))
