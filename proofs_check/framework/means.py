"""A guarantee in expectation, and the sequential test that settles it."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from bwk_ref.model.errors import InputError
from proofs_check import stats
from proofs_check.framework import progress
from proofs_check.framework.claim import Inconclusive, Inequality, round_off


class Undecided(Inconclusive):
    """The runs showed neither side. Another case may still refute the claim.

    `suspicion` is what they point to, with its cause, if anything.
    """

    suspicion: Inequality | None = None


@dataclass(frozen=True)
class Expectation:
    """E[sample()] ≤ rhs. An evaluation returns it as it would an Inequality.

    Attributes:
        sample: makes one independent run, which draws from the evaluation's rng, and returns its value.
        within: the least and the most that any run can give. The narrower, the fewer runs are needed.
        margin: to hold, the mean need only be shown below rhs + margin. A bound that is attained needs one.
        runs: after so many, the outcome is inconclusive.
        typical: after so many runs, the test may assume that no unseen kind of run lies far beyond those
            seen. That is much faster, and the error rates then cover a clipped mean: see stats.Wager.
        note: what a failure points to.
        explain: adds to a failure, once there is one. It may raise Inconclusive, if the bound only stands in
            for what was claimed.
        remark: what the report should say even if the claim holds. A function gets the mean and the runs.
    """

    sample: Callable[[], float]
    rhs: float
    label: str = ""
    _: KW_ONLY
    within: tuple[float, float]
    margin: float = 0
    runs: int = 10_000
    typical: int | None = None
    note: str = ""
    explain: Callable[[Inequality], Inequality] = lambda failure: failure
    remark: str | Callable[[float, int], str] = ""

    def __post_init__(self) -> None:
        if not callable(self.sample):
            raise InputError(f"an Expectation takes a function that makes one run, not {self.sample!r}")
        low, high = self.within
        if not -math.inf < low <= high < math.inf:
            raise InputError(f"within must be (least, most), both finite, not {self.within!r}")
        if not (math.isfinite(self.rhs) and 0 <= self.margin < math.inf and self.runs >= 1):
            raise InputError("an Expectation needs a finite rhs, a margin of at least 0, and at least 1 run")

    def settle(self, alpha: float) -> Inequality:
        """The mean of the runs against rhs. It fails with probability at most α if the expectation is true.

        It holds with probability at most stats.CLEARED if the mean is rhs + margin or more.
        """
        (low, high), line = self.within, self.rhs + self.margin
        slack = round_off(1, max(abs(low), abs(high))) or math.ulp(0)
        above, below, total = stats.Wager(self.typical), stats.Wager(self.typical), 0.0
        for runs in range(1, self.runs + 1):
            if not low - slack <= (value := float(self.sample())) <= high + slack:
                raise InputError(
                    f"a run of {self.label or 'the claim'} gave {value}, not within {self.within}"
                )
            total += value
            mean = total / runs
            progress.now.stage = f"{self.label}: {mean:.4g} against {self.rhs:.4g}, after {runs:,} runs"
            above.add((value - self.rhs - slack) / (max(self.rhs - low, 0) + 2 * slack))
            below.add((line - value) / (max(high - line, 0) + slack))
            if mean > self.rhs and above.reaches(alpha):
                note = f"the mean of {runs:,} runs. {self.note}".strip()
                return self.explain(Inequality(mean, self.rhs, self.label, note=note))
            if high <= line or (mean <= line and below.reaches(stats.CLEARED)):
                remark = self.remark(mean, runs) if callable(self.remark) else self.remark
                how = {"tolerance": self.margin + slack, "vacuous": high <= line}
                return Inequality(mean, self.rhs, self.label, remark=remark, **how)  # type: ignore[arg-type]
        raise Undecided(
            f"{self.label or 'the claim'}: the mean of {runs:,} runs is {mean:.6g}, and so few do not "
            f"show on which side of {self.rhs:.6g} the expectation lies"
        )
