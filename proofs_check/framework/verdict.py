"""What checking a claim found."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from proofs_check.framework.claim import Case, Claim, Evidence, Inequality
from proofs_check.report.model import Block, Cell, Figure, Heading, Number, Outcome, Table, Text

HOLDS, VIOLATED, NOT_ESTABLISHED = 0, 1, 3
"""Exit statuses. 2 is bad input, which has no verdict."""


@dataclass(frozen=True)
class Witness:
    """One inequality on one case, with the seed that redraws it."""

    case: Case
    seed: int
    label: str
    lhs: float
    rhs: float
    closeness: float
    note: str = ""
    gauge: bool = True
    cause: str = field(default="", compare=False)
    figure: Figure | None = field(default=None, compare=False)
    delta: float = 0

    @staticmethod
    def of(inequality: Inequality, case: Case, seed: int) -> Witness:
        i = inequality
        sides = float(i.lhs), float(i.rhs)
        return Witness(case, seed, i.label, *sides, i.closeness, i.note, i.gauge, i.cause, i.figure, i.delta)

    def __str__(self) -> str:
        sides = f"{self.lhs:.6g} > {self.rhs:.6g}" if self.gauge else ""
        if not self.gauge and (self.lhs, self.rhs) != (1, 0):
            sides = f"off by {self.lhs:.3g}"
        return ": ".join(part for part in (self.label, sides, self.note) if part)


@dataclass(frozen=True)
class Result:
    """Attributes:
    cases: evaluations made; `informative` of them were not vacuous.
    tightest: the inequality that came closest to failing.
    counterexample: the shrunk violation. `file` and `replay` are set once it is saved.
    rejected: of a check of controls, the names of those that the claim rejected.
    """

    id: str
    statement: str
    source: str
    evidence: Evidence
    outcome: Outcome
    latex: str = ""
    cases: int = 0
    informative: int = 0
    tightest: Witness | None = None
    counterexample: Witness | None = None
    detail: str = ""
    seconds: float = field(default=0.0, compare=False)
    file: str = ""
    replay: str = ""
    rejected: tuple[str, ...] = ()

    @staticmethod
    def of(claim: Claim, outcome: Outcome, **found: Any) -> Result:
        return Result(claim.id, claim.statement, claim.source, claim.evidence, outcome, claim.latex, **found)

    def __str__(self) -> str:
        found = self.counterexample
        lines = [f"{self.id}: {self.outcome}", f"claim: {self.statement}", *self.detail.split("\n")]
        lines += [f"found: {found}", f"case: {found.case}"] if found else []
        lines += [f"saved: {self.file}", f"replay: {self.replay}"] if self.file else []
        return "\n  ".join(line for line in lines if line)


@dataclass(frozen=True)
class Verdict:
    """The results of a suite. `verdict[id]` is one of them. `note` says what limited the runs."""

    results: tuple[Result, ...]
    seed: int
    profile: str
    note: str = field(default="", compare=False)

    @property
    def status(self) -> int:
        """The exit status. A claim that the user asked to skip was not asked for."""
        outcomes = {result.outcome for result in self.results} - {"skipped"}
        return VIOLATED if "violated" in outcomes else HOLDS if outcomes == {"holds"} else NOT_ESTABLISHED

    @property
    def ok(self) -> bool:
        return self.status == HOLDS

    def __bool__(self) -> bool:
        return self.ok

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, id: str) -> Result:
        return {result.id: result for result in self.results}[id]

    def findings(self) -> Iterator[Block]:
        """The violations, one for each cause, with the other claims in which that cause was seen."""
        if (suspect := self.suspect()) and (seen := suspect.tightest) and seen.figure:
            yield Heading(f"Suspected, not established: {seen.cause or suspect.id}")
            yield from (
                Text(str(suspect), verbatim=True),
                replace(seen.figure, name=f"{suspect.id}-{seen.figure.name}"),
            )
        by_cause: dict[str, list[Result]] = {}
        for result in self:
            if result.counterexample:
                by_cause.setdefault(_cause(result.counterexample) or result.id, []).append(result)
        for cause, (first, *others) in by_cause.items():
            glimpsed = [
                r for r in self if r.outcome == "skipped" and r.tightest and r.tightest.cause == cause
            ]
            yield Heading(f"Finding: {cause}")
            yield Text(str(first), verbatim=True)
            if first.counterexample and (figure := first.counterexample.figure):
                yield replace(figure, name=f"{first.id}-{figure.name}")
            for how, results in (("violates", others), ("shows in the short runs of", glimpsed)):
                if results:
                    yield Text(f"The same cause {how} {', '.join(result.id for result in results)}.")

    def suspect(self) -> Result | None:
        """Where nothing is violated, the inconclusive claim that comes closest and has a cause."""
        seen = [
            (r.tightest.closeness, r)
            for r in self
            if r.outcome == "inconclusive" and r.tightest and r.tightest.figure
        ]
        return max(seen, key=lambda each: each[0])[1] if seen and self.status != VIOLATED else None

    def doubts(self) -> list[Block]:
        """What else did not hold, and has no counterexample. A statement is given once."""
        blocks: list[Block] = []
        stated, suspect = "", self.suspect()
        for r in self:
            if r.outcome not in ("holds", "skipped") and not r.counterexample and r is not suspect:
                blocks.append(Text(str(r).replace(f"\n  claim: {stated}\n", "\n"), verbatim=True))
                stated = r.statement
        return blocks

    def table(self) -> Table:
        columns = ["claim", "source", "evidence", "outcome", "cases", "not vacuous", "tightest", "why"]
        rows = [_row(result) for result in self]
        width = len(columns) - (not any(row[-1] for row in rows))
        return Table("claims", "", columns[:width], [row[:width] for row in rows])

    def tally(self) -> str:
        counts = Counter(result.outcome for result in self)
        return ", ".join(f"{count} {outcome}" for outcome, count in counts.items()) or "No claims"

    def blocks(self) -> list[Block]:
        """The findings, one row a claim, what else did not simply hold, and the tally."""
        alike: dict[tuple[str, str], list[str]] = {}
        for r in self:
            if r.detail and r.outcome in ("holds", "skipped"):
                alike.setdefault((r.outcome, r.detail), []).append(r.id)
        return [
            *self.findings(),
            self.table(),
            *self.doubts(),
            *(Text(f"{', '.join(ids)}: {detail}", verbatim=True) for (_, detail), ids in alike.items()),
            *([Text(self.note, verbatim=True)] if self.note else []),
            Text(f"{self.tally()}. Tightest: how much of its allowance the closest case used."),
        ]

    def __repr__(self) -> str:
        from proofs_check.report import terminal

        return terminal.render(self.blocks())

    def _repr_html_(self) -> str:
        from proofs_check.report import page

        return page.fragment(self.blocks())


def _cause(witness: Witness) -> str:
    """As measured. A broken contract has one cause wherever the same line fails in the same way."""
    if witness.label != "the contract":
        return witness.cause
    return re.sub(r"^(in|before) round \d+, |: [^(]*(?= \()|, on \w+\(.*$", "", witness.note, flags=re.S)


def _row(r: Result) -> list[Cell]:
    tightest: Cell = (
        Number(r.tightest.closeness, format=".1%") if r.tightest and r.outcome != "skipped" else ""
    )
    return [r.id, r.source, r.evidence, r.outcome, r.cases, r.informative, tightest, _why(r)]


def _why(r: Result) -> str:
    """Explains a share of the allowance that is outside 0 to 100%, where nothing was violated."""
    if r.tightest is None or r.outcome == "skipped" or r.counterexample:
        return ""
    if r.rejected:
        return "that of a control"
    if r.tightest.closeness < 0:
        return "every case beat its target"
    if round(r.tightest.closeness, 3) <= 1:
        return ""
    if r.tightest.delta:
        return "a rare miss, as δ allows" if r.outcome == "holds" else "a miss, not confirmed"
    return "within its tolerance"
