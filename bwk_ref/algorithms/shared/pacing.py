"""The pace of the algorithms that solve an LP in every round, and the terms that their bounds share."""

from __future__ import annotations

import math
from typing import Any, Literal, TypeAlias, get_args

from bwk_ref.model.errors import InputError

Pace: TypeAlias = Literal["fixed", "updated"]
"""What the LP may spend in a round: B/T, or what is left of B over the rounds that are left."""


def check_pace(pace: Pace) -> None:
    if pace not in get_args(Pace):
        raise InputError(f"pace must be 'fixed' or 'updated', not {pace!r}")


def confidence(K: Any, d: Any, T: Any, delta: Any, m: Any = math) -> Any:
    """x, such that 4K(d + 1)T events of probability e^(−x) have probability δ together."""
    return m.log(4 * K * (d + 1) * T / delta)


def drift(K: Any, d: Any, T: Any, delta: Any, m: Any = math) -> Any:
    """Δ: how far the outcomes of any span of rounds fall behind the LP's estimates, with probability 1 − δ.

    Its terms are the first pulls, the widths of the intervals, and two martingales.
    """
    x = confidence(K, d, T, delta, m)
    return K + 2 * m.sqrt(2 * x * K * T) + m.sqrt(2 * x * T)


def unpaced(pace: Pace, Delta: Any, B: Any, m: Any = math) -> Any:
    """The budget that a drift of Δ can keep the LP from planning with, by a lower pace or an early stop."""
    return Delta + 1 if pace == "fixed" else (Delta + 1) * (1 + m.log(1 + B / (Delta + 1)))
