"""Tries to refute one claim: listed cases, then Hypothesis; then confirm on fresh draws, and shrink."""

import hashlib
import itertools
import json
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from bwk_ref.model.errors import InputError, PolicyError
from proofs_check import faults, stats
from proofs_check.framework import progress
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality, Profile
from proofs_check.framework.means import Expectation, Undecided
from proofs_check.framework.verdict import Result, Witness
from proofs_check.report.model import Outcome

THOROUGH = 5
MAX_SHRINKS = 20
MAX_REMARKS = 3
SUSPICION = 1e-3
"""A failure rate that exceeds δ at this level is never cleared."""
RUNS_TO_CLEAR, RUNS_TO_CONVICT = 1_000, 80
MAX_DOUBTS = 3
"""After so many failures that were neither cleared nor confirmed, only sure failures are looked for."""


def evaluate(
    claim: Claim, case: Case, seed: int, level: Callable[[], float] = lambda: stats.ALPHA
) -> list[Inequality]:
    """The claim's inequalities on one case. The same case and seed give the same ones.

    An Expectation is settled here, at the next `level()`. If it fails, it is the last that is looked at.
    """
    inequalities: list[Inequality] = []
    try:
        found = claim.evaluate(claim.subject, np.random.default_rng(seed), **case)
        for each in [found] if isinstance(found, (Inequality, Expectation)) else found:
            inequalities.append(each.settle(level()) if isinstance(each, Expectation) else each)
            if isinstance(each, Expectation) and not inequalities[-1].holds:
                break
    except PolicyError as error:
        return [Inequality.true(False, "the contract", note=str(error))]
    except Inconclusive:
        if all(i.holds or i.delta for i in inequalities):  # else an earlier step has refuted the claim
            raise
    if not all(isinstance(i, Inequality) for i in inequalities):
        raise TypeError("evaluate must return an Inequality or an Expectation, or several")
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
        self.cases = self.informative = self.tests = 0
        self.suspects: list[tuple[Witness, float]] = []  # failures not yet looked into, each with its δ
        self.tested: set[tuple[str, str]] = set()  # their cases and labels
        self.doubts: list[str] = []
        self.tightest: Witness | None = None
        self.non_vacuous: Counter[str] = Counter()
        self.remarks: Counter[str] = Counter()
        self.diagnoses: dict[int, str] = {}  # the remark of each failure, by its seed
        self.diagnosis = ""  # that of the refutation, before shrinking

    def seed_of(self, case: Case, *purpose: object) -> int:
        text = repr((self.seed, self.claim.id, _key(case), purpose))
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])

    def level(self) -> float:
        """The false-alarm rate of the next test. They sum to ALPHA."""
        self.tests += 1
        return stats.ALPHA / (self.tests * (self.tests + 1))

    def run(self, case: Case, seed: int) -> list[Inequality]:
        """Every failure becomes a suspect, in whichever run it is seen."""
        try:
            inequalities = evaluate(self.claim, case, seed, self.level)
        except Undecided as reason:
            self.doubts.append(f"{reason}\ncase: {case}")
            if (seen := reason.suspicion) and (not self.tightest or seen.closeness > self.tightest.closeness):
                self.tightest = Witness.of(seen, case, seed)
            if len(self.doubts) >= MAX_DOUBTS:
                raise Inconclusive("\n".join(self.doubts)) from reason
            return []
        for i in inequalities:
            if not i.holds:
                self.suspects.append((Witness.of(i, case, seed), i.delta))
                self.diagnoses[seed] = i.remark
        return inequalities

    def measure(self, case: Case, repeat: int = 0) -> tuple[float, tuple[Witness, float] | None]:
        """How close the case came, and its failure with that inequality's δ. Sure failures come first."""
        seed = self.seed_of(case, repeat)
        inequalities = self.run(case, seed)
        non_vacuous = [i for i in inequalities if not i.vacuous]
        self.cases += 1
        informative = bool(non_vacuous) and all(not i.vacuous for i in inequalities if i.gauge)
        self.informative += informative
        for i in inequalities:
            self.non_vacuous[i.label] += not i.vacuous
        self.remarks.update(i.remark for i in inequalities if i.remark and i.holds)
        gauged = [Witness.of(i, case, seed) for i in non_vacuous if i.gauge]
        closest = max(gauged, key=lambda witness: witness.closeness, default=None)
        if closest and (self.tightest is None or closest.closeness > self.tightest.closeness):
            self.tightest = closest
        failed = min((i for i in inequalities if not i.holds), key=lambda i: i.delta, default=None)
        failure = (Witness.of(failed, case, seed), failed.delta) if failed else None
        score = closest.closeness if closest else 0.0
        return score if informative else score - 2, failure  # the search must not settle on vacuous cases

    def settle(self) -> Witness | None:
        """The first suspect that refutes the claim: sure ones first, and then the clearest."""
        while self.suspects:
            self.suspects.sort(key=lambda suspect: (1, -suspect[0].closeness) if suspect[1] else (0, 0))
            witness, delta = self.suspects.pop(0)
            if delta == 0:
                return witness
            if (key := (_key(witness.case), witness.label)) not in self.tested:
                self.tested.add(key)
                if len(self.doubts) < MAX_DOUBTS and self.convicts(witness, delta):
                    return witness
        return None

    def convicts(self, witness: Witness, delta: float) -> bool:
        """Fresh runs confirm the failure, or clear it, or leave a doubt."""
        alpha = self.level()
        rate, why = stats.FailureRate(self.fails_again(witness, delta), delta), ""
        if rate.exceeds(SUSPICION, RUNS_TO_CONVICT if self.doubts else RUNS_TO_CLEAR):
            try:
                if self.claim.follow_up:
                    rng = np.random.default_rng(self.seed_of(witness.case, "follow-up"))
                    finding = self.claim.follow_up(self.claim.subject, rng, **witness.case)
                    self.diagnoses[witness.seed] = finding
                if rate.exceeds(alpha, RUNS_TO_CONVICT):
                    return True
            except Inconclusive as reason:
                why = str(reason)
        seen = f"failed again in {rate.failures} of {rate.runs} fresh runs, where δ = {delta:g}"
        if rate.cleared:
            self.remarks[f"a case failed once, and {seen}: that fits δ"] += 1
        else:
            why = why or "That neither fits δ nor proves a higher rate"
            self.doubts.append(f"{replace(witness, note='')}. It {seen}. {why}")
        return False

    def fails_again(self, witness: Witness, delta: float) -> Callable[[int], bool]:
        began, needed = time.perf_counter(), stats.runs_to_confirm(delta)

        def fails(run: int) -> bool:
            left = (time.perf_counter() - began) / max(run, 1) * (needed - run)
            estimate = f", about {progress.duration(left)} left" if 0 < run < needed else ""
            count = f"fresh run {run + 1} of {max(needed, run + 1)} or more{estimate}"
            progress.now.stage = f"{witness.note or witness}. Confirming: {count}"
            found = self.run(witness.case, self.seed_of(witness.case, "fresh", self.tests, run))
            return any(i.label == witness.label and not i.holds for i in found)

        return fails

    def refute(self, profile: Profile) -> Witness | None:
        claim, effort = self.claim, THOROUGH if profile == "thorough" else 1
        cases = [*claim.cases, *(claim.thorough if profile == "thorough" else ())]
        if not cases and claim.search is None:
            cases = [{}]
        repeats = claim.repeats * (effort if claim.evidence in ("pathwise", "statistical") else 1)
        for case, repeat in itertools.product(cases, range(repeats)):
            self.measure(case, repeat)
            if found := self.settle():
                return self.shrunk(found)
        if claim.search is not None:
            from proofs_check.framework.search import search

            smallest = search(claim.search(), self.measure, claim.examples * effort, self.seed_of({}))
            self.suspects = [*smallest, *self.suspects]
        found = self.settle()
        return found and self.shrunk(found)

    def shrunk(self, witness: Witness) -> Witness:
        """The smallest variant that still refutes the claim by itself. The verdict is already settled."""
        self.diagnosis = self.diagnoses.get(witness.seed, "")
        progress.now.stage = "violated; looking for a smaller case"
        for _ in range(MAX_SHRINKS):
            if (smaller := next(self.refuting_variants(witness), None)) is None:
                break
            witness = replace(smaller, cause=witness.cause, figure=witness.figure)
        return witness

    def refuting_variants(self, witness: Witness) -> Iterator[Witness]:
        for case in self.claim.shrink(witness.case) if self.claim.shrink else ():
            seed = self.seed_of(case, "shrink")
            try:
                found = evaluate(self.claim, case, seed)
            except Inconclusive:
                continue
            if failed := next((i for i in found if i.label == witness.label and not i.holds), None):
                smaller = Witness.of(failed, case, seed)
                if failed.delta == 0 or stats.confirmed(
                    self.fails_again(smaller, failed.delta), failed.delta
                ):
                    yield smaller


def falsify(claim: Claim, seed: int = 0, profile: Profile = "quick") -> Result:
    """The result of one claim. It depends on the seed and the profile alone, never on time or workers."""
    attempt, began = _Attempt(claim, seed), time.perf_counter()
    try:
        found = attempt.refute(profile)
    except Inconclusive as reason:
        result = Result.of(claim, "inconclusive", detail=str(reason))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        detail = f"{type(error).__name__}: {error} ({place.name}:{place.lineno})"
        result = Result.of(claim, "error", detail=detail)
    else:
        idle = [label for label, count in attempt.non_vacuous.items() if not count]
        remarks = list(attempt.remarks)[
            : MAX_REMARKS * (max(len(claim.cases), 1) if claim.source == "yours" else 1)
        ]
        if found:
            result = Result.of(claim, "violated", counterexample=found, detail=attempt.diagnosis)
        elif attempt.doubts:
            result = Result.of(claim, "inconclusive", detail="\n".join(attempt.doubts))
        elif idle or not attempt.non_vacuous:
            why = f"any subject would have met: {'; '.join(idle) or 'the claim'}"
            result = Result.of(claim, "vacuous", detail="\n".join([why, *remarks]))
        else:
            result = Result.of(claim, "holds", detail="\n".join(remarks))
    tally = {"cases": attempt.cases, "informative": attempt.informative, "tightest": attempt.tightest}
    return replace(result, seconds=time.perf_counter() - began, **tally)  # type: ignore[arg-type]


def _controls(claim: Claim) -> Iterator[tuple[str, Claim, Outcome]]:
    """Each control's name, the claim with it as the subject, and the outcome if that is not refuted."""
    if claim.paired:
        yield (
            f"the control of {claim.paired.id}",
            replace(claim.paired, subject=claim.paired.control),
            "violated",
        )
    for name, subject in {"the control": claim.control, **claim.faults}.items():
        if subject is not None:
            yield name, replace(claim, subject=subject), "violated"
    if claim.with_policy:
        listed = replace(claim, search=None) if claim.cases else claim
        for policy in faults.learning_nothing():
            yield policy.name, replace(listed, subject=claim.with_policy(policy)), "vacuous"


def falsify_control(claim: Claim, seed: int = 0, profile: Profile = "quick") -> Result:
    """The claim "holds" if it rejects all its controls.

    It is "violated" if a near miss passes, and a guarantee is "vacuous" if play that learns nothing does.
    """
    total = Result.of(claim, "holds")
    for name, control, otherwise in _controls(claim):
        result = falsify(replace(control, shrink=None), seed, profile)
        tally = {
            key: getattr(total, key) + getattr(result, key) for key in ("cases", "informative", "seconds")
        }
        total, found = (
            replace(total, tightest=total.tightest or result.tightest, **tally),
            result.counterexample,
        )
        if result.outcome in ("error", "inconclusive"):
            return replace(total, outcome=result.outcome, detail=f"{name}: {result.detail}")
        if found is None:
            return replace(total, outcome=otherwise, detail=f"{name} was not rejected")
        line = f"{name.removeprefix('the ')} rejected: {found}"
        total = replace(total, detail=f"{total.detail}\n{line}".strip(), rejected=(*total.rejected, name))
    return total if total.rejected else Result.of(claim, "inconclusive", detail="the claim has no control")


def replay(claim: Claim, case: Case, seed: int) -> Result:
    """Evaluate one saved case again."""
    try:
        failed = [i for i in evaluate(claim, case, seed) if not i.holds]
    except Inconclusive as reason:
        return Result.of(claim, "inconclusive", detail=str(reason))
    if not failed:
        return Result.of(claim, "holds", cases=1, informative=1, detail="the saved case no longer fails")
    witness = Witness.of(surest := min(failed, key=lambda i: i.delta), case, seed)
    return Result.of(claim, "violated", cases=1, informative=1, counterexample=witness, detail=surest.remark)
