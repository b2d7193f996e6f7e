"""Tests with stated error rates."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bwk_ref.model import Array

ALPHA = 1e-9
"""The chance that one confirmation convicts a right subject."""
MAX_CONFIRMATIONS = 3
"""For each claim. So up to 333 claims together raise a false alarm with probability at most 10⁻⁶."""
MAX_FRESH_RUNS = 80
RIVALS = (0.25, 0.5, 1.0)


def confirmed(fails_again: Callable[[int], bool], delta: float) -> bool:
    """Whether fresh runs show that an inequality fails with probability above δ.

    For each rival probability q > δ, the likelihood ratio of the runs so far is a supermartingale if the true
    probability is at most δ. So is their mean, which by Ville's inequality ever reaches 1/ALPHA with
    probability at most ALPHA. Giving up early only lowers that.
    """
    ratios = {q: 1.0 for q in RIVALS if q > delta}
    for run in range(MAX_FRESH_RUNS):
        failed = fails_again(run)
        for q in ratios:
            ratios[q] *= q / delta if failed else (1 - q) / (1 - delta)
        evidence = sum(ratios.values()) / len(ratios)
        if not 0.02 < evidence < 1 / ALPHA:
            return evidence >= 1 / ALPHA
    return False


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
    bernstein = math.sqrt(2 * float(np.var(samples, ddof=1)) * log / size) + 7 * width * log / (
        3 * (size - 1)
    )
    return float(min(hoeffding, bernstein))
