"""A claim is data: a statement, where it applies, how it is evaluated, and a control that it must reject."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from bwk_ref.model.errors import InputError

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

    from proofs_check.faults import Stubborn
    from proofs_check.report.model import Figure

Case: TypeAlias = dict[str, Any]
"""The parameters of one instance, as plain JSON data, so that it can be saved and replayed."""
Evidence: TypeAlias = Literal["proof", "symbolic", "exact", "pathwise", "statistical"]
Profile: TypeAlias = Literal["quick", "thorough"]


class Inconclusive(Exception):
    """Raised by an evaluation that can neither establish its claim nor refute it. The message says why."""


@dataclass(frozen=True)
class Inequality:
    """lhs ≤ rhs + tolerance, as measured on one case. Write it as "loss ≤ allowance" where you can.

    Attributes:
        label: which inequality of the claim this is. It must not vary from run to run.
        tolerance: from round-off only.
        delta: the probability with which a right subject may fail it. Such a failure counts only once fresh
            runs confirm it. 0 means that one failure refutes the claim.
        vacuous: any subject would have met it.
        note: what a failure points to.
        remark: what the report should say even if the claim holds.
        gauge: whether lhs/rhs says how close the case came. It does not for an identity.
        cause, figure: of a failure. Violations with one cause are one finding, which the figure shows.
    """

    lhs: Any
    rhs: Any
    label: str = ""
    _: KW_ONLY
    tolerance: float = 0
    delta: float = 0
    vacuous: bool = False
    note: str = ""
    remark: str = ""
    gauge: bool = True
    cause: str = ""
    figure: Figure | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.delta < 0.5:
            raise InputError(f"delta must be at least 0 and below 1/2, not {self.delta!r}")

    @staticmethod
    def equal(a: Any, b: Any, label: str = "", *, tolerance: float = 0, note: str = "") -> Inequality:
        """|a − b| ≤ tolerance. Arrays are compared entry by entry."""
        gap = abs(a - b)
        gap = gap.max(initial=0) if getattr(gap, "ndim", 0) else gap
        return Inequality(gap, 0, label, tolerance=tolerance, note=note, gauge=False)

    @staticmethod
    def true(condition: object, label: str = "", *, note: str = "", remark: str = "") -> Inequality:
        """A statement that has no two sides."""
        return Inequality(int(not condition), 0, label, note=note, remark=remark, gauge=False)

    @property
    def holds(self) -> bool:
        """NaN does not hold."""
        return bool(self.lhs <= self.rhs + self.tolerance)

    @property
    def closeness(self) -> float:
        """1 at equality, and lhs/rhs while 0 ≤ lhs ≤ rhs."""
        lhs, rhs = float(self.lhs), float(self.rhs)
        closeness = 1 - (rhs - lhs) / (max(abs(lhs), abs(rhs)) or 1.0)
        return closeness if math.isfinite(closeness) else 0.0 if self.holds else 2.0


def loses_at_most(target: Any, reward: Any, allowance: Any, label: str, **how: Any) -> Inequality:
    """target − reward ≤ allowance, which is vacuous if a reward of 0 would do."""
    return Inequality(target - reward, allowance, label, vacuous=allowance >= target, **how)


def round_off(terms: int, size: float = 1.0) -> float:
    """The worst error of adding, in any order, `terms` floats of at most `size`, each a few roundings old."""
    return sys.float_info.epsilon * terms * (terms + 16) * size


@dataclass(frozen=True)
class Claim:
    """A statement about `subject`, which `bwk-ref verify` tries to refute.

    Attributes:
        id: stable; its dotted prefixes select groups of claims.
        statement: in plain text.
        evaluate: (subject, rng, **case) -> an Inequality or an Expectation, or several. A PolicyError refutes
            the claim. Any other exception is an error of the check.
        subject: what the claim is about: an algorithm, a bound, a constant.
        control: a near miss in the subject's place, which the same evaluation must reject.
        faults: further controls, by name.
        paired: in place of a control, for a proven bound that is too loose to reject any near miss: the claim
            that holds the same code to its rule on every run, and rejects one. The statement then says so.
        with_policy: for a guarantee. It gives the subject in which a `faults.Stubborn` plays instead of the
            algorithm. The guarantee is vacuous unless it rejects uniform play and every constant arm.
        cases: instances to try, each `repeats` times.
        search: returns a Hypothesis strategy for further cases, of which `examples` are tried.
        thorough: further cases for the thorough profile, which also repeats and searches five times as much.
        shrink: smaller variants of a violating case. They must be cases that the claim covers.
        follow_up: (subject, rng, **case) -> a finding, about a case that fails more often than δ. It raises
            Inconclusive if the inequality only stands in for what was claimed, and that is not refuted.
        glance: a cheap `evaluate`, which never fails. Claims that have one and share the first part of their
            id are checked in the order of its closeness, and only until one is violated.
        latex: the statement, typeset.
        illustrate: (subject, rng, **case) -> figures of the tightest case, for a report.
    """

    id: str
    statement: str
    evaluate: Callable[..., Any]
    _: KW_ONLY
    subject: Any = None
    control: Any = None
    faults: Mapping[str, Any] = field(default_factory=dict)
    paired: Claim | None = None
    with_policy: Callable[[Stubborn], Any] | None = None
    source: str = "derived"
    evidence: Evidence = "statistical"
    cases: Sequence[Case] = ()
    repeats: int = 1
    search: Callable[[], SearchStrategy[Case]] | None = None
    examples: int = 50
    thorough: Sequence[Case] = ()
    shrink: Callable[[Case], Iterable[Case]] | None = None
    follow_up: Callable[..., str] | None = None
    glance: Callable[..., Iterable[Inequality]] | None = None
    latex: str = ""
    illustrate: Callable[..., Iterable[Figure]] | None = None

    def __post_init__(self) -> None:
        if self.paired:
            why = f" The control is that of {self.paired.id}: this bound is too loose to reject a near miss."
            object.__setattr__(self, "statement", self.statement.removesuffix(why) + why)
        if self.evidence not in get_args(Evidence):
            raise InputError(
                f"evidence must be one of {', '.join(get_args(Evidence))}, not {self.evidence!r}"
            )


def halve(key: str = "horizon", least: int = 16) -> Callable[[Case], Iterator[Case]]:
    """A `shrink` that halves one whole number."""

    def smaller(case: Case) -> Iterator[Case]:
        if case.get(key, 0) // 2 >= least:
            yield {**case, key: case[key] // 2}

    return smaller
