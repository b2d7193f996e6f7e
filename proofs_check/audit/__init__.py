"""Checks the log of a policy that was run elsewhere, in any language."""

from __future__ import annotations

from collections.abc import Collection

from bwk_ref.model.errors import InputError
from proofs_check.audit.check import Check
from proofs_check.audit.draws import Distribution, Draws, Probabilities
from proofs_check.audit.ledger import Budget, Horizon, Null, Stopping, Totals
from proofs_check.audit.log import Log, Settings
from proofs_check.audit.regret import Benchmark, Regret, SameOutcomes
from proofs_check.audit.soft import Soft
from proofs_check.framework.verdict import Verdict
from proofs_check.tables import read_table

__all__ = ["IDS", "Settings", "audit"]

_KINDS = (Budget, Stopping, Horizon, Null, Totals, Distribution, Draws, SameOutcomes, Regret, Benchmark, Soft)
IDS = [kind.id for kind in _KINDS]


def audit(
    path: str, settings: Settings, table: str | None = None, skip: Collection[str] = ()
) -> tuple[Verdict, list[str]]:
    """One pass over the log. A check that lacks its columns is "skipped", and says what it needs.

    Also returns what was decided in reading the files.
    """
    if unknown := [id for id in skip if id not in IDS]:
        raise InputError(f"no check has the id {unknown[0]!r}; the ids are {', '.join(IDS)}")
    if not table and (settings.opt is not None or settings.bound is not None or settings.claim):
        raise InputError("--claim, --bound and --opt need the outcomes of every arm: give --table")
    columns = settings.columns
    outcomes = read_table(table, columns) if table else None
    source = columns.open(path, [columns.arm, *columns.amounts[1:]])
    log = Log(source, settings, outcomes)
    chances, same = Probabilities(log), SameOutcomes(log)
    regret = Regret(log, same)
    checks: list[Check] = [kind(log) for kind in (Budget, Stopping, Horizon, Null, Totals)]
    checks += [Distribution(log, chances), Draws(log, chances)]
    checks += [same, regret, Benchmark(log, regret), Soft(log)]
    live = [check for check in checks if not check.needs and (check.id not in skip or check is same)]
    for rounds in log.rounds():
        for check in live:
            check.feed(rounds)
    for check in checks:
        if check.id in skip:
            check.needs = "left out by --skip"
    notes = [f"{path}: {note}" for note in source.notes]
    notes += [f"{table}: {note}" for note in outcomes.notes] if outcomes else []
    return Verdict(tuple(check.result() for check in checks), 0, "audit"), notes
