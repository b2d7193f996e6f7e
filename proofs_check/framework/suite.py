"""Selects claims and checks them in parallel, through joblib."""

from __future__ import annotations

import contextlib
import functools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import get_args

from bwk_ref.model.errors import InputError
from bwk_ref.running.workers import parallel_map
from proofs_check.framework import containment
from proofs_check.framework.claim import Claim, Profile
from proofs_check.framework.falsifier import falsify, falsify_control
from proofs_check.framework.verdict import Result, Verdict

Patterns = str | Iterable[str] | Mapping[str, str]
"""Ids, their dotted prefixes or wildcards; or a mapping from those to reasons."""


def names(pattern: str, id: str) -> bool:
    """Whether `pattern` is this id, one of its dotted prefixes, or a wildcard that fits it."""
    return fnmatchcase(id, pattern) or id.startswith(pattern + ".")


def matching(claims: Sequence[Claim], patterns: Patterns) -> dict[str, str]:
    """The reason given for each claim that a pattern names. A pattern that names none is an error."""
    named = {}
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        ids = [c.id for c in claims if names(pattern, c.id)]
        if not ids:
            groups = ", ".join(dict.fromkeys(claim.id.split(".")[0] for claim in claims))
            raise InputError(f"no claim has the id {pattern!r}; the ids begin with: {groups}")
        named.update(dict.fromkeys(ids, patterns[pattern] if isinstance(patterns, Mapping) else ""))
    return named


def expecting_failure(result: Result, reason: str) -> Result:
    """An expected failure is set aside. An unexpected pass is reported, so that the mark gets removed."""
    if result.outcome == "violated":
        detail = f"failed as expected{f' ({reason})' if reason else ''}: {result.counterexample}"
        return replace(result, outcome="skipped", detail=detail, counterexample=None)
    if result.outcome == "holds":
        return replace(result, outcome="inconclusive", detail="a failure was expected, but none was found")
    return result


def verify(
    claims: Claim | Iterable[Claim],
    *,
    seed: int = 0,
    profile: Profile = "quick",
    controls: bool = False,
    select: Patterns = (),
    skip: Patterns = (),
    xfail: Patterns = (),
    workers: int | None = None,
    progress: Callable[[Result, int], None] | None = None,
    contain: bool = False,
) -> Verdict:
    """Check `claims`. With `controls`, check that each rejects its control.

    Args:
        select, skip, xfail: the claims to run, to leave out, and to expect to fail.
        workers: by default all cores, or what `joblib.parallel_config` has chosen.
        progress: called with each result as it arrives, and the number of claims to run.
        contain: use a child process even for one worker, so that code which ends its process is reported.
    """
    claims = [claims] if isinstance(claims, Claim) else list(claims)
    if twice := [id for id, count in Counter(claim.id for claim in claims).items() if count > 1]:
        raise InputError(f"two claims have the id {twice[0]!r}")
    if profile not in get_args(Profile):
        raise InputError(f"profile must be 'quick' or 'thorough', not {profile!r}")
    selected, skipped, expected = (matching(claims, patterns) for patterns in (select, skip, xfail))
    claims = [claim for claim in claims if claim.id in selected or not selected]
    results = {c.id: Result.of(c, "skipped", detail=skipped[c.id]) for c in claims if c.id in skipped}
    pending = [claim for claim in claims if claim.id not in skipped]

    check = functools.partial(falsify_control if controls else falsify, seed=seed, profile=profile)
    talking = functools.partial(containment.talking, check) if progress else check
    run = functools.partial(_results, talking, workers=workers, contain=contain)
    for result in _staged(run, pending, expected):
        results[result.id] = (
            expecting_failure(result, expected[result.id]) if result.id in expected else result
        )
        if progress:
            progress(results[result.id], len(pending))
    return Verdict(tuple(results[claim.id] for claim in claims), seed, profile)


def _staged(
    run: Callable[[list[Claim]], Generator[Result]], claims: list[Claim], expected: Container[str]
) -> Iterator[Result]:
    """Claims with a glance wait for the others. Then the most suspect go first, until one is violated.

    Results count in that order, whichever arrives first, so the number of workers changes nothing.
    """
    groups: dict[str, list[Claim]] = {}
    for claim in claims:
        if claim.glance and claim.id not in expected:
            groups.setdefault(claim.id.split(".")[0], []).append(claim)
    waiting = {c.id: c.glance for group in groups.values() for c in group if c.glance and len(group) > 1}
    first = [
        replace(c, evaluate=waiting[c.id], repeats=1, shrink=None) if c.id in waiting else c for c in claims
    ]
    glances = {}
    for result in run(first):
        if result.id in waiting:
            glances[result.id] = result
        else:
            yield result

    def suspicion(claim: Claim) -> float:
        seen = glances[claim.id]
        return math.inf if seen.counterexample else seen.tightest.lhs if seen.tightest else 0.0

    for group in (group for group in groups.values() if len(group) > 1):
        queue, arrived, guilty = sorted(group, key=suspicion, reverse=True), {}, ""
        with warnings.catch_warnings(action="ignore"), contextlib.closing(run(queue[:])) as results:
            while queue and not guilty:
                while queue[0].id not in arrived:
                    result = next(results)
                    arrived[result.id] = result
                result = arrived[queue.pop(0).id]
                guilty = result.id if result.outcome == "violated" else ""
                yield result
            if not queue:
                next(results, None)  # so that the pool is kept
        for claim in queue:
            detail = f"not followed to long runs, since {guilty} is violated"
            yield replace(glances[claim.id], outcome="skipped", detail=detail, counterexample=None)


def _results(
    check: containment.Check, claims: list[Claim], workers: int | None, contain: bool
) -> Generator[Result]:
    """A pool does not say which claim ended a worker, so the claims that are left then go one by one."""
    left, in_child = {claim.id: claim for claim in claims}, functools.partial(containment.in_child, check)
    task, here = functools.partial(containment.alone, check), in_child if contain else None
    try:
        for result in parallel_map(task, claims, workers, len(claims), ordered=False, here=here):
            del left[result.id]
            yield result
    except Exception as error:
        if not isinstance(error, BrokenExecutor) and type(error).__name__ != "KilledWorker":  # Dask's
            raise
        yield from in_child(list(left.values()))
