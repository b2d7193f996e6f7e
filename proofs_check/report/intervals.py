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
