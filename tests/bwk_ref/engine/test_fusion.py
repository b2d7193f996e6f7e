"""The loops that the engine makes of whole-array statements do what NumPy does."""

from __future__ import annotations

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.engine import fusion, running
from bwk_ref.model import Array, Matrix, Real


def clipped(x: Real) -> Real:
    return np.minimum(np.maximum(x, 0.2), 0.8)


def entrywise(a: Array, b: Array, M: Matrix, x: float) -> None:
    a += np.where(b > 0.5, np.exp(-b), np.sqrt(b)) / b.max() - clipped(b * x)
    M *= b - x


def products(a: Array, b: Array, M: Matrix, x: float) -> float:
    a[:] = M @ b + (b @ M) * (b @ b)
    return (M @ b) @ a + a.sum(initial=x) + (a - b).argmax()


def slices(a: Array, b: Array, M: Matrix, x: float) -> None:
    k = len(a) - 2
    a[:-1] = b[1:] + M[k, :-1]
    M[:, k] = a
    M[0, :k] -= b[:-2]


def overlapping(a: Array, b: Array, M: Matrix, x: float) -> None:
    view = a
    a[1:] = view[:-1]
    b[:] = M @ b
    M[0] = M[:, 0] * 2


def not_understood(a: Array, b: Array, M: Matrix, x: float) -> float:
    c = np.cumsum(b)
    a[:] = c + M.T[0]
    d = a * b
    b[:] = np.clip(d, 0, 1)
    return d.sum() if x > 1 else M.sum() + M.max(axis=0) @ b


def branches(a: Array, b: Array, M: Matrix, x: float) -> float:
    while a.sum() > 0.1:
        a /= 2
    if x > 2:
        x = 0.0
    elif b.sum() > x:
        for _ in range(3):
            x += a @ b
            b -= x
    return x


@pytest.mark.parametrize("function", [entrywise, products, slices, overlapping, not_understood, branches])
def test_the_loops_compute_what_numpy_does(function):
    found = []
    for each in (function, fusion.fused(function)):
        rng = np.random.default_rng(0)
        arrays = rng.random(5), rng.random(5), rng.random((5, 5))
        found.append(np.concatenate([[each(*arrays, 0.7) or 0], *(array.ravel() for array in arrays)]))
    assert found[1] == pytest.approx(found[0], rel=50 * np.finfo(float).eps)


@pytest.mark.parametrize("function", [entrywise, products, slices])
def test_the_loops_need_no_numpy(function):
    code = fusion.fused(function).__code__
    assert "range" in code.co_names
    assert not {"np", "sum", "max", "argmax"} & set(code.co_names)


def test_an_error_names_the_line_as_it_was_written():
    with pytest.raises(IndexError) as raised:
        fusion.fused(products)(np.ones(3), np.ones(3), np.ones((2, 3)), 0.0)
    assert "M @ b + " in str(raised.traceback[-1].statement)


def test_a_file_that_was_edited_since_its_import_is_not_read(tmp_path):
    source, scope = "def f(a: 'Array'):\n    a += 1\n", {}
    (file := tmp_path / "mine.py").write_text(source.replace("1", "2"))
    exec(compile(source, file, "exec", dont_inherit=True), scope)
    fusion.fused(scope["f"])(a := np.zeros(1))
    assert a[0] == 1


@pytest.mark.parametrize("name", bwk.ALGORITHMS)
def test_every_algorithm_plays_the_same_arms_as_its_source_does_in_numpy(name, monkeypatch):
    rng, entry = np.random.default_rng(0), bwk.ALGORITHMS[name]
    instance = bwk.Stochastic(
        rng.random((9, 4)), rng.random((9, 4, 3)), [90, 100, 110], 300, preview=entry.preview
    )
    policy = entry.build(bwk.lp_bound(instance))
    loops = bwk.run(policy, instance, 0, engine="python")
    monkeypatch.setattr(fusion, "fused", lambda method, owner: method)
    monkeypatch.setattr(running, "_classes", {})
    assert bwk.run(policy, instance, 0, engine="python").arms.tolist() == loops.arms.tolist()


def test_an_earlier_copy_does_not_decide_how_a_later_one_is_fused(monkeypatch):
    class WholeArrays:
        def spawn(self, n):
            return [self] * n

        def beta(self, alpha, beta):
            assert alpha.ndim == 2  # only NumPy's generators are drawn from entry by entry
            return alpha / (alpha + beta)

    monkeypatch.setattr(running, "_classes", {})
    problem = bwk.Problem(3, 1, 10, 5)
    for rng in (np.random.default_rng(0), WholeArrays()):
        assert bwk.ThompsonSampling()(problem, rng).act().sum() == pytest.approx(1)
