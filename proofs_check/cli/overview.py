"""The first screen of `verify`: what failed, and then one row a theorem."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from proofs_check.claims.headlines import HEADLINES
from proofs_check.framework.claim import Evidence
from proofs_check.framework.suite import names
from proofs_check.framework.verdict import Result, Verdict
from proofs_check.report.model import Block, Cell, Table, Text

WORST_FIRST = ("violated", "error", "inconclusive", "vacuous", "holds", "skipped")


def _row(theorem: str, results: Sequence[Result], controls: bool) -> list[Cell]:
    """The worst outcome, and the strongest evidence of the claims that have it."""
    outcome = min((r.outcome for r in results), key=WORST_FIRST.index)
    alike = [r for r in results if r.outcome == outcome]
    count = len(results) if len(alike) == len(results) else f"{len(alike)} of {len(results)}"
    if controls:
        return [theorem, outcome, sum(len(r.rejected) for r in results), count]
    evidence = min((r.evidence for r in alike), key=get_args(Evidence).index)
    return [theorem, outcome, "" if outcome == "skipped" else evidence, count]


def blocks(verdict: Verdict, controls: bool) -> list[Block]:
    """The table of all claims is a detail, which the page folds away."""
    groups: dict[str, list[Result]] = {theorem: [] for theorem in HEADLINES}
    for r in verdict:
        groups[next(row for row, ids in HEADLINES.items() if any(names(id, r.id) for id in ids))].append(r)
    rows = [_row(theorem, results, controls) for theorem, results in groups.items() if results]
    key = (
        "Rejected: near misses, known faults, uniform play and constant arms."
        if controls
        else "Evidence: the strongest, which may cover only some steps of a proof."
    )
    return [
        *verdict.findings(),
        *verdict.doubts(),
        Table("theorems", "", ["theorem", "outcome", "rejected" if controls else "evidence", "claims"], rows),
        Text(f"{verdict.tally()}. --all prints one row a claim.\n{key}", verbatim=True),
        replace(verdict.table(), title="Every claim", detail=True),
    ]
