"""The report of a suite of claims."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from bwk_ref.model.errors import PolicyError
from proofs_check.framework.claim import Claim
from proofs_check.framework.verdict import Verdict
from proofs_check.report.model import Block, Formula, Provenance, Report, Text


def _statements(verdict: Verdict, claims: Sequence[Claim], figures: bool) -> Iterator[Block]:
    by_id = {claim.id: claim for claim in claims}
    for result in verdict:
        yield Formula(result.statement, result.latex, result.id, result.outcome)
        claim, shown = by_id[result.id], result.counterexample or result.tightest
        if figures and claim.illustrate and shown and not shown.figure and result.outcome != "skipped":
            rng = np.random.default_rng(shown.seed)
            try:
                for figure in claim.illustrate(claim.subject, rng, **shown.case):
                    yield replace(figure, name=f"{claim.id}-{figure.name}")
            except PolicyError:
                continue  # the result says so already
            except Exception as error:  # a user's drawing must not cost them the verdict
                yield Text(f"The figures of {claim.id} failed: {type(error).__name__}: {error}")


def report(
    title: str,
    verdict: Verdict,
    claims: Sequence[Claim],
    provenance: Provenance,
    figures: bool,
    opening: Sequence[Block] = (),
) -> Report:
    """`figures` reruns the tightest case of each claim that can draw it. `opening` replaces the table."""
    data = {"profile": verdict.profile, "ok": verdict.ok, "results": [asdict(result) for result in verdict]}
    data |= {"note": verdict.note} if verdict.note else {}
    return Report(
        title, provenance, [*(opening or verdict.blocks()), *_statements(verdict, claims, figures)], data
    )
