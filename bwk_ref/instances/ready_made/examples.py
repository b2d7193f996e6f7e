"""The stochastic instances of the two sources."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.engine.lanes.exponential import exponential
from bwk_ref.instances.stochastic import Sampled, Stochastic
from bwk_ref.model import Array, validation
from bwk_ref.model.units import Options


def dynamic_pricing(
    prices: ArrayLike,
    values: ArrayLike,
    budget: float,
    horizon: int,
    weights: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Stochastic:
    """Kesselheim, Example 25.1: `budget` items, and a buyer a round whose value is one of `values`.

    Price p earns p and costs one item if the value is at least p.

    >>> dynamic_pricing([0.2, 0.8], [0.5, 1.0], budget=10, horizon=100).means()[0]
    array([0.2, 0.4, 0. ])
    """
    values, weights = validation.lined_up(values=values, weights=weights)
    p, v = validation.numbers(prices, "prices").ravel(), validation.numbers(values, "values").ravel()
    validation.within(v, "value", math.inf, "infinity")
    sold = v[:, None] >= p
    options.setdefault("arm_names", [f"price {price:g}" for price in p])
    options.setdefault("resource_names", ["items"])
    return Stochastic(sold * p, sold, budget, horizon, weights, **options)


LOG_MEANS = ((0.9, 1.2, 0.1, 0.4), (0.8, 0.6, 1.2, 0.5))  # of the rewards, and of the costs
SIGMA, CAP = 0.5, 5.0


def lognormal(budget: float = 5_000, horizon: int = 50_000, **options: Unpack[Options]) -> Sampled:
    """The experiment of Drago, Celli and Eliáš (UAI 2024, §5): four arms and one resource.

    Rewards and costs are independent log-normals, capped at 5 and divided by 5.
    """
    rewards, costs = ([_capped_mean(mu) / CAP for mu in row] for row in LOG_MEANS)
    return Sampled(_lognormal_rounds, budget, horizon, (rewards, costs), **options)


def _lognormal_rounds(rng: np.random.Generator, size: int) -> tuple[Array, Array]:
    x = rng.standard_normal((2, len(LOG_MEANS[0]), size))  # in place from here, which is faster
    x *= SIGMA
    x += np.array(LOG_MEANS)[:, :, None]
    rewards, costs = np.divide(exponential(x).clip(max=CAP, out=x), CAP, out=x).transpose(0, 2, 1)
    return rewards, costs


def _capped_mean(mu: float) -> float:
    """E min(X, CAP) for ln X normal with mean mu."""
    z = (math.log(CAP) - mu) / SIGMA
    below, above = (math.erfc(x / math.sqrt(2)) / 2 for x in (SIGMA - z, z))
    return math.exp(mu + SIGMA**2 / 2) * below + CAP * above
