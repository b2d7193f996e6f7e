"""Procurement, auctions, pricing and routing, and the small markets where a mixture beats every arm."""

from __future__ import annotations

import math
from typing import Any, Literal, Unpack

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


def _auctions(values: Any, rival_bids: Any) -> tuple[Array, Array]:
    value, rival = _amounts(values, "values")[:, None], _amounts(rival_bids, "rival bids")[:, None]
    if len(value) != len(rival):
        raise InputError(f"there are {len(value)} values and {len(rival)} rival bids, which must be pairs")
    return value, rival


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
    value, rival = _auctions(values, rival_bids)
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


def auto_bidding(
    rho: float = 0.25,
    roi: float = 1.75,
    horizon: int = 100_000,
    values: ArrayLike | None = None,
    rival_bids: ArrayLike | None = None,
    multipliers: ArrayLike | None = None,
) -> Stochastic:
    """Win value in second-price auctions, paying at most ρ a round, with value ≥ `roi` × payment (soft).

    Auctions are the pairs (values[k], rival_bids[k]), by default a uniform grid on the unit square. One bid
    wins exactly the auctions that are worth their prices, so the one arm, "win", has a preview. With
    `multipliers`, the arms bid those multiples of the value instead, and see nothing first.

    >>> round(auto_bidding(0.3, 2, 100, values=[0.9, 0.3], rival_bids=[0.3, 0.4]).benchmark().value, 6)
    54.0
    """
    validation.between(roi, "roi", 0, math.inf, closed=True)
    if values is None and rival_bids is None:
        values, rival_bids = (np.indices((20, 20)) + 0.5) / 20
    value, rival = _auctions(values, rival_bids)
    won, names = np.ones_like(value), ["win"]
    if multipliers is not None:
        shades = _amounts(multipliers, "multipliers")
        won, names = (
            np.where(shades * value >= rival, 1.0, 0.0),
            [f"bid {shade:g} × value" for shade in shades],
        )
    costs = np.hstack([rival, roi * rival - value])
    largest = abs(costs).max(axis=0)
    return Stochastic(
        *(won * value, won[:, :, None] * costs[:, None], [rho * horizon, 0], horizon),
        max_reward=float(value.max()) or 1.0,
        max_cost=np.where(largest > 0, largest, 1.0),
        soft=[False, True],
        preview=multipliers is None,
        arm_names=names,
        resource_names=["money", "roi"],
    )


def routing(rho: float = 0.1, floor: float = 0.8, horizon: int = 100_000) -> Stochastic:
    """Send each request to a small, medium or large model, which cost 0.002, 0.05 and 1, or decline it.

    A right answer earns 1, and at least the share `floor` of the answers must be right (soft). The context is
    the request's difficulty. The chances of a right answer are made up.

    >>> round(routing(rho=1, horizon=100).benchmark().value, 6)
    90.5
    """
    validation.between(floor, "floor", 0, 1, closed=True)
    chances = np.array([[0.8, 0.9, 0.95], [0.4, 0.75, 0.9], [0.1, 0.35, 0.8]])  # by difficulty and model
    right = (chances[:, None] > np.arange(0.5, 20)[:, None] / 20).reshape(-1, 3)
    costs = np.stack([np.broadcast_to([0.002, 0.05, 1], right.shape), floor - right], axis=2)
    return Stochastic(
        *(right, costs, [rho * horizon, 0], horizon, np.repeat([0.5, 0.3, 0.2], 20)),
        contexts=np.repeat(["easy", "middling", "hard"], 20),
        soft=[False, True],
        arm_names=["small", "medium", "large"],
        resource_names=["money", "quality"],
    )
