"""Follows a loss to longer horizons while it looks linear, and tells a large constant from linear regret.

A counterexample is always one run that exceeds the allowance. Under an allowance that the user never stated,
it convicts only if the loss per round does not fall.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bwk_ref import InputError, PolicyError
from proofs_check.framework.claim import Case, Inconclusive, Inequality, round_off
from proofs_check.oracle import cases
from proofs_check.oracle.families import LONGEST, purpose

PILOT, STEP = 8, 4
"""The pilot run is this much shorter than the first that counts, and each further run this much longer."""
LINEAR = 0.8
"""Regret that grows at least as T to this power is called linear. √T ln T gives 0.6, and T^(2/3) 0.67."""
STEEP, FLAT = 0.9, 0.97
"""A power from LINEAR to FLAT may be a large constant's slow start. It convicts if it is STEEP later."""
TRIES = 12
"""A fault that shows in a third of the runs is missed by so many in less than 1% of the attempts."""


class Point(NamedTuple):
    """One run. No subject could have lost more than `worst`."""

    horizon: int
    loss: float
    allowance: float
    worst: float


def inequality(point: Point, label: str, delta: float, note: str = "", remark: str = "") -> Inequality:
    return Inequality(
        point.loss,
        point.allowance,
        label,
        tolerance=0 if delta else round_off(point.horizon),
        delta=delta,
        vacuous=point.allowance >= point.worst,
        note=note,
        remark=remark,
    )


def forecast(short: Point, long: Point, horizon: int) -> float:
    """The loss at `horizon`, if it is a√T + bT through both points, with a ≥ 0."""
    x, y = math.sqrt(short.horizon), math.sqrt(long.horizon)
    b = min((long.loss / y - short.loss / x) / (y - x), long.loss / long.horizon)
    return (long.loss / y - b * y) * math.sqrt(horizon) + b * horizon


def exponent(short: Point, long: Point) -> float:
    """The power of T at which the loss grew."""
    return math.log(max(long.loss, 1) / max(short.loss, 1)) / math.log(long.horizon / short.horizon)


def trend(points: Sequence[Point], linear: float = LINEAR) -> str:
    rates = ", ".join(f"{p.loss / p.horizon:.3f} at T = {p.horizon:,}" for p in points)
    power = exponent(*points[-2:])
    kind = "it does not fall, so it looks linear"
    if power < linear:
        kind = f"the total grows as T^{power:.2f}, which may be a large constant or a slower rate, not linear"
    return f"the loss per round is {rates}: {kind}"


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
        if LINEAR <= exponent(*points) < FLAT:
            points.append(losing(long.horizon * STEP))
    except (InputError, PolicyError) as error:
        raise Inconclusive(f"A longer run could not be made: {error}. {advice}") from error
    if exponent(*points[-2:]) < STEEP:
        raise Inconclusive(f"But {trend(points, STEEP)}. {advice}")
    return trend(points)


def climb(
    measure: Callable[[int], Point],
    allowance: Callable[[int], float],
    case: Case,
    label: str,
    delta: float,
    exposes: str,
) -> Iterator[Inequality]:
    """The inequality at the case's horizon, and beyond it while the loss is set to break it by the longest.

    Each horizon has a label of its own, so each is confirmed against its own δ.
    """
    horizon, longest, name = case["horizon"], case.get("longest", 0), label
    points = [measure(horizon // PILOT)] if horizon >= PILOT else []
    while True:
        points.append(point := measure(horizon))
        if point.loss > point.allowance:
            falls = points[1:] and exponent(*points[-2:]) < LINEAR
            note = f"at T = {horizon:,}{'' if falls else purpose(exposes)}"
            yield inequality(point, name, delta, note, trend(points) if points[1:] else "")
            return
        further = horizon < longest and forecast(points[-2], point, longest) > allowance(longest)
        if not further:
            linear = len(points) > 2 and exponent(*points[-2:]) >= LINEAR and 2 * point.loss > point.allowance
            remark = f"within the bound, but {trend(points)}. Try the thorough profile" if linear else ""
            if name == label or point.allowance < point.worst:
                yield inequality(point, name, delta, remark=remark)
            return
        if name == label:
            yield inequality(point, name, delta)
        horizon = min(horizon * STEP, longest)
        name = f"{label}, at T = {horizon:,}"
