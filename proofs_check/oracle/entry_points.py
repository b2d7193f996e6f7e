"""The oracle from Python and from pytest. The command line is cli/check.py."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from proofs_check import files
from proofs_check.framework import counterexamples, suite
from proofs_check.framework.claim import Claim, Profile
from proofs_check.framework.suite import Patterns
from proofs_check.framework.verdict import Result, Verdict
from proofs_check.oracle.checks import Options, checks
from proofs_check.oracle.plan import planned

Path = str | os.PathLike[str]


def check(
    policy: Any,
    *claims: str,
    seed: int = 0,
    profile: Profile = "quick",
    select: Patterns = (),
    skip: Patterns = (),
    xfail: Patterns = (),
    workers: int | None = None,
    save: Path | None = None,
    replay: Path | None = None,
    longest: int | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Look for a fault in `policy`: against the contract, and against each claim named.

    Args:
        policy: a callable (problem, rng) -> policy, such as its class; or a learner's factory.
        claims: "no-regret", "rate=ALPHA", "share=S", "no-worse=REFERENCE", "competitive", "augmented=PI",
            "budget-safe"; for a learner, "primal" or "dual".
        select, skip, xfail: the checks to run, to leave out and to expect to fail, by id or prefix.
        save: a folder for counterexamples. By default nothing is written.
        replay: a saved counterexample, which is evaluated in place of the checks.
        longest: the longest run, in rounds. By default the profile's, or less if the policy is slow.
        options: bound, instances, delta, same_as, engine and timeout, as in docs/guide/validate.md; model,
            reference, margin and violation, as in docs/guide/ci.md.

    >>> import bwk_ref as bwk
    >>> check(bwk.LagrangeBwK(), "budget-safe", select="budget-safe.fractional").ok
    False
    """
    found = checks(policy, *claims, **options)
    if replay is not None:
        return counterexamples.replay(replay, found)
    select, skip = (each if isinstance(each, (str, Mapping)) else list(each) for each in (select, skip))
    chosen: dict[str, Any] = {"select": select, "skip": skip, "xfail": xfail}
    found, note, _ = planned(found, profile, longest, select, skip)
    verdict = suite.verify(found, seed=seed, profile=profile, workers=workers, contain=workers != 1, **chosen)
    verdict = replace(verdict, note=note)
    return verdict if save is None else _saved(verdict, save, policy, claims, options)


def compare(policy: Any, reference: Any, *claims: str, **options: Any) -> Result:
    """Drive both on one history. A counterexample names the first round in which they differ.

    For learners name their role, "primal" or "dual". The options are those of `check`.
    """
    return check(policy, *claims, same_as=reference, select="same-as", **options)["same-as"]


def parametrize(
    policy: Any,
    *claims: str,
    seed: int = 0,
    profile: Profile = "quick",
    select: Patterns = (),
    skip: Patterns = (),
    xfail: Patterns = (),
    workers: int | None = None,
    save: Path | None = "counterexamples",
    replay: Path | None = None,
    longest: int | None = None,
    **options: Unpack[Options],
) -> Any:
    """A pytest decorator that makes one test of each check. The arguments are those of `check`.

    The test takes the argument `check`, and calls it. It runs in a child process unless `workers` is 1.
    """
    import cvxpy  # noqa: F401  (once, and not in each child)
    import pytest

    found = checks(policy, *claims, **options)
    if replay is not None:
        select = str(files.read_json(replay).get("claim"))
    selected, skipped, expected = (suite.matching(found, patterns) for patterns in (select, skip, xfail))

    plan = functools.cache(lambda: planned(found, profile, longest, select, skip))

    def test(claim: Claim) -> Callable[[], None]:
        def run() -> None:
            __tracebackhide__ = True
            if replay is not None:
                verdict = counterexamples.replay(replay, found)
            else:
                (limited,) = (each for each in plan().claims if each.id == claim.id)
                verdict = suite.verify(limited, seed=seed, profile=profile, workers=1, contain=workers != 1)
                if save is not None and claim.id not in expected:
                    verdict = _saved(verdict, save, policy, claims, options)
            result = verdict[claim.id]
            if claim.id in expected:
                result = suite.expecting_failure(result, expected[claim.id])
            if result.outcome == "skipped":
                pytest.xfail(result.detail)
            if result.outcome != "holds":
                pytest.fail(f"{result}\n{plan().note if replay is None else ''}".strip(), pytrace=False)

        return run

    tests = [
        pytest.param(
            test(c), id=c.id, marks=[pytest.mark.skip(reason=skipped[c.id])] if c.id in skipped else []
        )
        for c in found
        if c.id in selected or not selected
    ]
    return pytest.mark.parametrize("check", tests)


def _saved(verdict: Verdict, folder: Path, policy: Any, claims: Sequence[str], options: Options) -> Verdict:
    """The line that replays is a command if the policy has a name in a file, and otherwise an argument."""
    module, name = inspect.getmodule(policy), getattr(policy, "__name__", "")
    file = getattr(module, "__file__", None)
    command = ["bwk-ref", "check", f"{file}:{name}", *(["--claim", *claims] if claims else [])]
    verdict = counterexamples.save(verdict, folder, command)
    importable = getattr(module, "__name__", "") != "__main__" and getattr(module, name, None) is policy
    if file and name and importable and not options:
        return verdict
    line = "repeat the call with replay={!r}".format
    return replace(verdict, results=tuple(replace(r, replay=line(r.file)) if r.file else r for r in verdict))
