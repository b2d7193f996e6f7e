"""What every check of a log has: an id, a statement, and the first row that breaks it."""

from __future__ import annotations

from typing import ClassVar

from proofs_check.audit.log import Log, Rounds
from proofs_check.framework.claim import Evidence, Inequality
from proofs_check.framework.verdict import Result, Witness
from proofs_check.report.model import Outcome

ALPHA = 5e-7
"""The false-alarm rate of each of the two statistical checks."""


class Check:
    """Attributes:
    needs: why the check cannot run on this log, if it cannot.
    outcome: what it comes to unless a row breaks it.
    """

    id: ClassVar[str]
    evidence: ClassVar[Evidence] = "pathwise"
    statement: str
    needs = detail = ""
    outcome: Outcome = "holds"
    found: Witness | None = None
    tightest: Witness | None = None

    def __init__(self, log: Log) -> None:
        self.log = log

    def feed(self, rounds: Rounds) -> None:
        """See the next rows."""

    def finish(self) -> None:
        """Called after the last row."""

    def fail(self, rounds: Rounds, row: int, note: str) -> None:
        """Only the first failure is kept."""
        line = int(rounds.block.lines[row])
        case = {"line": line, "arm": rounds.arms[int(row)]}
        self.found = self.found or Witness.of(Inequality.true(False, f"line {line}", note=note), case, 0)

    def weigh(self, inequality: Inequality) -> None:
        """Judge an inequality about the whole log."""
        witness = Witness.of(inequality, {"rows": self.log.rows}, 0)
        if inequality.gauge and (not self.tightest or witness.closeness > self.tightest.closeness):
            self.tightest = witness
        if not inequality.holds:
            self.found = self.found or witness

    def result(self) -> Result:
        if not self.needs:
            self.finish()
        about = (self.id, self.statement, "derived", self.evidence)
        if self.needs:
            return Result(*about, "skipped", detail=self.needs)
        outcome = "violated" if self.found else self.outcome
        return Result(
            *about,
            outcome,
            cases=self.log.rows,
            informative=0 if outcome == "vacuous" else self.log.rows,
            tightest=self.tightest,
            counterexample=self.found,
            detail=self.detail,
        )
