"""The inequalities of Kesselheim and Singla's potential, on the gradients that the algorithms use."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bwk_ref.algorithms.shared.potential import Potential, ones_norm, smoothing
from bwk_ref.learners import Game
from bwk_ref.model import Array
from proofs_check.arithmetic.symbolic import identity, positive, sympy
from proofs_check.claims.learners.rules import before, softmax
from proofs_check.framework.claim import Claim, Inequality, round_off

SOURCE = "Kesselheim and Singla 2020"


def norm(vectors: Array, p: float) -> Array:
    """Of the last axis."""
    top = np.maximum(vectors.max(axis=-1), 1e-300)
    return np.asarray(top * np.linalg.norm(vectors / top[..., None], p, axis=-1))


def constants(d: int, p: float) -> tuple[float, float]:
    """N and A."""
    return (1.0, math.log(d)) if p == math.inf else (d ** (1 / p), p * (d ** (1 / p) - 1))


def psi(loads: Array, p: float, epsilon: float) -> Array:
    if p == math.inf:
        return np.asarray(np.logaddexp.reduce(epsilon * loads, axis=-1) / epsilon)
    return p / epsilon * (norm(1 + epsilon * loads / p, p) - 1)


def gradient(loads: Array, p: float, epsilon: float) -> Array:
    """∇Ψ at each load."""
    if p == math.inf:
        return softmax(epsilon * loads)
    u = 1 + epsilon * loads / p
    return np.asarray((u / norm(u, p)[..., None]) ** (p - 1))


def potential(d: int, p: float, epsilon: float) -> Any:
    """The shipped Ψ over d resources, at no load."""
    return Potential(p, epsilon)(Game(d, 1), np.random.default_rng(0))


def played(dual: Potential, steps: Array) -> Array:
    """The gradient that `dual` holds before each of these steps."""
    rows = []
    for step in steps:
        rows.append(dual.act() * dual.width)
        dual.observe_all(step)
    return np.array(rows)


def facts(
    build: Callable[..., Potential], rng: np.random.Generator, d: int, p: float | None, epsilon: float
) -> Iterator[Inequality]:
    p, T = p or math.inf, 60
    (N, A), tolerance = constants(d, p), round_off(T + d, d + (1 if p == math.inf else p) / epsilon)
    steps = np.where(
        rng.random((T, 1)) < 0.5, np.eye(d)[rng.integers(2, size=T) % d], rng.random((T, d)) ** 4
    )
    steps[0] = np.eye(d)[0]
    loads = before(steps)
    g, value = played(build(d, p, epsilon), steps), psi(loads, p, epsilon)

    def each(lhs: Any, rhs: Any, label: str) -> Inequality:
        lhs, rhs = (side.ravel() for side in np.broadcast_arrays(lhs, rhs))
        worst = np.argmax(lhs - rhs)
        return Inequality(lhs[worst], rhs[worst], label, tolerance=tolerance)

    yield each(norm(loads, p), value, "Fact 2.1: the norm is at most Ψ")
    yield each(value, norm(loads, p) + A / epsilon, "Fact 2.1: Ψ is at most the norm + A/ε")
    yield each(norm(g, 1 if p == math.inf else math.inf if p == 1 else p / (p - 1)), 1, "Fact 2.2")
    yield each(g[1:], math.exp(epsilon) * g[:-1], "a step multiplies the gradient by at most e^ε")
    paid = (steps * g).sum(axis=1)
    yield each(paid[:-1], np.diff(value), "Ψ is convex with this gradient")
    yield each(np.diff(value), (1 + epsilon) * paid[:-1], "Claim 2.4")
    yield each(g.sum(axis=1), N, "Claim 2.5")
    for rival in (steps, np.eye(d)[g.argmax(axis=1)] / T, np.full((T, d), 1 / T)):
        growth = math.expm1(epsilon * norm(rival.sum(axis=0), p) / N)
        allowed = growth * ((1 + epsilon) * paid.sum() + N / epsilon)
        yield each((rival * g).sum(), allowed, "Lemma 3")
    yield Inequality.equal(g, gradient(loads, p, epsilon), "the gradient's formula", tolerance=tolerance)


def algebra(A: Callable[..., Any], rng: np.random.Generator) -> Iterator[Inequality]:
    sp, (d, p) = sympy(), positive("d p")

    class Functions:
        log, expm1 = sp.log, staticmethod(lambda x: sp.exp(x) - 1)

    epsilon, load = positive("epsilon load")
    even = p / epsilon * ((1 + epsilon * load / p) * ones_norm(d, p) - 1)  # Ψ, at that load on every resource
    yield identity(A(d, p, Functions) / epsilon, even - load * ones_norm(d, p), "Ψ is the norm + A/ε there")
    yield identity(sp.limit(A(d, p, Functions), p, sp.oo), A(d, math.inf, Functions), "A tends to ln d")


CLAIMS = [
    Claim(
        "vector-costs.potential",
        "On random paths of loads, Ψ and its gradient meet Facts 2.1 and 2.2, Claims 2.4 and 2.5 and Lemma "
        "3, and a step multiplies the gradient by at most e^ε. The control's ε is a tenth larger.",
        facts,
        subject=potential,
        control=lambda d, p, epsilon: potential(d, p, 1.1 * epsilon),
        source=SOURCE,
        evidence="pathwise",
        cases=[
            {"d": d, "p": p, "epsilon": epsilon}
            for d in (100, 3, 1)
            for p in (None, 1, 2, 5, 400)
            for epsilon in (1, 0.05)
        ],
        latex=r"\Psi(\Lambda + z) - \Psi(\Lambda) \leq (1+\varepsilon)\langle z, \nabla\Psi(\Lambda)\rangle",
    ),
    Claim(
        "vector-costs.smoothing",
        "Ψ exceeds the norm by at most A/ε, where A = p(d^(1/p) − 1) tends to ln d. The control is ln d for "
        "all p.",
        algebra,
        subject=smoothing,
        control=lambda d, p, m: m.log(d),
        source=SOURCE,
        evidence="symbolic",
    ),
]
