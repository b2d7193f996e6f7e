"""The report of a suite of claims."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from bwk_ref.model.errors import PolicyError
from proofs_check.claim import Claim
from proofs_check.report.model import Block, Cell, Formula, Number, Provenance, Report, Table, Text
from proofs_check.verdict import Result, Verdict


def _row(result: Result) -> list[Cell]:
    tightest: Cell = Number(result.tightest.closeness, format=".1%") if result.tightest else ""
    return [
        result.id,
        result.source,
        result.evidence,
        result.outcome,
        result.cases,
        result.informative,
        tightest,
    ]


def blocks(verdict: Verdict) -> list[Block]:
    """One row a claim, then what did not simply hold, then the tally."""
    columns = ["claim", "source", "evidence", "outcome", "cases", "not vacuous", "tightest"]
    tally = ", ".join(f"{count} {outcome}" for outcome, count in Counter(r.outcome for r in verdict).items())
    return [
        Table("claims", "", columns, [_row(result) for result in verdict]),
        *(Text(str(r), verbatim=True) for r in verdict if r.outcome != "holds"),
        *(Text(f"{r.id}: {r.detail}", verbatim=True) for r in verdict if r.outcome == "holds" and r.detail),
        Text(f"{tally or 'No claims'}. Tightest: how much of its allowance the closest case used."),
    ]


def _statements(verdict: Verdict, claims: Sequence[Claim], figures: bool) -> Iterator[Block]:
    by_id = {claim.id: claim for claim in claims}
    for result in verdict:
        yield Formula(result.statement, result.latex, result.id, result.outcome)
        claim, shown = by_id[result.id], result.counterexample or result.tightest
        if figures and claim.illustrate and shown:
            try:
                for figure in claim.illustrate(
                    claim.subject, np.random.default_rng(shown.seed), **shown.case
                ):
                    yield replace(figure, name=f"{claim.id}-{figure.name}")
            except PolicyError:
                continue  # the result says so already
            except Exception as error:  # a user's drawing must not cost them the verdict
                yield Text(f"The figures of {claim.id} failed: {type(error).__name__}: {error}")


def report(
    title: str, verdict: Verdict, claims: Sequence[Claim], provenance: Provenance, figures: bool
) -> Report:
    """`figures` reruns the tightest case of each claim that can draw it."""
    data = {"profile": verdict.profile, "ok": verdict.ok, "results": [asdict(result) for result in verdict]}
    return Report(title, provenance, [*blocks(verdict), *_statements(verdict, claims, figures)], data)
