"""Vector operations that allocate nothing, and add in the same order on both engines."""

from __future__ import annotations

from math import ldexp
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


def exp(x: float) -> float:
    """e^x for x ≤ 709, within 2 ulps; or 0 for x < −708.

    Each C library rounds `math.exp` in its own way, and none takes a vector. This has the same bits anywhere.
    """
    if x < -708.0:
        return 0.0
    k = (x * 1.4426950408889634 + 6755399441055744.0) - 6755399441055744.0  # x/ln 2, rounded
    r = (x - k * 0.6931471803691238) - k * 1.9082149292705877e-10  # x − k ln 2, with an exact first term
    s = r * r  # odd/even is tanh(r/2), to 10^−18
    odd = r * (504.16343133001004 + s * (14.002918195388142 + s * 0.03331713825569165))
    even = 1008.3268626600201 + s * (112.03307494577514 + s)
    return ldexp(1.0 + (odd + odd) / (even - odd), int(k))


def dot(a: Array, b: Array) -> float:
    """Σ a_i b_i over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def largest(values: Array) -> float:
    """The largest value."""
    top: float = values[0]
    for i in range(1, len(values)):
        value = values[i]
        top = value if value > top else top
    return top


def listed(values: Array, room: Array) -> Any:
    """A copy to work on: a list, which the interpreter reads four times as fast as an array."""
    return values.tolist()


def _in_room(values: Array, room: Array) -> Any:
    for i in range(len(values)):
        room[i] = values[i]
    return room


WHEN_COMPILED: dict[Any, Any] = {listed: _in_room}


def softmax(scores: Array, rate: float, out: Array) -> float:
    """Set out ∝ exp(rate · scores), and return Σ exp(rate · (score − the largest score))."""
    w = listed(scores, out)
    top, total = largest(w), 0.0
    for i in range(len(w)):
        gap = w[i] - top
        w[i] = weight = exp(rate * gap) if gap < 0 else 1.0
        total += weight
    share = 1 / total
    for i in range(len(w)):
        out[i] = w[i] * share
    return total


def sample(p: Array, u: float) -> int:
    """The index that the uniform draw `u` selects from `p`. Never one of probability 0."""
    last = 0
    for i in range(len(p)):
        chance = p[i]
        if chance > 0:
            last = i
            u -= chance
            if u < 0:
                break
    return last


def pick(action: int | Array, u: float) -> int:
    """The arm that `action` plays, given the uniform draw `u`."""
    if isinstance(action, int):
        return action
    return sample(action, u)


def as_distribution(action: int | Array, out: Array) -> None:
    """Write `action` to `out` as a distribution."""
    if isinstance(action, int):
        point_mass(action, out)
    else:
        out[:] = action


def point_mass(index: int, out: Array) -> None:
    """Set `out` to 1 at `index` and to 0 elsewhere."""
    for i in range(len(out)):
        out[i] = 1.0 if i == index else 0.0
