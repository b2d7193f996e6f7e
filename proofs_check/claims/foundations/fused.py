"""Both engines give the same bits only because no sum is left to NumPy. So fusing must not fail quietly."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.engine.fusion import fused
from bwk_ref.model import Array, Indices, Matrix, Real
from proofs_check.claims.foundations.compare import same
from proofs_check.claims.foundations.engine import Workout
from proofs_check.framework.claim import Claim, Inequality, round_off


def _entries_only(whole: list[str]) -> Callable[[Any], Any]:
    """Gives views that note each operation that NumPy does on the whole of them."""

    class Watched(np.ndarray[Any, Any]):
        def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
            whole.append(ufunc.__name__)
            options |= {"out": tuple(map(np.asarray, options["out"]))} if "out" in options else {}
            return getattr(ufunc, method)(*map(np.asarray, inputs), **options)

        def __setitem__(self, place: Any, value: Any) -> None:
            whole.extend(["a store"] * np.ndim(np.asarray(self)[place]))
            super().__setitem__(place, value)

        def argmax(self, *args: Any, **options: Any) -> Any:
            whole.append("argmax")
            return np.asarray(self).argmax(*args, **options)

    return lambda value: value.view(Watched) if isinstance(value, np.ndarray) else value


def annotated(x: Array, A: Matrix, n: Indices, out: Matrix, k: int, a: float, b: bool, c: Real) -> float:
    """Each annotation, and each way in which a local gets its rank."""
    out[0] = x * k + a * b - c + n
    row, view, scale = A[k], out[1], 2.0
    view[:] = row * scale - (a if b else -a) * math.sqrt(a) * max(a, 0.5)
    total: float = x.sum()
    total += x @ row
    for i in range(2):
        out[2 + i] = A @ x * i / total
    out[4] = x @ A / len(x) + x.max() * (x * x).sum() + x.argmax() + x.min() * x.argmin()
    out[5] = A[:, k] * (row @ (x @ A))
    out[5] += np.exp(-x.max()) * np.exp(x) + np.maximum(x @ x, a) + np.where(x > a, x, 0.0).sum()
    A[:] = A * x + out[0]
    A[0] += A[0] * x
    return float(x @ (A @ x))


def loops(fuse: Callable[[Any], Any], rng: np.random.Generator) -> Iterator[Inequality]:
    whole: list[str] = []
    watched, policy = _entries_only(whole), Workout()(bwk.Problem(3, 2, 9, 9.0), rng)
    vars(policy).update({name: watched(value) for name, value in vars(policy).items()})
    for arm in range(3):
        policy.observe(arm, 0.5, watched(rng.random(2)))
    yield Inequality.true(not whole, "a round is all loops", note=f"NumPy did {whole}")
    arrays = rng.random(4), rng.random((4, 4)), rng.integers(9, size=4), np.zeros((6, 4))
    found, right = ([each.copy() for each in arrays] for _ in range(2))
    results = fuse(annotated)(*map(watched, found), 1, 0.25, True, 2.0), annotated(*right, 1, 0.25, True, 2.0)  # type: ignore[call-arg, arg-type]
    yield Inequality.true(not whole, "and so is an annotated function", note=f"NumPy did {whole}")
    for a, b in (results, *zip(found, right, strict=True)):
        yield same(a, b, "which gives NumPy's result", round_off(16, 100 + float(np.max(np.abs(b)))))


def _without_indices(function: Any) -> Any:
    copy = type(function)(function.__code__, function.__globals__)
    copy.__annotations__ = function.__annotations__ | {"n": "Any"}
    return fused(copy)


CLAIMS = [
    Claim(
        "engine.loops",
        "Each kind of statement that can be fused is, so it adds from left to right on both engines. The "
        "control does not know the rank of one argument.",
        loops,
        subject=fused,
        control=_without_indices,
        evidence="pathwise",
    )
]
