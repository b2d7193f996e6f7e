"""Vector operations that allocate nothing, and add in the same order on both engines."""

import math

from bwk_ref.model import Action, Array


def dot(a: Array, b: Array) -> float:
    """Σ a_i b_i over the length of `a`."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def argmax(values: Array) -> int:
    """The first index of the largest value."""
    best = 0
    for i in range(1, len(values)):
        if values[i] > values[best]:
            best = i
    return best


def largest(values: Array) -> float:
    """The largest value."""
    top: float = values[0]
    for i in range(1, len(values)):
        top = values[i] if values[i] > top else top
    return top


def softmax(scores: Array, rate: float, out: Array) -> float:
    """Set out ∝ exp(rate · scores), and return Σ exp(rate · (score − the largest score))."""
    top, total = largest(scores), 0.0
    for i in range(len(scores)):
        weight = math.exp(rate * (scores[i] - top)) if scores[i] < top else 1.0
        out[i] = weight
        total += weight
    for i in range(len(scores)):
        out[i] /= total
    return total


def sample(p: Array, u: float) -> int:
    """The index that the uniform draw `u` selects from `p`. Never one of probability 0."""
    last = 0
    for i in range(len(p)):
        if p[i] > 0:
            last = i
            u -= p[i]
            if u < 0:
                break
    return last


def pick(action: Action, u: float) -> int:
    """The arm that `action` plays, given the uniform draw `u`."""
    return action if isinstance(action, int) else sample(action, u)


def spread(action: Action, out: Array) -> None:
    """Write `action` to `out` as a distribution."""
    if isinstance(action, int):
        point_mass(action, out)
    else:
        out[:] = action


def point_mass(index: int, out: Array) -> None:
    """Set `out` to 1 at `index` and to 0 elsewhere."""
    for i in range(len(out)):
        out[i] = 1.0 if i == index else 0.0
