"""The simplex method that UCB-BwK and Thompson sampling call in every round, against exact optima."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.model import Array, Matrix
from proofs_check.arithmetic import exact
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.framework.claim import Claim, Inequality, round_off

SECOND_ATTEMPT, LAST_ATTEMPT = 1e-9, 1e-5
"""The tolerances of the method. It accepts a relative gap of four times that for each row."""


def _program(rng: np.random.Generator, kind: str, arms: int, d: int) -> tuple[Array, Matrix, Array]:
    steps = 4 if kind == "ties" else 256
    r, c = rng.integers(steps + 1, size=arms) / steps, rng.integers(steps + 1, size=(arms, d)) / steps
    pace = rng.integers(kind != "ties", steps // 2 + 1, size=d) / steps
    if kind == "trade-offs":  # what pays more costs more, so that the optimum mixes many arms
        r = np.round(steps * np.sqrt(c.mean(axis=1))) / steps
    if kind == "scales":
        units, size = 2.0 ** -rng.integers(30, size=d), 2.0 ** -rng.integers(12, size=arms)
        r, c, pace = r * size * 2.0 ** -rng.integers(40), c * units * size[:, None], pace * units / 64
    if kind == "nearly equal":
        c, pace = c[:, :1] * (1 + rng.integers(3, size=c.shape) * 2.0**-32), np.full(d, pace[0])
    return r, c, pace


@on_valid_input
def optima(
    make: Callable[[int, int], Any], rng: np.random.Generator, kind: str, arms: int, resources: int
) -> Iterator[Inequality]:
    solve, tolerance = make(arms, resources), LAST_ATTEMPT if kind == "nearly equal" else SECOND_ATTEMPT
    for _ in range(4):  # each solve starts from the last one's arms
        r, c, pace = _program(rng, kind, arms, resources)
        x, rows = solve(r, c, pace), np.vstack([c.T, np.ones(arms)])
        yield same([len(x), x.sum(), x.min(initial=0)], [arms + 1, 1, 0], "a distribution", round_off(arms))
        over = x[:-1] @ c - pace * (1 + round_off(arms))
        yield Inequality(over.max(), 0, "it keeps the pace", tolerance=1e-99, gauge=False)
        best = float(exact.maximum(*map(exact.rationals, (r, rows, [*pace, 1]))))
        yield same(x[:-1] @ r, best, "it earns the optimum", 4 * len(rows) * tolerance * best + 1e-99)


def _cautious(arms: int, d: int) -> Callable[..., Array]:
    return lambda r, c, pace: simplex(arms, d).solve(r, c, pace * (1 - 1e-6))


CLAIMS = [
    Claim(
        "simplex.optimum",
        "The in-loop simplex method returns a distribution that keeps the pace and earns the optimum, which "
        "is found in rationals: with ties, paces of 0, nearly equal rows, scales from 2⁻⁴⁰ to 1, and up to "
        "30 arms. The control keeps a millionth of the pace back.",
        optima,
        subject=lambda arms, d: simplex(arms, d).solve,
        control=_cautious,
        evidence="exact",
        **fresh(
            5,
            *(
                {"kind": kind, "arms": arms, "resources": d}
                for arms, d in ((3, 2), (1, 1), (6, 1), (8, 4), (30, 3))
                for kind in ("trade-offs", "ties", "scales", "nearly equal")
            ),
        ),
    )
]
