"""The claim that a loss per round tends to 0, or does so at a stated rate. framework/rates.py is the test.

Beside its instance, a case may have `least`, `trusted`, `scale` and `excused`, as in `Growth`, and `seeds`,
among which the unluckiest is followed. A shrunk case has `shown_at`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proofs_check.framework import rates
from proofs_check.framework.claim import Case, Claim, Inequality
from proofs_check.framework.means import Undecided
from proofs_check.framework.rates import LABEL, LEAST, LONGEST, SETTLED, STEP, Growth, Ladder
from proofs_check.oracle.subject import Subject, draw_seed, tolerant
from proofs_check.report.model import Figure, Series

Measure = Callable[[Subject, Case, int], Any]
"""One run at the case's horizon, from one seed. It gives the loss, or something like a `Loss`."""
GLANCE, SCREEN, OUTLIER = 64_000, 2_000, 0.1
SHOWN, VISIBLE = 0.9, 0.005
"""A shrunk case must still grow at this power, and lose this share of T."""


def _total(found: Any) -> float:
    return float(getattr(found, "total", found))


class Runs:
    """One seed on one case, at any horizon, and what was measured."""

    def __init__(self, measure: Measure, subject: Subject, case: Case, seed: int) -> None:
        self.measure, self.subject, self.case, self.seed = measure, subject, case, seed
        self.found: dict[int, Any] = {}

    def __call__(self, horizon: int) -> float:
        found = self.found[horizon] = self.measure(self.subject, {**self.case, "horizon": horizon}, self.seed)
        return _total(found)

    def causes(self) -> dict[str, list[float]]:
        """Each one's share of T at each horizon."""
        split = {T: getattr(found, "causes", {"loss": _total(found)}) for T, found in self.found.items()}
        return {name: [float(split[T].get(name, 0) / T) for T in split] for name in split[max(split)]}

    def cause(self) -> str:
        """Of the loss that would be left if all else fell as 1/√T."""
        causes = self.causes()
        lasting = max(causes, key=lambda name: min(2 * causes[name][-1] - causes[name][-2], causes[name][-1]))
        return lasting if len(causes) > 1 else ""

    def lasting(self) -> float:
        """The share of T that would be left, likewise. One that is rising is taken to double."""
        before, last = [_total(found) / T for T, found in self.found.items()][-2:]
        return float(min(2 * last - before, 2 * last, 0.99))

    def account(self) -> str:
        last = self.found[max(self.found)]
        return f"\n{last}" if hasattr(last, "causes") else ""

    def explained(self, failure: Inequality) -> Inequality:
        horizons, causes = list(self.found), {k: [100 * s for s in v] for k, v in self.causes().items()}
        total = np.sum(list(causes.values()), axis=0)
        lines = [
            Series(k, horizons, v, style="curve") for k, v in causes.items() if max(v) > total.max() / 50
        ]
        falling = [float(abs(total[0]) * math.sqrt(horizons[0] / T)) for T in horizons]
        lines.append(Series("a loss of order √T", horizons, falling, style="bound"))
        figure = Figure(
            "loss", "Where the loss goes, as T grows", "horizon T", "loss, in % of T", lines, log="x"
        )
        cause, (T, last) = self.cause(), max(self.found.items())
        note = f"it loses {_total(last) / T:.2%} of T = {T:,}{', to ' * bool(cause)}{cause}"
        return replace(failure, note=note, remark=failure.note + self.account(), cause=cause, figure=figure)


@dataclass(frozen=True)
class Vanishing:
    measure: Measure
    rate: float | None
    delta: float

    def unluckiest(self, subject: Subject, case: Case, rng: np.random.Generator) -> tuple[Runs, float]:
        """A fault of one run in fifty shows in short runs already, and longer ones tell it from luck.

        It also gives how much more a round that seed lost than the median one.
        """
        count = case.get("seeds", 1) if subject.longest >= SETTLED and self.delta <= rates.DELTA else 1
        seeds = [draw_seed(rng) for _ in range(count)]
        losses = [
            Runs(self.measure, subject, case, seed)(SCREEN) / SCREEN for seed in seeds if count > 1
        ] or [0]
        return Runs(self.measure, subject, case, seeds[np.argmax(losses)]), float(
            max(losses) - np.median(losses)
        )

    def evaluate(self, subject: Subject, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
        (runs, _), scale = self.unluckiest(subject, case, rng), case.get("scale", 1.0)
        if "shown_at" in case:
            ladder = Ladder.of(runs, rates.rungs(case["shown_at"]))
            flat = ladder.steeper(SHOWN) and ladder.share() > VISIBLE * scale
            found = Inequality(ladder.power() * flat, SHOWN, LABEL, delta=self.delta, note=str(ladder))
        else:
            test = Growth(
                self.rate,
                min(subject.longest, case.get("longest", LONGEST)),
                case["least"],
                case.get("trusted", math.inf),
                scale,
                excused=case.get("excused", 0),
                delta=self.delta,
            )
            try:
                found = test.judge(runs)
            except Undecided as reason:
                if str(reason).endswith(rates.NOTHING_AMISS):
                    raise
                doubt, lasting = Undecided(f"{reason}{runs.account()}"), runs.lasting()
                if lasting > rates.FLOOR * scale:
                    doubt.suspicion = runs.explained(
                        Inequality(lasting, rates.FLOOR * scale, LABEL, delta=self.delta)
                    )
                raise doubt from None
        yield found if found.holds else runs.explained(found)

    def glance(self, subject: Subject, rng: np.random.Generator, **case: Any) -> Iterator[Inequality]:
        runs, luck = self.unluckiest(subject, case, rng)
        ladder = Ladder.of(runs, rates.rungs(min(subject.longest, GLANCE), 2))
        lasting = runs.lasting()
        cause = runs.cause() if ladder.power() > rates.FALLING and lasting > VISIBLE else ""
        rare = cause and luck > OUTLIER  # first, since elsewhere few fresh runs would show it again
        yield Inequality(1 if rare else lasting, 1, LABEL, remark=str(ladder), cause=cause)


def _shorter(case: Case) -> Iterator[Case]:
    """The verdict rests on the long runs. A replay needs only the shortest ones that show the same."""
    if "shown_at" not in case and "instance" not in case and "least" in case:
        yield from ({**case, "shown_at": horizon} for horizon in (LEAST, SETTLED))


def claim(
    id: str,
    subject: Subject,
    measure: Measure,
    cases: Sequence[Case],
    what: str = "OPT_LP − ALG",
    rate: float | None = None,
    delta: float | None = None,
    **more: Any,
) -> Claim:
    """That `what`, which `measure` gives, is o(T) or Õ(T^rate) on these cases. `more` is for the Claim."""
    test, least = Vanishing(measure, rate, delta or rates.DELTA), LEAST if rate is None else SETTLED
    cases = [
        {key: value for key, value in case.items() if key not in ("horizon", "longest")} for case in cases
    ]
    cases = [{**case, "least": max(least, case.get("least", 0))} for case in cases]
    finer = [
        {**case, "scale": case.get("scale", 1) / 3, "longest": STEP * LONGEST}
        | {key: STEP * case[key] for key in ("least", "trusted") if key in case}
        for case in cases
    ]
    grows = "more slowly than T" if rate is None else f"at most as T^{rate:g}, up to logarithms"
    order = "o(T)" if rate is None else rf"\tilde O(T^{{{rate:g}}})"
    return Claim(
        id,
        f"{what} grows {grows}, in all but {test.delta:.2%} of the runs",
        tolerant(test.evaluate, LABEL),
        subject=subject,
        cases=cases,
        thorough=finer,
        glance=tolerant(test.glance, LABEL),
        shrink=_shorter,
        **{"latex": rf"\mathrm{{loss}} = {order}", **more},
    )
