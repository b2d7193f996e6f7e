"""Tests with stated error rates."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bwk_ref.model import Array

ALPHA = 3e-9
"""The chance that one true claim is convicted. So 333 claims raise a false alarm with probability ≤ 10⁻⁶."""
CLEARED = 0.01
"""The chance that too high a mean, or a failure rate as high as the nearest rival, is cleared."""
RIVALS = (0.25, 0.5, 1.0)
STAKES = 20


class FailureRate:
    """A sequential test of whether an inequality fails with probability above δ. `fails(k)` is fresh run k.

    For each rival probability q > δ, the likelihood ratio of the runs so far is a supermartingale if the true
    probability is at most δ. So is their mean, which by Ville's inequality ever reaches 1/α with probability
    at most α. Likewise, at a rate of q or more, its ratio ever falls to CLEARED with at most that chance.
    """

    def __init__(self, fails: Callable[[int], bool], delta: float) -> None:
        self.fails, self.delta, self.runs, self.failures = fails, delta, 0, 0
        self.nearest = min(max(2 * delta, delta + 0.05), (1 + delta) / 2)
        self.ratios = {q: 1.0 for q in (self.nearest, *RIVALS) if q >= self.nearest}

    @property
    def cleared(self) -> bool:
        """The runs fit δ, and not the nearest rival."""
        return self.ratios[self.nearest] <= CLEARED

    def exceeds(self, alpha: float, runs: int) -> bool:
        """Make at most `runs` more runs, until the rate is cleared or shown to exceed δ at the level α."""
        end = self.runs + runs
        while sum(self.ratios.values()) / len(self.ratios) < 1 / alpha:
            if self.cleared or self.runs == end:
                return False
            failed = self.fails(self.runs)
            self.runs, self.failures = self.runs + 1, self.failures + failed
            for q in self.ratios:
                self.ratios[q] *= q / self.delta if failed else (1 - q) / (1 - self.delta)
        return True


class Wager:
    """Evidence that independent values, none below −1, have a positive mean: a betting e-process.

    A stake s ≤ 1 multiplies the wealth by 1 + s·y. If the mean is at most 0, that is a
    supermartingale, and so is an average over many stakes, among which one suits the values' variance. By
    Ville's inequality it ever reaches 1/α with probability at most α.

    From `typical` values on, stakes s > 1 count too. They win or lose at most all, so one value below −1/s
    ruins them. The same rate then holds if the values, clipped to ±1/s, have no positive mean for any s.
    """

    def __init__(self, typical: int | None = None) -> None:
        k = np.arange(1, STAKES + 1)
        self.stakes, self.bold = 2 ** ((1 - k) / 2), 2 ** (k / 2)
        self.wealth = np.log([1 / (k * (k + 1)), np.full(STAKES, 1 / STAKES)])  # each row sums to at most 1
        self.wealth -= 0 if typical is None else math.log(2)
        self.waiting = math.inf if typical is None else typical

    def add(self, y: float) -> None:
        y, self.waiting = min(max(y, -1), 1e100), self.waiting - 1
        with np.errstate(divide="ignore"):
            self.wealth += np.log1p([self.stakes * y, (self.bold * y).clip(-1, 1)])

    def reaches(self, alpha: float) -> bool:
        counted = self.wealth[0] if self.waiting > 0 else self.wealth
        return bool(np.logaddexp.reduce(counted, axis=None) >= -math.log(alpha))


def runs_to_confirm(delta: float) -> int:
    """If every one of them fails."""
    return math.ceil(math.log(ALPHA / 2 / (len(RIVALS) + 1)) / math.log(delta))


def confirmed(fails: Callable[[int], bool], delta: float) -> bool:
    """Whether a few fresh runs show a failure rate above δ. False does not show the opposite."""
    rate = FailureRate(fails, delta)
    return rate.exceeds(0.1, 12) and rate.exceeds(ALPHA, 80)


def azuma(steps: Any, width: Any, delta: Any, m: Any = math) -> Any:
    """A martingale whose steps each have this range ever falls this far with probability at most δ."""
    return width * m.sqrt(steps * m.log(1 / delta) / 2)


def mean_margin(samples: Array, width: float, delta: float) -> float:
    """The mean of independent samples with this range exceeds its expectation by more with probability ≤ δ.

    The smaller of Hoeffding's bound and Maurer and Pontil's empirical Bernstein bound, each at δ/2.
    """
    size, log = len(samples), math.log(4 / delta)
    hoeffding = azuma(size, width, delta / 2) / size
    if size < 2:
        return float(hoeffding)
    variance = float(np.var(samples, ddof=1))
    bernstein = math.sqrt(2 * variance * log / size) + 7 * width * log / (3 * (size - 1))
    return float(min(hoeffding, bernstein))
