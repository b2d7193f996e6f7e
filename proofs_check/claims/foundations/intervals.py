"""The intervals in the reports cover what they say they do."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Iterator
from fractions import Fraction

import numpy as np

from bwk_ref.model import Array
from proofs_check.claims.foundations.compare import same
from proofs_check.claims.foundations.draws import frequencies
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.report.intervals import Mean, fitted_slope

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


NOISE = 1e-6
"""So small, relatively, that a mean's logarithm is linear in it, and the jackknife is exact."""


def _for_skew(samples: Array) -> float:
    """What an interval of a sweep adds to Student's quantile."""
    from scipy.stats import skew

    return float(1.96 * (1.96**4 + 2 * 1.96**2 - 3) / 18 * skew(samples, bias=False) ** 2 / len(samples))


def slopes(
    fit: Callable[..., Mean], rng: np.random.Generator, size: int, trials: int
) -> Iterator[Inequality]:
    x = np.array([100, 300, 2_000, 5_000])
    means = 3 * x[:, None] ** 0.6

    def noise() -> Array:
        """A replica's errors are correlated, as runs on the same outcomes are."""
        return rng.normal(size=size) * [[2], [1], [1], [0]] + rng.normal(size=(len(x), size))

    rough = means * np.exp(noise() / 1_000)
    yield same(
        fit(x, rough).value, np.polyfit(np.log(x), np.log(rough.mean(axis=1)), 1)[0], "the slope", 1e-12
    )
    found = fit(x, means * (1 + NOISE * (errors := noise())))
    each = NOISE * np.polyfit(np.log(x), errors, 1)[0]  # by how much each replica tilts the line
    multiple = found.margin() / each.std(ddof=1) * math.sqrt(size) - _for_skew(each)
    yield same(covered(multiple, size - 1), 0.95, "the coverage, to first order", 1_000 * NOISE)
    fits = (fit(x, means * (1 + NOISE * noise())) for _ in range(trials))
    hits = sum(abs(slope.value - 0.6) <= slope.margin() for slope in fits)
    yield frequencies([min(hits, 0.95 * trials)], trials, [0.95], "the coverage is at least 0.95")
    doubtful = (
        rough - rough.mean(axis=1, keepdims=True) + 0.99 * np.c_[[Mean.of(row).margin() for row in rough]]
    )
    doubtful[0] -= max(doubtful[0].min(), 0)  # runs that are all above 0 would leave no doubt
    yield Inequality.true(math.isnan(fit(x, doubtful).value), "means that may be 0 have no slope")


def _unpaired(x: Array, samples: Array) -> Mean:
    return fitted_slope(x, [np.roll(row, k) for k, row in enumerate(samples)])


class _Biased(Mean):
    @staticmethod
    def of(samples: object) -> Mean:
        x = np.asarray(samples, float)
        return Mean(float(x.mean()), float(x.std(ddof=len(x) > 1)) / math.sqrt(len(x)), len(x))


CLAIMS = [
    Claim(
        "intervals.coverage",
        "For normal samples, Student's ± covers the mean with probability 0.95, no more and no less: by "
        "integrating Student's density, and by counting. A difference of two means has Welch's interval. The "
        "control has one degree of freedom too many.",
        coverage,
        subject=Mean,
        control=_Biased,
        cases=[{"size": size, "trials": 1_500} for size in (2, 5, 40)],
    ),
    Claim(
        "intervals.slope",
        "A sweep's slope is that of least squares. Where the noise is normal and small beside the means, its "
        "± is Student's, widened for skew, and covers the true exponent with probability at least 0.95, "
        "though the errors of a replica are correlated. The control forgets which runs belong to one "
        "replica.",
        slopes,
        subject=fitted_slope,
        control=_unpaired,
        cases=[{"size": size, "trials": 500} for size in (4, 20)],
    ),
]
