"""Replicas that are played side by side and their `exp`, against what they stand for."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import numerics
from bwk_ref.engine.lanes.exponential import FEW, exponential
from bwk_ref.model import Array, Indices, Matrix, seeds
from bwk_ref.running.replicas import Ended, alone, together
from proofs_check.claims.foundations.compare import on_valid_input, same
from proofs_check.framework.claim import Claim, Inequality

ULPS = 2


@dataclass(frozen=True)
class Maze(bwk.Algorithm):
    """Its lanes part at each kind of branch and loop, and all that it computes decides its arms."""

    def begin(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.x, self.y, self.A = rng.random(3), rng.random(3), rng.random((12, 3))
        self.rng, self.total, self.t, self.odd, self.n = rng, 0.0, 0, False, problem.n_arms

    def find(self, u: float) -> int:
        for i in range(1, len(self.A)):
            for j in range(3):
                if self.A[i, j] < u / 4:
                    return i
                if self.A[i, j] > 0.8:
                    break
                self.total += j
        return 0

    def either(self) -> Array:
        if self.odd:
            return self.x
        return self.y

    def act(self) -> int:
        return int(self.total * 1e9) % self.n

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        u, turns = self.rng.random() if reward > 0.3 else 0.5, 0
        while u < 0.9 and turns != 3:
            u, turns = u + self.rng.random() / 3, turns + 1
        for k in range(turns):
            self.total += math.log(1 + k + u) + math.pow(u, reward) + math.sqrt(abs(-u))
        i, chosen = self.find(u - 0.5), self.x if u > 1 else self.y
        row = self.A[i]
        row[:] = np.minimum(0.3 * row + float(chosen[1]) * reward + self.x / 2, 0.95)
        self.A[self.t % 12, turns // 2] = cost[-1]
        chosen[turns % 3] = self.either()[-1] / 2 + min(u, reward, 0.4)
        self.t, self.odd = self.t + 1, not self.odd and (turns >= 2 or reward <= 0.5)
        self.total = (self.total + row[1:].sum() + math.log1p(self.t) + row.argmin()) / 3


def _instance(rng: np.random.Generator, model: str) -> bwk.Instance:
    """Each budget ends some replicas sooner than others."""
    T, (rewards, costs) = 60, (rng.random((7, 3)), rng.random((7, 3, 2)))
    if model == "coins":
        return bwk.Bernoulli(rewards[0], costs[0], T / 5, T, norm=2)
    if model == "classical":
        return bwk.Stochastic(3 * rewards, costs, [T / 5, T / 4], T, max_reward=3, stop="overdraw")
    mixed: Any = {"refill": [0.1, 0], "soft": [False, True], "contexts": rng.normal(size=(7, 2))}
    return bwk.Stochastic(rewards, costs - 0.1, [1, T / 9], T, preview=True, **mixed)


def _worth(contexts: Matrix, rows: Indices, arms: Indices) -> float:
    return float((1 + rows + contexts[rows].sum(axis=1)) @ (1 + arms))


@on_valid_input
def side_by_side(
    play: Callable[..., Iterator[Ended]], rng: np.random.Generator, algorithm: str, model: str
) -> Iterator[Inequality]:
    instance, entropy, replicas = _instance(rng, model), int(rng.integers(2**62)) ** 2, range(5, 24)
    policy = Maze() if algorithm == "maze" else bwk.ALGORITHMS[algorithm].build(instance.benchmark())
    marks = np.array([0, 1, 25, 40, instance.horizon])
    found = list(play(policy, instance, entropy, replicas, marks, _worth))
    right = [alone(policy, instance, seeds.Seed(entropy, k), marks, _worth, "python") for k in replicas]
    for name in ("full", "reward", "rounds", "spent", "peak", "history", "worth"):
        ours, theirs = (
            np.hstack([np.ravel(getattr(each, name)) for each in side]) for side in (found, right)
        )
        if np.ndim(getattr(right[0], name)) == 0:
            ours, theirs = np.unique(ours), np.unique(theirs)
        yield same(ours, theirs, f"bit for bit: {name}")


def _late(policy: Any, instance: Any, entropy: int, replicas: range, *more: Any) -> Iterator[Ended]:
    return together(policy, instance, entropy, range(replicas.start + 1, replicas.stop + 1), *more)


def accurate(exp: Callable[[float], float], rng: np.random.Generator) -> Iterator[Inequality]:
    edges = (rng.integers(-1021, 1023, 300) + rng.choice([-0.5, 0, 0.5], 300)) * math.log(2)
    points = np.concatenate([rng.uniform(-708, 709, 1_000), rng.normal(size=3_000), edges, [-708, 709]])
    points = points.clip(-708, 709)
    exact = (Context(40).exp(Decimal(x)) for x in points.tolist())
    errors = [
        abs(Decimal(exp(x)) - y) / Decimal(math.ulp(y)) for x, y in zip(points.tolist(), exact, strict=True)
    ]
    yield Inequality(float(max(errors)), ULPS, "the error in ulps")
    yield same([exp(0.0), exp(-708.01), exp(-1e300), exp(-math.inf)], [1, 0, 0, 0], "1 at 0, and 0 far below")
    many = np.resize(np.append(points, -800), FEW + 3)
    yield same(exponential(many), [*map(numerics.exp, many.tolist())], "an array's, bit for bit")


CLAIMS = [
    Claim(
        "engine.lanes",
        "Replicas that are played side by side each get the interpreter's result, bit for bit, wherever "
        "their branches, loops and stops part. The control's lanes have the next replicas' seeds.",
        side_by_side,
        subject=together,
        control=_late,
        evidence="pathwise",
        cases=[
            {"algorithm": algorithm, "model": model}
            for algorithm, model in [
                ("maze", "classical"),
                ("lagrange", "classical"),
                ("augmented-full", "coins"),
                ("dual-descent", "mixed"),
            ]
        ],
        thorough=[
            {"algorithm": algorithm, "model": model}
            for algorithm in ("recommended-default", "lagrange-cbwlc", "sliding-window")
            for model in ("classical", "mixed")
        ],
    ),
    Claim(
        "engine.exp",
        f"The algorithms' exp is within {ULPS} ulps of the true one from −708 to 709, and 0 below. The "
        "control is off by 3 ulps more.",
        accurate,
        subject=numerics.exp,
        control=lambda x: (y := numerics.exp(x)) + 3 * math.ulp(y) * (x != 0 and y > 0),
        evidence="exact",
        cases=[{}],
    ),
]
