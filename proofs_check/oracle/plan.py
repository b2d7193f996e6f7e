"""How long the runs may be. A policy that is too slow for the profile gets a smaller plan, which is named.

The clock chooses only that one number. With it and the seed, the result is fixed.
"""

import contextlib
import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bwk_ref.engine.driver import Attempt
from bwk_ref.model import validation
from proofs_check.framework import containment, progress, rates, suite
from proofs_check.framework.claim import Claim, Inconclusive, Profile
from proofs_check.framework.progress import now
from proofs_check.framework.rates import LEAST, LONGEST, SETTLED, STEP
from proofs_check.framework.verdict import Result

HORIZONS: list[int] = [1_000 * STEP**k for k in range(9)]
RUN_SECONDS = {"quick": 30, "thorough": 400}
"""What the longest run may take. Thrice that for the first that can convict; less if none can pass."""
PROBE_SECONDS, PROBE_ROUNDS = 0.25, 64_000
WAITING = 5e-4
"""A round that takes longer by the wall clock waits for something. Less may be the machine's load."""


class Plan(NamedTuple):
    """The claims with their longest horizon set, what the report must say of that, and the time expected."""

    claims: list[Claim]
    note: str
    estimate: str


def _probe(claims: Sequence[Claim], claim: Claim) -> Result:
    """Times ever longer runs of the first case that the policy does not decline.

    The result has the seconds of a round, and the compiler's obstacle.
    """
    attempt, pace = Attempt(), 0.0
    subject = claim.subject if claim.subject.engine == "python" else replace(claim.subject, engine=attempt)

    def timed(horizon: int) -> float:
        now.rounds, short = 0, replace(subject, longest=horizon)
        for each, case in ((c, case) for c in claims for case in c.cases if not now.rounds):
            with contextlib.suppress(Inconclusive):
                (each.glance or each.evaluate)(short, np.random.default_rng(0), **case)
        return (now.seconds if now.seconds > WAITING * now.rounds else now.cpu_seconds) / now.rounds

    with contextlib.suppress(Exception):  # the checks will report it
        for horizon in (T for T in HORIZONS if T <= PROBE_ROUNDS):
            pace = timed(horizon)
            if pace * horizon > PROBE_SECONDS:  # perhaps for compiling, which the second time is done
                pace = timed(horizon)
            if pace * horizon > PROBE_SECONDS:
                break
    return Result.of(claim, "holds", seconds=pace, detail=attempt.obstacle or "")


def _affordable(pace: float, profile: Profile) -> int:
    limits = {T: RUN_SECONDS[profile] * (3 if T == SETTLED else 2 / 3 if T < LEAST else 1) for T in HORIZONS}
    return max((T for T in HORIZONS if pace * T <= limits[T]), default=HORIZONS[0])


def _long(claim: Claim) -> bool:
    return bool(claim.glance) or any(case.get("horizon", 0) > PROBE_ROUNDS / 2 for case in claim.cases)


def planned(
    claims: Sequence[Claim],
    profile: Profile,
    longest: int | None,
    select: suite.Patterns = (),
    skip: suite.Patterns = (),
) -> Plan:
    selected, skipped = suite.matching(claims, select or "*"), suite.matching(claims, skip)
    chosen = [claim for claim in claims if claim.id in selected and claim.id not in skipped and _long(claim)]
    timed = [c for c in chosen if c.glance] or [c for c in claims if c.id == "contract.long-run" and chosen]
    full, notes, pace = LONGEST * (STEP if profile == "thorough" else 1), [], 0.0
    if longest is not None:
        asked = validation.count(longest, "longest")
        longest = min(HORIZONS, key=lambda T: abs(math.log(T / asked)))
    elif timed and profile in RUN_SECONDS:
        (probe,) = containment.in_child(functools.partial(_probe, timed), timed[:1])
        if probe.outcome == "holds":
            pace, longest = probe.seconds, _affordable(probe.seconds, profile)
            notes += [f"Not compiled, so interpreted: {probe.detail}"] if probe.detail else []
    longest = min(longest or full, full)
    ladders = sum(len(claim.cases) for claim in chosen if claim.glance)
    estimate, micro = "", f"{pace * 1e6:,.{2 * (pace < 1e-5)}f}"
    if pace:
        contract = 2 * min(longest, SETTLED) + 100_000
        soon, late = (pace * (contract + ladders * 1.4 * min(T, longest)) for T in (2 * LEAST, full))
        expected = " to ".join(dict.fromkeys(map(progress.duration, (soon, late))))
        estimate = f"Expect {expected} of work, shared among the workers, at {micro} µs a round."
    if longest < (full if ladders else SETTLED) and chosen:
        unseen = (
            "Runs this short show how the loss moves, but can neither clear it nor convict it"
            if longest < LEAST
            else f"A lasting loss below {rates.LARGE / longest:.1%} of T is at worst inconclusive"
            if longest >= SETTLED
            else "Runs this short cannot convict a lasting loss"
        )
        why = f"A round takes {micro} µs, so runs" if pace else "Runs"
        notes.append(
            f"{why} end at T = {longest:,}; to repeat this plan, give --longest {longest}. {unseen}."
        )

    def limited(claim: Claim) -> Claim:
        if claim.glance and profile == "thorough":
            claim = replace(claim, cases=claim.thorough, thorough=())
        glance = claim.glance if longest >= SETTLED else None  # it only decides where to convict first
        return replace(claim, subject=replace(claim.subject, longest=longest), glance=glance)

    return Plan([limited(claim) for claim in claims], "\n".join(notes), estimate)
