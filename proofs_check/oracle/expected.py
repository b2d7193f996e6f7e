"""A loss against an allowance that is proven in expectation only. Any share of the runs may exceed it.

The test of a mean needs about range/allowance runs, so it is made where the runs are short. Longer ones then
look for a horizon at which the mean seems to exceed the allowance, and there it is tested on fresh runs.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.framework.means import Expectation, Undecided
from proofs_check.framework.rates import FALLING, LEAST, SETTLED, STEP, Ladder
from proofs_check.oracle import growth
from proofs_check.oracle.families import Family, purpose
from proofs_check.oracle.guarantee import Guarantee
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.recording.loss import play_of

OR_FALLS = "; or else that loss falls, as a share of T"
SHORTEST, ROOMY = 500, 0.5
"""The first test has at least so many rounds, and an allowance below this share of the worst loss."""
FEW, MANY = 4, 24
"""The runs that are averaged, if all of them exceed the allowance and if only some do."""
FLAT, STEEP = 0.97, 0.9
"""Our own allowance convicts only a loss that grows at these powers of T, at LEAST and SETTLED rounds."""
SCREEN, TEST = (40, 2_000, 1_000_000), (100, 2_000, 40_000_000)
"""The runs that a test may take: at least, at most, and between those so many rounds' worth."""
TYPICAL = 40


class Sized(NamedTuple):
    """A case at one horizon. `loss(seed)` makes a run, which surely lies within `span`."""

    horizon: int
    loss: Callable[[int], float]
    allowance: float
    span: tuple[float, float]
    account: Callable[[int], object] = lambda seed: ""


class InMean:
    """`default`: the allowance is ours, so a loss that falls does not refute it."""

    def __init__(
        self,
        at: Callable[[int], Sized],
        rng: np.random.Generator,
        label: str,
        default: bool,
        typical: int | None = None,
    ) -> None:
        self.at, self.rng, self.label, self.default = functools.cache(at), rng, label, default
        self.typical, self.seeds = typical, [draw_seed(rng) for _ in range(MANY)]
        self.loss = functools.cache(lambda T, k: self.at(T).loss(self.seeds[k]))
        self.drawn: list[tuple[float, int]] = []  # each fresh run's loss and seed
        self.horizon, self.runs, self.wary = 0, 1, False  # of the last average

    def expectation(
        self, T: int, note: Callable[[], str], effort: tuple[int, int, int] = TEST
    ) -> Expectation:
        _, loss, allowance, span, account = self.at(T)

        def sample() -> float:
            self.drawn.append((loss(seed := draw_seed(self.rng)), seed))
            return self.drawn[-1][0]

        def explain(failure: Inequality) -> Inequality:
            return replace(failure, note=f"{failure.note} {note()}\n{account(max(self.drawn)[1])}".strip())

        self.drawn, runs = [], int(np.clip(effort[2] // T, *effort[:2]))
        how: dict[str, Any] = {"within": span, "runs": runs, "typical": self.typical, "explain": explain}
        return Expectation(sample, allowance, self.label, **how)

    def mean(self, T: int) -> float:
        """Of the same seeds at every horizon."""
        return sum(self.loss(T, k) for k in range(self.runs)) / self.runs

    def average(self, T: int) -> growth.Point:
        """One run; and more while their mean exceeds the allowance, or if a shorter run did."""
        _, _, allowance, span, _ = self.at(T)
        self.horizon, self.runs = T, 2 * FEW if self.wary else 1
        while self.mean(T) > allowance and self.runs < MANY:
            if self.runs >= FEW and min(self.loss(T, k) for k in range(self.runs)) > allowance:
                break
            self.runs += 1
        return growth.Point(T, self.mean(T), allowance, span[1])

    def judge(self, case: Case, exposes: str) -> Iterator[Inequality | Expectation]:
        T, longest, cleared = case["horizon"], case.get("longest", 0), None
        while T >= 2 * SHORTEST and (half := self.at(T // 2)).allowance < ROOMY * half.span[1]:
            T //= 2
        if self.average(T).loss <= self.at(T).allowance:
            with contextlib.suppress(Undecided):
                cleared = self.expectation(T, str, SCREEN).settle(math.ulp(0))  # it is not to convict
            self.wary = max(self.drawn)[0] > self.at(T).allowance
        climbed = growth.climb(self.average, lambda T: self.at(T).allowance, case, self.label, 0, "")
        if not all(inequality.holds for inequality in list(climbed)):
            if self.default and (ladder := self.ladder()).power() <= FALLING:
                remark = f"beyond our allowance, which may be a large constant: {ladder}"
                yield Inequality.true(True, self.label, remark=remark)
                return
            while max(longest, self.horizon) > T and not self.clear(T):
                T = min(T * STEP, max(longest, self.horizon))
        elif cleared and cleared.holds:
            yield cleared
            return
        elif self.default:
            T = self.horizon
        yield self.expectation(
            T, lambda: f"At T = {T:,}{self.trend() if self.default else ''}{purpose(exposes)}"
        )

    def clear(self, T: int) -> bool:
        """Whether the mean is so far beyond the allowance that few runs will show it."""
        _, _, allowance, (_, most), _ = self.at(T)
        return self.mean(T) > allowance + min(allowance, most - allowance) / 2

    def ladder(self) -> Ladder:
        """Two long horizons. A slow start may explain all but the steepest growth at the first."""
        self.runs, T = max(self.runs, FEW), max(self.horizon, LEAST)
        while True:
            found = Ladder([T // STEP, T], [self.mean(T // STEP), self.mean(T)])
            if T >= SETTLED or not FALLING < found.power() < FLAT:
                return found
            T *= STEP

    def trend(self) -> str:
        if (ladder := self.ladder()).power() < STEEP:
            raise Undecided(f"the mean exceeds our allowance, but {ladder}: state your own bound")
        return f". In the mean, {ladder}"


def alone(sized: Sized, rng: np.random.Generator, label: str, note: Callable[[], str]) -> Expectation:
    """The test on one of the user's instances, at its own horizon."""
    sized.loss(draw_seed(rng))  # a policy may decline it
    return InMean(lambda T: sized, rng, label, False, TYPICAL).expectation(sized.horizon, note)


def asked(case: Case) -> bool:
    """Whether the case is about a mean. Any other, such as a stored one, is one run against the allowance."""
    return "in_mean" in case


def marked(claim: Claim) -> Claim:
    """With all its cases about a mean. None is shrunk, as each variant would need a test of its own."""

    def mark(case: Case) -> Case:
        return {**case, "in_mean": True}

    listed: dict[str, Any] = {key: [*map(mark, getattr(claim, key))] for key in ("cases", "thorough")}
    search = claim.search
    return replace(claim, search=(lambda: search().map(mark)) if search else None, shrink=None, **listed)


@dataclass(frozen=True)
class Expected:
    """A Guarantee, read as one in expectation. `typical` is Expectation's."""

    guarantee: Guarantee
    typical: int | None = None

    def sized(self, subject: Subject, case: Case, rng: np.random.Generator) -> Sized:
        setting = self.guarantee.setting(case, rng)
        instance, measure = setting.instance, functools.partial(self.guarantee.measure, subject, setting)
        target, allowance = self.guarantee.at(instance.horizon, setting)
        most = float(functools.reduce(np.maximum, instance.outcomes()[0].T).sum())

        def account(seed: int) -> str:
            if allowance >= target:
                return self.guarantee.vacuity(measure(seed), setting, f"your instance {case['instance']}")
            return f"In the worst run, the {play_of(subject.run(instance, seed, setting.prediction))}"

        return Sized(
            instance.horizon, lambda seed: measure(seed).loss, allowance, (target - most - 1, target), account
        )

    def evaluate(
        self, exposes: str, subject: Subject, rng: np.random.Generator, **case: Any
    ) -> Iterator[Inequality | Expectation]:
        guarantee, default = self.guarantee, self.guarantee.source != "yours"
        if not asked(case):
            yield from guarantee.evaluate(exposes, subject, rng, **case)
        elif "instance" not in case:
            at = lambda T: self.sized(subject, {**case, "horizon": T}, rng)  # noqa: E731
            yield from InMean(at, rng, guarantee.label, default, self.typical).judge(case, exposes)
        else:

            def note() -> str:
                trend = f": {guarantee.follow_up(subject, rng, **case)}" if default else ""
                return f"On your instance {case['instance']}{trend}"

            sized = self.sized(subject, case, rng)
            test = alone(sized, rng, guarantee.label, note)
            yield replace(test, remark=str(sized.account(0)) if sized.allowance >= sized.span[1] else "")

    def claim(self, id: str, subject: Subject, family: Family, **more: Any) -> Claim:
        """If the user gives a δ, it is the Guarantee's own, about single runs."""
        claim = self.guarantee.claim(id, subject, family, **more)
        if self.guarantee.stated_delta:
            return claim
        falls = OR_FALLS * (self.guarantee.source != "yours")
        return replace(
            marked(claim),
            statement=f"In expectation, {self.guarantee.target} − ALG ≤ {self.guarantee.formula}{falls}",
            evaluate=tolerant(functools.partial(self.evaluate, family.exposes), self.guarantee.label),
            repeats=family.repeats if self.guarantee.own else 1,
        )
