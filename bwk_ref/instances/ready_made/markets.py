"""Procurement, auctions and pricing, and the small markets in which a mixture beats every single arm."""

from __future__ import annotations

import math
from typing import Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.instances.ready_made.examples import dynamic_pricing
from bwk_ref.instances.stochastic import Stochastic
from bwk_ref.model import Array, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.units import Options


def _amounts(values: ArrayLike, name: str, most: float = math.inf) -> Array:
    amounts = validation.numbers(values, name).ravel()
    if not len(amounts):
        raise InputError(f"{name} must not be empty")
    for extreme in (amounts.min(), amounts.max()):
        validation.between(float(extreme), f"each of the {name}", 0, most, closed=True)
    return amounts


def dynamic_procurement(
    prices: ArrayLike,
    values: ArrayLike,
    budget: float,
    horizon: int,
    weights: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Stochastic:
    """`budget` to spend, and a seller a round whose value is one of `values` (Badanidiyuru et al., §7).

    Price p buys one item and costs p if the value is at most p.

    >>> dynamic_procurement([0.2, 0.8], [0.1, 0.5], budget=10, horizon=100).means()[0]
    array([0.5, 1. , 0. ])
    """
    values, weights = validation.lined_up(values=values, weights=weights)
    p = _amounts(prices, "prices")
    bought = _amounts(values, "values")[:, None] <= p
    options.setdefault("arm_names", [f"price {price:g}" for price in p])
    options.setdefault("resource_names", ["money"])
    return Stochastic(bought, bought * p, budget, horizon, weights, **options)


def bidding(
    auction: Literal["first-price", "second-price"],
    multipliers: ArrayLike,
    values: ArrayLike,
    rival_bids: ArrayLike,
    budget: float,
    horizon: int,
    weights: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Stochastic:
    """An auction a round, drawn from the pairs (values[k], rival_bids[k]). Arms bid fractions of the value.

    A bid that matches the highest rival's wins, and pays itself or the rival's. The reward is the value less
    the payment, and the cost is the payment.

    >>> bidding("second-price", [0.25, 1], [0.8], [0.3], budget=10, horizon=100).means()[0]
    array([0. , 0.5, 0. ])
    """
    if auction not in ("first-price", "second-price"):
        raise InputError(f"auction must be 'first-price' or 'second-price', not {auction!r}")
    values, rival_bids, weights = validation.lined_up(values=values, rival_bids=rival_bids, weights=weights)
    shades = _amounts(multipliers, "multipliers", 1)
    value, rival = _amounts(values, "values")[:, None], _amounts(rival_bids, "rival bids")[:, None]
    if len(value) != len(rival):
        raise InputError(f"there are {len(value)} values and {len(rival)} rival bids, which must be pairs")
    bids = shades * value
    won = bids >= rival
    paid = np.where(won, bids if auction == "first-price" else rival, 0.0)
    options.setdefault("arm_names", [f"bid {shade:g} × value" for shade in shades])
    options.setdefault("resource_names", ["money"])
    return Stochastic(won * value - paid, paid, budget, horizon, weights, **options)


def single_product(stock: float, horizon: int) -> Stochastic:
    """The example of Ferreira, Simchi-Levi and Wang, with `stock` items a round.

    The prices 29.90, 34.90, 39.90 and 44.90 sell with probability 0.8, 0.6, 0.3 and 0.1.
    """
    prices, buyers = [29.9, 34.9, 39.9, 44.9], [0.2, 0.2, 0.3, 0.2, 0.1]
    return dynamic_pricing(prices, [0, *prices], stock * horizon, horizon, buyers, max_reward=44.9)


def own_resources(d: int, budget: int) -> Stochastic:
    """Each of d arms pays 1 and uses a resource of its own, for dB rounds. One earns B, a mixture dB."""
    d = validation.count(d, "d", validation.MAX_RESOURCES)
    return Stochastic(np.ones((1, d)), np.eye(d)[None], budget, d * budget)


def two_prices(epsilon: float, rho: float, horizon: int) -> Stochastic:
    """A buyer's value is 1 with probability ερ, and otherwise ε (Badanidiyuru et al., Appendix A).

    Either price alone earns at most εB, and a mixture εB(2 − ε − ρ)/(1 − ερ).
    """
    validation.between(epsilon, "epsilon", 0, 1)
    validation.between(rho, "rho", 0, 1)
    rich = epsilon * rho
    return dynamic_pricing([epsilon, 1], [epsilon, 1], rho * horizon, horizon, [1 - rich, rich])


def two_offers(rho: float, horizon: int) -> Stochastic:
    """A seller's value is 0 with probability ρ, and otherwise 1 (Badanidiyuru et al., Appendix A).

    Either price alone buys B items, and a mixture (2 − ρ)B.
    """
    validation.between(rho, "rho", 0, 1)
    return dynamic_procurement([0, 1], [0, 1], rho * horizon, horizon, [rho, 1 - rho])
