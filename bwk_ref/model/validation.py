"""Checks of users' arguments, each naming the cause and the place."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.model import Array, labels
from bwk_ref.model.contract import is_distribution
from bwk_ref.model.errors import InputError

MAX_ARMS = 100_000
MAX_RESOURCES = 1_000
MAX_HORIZON = 10**11
MAX_CELLS = 10**9
"""Rewards and costs in one stored table: 8 GB."""


def numbers(values: ArrayLike, name: str) -> Array:
    """`values` as floats."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of real numbers: {error}") from error


def count(value: Any, name: str, most: int = MAX_HORIZON) -> int:
    """A whole number from 1 to `most`. 1e6 is one."""
    if not isinstance(value, (int, float, np.number)) or not 1 <= value <= most or value != int(value):
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}")
    return int(value)


def zeros(what: str, *shape: int) -> Array:
    """An array for an algorithm to keep, unless it is too large."""
    if (cells := math.prod(shape)) > MAX_CELLS:
        raise InputError(f"{what} would keep {cells:,} numbers, and the limit is {MAX_CELLS:,}")
    return np.zeros(shape)


def between(value: float, name: str, low: float = 0, high: float = math.inf, closed: bool = False) -> None:
    """Refuses a value outside (low, high), or outside [low, high] if `closed`."""
    if not isinstance(value, (int, float, np.number)) or not (
        low <= value <= high if closed else low < value < high
    ):
        interval = f"[{low:g}, {high:g}]" if closed else f"({low:g}, {high:g})"
        raise InputError(f"{name} must be a number in {interval}, not {value!r}")


def positive_or_none(**options: float | None) -> None:
    """Refuses an option that is given, and is not a positive number."""
    for name, value in options.items():
        if value is not None:
            between(value, name)


def in_order(values: ArrayLike, name: str, order: labels.Order | None, *axes: str) -> Array:
    """`values` as floats, lined up by their labels. Without an `order` to follow, labels are refused."""
    array = numbers(values, name)
    if order is not None:
        return order.align(array, values, name, *axes)
    if array.size > 1 and not all(axis is None or labels.are_positions(axis) for axis in labels.of(values)):
        raise InputError(
            f"{name} has labels, but a policy knows {axes[0]}s by position: "
            f"pass its .loc[list(instance.{axes[0]}_names)].to_numpy()"
        )
    return array


def lined_up(**columns: Any) -> list[Any]:
    """Arguments with an entry for each row, in one order. Those that are None stay so."""
    order = labels.Order()
    return [None if each is None else in_order(each, name, order, "row") for name, each in columns.items()]


def per_resource(
    values: ArrayLike, name: str, d: int, zero: bool, order: labels.Order | None = None, signed: Any = False
) -> Array:
    """One number, or one for each resource, as d numbers. Only the `signed` ones may be negative."""
    array = in_order(values, name, order, "resource")
    if array.shape not in ((), (1,), (d,)):
        raise InputError(
            f"{name} must be one number or one for each of {d} resources, not shape {array.shape}"
        )
    if not (np.isfinite(array) & ((array >= 0 if zero else array > 0) | signed)).all():
        sign = ("not negative" + " unless it is soft" * (name == "budget")) if zero else "positive"
        raise InputError(f"{name} must be finite and {sign}, not {array}")
    return np.full(d, array)


def prices(values: ArrayLike) -> tuple[float, ...]:
    """Finite prices, none negative, that can be a field of a frozen configuration."""
    array = in_order(values, "prices", None, "resource").ravel()
    return tuple(per_resource(array, "prices", len(array), zero=True).tolist())


def distribution(
    values: ArrayLike, name: str, n: int | None = None, order: labels.Order | None = None
) -> Array:
    """A fresh, exactly normalised copy of a distribution over n choices."""
    p = in_order(values, name, order, "arm")
    if p.ndim != 1 or (n is not None and len(p) != n):
        size = f"{n} probabilities" if n else "a list of probabilities"
        raise InputError(f"{name} must be {size}, not an array of shape {p.shape}")
    if not is_distribution(p.tolist(), len(p)):
        wrong = np.flatnonzero(~(p >= 0))
        cause = f"entry {wrong[0]} is {p[wrong[0]]:g}" if len(wrong) else f"it sums to {p.sum():.9g}, not 1"
        raise InputError(f"{name} is not a distribution: {cause}")
    p = np.maximum(p, 0.0)
    return p / float(p.sum())


def frozen_mixture(mixture: ArrayLike, name: str) -> tuple[float, ...]:
    """A distribution that can be a field of a frozen configuration."""
    return tuple(distribution(mixture, name).tolist())


def over_arms(mixture: ArrayLike, name: str, n: int) -> Array:
    """`mixture` as an array, if it has an entry for each of n arms."""
    if len(p := np.array(mixture, dtype=np.float64)) != n:
        raise InputError(f"{name} has {len(p)} entries for {n} arms; the last is the null arm")
    return p


def table(rewards: ArrayLike, costs: ArrayLike, order: labels.Order | None = None) -> tuple[Array, Array]:
    """Rewards of shape (rows, K) and costs of shape (rows, K, d). One resource may omit its axis."""
    order = order or labels.Order()
    r = in_order(rewards, "rewards", order, "row", "arm")
    c = in_order(costs, "costs", order, "row", "arm", "resource")
    if r.ndim != 2 or 0 in r.shape:
        raise InputError(f"rewards must have shape (rows, arms), with at least one of each, not {r.shape}")
    if c.shape == r.shape:
        c = c[:, :, None]
    if c.ndim != 3 or c.shape[:2] != r.shape or not c.size:
        raise InputError(
            f"costs must have shape ({len(r)}, {r.shape[1]}, resources) like rewards, not {c.shape}"
        )
    for size, most, name in (
        (r.shape[1], MAX_ARMS, "arms"),
        (c.shape[2], MAX_RESOURCES, "resources"),
        (r.size + c.size, MAX_CELLS, "rewards and costs"),
    ):
        if size > most:
            raise InputError(f"there are {size:,} {name}, and the limit is {most:,}")
    return r, c


def within(values: Array, name: str, most: Array | float, option: str, least: Array | float = 0.0) -> None:
    """Refuses the first value that is NaN, below `least` or above `most`."""
    if values.min() >= np.max(least) and values.max() <= np.min(most):
        return
    if (fits := (values >= least) & (values <= most)).all():
        return
    place = np.unravel_index(np.argmin(fits), values.shape)
    value, low, high = (np.broadcast_to(each, values.shape)[place] for each in (values, least, most))
    where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "arm", "resource"), place, strict=False))
    below = f"below −{option}={low:g}" if low else "negative"
    below += "; only a resource that is soft or refills may be" if name == "cost" and not low else ""
    cause = below if value < low else f"above {option}={high:g}" if value > high else "not a number"
    raise InputError(f"the {name} in {where} is {value:g}, which is {cause}")
