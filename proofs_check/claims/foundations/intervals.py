"""The intervals in the reports cover what they say they do."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from proofs_check.claims.foundations.compare import same
from proofs_check.claims.foundations.draws import frequencies
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.report.intervals import Mean

QUADRATURE = 1e-8
"""Ten times the error asked of the integral, and above that of SciPy's quantiles."""


def covered(multiple: float, freedom: float) -> float:
    """P(|t| ≤ multiple) for Student's t, whose density is cos^(ν − 1) θ at t = √ν tan θ."""
    from scipy.integrate import quad

    ends = math.atan(multiple / math.sqrt(freedom)), math.pi / 2
    part, whole = (quad(lambda x: math.cos(x) ** (freedom - 1), 0, end, epsrel=1e-9)[0] for end in ends)
    return float(part / whole)


def coverage(kind: type[Mean], rng: np.random.Generator, size: int, trials: int) -> Iterator[Inequality]:
    samples, others = rng.normal(3, 2, size), rng.normal(0, 5, size + 3)
    mean, exact = kind.of(samples), [[Fraction(x) for x in each] for each in (samples, others)]
    a, b = (statistics.variance(each) / len(each) for each in exact)
    cell, tolerance = mean.cell(), round_off(size + 3, 100)
    yield same([cell.value, mean.error], [statistics.mean(exact[0]), math.sqrt(a)], "the mean", tolerance)
    for level, margin in ((0.95, cell.margin or 0), (0.999, mean.margin(0.999))):
        yield same(covered(margin / math.sqrt(a), size - 1), level, "the exact coverage", QUADRATURE)
    gap, freedom = mean.minus(Mean.of(others)), (a + b) ** 2 / (a**2 / (size - 1) + b**2 / (size + 2))
    yield same(gap.value, samples.mean() - others.mean(), "a difference", tolerance)
    yield same(covered(gap.margin() / math.sqrt(a + b), float(freedom)), 0.95, "Welch's interval", QUADRATURE)
    shifted = (Mean.of(others + gap.value + share * gap.margin()) for share in (-1.01, -0.99, 0.99, 1.01))
    yield same([mean.agrees_with(other) for other in shifted], [0, 1, 1, 0], "agreement is within it")
    yield Inequality.true(kind.of(samples[:1]).cell().margin is None, "one sample has no interval")
    cells = (kind.of(each).cell() for each in rng.normal(3, 2, (trials, size)))
    hits = sum(abs(cell.value - 3) <= (cell.margin or 0) for cell in cells)
    yield frequencies([hits], trials, [0.95], "the coverage on normal samples")


class _Biased(Mean):
    @staticmethod
    def of(samples: object) -> Mean:
        x = np.asarray(samples, float)
        return Mean(float(x.mean()), float(x.std(ddof=len(x) > 1)) / math.sqrt(len(x)), len(x))


CLAIMS = [
    Claim(
        "intervals.coverage",
        "For normal samples, each ± in a report covers the mean with probability 0.95, no more and no less: "
        "by integrating Student's density, and by counting. A difference of two means has Welch's interval. "
        "The control has one degree of freedom too many.",
        coverage,
        subject=Mean,
        control=_Biased,
        cases=[{"size": size, "trials": 1_500} for size in (2, 5, 40)],
    )
]
