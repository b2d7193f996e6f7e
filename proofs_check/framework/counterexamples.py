"""A counterexample on disk is data alone: a claim's id, a case and a seed. The command names the code."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bwk_ref import InputError, __version__
from proofs_check import files
from proofs_check.framework import containment, falsifier
from proofs_check.framework.claim import Claim
from proofs_check.framework.verdict import Result, Verdict
from proofs_check.report.terminal import command_line


def save(verdict: Verdict, folder: str | os.PathLike[str], command: Sequence[str]) -> Verdict:
    """Write each counterexample to `folder`. `command`, followed by --replay FILE, replays it."""

    def saved(result: Result) -> Result:
        if result.counterexample is None:
            return result
        digest = hashlib.sha256(repr(result.counterexample).encode()).hexdigest()[:8]
        path = Path(folder, f"{re.sub(r'[^A-Za-z0-9.-]+', '-', result.id)[:100]}-{digest}.json")
        about = {"kind": "counterexample", "version": __version__, "claim": result.id}
        try:
            files.write_json(path, {**about, "statement": result.statement, **asdict(result.counterexample)})
        except InputError as error:  # the verdict matters more than the file
            return replace(result, detail=f"{result.detail} ({error})".strip())
        return replace(result, file=str(path), replay=command_line([*command, "--replay", str(path)]))

    return replace(verdict, results=tuple(map(saved, verdict.results)))


def replay(path: str | os.PathLike[str], claims: Sequence[Claim]) -> Verdict:
    """Evaluate a saved counterexample against the claim that it names."""
    data = files.read_json(path)
    if not (isinstance(data.get("case"), dict) and isinstance(data.get("seed"), int) and "claim" in data):
        raise InputError(f"{path} is not a counterexample: it needs a claim, a case and a seed")

    def again(claim: Claim) -> Result:
        try:
            return falsifier.replay(claim, data["case"], data["seed"])
        except (LookupError, TypeError, ValueError) as error:
            return Result.of(claim, "skipped", detail=repr(error))

    for result in containment.in_child(again, [claim for claim in claims if claim.id == data["claim"]]):
        if result.outcome == "skipped":
            raise InputError(f"the case in {path} does not fit {result.id}: {result.detail}")
        return Verdict((result,), data["seed"], "replay")
    raise InputError(f"{path} refutes {data['claim']!r}, which is not among the claims of this command")
