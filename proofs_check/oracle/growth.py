"""A loss against an allowance: the user's bound, or a proven one of ours.

A counterexample is one run that exceeds the allowance. Under an allowance that the user never stated, it
convicts only if the loss per round does not fall. The claims with no allowance are in vanishing.py.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bwk_ref import InputError, PolicyError
from proofs_check.framework.claim import Case, Inconclusive, Inequality, round_off
from proofs_check.framework.rates import FALLING, LINEAR, STEP, Ladder
from proofs_check.oracle import cases
from proofs_check.oracle.families import LONGEST, purpose

PILOT = 8
"""The pilot run is this much shorter than the first that counts."""
RISING = 1.03
"""A share of the allowance that grows by less from one run to the next is taken for steady."""
TRIES = 12
"""A fault that shows in a third of the runs is missed by so many in less than 1% of the attempts."""


class Point(NamedTuple):
    """One run. No subject could have lost more than `worst`. `account` says what the run did."""

    horizon: int
    loss: float
    allowance: float
    worst: float
    account: object = ""
    cause: str = ""


def inequality(point: Point, label: str, delta: float, note: str = "", remark: str = "") -> Inequality:
    return Inequality(
        point.loss,
        point.allowance,
        label,
        tolerance=0 if delta else round_off(point.horizon),
        delta=delta,
        vacuous=point.allowance >= point.worst,
        note=note,
        remark=f"{remark}\n{point.account}".strip(),
        cause=point.cause,
    )


def ladder(points: Sequence[Point]) -> Ladder:
    return Ladder([point.horizon for point in points], [point.loss for point in points])


def trend(points: Sequence[Point], linear: float = FALLING) -> str:
    falls = "which may be a large constant or a slower rate", "so it does not fall, and looks linear"
    return f"{ladder(points)}, {falls[ladder(points).power() > linear]}"


def least(case: Case, rng: np.random.Generator, own: cases.Own) -> int:
    """The horizon to which a failing case is followed. One of the user's is only ever made longer."""
    if "instance" in case:
        return STEP * cases.build(case, rng, own).horizon
    return int(max(case["horizon"], case.get("longest", 0)))


def persists(measure: Callable[[int], Point], rounds: int) -> str:
    """The trend of a loss that breaks a default allowance and does not fall. Otherwise it is Inconclusive.

    It compares runs that lose at least the allowance per round of the longer one, which has `rounds` or more.
    """
    advice = "The allowance is our default, so that refutes nothing: state your own bound"

    def losing(horizon: int, rate: float | None = None) -> Point:
        for _ in range(TRIES):
            point = measure(horizon)
            if point.loss > (point.allowance if rate is None else rate * horizon):
                return point
        if rate is None:
            raise Inconclusive(f"But {TRIES} runs at T = {horizon:,} were within it. {advice}")
        return point

    try:
        long = losing(max(rounds, LONGEST))
        points = [losing(long.horizon // STEP, long.allowance / long.horizon), long]
        if FALLING < ladder(points).power() <= LINEAR[0]:
            points.append(losing(long.horizon * STEP))
    except (InputError, PolicyError) as error:
        raise Inconclusive(f"A longer run could not be made: {error}. {advice}") from error
    if ladder(points).power() <= (steep := LINEAR[STEP * LONGEST]):
        raise Inconclusive(f"But {trend(points, steep)}. {advice}")
    return trend(points)


def climb(
    measure: Callable[[int], Point],
    allowance: Callable[[int], float],
    case: Case,
    label: str,
    delta: float,
    exposes: str,
) -> Iterator[Inequality]:
    """The inequality at the case's horizon, and at longer ones while the loss gains on the allowance.

    Each horizon has a label of its own, so each is confirmed against its own δ.
    """
    horizon, longest, name = case["horizon"], case.get("longest", 0), label
    points = [measure(horizon // PILOT)] if horizon >= PILOT else []
    while True:
        points.append(point := measure(horizon))
        if point.loss > point.allowance:
            built = not point.cause and (len(points) == 1 or ladder(points).power() > FALLING)
            note = f"at T = {horizon:,}{purpose(exposes) * built}"
            yield inequality(point, name, delta, note, trend(points) if points[1:] else "")
            return
        further = (
            horizon < longest
            and point.loss * points[-2].allowance > RISING * points[-2].loss * point.allowance
            and point.loss / horizon * longest > allowance(longest)
        )
        if name == label or (not further and point.allowance < point.worst):
            yield inequality(point, name, delta)
        if not further:
            return
        horizon = min(horizon * STEP, longest)
        name = f"{label}, at T = {horizon:,}"
