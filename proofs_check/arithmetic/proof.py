"""Turns a proof, which is a function of a World, into a claim."""

import contextlib
import functools
import itertools
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import bwk_ref
from proofs_check.arithmetic.world import Excluded, Failure, Point, World
from proofs_check.framework.claim import Case, Claim, Inconclusive, Inequality

POINTS, TRIES = 4, 300
"""A statement is also evaluated on this many sets of floats, of at most so many that are drawn."""
SEARCH = 2_000
"""How many are drawn to refute a statement that was not proved, if Z3's own numbers do not."""
MAX_LINES = 200_000
"""One round at these sizes that runs more lines of Python than this is taken not to end."""


def proof(
    id: str,
    statement: str,
    body: Callable[..., None],
    *cases: Case,
    subject: Any = 1,
    control: Any,
    source: str = "derived",
) -> Claim:
    """`body(world, subject, **case)` states it. The subject is a constant of the statement."""
    how = {"subject": subject, "control": control, "source": source, "cases": cases}
    evaluate = functools.partial(prove, body, subject)
    return Claim(f"proof.{id}", statement, evaluate, evidence="proof", **how)


def prove(
    body: Callable[..., None], claimed: Any, subject: Any, rng: object, /, **case: Any
) -> list[Inequality]:
    """It holds if it is proved on every path, and some floats meet both its assumptions and itself.

    Floats come first, as they find most faults at once. A control has to get past the prover without them.
    """
    from proofs_check.arithmetic.paths import Unproved, explore

    def stated(world: World) -> None:
        body(world, subject, **case)

    witnesses = 0
    for point in map(Point, range(TRIES)):
        if (failure := _refutation(stated, point)) and subject == claimed:
            return [failure]
        if (witnesses := witnesses + bool(point.labels)) == POINTS:
            break
    try:
        labels = explore(stated)
    except Unproved as doubt:
        drawn = (Point(seed, extreme=seed % 2 == 1) for seed in range(SEARCH))
        for point in itertools.chain([Point(0, doubt.values)], drawn):
            if failure := _refutation(stated, point):
                return [failure]
        if doubt.certain:
            note = f"over the reals, by less than floats show, at {_shown(doubt.values)}"
            return [Inequality.true(False, doubt.label, note=note)]
        raise Inconclusive(f"neither proved nor refuted: {doubt.label}") from doubt
    if not labels or not witnesses:
        return [Inequality(0, 0, "no input was found that meets the assumptions", vacuous=True, gauge=False)]
    return [Inequality.true(True, label) for label in sorted(labels)]


def _refutation(stated: Callable[[World], None], point: Point) -> Inequality | None:
    """Runs bwk_ref itself. A point that the proof excludes is left with no labels."""
    try:
        with _limited(), np.errstate(divide="raise", invalid="raise"):
            stated(point)
    except Excluded:
        point.labels.clear()
    except Failure as failure:
        label, *sides = failure.args
        return Inequality.true(False, label, note=" ".join([*sides, f"on floats, at {_shown(point.values)}"]))
    except Exception as error:
        files = (Path(frame.filename) for frame in traceback.extract_tb(error.__traceback__))
        inside = any(file.is_relative_to(Path(bwk_ref.__file__).parent) for file in files)
        if not inside and not isinstance(error, (ArithmeticError, ValueError, IndexError)):
            raise  # a name or a signature that the proof has wrong, and not a number that the code gave it
        note = f"{error!r} on floats, at {_shown(point.values)}"
        return Inequality.true(False, "every step is defined", note=note)
    return None


def _shown(values: dict[str, Any]) -> str:
    return ", ".join(f"{name} = {float(x):.17g}" for name, x in values.items() if x is not None)


@contextlib.contextmanager
def _limited() -> Iterator[None]:
    lines, before = iter(range(MAX_LINES)), sys.gettrace()

    def count(frame: Any, event: str, argument: object) -> Any:
        if next(lines, None) is None:
            raise Failure("the round ends")
        return count

    def enter(frame: Any, event: str, argument: object) -> Any:
        scope = frame.f_globals.get("__name__", "")
        return count if scope.startswith("bwk_ref.") and not scope.startswith("bwk_ref.engine") else None

    sys.settrace(enter)
    try:
        yield
    finally:
        sys.settrace(before)
