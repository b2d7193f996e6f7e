"""Each construct that the translator takes gives the bits and the types that Python and NumPy give."""

import runpy

import pytest

import bwk_ref as bwk
from bwk_ref.engine.driver import Attempt
from bwk_ref.engine.native import runner

TEMPLATE = """
import math, sys
from collections import namedtuple
import numpy as np
from scipy.special import expit, logsumexp, softmax

Pair = namedtuple("Pair", "low high", defaults=[1.0])

class Mine:
    def __init__(self, problem, rng):
        self.rng, self.t, self.problem = rng, 0, problem

    def act(self):
        return 0

    def observe(self, arm, reward, cost):
        self.t += 1
        rng, n, m = self.rng, 150 if self.t % 10 == 0 else 2 + self.t % 17, 1 + self.t % 11
        x, y, z, p = rng.normal(size=n), rng.random(n), rng.normal(size=m), np.full(n, 1 / n)
        A, S, C = rng.normal(size=(n, m)), rng.normal(size=(m, m)), rng.normal(size=(3, n, m))
        k, u, i = rng.integers(n, size=n), rng.random(), int(rng.integers(n))
        floats = x.tolist()
"""

GROUPS = {
    "numbers": """
        u ** 0.3; u ** 2; u ** -i; i ** 3; 2 ** -n; n ** 0.37; k[0] ** 0.37; u ** k[0]; y[0] ** u
        y[0] ** k[0]; k[0] ** y[0]; k[0] ** 2; 2 ** (k[0] % 5); n ** y[0]; y[0] ** 0.5; -i // 3; -i % 3
        x[0] // u; x[0] % u; i / n; -u; abs(-i); abs(x[0]); ~i; ~(y[0] > u); i << 2; n >> 1
        (u > 0.5) + (u > 0.2); i & n; not i; 0 < u < 0.5; u and i; i or u; int(-9 * u); round(9 * u)
        round(u, 3); round(y[0], 2); math.exp(u); math.log(n); math.log(n, 2); math.log1p(u); math.sqrt(u)
        math.ceil(9 * u); math.floor(x[0]); math.pow(u, 1.5); math.isinf(u); math.tanh(u); min(1, y[0], 9 * u)
        max(0, x[0]); float("-inf"); np.exp(u); np.log(n); np.sqrt(y[0]); np.float64(i); np.maximum(i, u)
        np.clip(u, 0.2, 0.8); x[0].item(); isinstance(k[0], int); isinstance(x[0], float); np.finfo(float).eps
        sys.float_info.min
    """,
    "entries": """
        np.exp(x); np.exp(x[::-1]); np.exp(A); np.log(y); np.log(y[::2]); np.log1p(y); np.tanh(A[:, 0])
        expit(x); y ** 0.5; y ** 2; y ** -1; y ** u; y ** x; 2 ** x; k ** 2; (k + 1) ** -0.5; np.power(y, 0.5)
        np.power(y, 2); y ** np.float64(0.5); A * z + x[:, None]; A.T * 2; C - A; k / n; k // 2; -x; abs(x)
        (x > 0) & ~(y > u); (x > 0) * y; x + floats; np.clip(x, 0, u); x.clip(min=0); np.clip(A, None, z)
        np.where(x > 0, y, 0); np.where(A > 0, 1, z); np.where(u > 0.5, x, y)
        np.divide(x, k, out=np.zeros(n), where=k > 0); np.sign(x); np.round(x, 2); np.isclose(x, y, atol=u)
        np.nan_to_num(x / k); np.outer(x, z); np.logaddexp(x, y)
    """,
    "sums": """
        x.sum(); np.sum(floats); k.sum(); (x > 0).sum(); A.sum(); A.T.sum(); A.sum(0); A.sum(axis=1)
        A.T.sum(0); (A.T * 2).sum(1); C.sum(1); C.sum(axis=-1, keepdims=True); A[:, 0].sum(); A[::2].sum(0)
        A[k].sum(0); A[:, k % m].sum(0); x.mean(); A.mean(0); k.mean(); x.var(); np.std(A, axis=0, ddof=1)
        y.prod(); x.max(); A.min(axis=0); A.max(); x.argmax(); np.argmin(A, axis=1); A.argmax(); (x > 1).any()
        np.all(A > -1, axis=1); np.cumsum(x); A.cumsum(axis=0); np.maximum.accumulate(x)
        np.logaddexp.reduce(x); np.count_nonzero(k); softmax(x); logsumexp(x); logsumexp(k)
    """,
    "algebra": """
        np.einsum("ij,j->i", A, z); np.einsum("i,aij,j->a", x, C, z); np.einsum("i,i", x, k)
        np.einsum("aij,aij->ai", C, C); np.einsum("ij,jk,ik->i", A, S, A); x @ y; A @ z; x @ A; A @ S; A.T @ A
        S @ A.T; C @ z; x @ C; C @ S; A[:, 0] @ y; x[::-1] @ y; k @ x; k @ k; np.dot(x, y); np.dot(A, z)
        x.dot(A); np.dot(A.T, A); np.dot(A, S); np.dot(C, z); np.dot(floats, y); np.dot(u, x)
        np.dot(A[:, :1], z[:1]); np.dot(A[::2], z); np.dot(x[::-1], y); A[1:, m // 2 :] @ z[m // 2 :]
        np.linalg.norm(x); np.linalg.norm(A); np.linalg.norm(A, axis=1); np.linalg.norm(x, 1)
        np.linalg.norm(x, np.inf); np.linalg.inv(S); np.linalg.solve(S, z); np.linalg.solve(S, A.T)
        np.linalg.cholesky(A.T @ A + np.eye(m)); np.linalg.inv(np.stack([S, S.T]))
    """,
    "shapes": """
        x.sum(dtype=float); np.zeros((n, m)); np.ones(n, dtype=int); np.full(n, i); np.zeros_like(k)
        np.full_like(x, 2); np.arange(1, n); np.array(floats); np.array([u, i]); np.array([x, y])
        np.array([[1, i], [n, 2]]); k.astype(float); A.T.copy(); np.append(x, u); np.concatenate([x, [1.0]])
        np.concatenate((A, A), axis=1); np.hstack([u, x]); np.r_[x, 0]; np.vstack([A, z])
        np.stack([x, y], axis=1); np.diag(x); np.diag(S); A.reshape(-1); x.reshape(-1, 1); A.T.ravel()
        A.flatten(); A.shape; A.size; x[-3:]; x[5:1:-2]; C[1, ..., 0]; x[k]; x[x > 0]; A[x > 0]; A[A > 0]
        A[k, 0]; A[0, k % m]; x[[0, i]]; np.where(x > 0)[0]; A.tolist(); np.sort(x); np.argsort(k)
        np.argsort(-x)[:2]; k.argsort(kind="stable"); np.searchsorted(np.cumsum(y), u); self.problem.pace
        self.problem.plan
    """,
    "draws": """
        rng.random((2, m)); rng.uniform(-1, u); rng.uniform(size=m); rng.standard_normal(m); rng.normal(x, y)
        rng.beta(y, 1 + k); rng.beta(2, u); rng.gamma(y + u); rng.exponential(u); rng.gumbel(size=n)
        rng.integers(2, 9); rng.binomial(1, u); rng.binomial(100 * k, y); rng.choice(n); rng.choice(x)
        rng.choice(floats); rng.choice(n, p=p); rng.choice(x, size=3, p=y / y.sum())
        rng.choice(range(n), p=p.tolist()); rng.multivariate_normal(z, S @ S.T + np.eye(m)); np.random.rand()
        np.random.random(m); np.random.randint(n); np.random.choice(n, p=p); np.random.choice(k)
        np.random.uniform(0, 2)
    """,
    "old draws": """
        np.random.beta(y, 1 + k); np.random.beta(2, u); np.random.beta(1, y); np.random.normal(x, y)
        np.random.randn(); np.random.randn(2, m); np.random.binomial(1, y); np.random.binomial(1, i > 1)
    """,
    "containers": """
        max(range(n), key=floats.__getitem__); sum(floats); sum(x); sum(a * b for a, b in zip(floats, y))
        max(floats); min(range(n), key=lambda j: x[j]); max((v, j) for j, v in enumerate(floats))
        min([v for v in floats if v > 1], default=None); len(range(1, n, 3)); sorted(floats)
        sorted(range(n), key=lambda j: k[j], reverse=True); floats[::-2]; floats + [u]; [0] * m
        list(reversed(floats)); list(map(float, k)); any(v > 1 for v in x); all(y > 0.1); i in k
        u not in floats; next((j for j in range(n) if x[j] > 0), -1); floats.index(floats[i])
        {j: x[j] for j in range(3 % n)}; {"a": u, "b": x}["b"]; {1: u}.get(i); Pair(u).high; tuple(floats)
        (u, i)[u > 0.5]; [[a * b for a in z] for b in range(2)]; hasattr(self, "late")
        getattr(self, "late", u); (n, m) == A.shape
    """,
}


def expressions(group):
    return [each.strip() for line in GROUPS[group].strip().splitlines() for each in line.split(";")]


def attempt_at(lines, file):
    file.write_text(TEMPLATE + "".join(f"        self.r{k} = {line}\n" for k, line in enumerate(lines)))
    with bwk.model.seeds.seeded_globals(0):
        bwk.run(
            runpy.run_path(str(file))["Mine"],
            bwk.Bernoulli([1], [[0]], 9, 400),
            0,
            engine=(attempt := Attempt()),
        )
    return attempt


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("group", GROUPS)
def test_every_round_leaves_the_interpreters_bits(group, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "STEP", 1)
    monkeypatch.setattr(runner, "COMPARED", 60)
    attempt = attempt_at(expressions(group), tmp_path / "mine.py")
    assert (attempt.obstacle, attempt.interpreted) == (None, 60 + runner.WARM_UP)
