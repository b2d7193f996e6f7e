"""Tries to refute one claim: listed cases, then Hypothesis; then confirm on fresh draws, and shrink."""

from __future__ import annotations

import hashlib
import json
import time
import traceback
from collections import Counter
from dataclasses import replace

import numpy as np

from bwk_ref.errors import InputError, PolicyError
from proofs_check import stats
from proofs_check.claim import Case, Claim, Inconclusive, Inequality, Profile
from proofs_check.verdict import Result, Witness

THOROUGH = 5
MAX_SHRINKS = 20
MAX_REMARKS = 3


def evaluate(claim: Claim, case: Case, seed: int) -> list[Inequality]:
    """The claim's inequalities on one case. The same case and seed give the same ones."""
    try:
        found = claim.evaluate(claim.subject, np.random.default_rng(seed), **case)
        inequalities = [found] if isinstance(found, Inequality) else list(found)
    except PolicyError as error:
        return [Inequality.true(False, "the contract", note=str(error))]
    if not all(isinstance(i, Inequality) for i in inequalities):
        raise TypeError("evaluate must return an Inequality, or several")
    return inequalities


def _key(case: Case) -> str:
    try:
        return json.dumps(case, sort_keys=True, allow_nan=False, default=np.generic.item)
    except (TypeError, ValueError) as error:
        raise InputError(f"a case must be plain JSON data, so that it can be replayed: {case!r}") from error


class _Attempt:
    """The tally of one attempt to refute a claim."""

    def __init__(self, claim: Claim, seed: int) -> None:
        self.claim, self.seed = claim, seed
        self.cases = self.informative = self.unconfirmed = self.confirmations = 0
        self.tightest: Witness | None = None
        self.bites: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()
        self.diagnoses: dict[int, str] = {}  # the remark of each failure, by its seed
        self.diagnosis = ""  # that of the refutation, before shrinking

    def seed_of(self, case: Case, *purpose: object) -> int:
        text = repr((self.seed, self.claim.id, _key(case), purpose))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])

    def measure(self, case: Case, repeat: int = 0) -> tuple[float, tuple[Witness, float] | None]:
        """How close the case came, and its failure with that inequality's δ. Sure failures come first."""
        seed = self.seed_of(case, repeat)
        inequalities = evaluate(self.claim, case, seed)
        biting = [i for i in inequalities if not i.vacuous]
        self.cases += 1
        self.informative += bool(biting) and all(not i.vacuous for i in inequalities if i.gauge)
        for i in inequalities:
            self.bites[i.label] += not i.vacuous
        self.remarks.update(i.remark for i in inequalities if i.remark and i.holds)
        gauged = [Witness.of(i, case, seed) for i in biting if i.gauge]
        closest = max(gauged, key=lambda witness: witness.closeness, default=None)
        if closest and (self.tightest is None or closest.closeness > self.tightest.closeness):
            self.tightest = closest
        failed = min((i for i in inequalities if not i.holds), key=lambda i: i.delta, default=None)
        if failed:
            self.diagnoses[seed] = failed.remark
        failure = (Witness.of(failed, case, seed), failed.delta) if failed else None
        return closest.closeness if closest else 0.0, failure

    def confirm(self, witness: Witness, delta: float) -> Witness | None:
        """`witness`, if it refutes the claim by itself or fresh runs bear it out."""
        if delta == 0:
            return witness
        self.confirmations += 1
        if self.confirmations <= stats.MAX_CONFIRMATIONS and self.recurs(witness, delta):
            return witness
        self.unconfirmed += 1
        return None

    def recurs(self, witness: Witness, delta: float) -> bool:
        def fails_again(run: int) -> bool:
            seed = self.seed_of(witness.case, "fresh", self.confirmations, run)
            return any(
                i.label == witness.label and not i.holds for i in evaluate(self.claim, witness.case, seed)
            )

        return stats.confirmed(fails_again, delta)

    def try_cases(self, cases: list[Case], repeats: int) -> Witness | None:
        """A sure failure, or the first suspect, is settled at once. The others wait, clearest first."""
        suspects = []
        for case in cases:
            failures = (self.measure(case, repeat)[1] for repeat in range(repeats))
            if (suspect := next(filter(None, failures), None)) is None:
                continue
            if suspect[1] > 0 and self.confirmations:
                suspects.append(suspect)
            elif found := self.confirm(*suspect):
                return found
        for suspect in sorted(suspects, key=lambda suspect: -suspect[0].closeness):
            if found := self.confirm(*suspect):
                return found
        return None

    def refute(self, profile: Profile) -> Witness | None:
        claim, effort = self.claim, THOROUGH if profile == "thorough" else 1
        cases = [*claim.cases, *(claim.thorough if profile == "thorough" else ())]
        if not cases and claim.search is None:
            cases = [{}]
        repeats = claim.repeats * (effort if claim.evidence in ("pathwise", "statistical") else 1)
        found = self.try_cases(cases, repeats)
        if found is None and claim.search is not None:
            from proofs_check.search import search

            for suspect in search(claim.search(), self.measure, claim.examples * effort, self.seed_of({})):
                if found := self.confirm(*suspect):
                    break
        return found and self.shrunk(found)

    def shrunk(self, witness: Witness) -> Witness:
        """The smallest variant that still refutes the claim by itself. The verdict is already settled."""
        self.diagnosis = self.diagnoses.get(witness.seed, "")
        for _ in range(MAX_SHRINKS if self.claim.shrink else 0):
            assert self.claim.shrink is not None
            for case in self.claim.shrink(witness.case):
                seed = self.seed_of(case, "shrink")
                failed = [
                    i for i in evaluate(self.claim, case, seed) if i.label == witness.label and not i.holds
                ]
                smaller = Witness.of(failed[0], case, seed) if failed else None
                if smaller and (failed[0].delta == 0 or self.recurs(smaller, failed[0].delta)):
                    witness = smaller
                    break
            else:
                break
        return witness


def falsify(claim: Claim, seed: int = 0, profile: Profile = "quick") -> Result:
    """The result of one claim. It depends on the seed and the profile alone, never on time or workers."""
    attempt, began = _Attempt(claim, seed), time.perf_counter()
    try:
        found = attempt.refute(profile)
    except Inconclusive as reason:
        result = Result.of(claim, "inconclusive", detail=str(reason))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        result = Result.of(
            claim, "error", detail=f"{type(error).__name__}: {error} ({place.name}:{place.lineno})"
        )
    else:
        idle = [label for label, bites in attempt.bites.items() if not bites]
        remarks = list(attempt.remarks)[:MAX_REMARKS]
        if attempt.unconfirmed:
            remarks.append(
                f"{attempt.unconfirmed} runs failed, but fresh runs did not show that more than δ do"
            )
        if found:
            result = Result.of(claim, "violated", counterexample=found, detail=attempt.diagnosis)
        elif idle or not attempt.bites:
            why = f"any subject would have met: {'; '.join(idle) or 'the claim'}"
            result = Result.of(claim, "vacuous", detail="\n".join([why, *remarks]))
        else:
            result = Result.of(claim, "holds", detail="\n".join(remarks))
    tally = {"cases": attempt.cases, "informative": attempt.informative, "tightest": attempt.tightest}
    return replace(result, seconds=time.perf_counter() - began, **tally)  # type: ignore[arg-type]


def falsify_control(claim: Claim, seed: int = 0, profile: Profile = "quick") -> Result:
    """Whether the claim rejects its control: "holds" if it does, and "violated" if the control passes."""
    if claim.control is None:
        return Result.of(claim, "inconclusive", detail="the claim has no control")
    result = falsify(replace(claim, subject=claim.control, shrink=None), seed, profile)
    if (found := result.counterexample) is not None:
        return replace(result, outcome="holds", detail=f"control rejected: {found}", counterexample=None)
    if result.outcome in ("error", "inconclusive"):
        return result
    return replace(result, outcome="violated", detail="the control was not rejected")


def replay(claim: Claim, case: Case, seed: int) -> Result:
    """Evaluate one saved case again."""
    try:
        failed = [i for i in evaluate(claim, case, seed) if not i.holds]
    except Inconclusive as reason:
        return Result.of(claim, "inconclusive", detail=str(reason))
    if not failed:
        return Result.of(claim, "holds", cases=1, informative=1, detail="the saved case no longer fails")
    witness = Witness.of(min(failed, key=lambda i: i.delta), case, seed)
    return Result.of(claim, "violated", cases=1, informative=1, counterexample=witness)
