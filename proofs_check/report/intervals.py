"""Student's intervals for the means in a report."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from proofs_check.report.model import Number


class Mean(NamedTuple):
    """An estimate, with its standard error and that error's degrees of freedom."""

    value: float
    error: float
    freedom: float

    @staticmethod
    def of(samples: ArrayLike) -> Mean:
        x = np.asarray(samples, float)
        return Mean.summarising(float(x.mean()), float(x.std(ddof=1)) if len(x) > 1 else 0.0, len(x))

    @staticmethod
    def of_skewed(samples: ArrayLike) -> Mean:
        """Widened for 95% by the skewness's term in the Edgeworth expansion of Student's statistic.

        A policy that sometimes fixes on a wrong arm has skewed regrets, whose plain interval is too narrow.
        """
        x = np.asarray(samples, float)
        plain, n, z = Mean.of(x), len(x), 1.96
        if n < 3 or not plain.error > 1e-12 * abs(plain.value):
            return plain
        skewness = (((x - plain.value) / x.std(ddof=1)) ** 3).sum() * n / (n - 1) / (n - 2)
        extra = z * (z**4 + 2 * z**2 - 3) * skewness**2 / (18 * n)
        return plain._replace(error=plain.error * float(1 + extra * plain.error / plain.margin()))

    @staticmethod
    def summarising(mean: float, deviation: float, size: int) -> Mean:
        return Mean(mean, deviation / math.sqrt(size), size - 1)

    def margin(self, level: float = 0.95) -> float:
        """NaN for a single sample."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2)) * self.error

    def minus(self, other: Mean) -> Mean:
        """Welch's difference of two independent estimates."""
        a, b = self.error**2, other.error**2
        freedom = (a + b) ** 2 / (a**2 / self.freedom + b**2 / other.freedom) if a + b else 1.0
        return Mean(self.value - other.value, math.sqrt(a + b), freedom)

    def agrees_with(self, other: Mean, level: float = 0.95) -> bool:
        difference = self.minus(other)
        return abs(difference.value) <= difference.margin(level)

    def cell(self, format: str = ",.0f") -> Number:
        return Number(self.value, self.margin() if self.freedom else None, format)


def fitted_slope(x: ArrayLike, samples: ArrayLike) -> Mean:
    """Of the least-squares line through (ln x, ln mean), for a row of `samples` at each x.

    A column is one replica, whose entries may be correlated, so the error is the jackknife's over columns.
    It is NaN unless every x is positive, and in each row all samples or the mean's whole interval are.
    """
    xs, ys = np.asarray(x, float), np.asarray(samples, float)
    n, means = ys.shape[1], [Mean.of_skewed(row) for row in ys]
    positive = [row.min() > 0 or mean.value > mean.margin() for row, mean in zip(ys, means, strict=True)]
    if len(xs) < 2 or not (xs > 0).all() or not all(positive):
        return Mean(math.nan, math.nan, n - 1)
    centred = np.log(xs) - np.log(xs).mean()
    weights = centred / (centred @ centred)
    slope = float(weights @ np.log(ys.mean(axis=1)))
    if n == 1:
        return Mean(slope, 0.0, 0)
    without_one = weights @ np.log((ys.sum(axis=1, keepdims=True) - ys) / (n - 1))
    return Mean.of_skewed((n - 1) * without_one)._replace(value=slope)
