"""What the claims of this folder share."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.framework.claim import Case, Inequality

Evaluation = Callable[..., Iterable[Inequality]]


def same(found: Any, right: Any, label: str, tolerance: Any = 0.0) -> Inequality:
    """One shape, and entries within their tolerance. Nothing is broadcast, and NaN equals nothing."""
    a, b = np.asarray(found, float), np.asarray(right, float)
    if a.shape != b.shape:
        return Inequality.true(False, label, note=f"its shape is {a.shape}, not {b.shape}")
    wrong = np.flatnonzero(~(abs(a - b) <= tolerance))
    notes = (f"entry {k} is {a.flat[k].item()!r}, not {b.flat[k].item()!r}" for k in wrong)
    return Inequality.true(not len(wrong), label, note=next(notes, ""))


def on_valid_input(evaluate: Evaluation) -> Evaluation:
    """For an evaluation whose every input is valid, so that a refusal refutes. It ends at a sure failure."""

    @functools.wraps(evaluate)
    def checked(*args: Any, draw: int = 0, **case: Any) -> Iterator[Inequality]:
        try:
            for inequality in evaluate(*args, **case):
                yield inequality
                if not (inequality.holds or inequality.delta):
                    return
        except (bwk.InputError, bwk.SolverError) as error:
            yield Inequality.true(False, "valid input gives a result", note=str(error))

    return checked


def fresh(times: int, *cases: Case, listed: Iterable[Case] = ()) -> dict[str, Any]:
    """A claim's `cases` and `thorough`: these in turn, and then the listed ones. `draw` varies the seed."""
    numbered = [{**case, "draw": k} for k in range(5 * times) for case in cases]
    return {"cases": [*numbered[: times * len(cases)], *listed], "thorough": numbered[times * len(cases) :]}


def entropy_of(seed: int) -> int:
    """The 128 bits that stand for a seed. Stored counterexamples rely on this, and on `stream`."""
    high, low = np.random.PCG64(seed).random_raw(2).tolist()
    return int(high * 2**64 + low)


def stream(seed: int, replica: int, name: str) -> np.random.Generator:
    key = replica, ("outcomes", "policy", "sampling", "instance").index(name)
    return np.random.default_rng(np.random.SeedSequence(entropy_of(seed), spawn_key=key))
