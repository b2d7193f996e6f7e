"""Judges how a loss grows with the horizon, with no constant: a ladder of runs, each four times as long.

`measure(T)` is the total loss of one run at the horizon T. It should have little noise, as a pseudo-regret
has, and use one seed at every horizon, so that a run's bad luck is followed and not drawn anew.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

from bwk_ref.model import validation
from bwk_ref.model.errors import InputError
from proofs_check.framework.claim import Inequality
from proofs_check.framework.means import Undecided

Measure: TypeAlias = Callable[[int], float]

LABEL = "the power of T in the loss"
NOTHING_AMISS = "Nothing is amiss so far, but a start can hide a lasting loss for longer than this"
STEP = 4
FIRST, LEAST, SETTLED, LONGEST = 16_000, 256_000, 1_024_000, 16_384_000
DELTA = 0.0005
"""The share of ladders that may convict a right subject. Three fresh ones in a row then confirm."""
NEGLIGIBLE, FLOOR, SMALL = 0.001, 0.01, 0.015
"""Losses per round. One that is negligible passes; one that falls passes if it, or its limit, is small."""
FALLING = 0.76
"""The largest power of T at which a total counts as falling per round. T^(2/3) ln T has 0.75."""
LINEAR = {0: 0.95, 4_096_000: 0.9, 16_384_000: 0.8}
"""From each horizon on, the power that counts as linear. A slow start explains less as T grows."""
LARGE = 100_000
"""A smaller total may be the price of telling close arms apart, which looks linear until it is paid."""
LOGS_TO_PASS, LOGS_TO_CONVICT = 1.25, 2
"""A factor ln(T)^k adds k/ln T to the power that is measured."""
ROUND_OFF = 1e-10
"""A loss per round that is no larger may be the error of a long sum."""
NOISE = 3
"""A total below so many times T^rate has no power that can be measured."""


@dataclass
class Ladder:
    """The total loss at each horizon so far."""

    horizons: list[int] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    in_rounds: bool = True  # else a share of T means nothing to a reader

    @staticmethod
    def of(measure: Measure, horizons: list[int]) -> Ladder:
        return Ladder(horizons, [measure(horizon) for horizon in horizons])

    def add(self, horizon: int, loss: float) -> None:
        if not math.isfinite(loss):
            raise ValueError(f"the loss at T = {horizon:,} is {loss}")
        self.horizons.append(horizon)
        self.losses.append(float(loss))

    def share(self, k: int = -1) -> float:
        return self.losses[k] / self.horizons[k]

    def power(self, start: int = -2, end: int = -1) -> float:
        """The power of T at which the total grew between two rungs."""
        least = 1e-9 * max(map(abs, self.losses)) or 1.0
        growth = max(self.losses[end], least) / max(self.losses[start], least)
        return math.log(growth) / math.log(self.horizons[end] / self.horizons[start])

    def steeper(self, power: float) -> bool:
        """Over the last step, and nearly so over the last two: one step may be a tooth of a saw."""
        return self.power() > power and self.power(-3) > power - 0.05

    @property
    def starting(self) -> bool:
        """The power is still coming down, as after a slow start. A lasting loss makes it rise."""
        return self.power() < self.power(-3, -2) - 0.03

    def limit(self, slowest: float) -> float:
        """Where the loss per round ends, if each fall is the same fraction of the one before (Aitken).

        While it is `starting`, that fraction says little, and the rate √T is assumed.
        """
        before, last = self.share(-3) - self.share(-2), self.share(-2) - self.share(-1)
        most = float(STEP ** ((0.5 if self.starting else min(slowest, 0.99)) - 1))
        ratio = min(last / before, most) if before > 0 else 1 / STEP
        return self.share() - last * ratio / (1 - ratio)

    def __str__(self) -> str:
        shares = ", ".join(f"{self.share(k):.2%} at T = {T:,}" for k, T in enumerate(self.horizons))
        grows = f", and the total grows as T^{self.power():.2f}" if min(self.losses[-2:]) > 0 else ""
        totals = ", ".join(f"{x:.4g} at T = {T:,}" for x, T in zip(self.losses, self.horizons, strict=True))
        return f"the loss per round is {shares}{grows}" if self.in_rounds else f"the loss is {totals}{grows}"


def rungs(longest: int, least: int = 3) -> list[int]:
    """The horizons up to `longest`: those from FIRST on, and at least so many."""
    return [T for k in range(32, -1, -1) if (T := longest // STEP**k) >= FIRST or k < least]


def _logs(rate: float, logs: float, horizon: int) -> float:
    """The power that T^rate ln(T)^logs shows over the step that ends at `horizon`."""
    return rate + logs / math.log(horizon / math.sqrt(STEP))


@dataclass(frozen=True)
class Growth:
    """The test that a loss per round tends to 0, and with a `rate` that its total is Õ(T^rate).

    What convicts does not depend on `longest`, so a shorter ladder never convicts where a longer would not.

    Attributes:
        longest: the last horizon, which is 1,000 times a power of 4.
        least: no pass comes earlier. A start-up can hide a fault, as overspending hides a safety margin.
        trusted: from here on a loss that is not yet small may pass by its limit, as at the last horizon.
        scale: what NEGLIGIBLE, FLOOR and SMALL are shares of, in a round. None leaves only the rate.
        settled: no conviction comes earlier.
        excused: a total of so many times √T does not convict, however it grows.
    """

    rate: float | None = None
    longest: int = LONGEST
    least: int = LEAST
    trusted: float = math.inf
    scale: float | None = 1.0
    settled: int = SETTLED
    excused: float = 0.0
    delta: float = DELTA

    def allowed(self, horizon: int) -> float:
        return FALLING if self.rate is None else _logs(self.rate, LOGS_TO_PASS, horizon)

    def vanishes(self, ladder: Ladder) -> bool:
        if self.scale is None:
            return True
        horizon, share, before = (
            ladder.horizons[-1],
            ladder.share() / self.scale,
            ladder.share(-2) / self.scale,
        )
        if share <= NEGLIGIBLE:  # unless it is on its way up, from a start that hides a fault
            return 2 * share - before <= FLOOR / 2
        if ladder.power() > (slowest := max(FALLING, self.allowed(horizon))):
            return False
        limit = ladder.limit(slowest) / self.scale
        if horizon < min(self.trusted, max(self.longest, SETTLED)):
            return share <= SMALL and limit <= FLOOR / 2
        return (
            share <= SMALL
            or limit <= FLOOR
            or (horizon >= LONGEST and ladder.starting and limit <= share / 2)
        )

    def keeps_rate(self, ladder: Ladder) -> bool:
        horizon = ladder.horizons[-1]
        if self.rate is None or ladder.losses[-1] <= NOISE * (self.scale or 0) * horizon**self.rate:
            return True
        slow_start = horizon >= LONGEST and ladder.starting
        return ladder.power() <= _logs(self.rate, LOGS_TO_CONVICT if slow_start else LOGS_TO_PASS, horizon)

    def exceeded(self, ladder: Ladder) -> float | None:
        """The power that the loss is shown to exceed, if that refutes the claim."""
        horizon, total = ladder.horizons[-1], ladder.losses[-1]
        if horizon < self.settled or total <= self.excused * math.sqrt(horizon):
            return None
        if self.scale is None and min(map(ladder.share, (-3, -2, -1))) <= ROUND_OFF:
            return None  # a loss that has only just appeared seems to grow at any power
        large = self.scale is None or total > LARGE
        stated = 0.0 if self.rate is None else _logs(self.rate, LOGS_TO_CONVICT, horizon)
        if self.rate is not None and len(ladder.losses) > 3:
            powers = [ladder.power(k - 1, k) for k in (-3, -2, -1)]
            steady = min(powers) > stated and powers[-1] > powers[0] - 0.03
            if steady and (large or powers[-1] <= FALLING) and not self.keeps_rate(ladder):
                return stated
        linear = max(stated, min(power for start, power in LINEAR.items() if horizon >= start))
        return linear if large and ladder.steeper(linear) else None

    def judge(self, measure: Measure, label: str = LABEL) -> Inequality:
        """Climbs until the loss passes or convicts. It raises Undecided if the ladder ends first."""
        ladder = Ladder(in_rounds=self.scale is not None)
        for horizon in rungs(self.longest, 3 if self.rate is None else 4):
            ladder.add(horizon, measure(horizon))
            if len(ladder.losses) < 3:
                continue
            if (power := self.exceeded(ladder)) is not None:
                return Inequality(ladder.power(), power, label, delta=self.delta, note=str(ladder))
            if horizon >= self.least and self.vanishes(ladder) and self.keeps_rate(ladder):
                unseen = (
                    self.scale is not None and horizon == self.longest and ladder.share() > SMALL * self.scale
                )
                left = f"{ladder.share():.2%} of T = {horizon:,}"
                remark = f"the loss heads for 0, but is still {left}: a floor below that would not show"
                power = ladder.power() if ladder.power() <= self.allowed(horizon) else 0
                return Inequality(
                    power, self.allowed(horizon), label, delta=self.delta, remark=remark * unseen
                )
        raise Undecided(f"{ladder}. {self.doubt(ladder)}")

    def doubt(self, ladder: Ladder) -> str:
        if self.scale is not None and ladder.share() > NEGLIGIBLE * self.scale:
            if ladder.power() > max(FALLING, self.allowed(self.longest)):
                return "It does not fall, so it is no pass, but these runs are too short to convict"
            if (limit := ladder.limit(FALLING)) > FLOOR / 2 * self.scale:
                return f"It falls, but towards about {limit:.1%} and not 0, unless its start is slow"
        if not self.keeps_rate(ladder):
            return f"That is more than T^{self.rate:g} and a logarithm, but not clearly enough to convict"
        return NOTHING_AMISS


def grows_at_most(
    measure: Measure, rate: float, label: str = LABEL, *, longest: int = SETTLED, delta: float = 0.01
) -> Inequality:
    """The statement that `measure(T)`, a loss in any units, is at most T^rate up to logarithms.

    It is measured at `longest` and at a quarter, a sixteenth and so on of that. Return it from `evaluate`.

    >>> grows_at_most(lambda T: 900 * math.sqrt(T * math.log(T)), 0.5).holds
    True
    >>> grows_at_most(lambda T: 0.001 * T**0.7, 0.5).holds
    False
    """
    validation.between(rate, "rate", 0, 1, closed=True)
    longest = validation.count(longest, "longest")
    if longest < 1_000:
        raise InputError(f"a rate needs runs of at least 1,000 rounds, not longest={longest}")
    test = Growth(rate, longest, least=longest, scale=None, settled=longest, delta=delta)
    return test.judge(measure, label)
