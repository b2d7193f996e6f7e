"""The engine changes no result: fused loops agree with NumPy, and compiled code with the interpreter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import numerics
from bwk_ref.engine.fusion import fused
from bwk_ref.engine.state import Switch, state
from bwk_ref.model import Array, Matrix, Real
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.faults import altered
from proofs_check.framework.claim import Claim, Inequality, round_off


def _bent(x: Real) -> Real:
    return np.sqrt(np.abs(x)) - np.minimum(x, 0.25)


def _spread(x: Array) -> float:
    return float(x.max() + (-x).max())


@state
class _Counter:
    doubles: Switch
    count: int = 0
    odd: bool = False

    def tick(self) -> None:
        self.count += 2 if self.doubles else 1
        self.odd = not self.odd


@dataclass(frozen=True)
class Workout(bwk.Algorithm):
    """Its round has each kind of statement that is fused, and each kind of field. `out` sums the results."""

    def begin(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.x, self.y, self.A = rng.normal(size=4), rng.normal(size=3), rng.normal(size=(4, 3))
        self.B, self.cube, self.out = np.zeros((4, 3)), rng.random((2, 3, 4)), np.zeros((12, 4))
        self.ties, self.seen, self.pulls = (
            np.array([-3.0, -1, -1, -2]),
            np.zeros(3, bool),
            np.zeros(3, np.int64),
        )
        self.rng, self.total, self.arm = rng, 0.0, 0
        self.once, self.twice = _Counter(False), _Counter(True)

    def act(self) -> int:
        return self.arm

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        x, y, A, out = self.x, self.y, self.A, self.out
        x[:] = 0.5 * x + self.rng.random(len(x)) - reward
        y -= (y + cost.sum()) / 4
        out[0] += A @ y
        out[1, :-1] += x @ A
        out[2] += np.exp(-x * x) + np.log(1 + np.abs(x)) * np.power(np.abs(x), 1.5)
        out[3] += np.where(x > 0.25, np.maximum(x, 0.5), -x) + _bent(x)
        out[4] += (x - x.max()) / (1 + (x * x).sum(initial=0.5))
        out[5, 1:] += x[:-1] * y
        out[6, :-2] += y[1:] + A[arm, :-1]
        out[7] += self.cube[1, arm] * A[:, arm] + self.rng.beta(1 + x * x, 2.0)
        self.B[:] += A * y - reward
        self.total += x @ (A @ y) + _spread(y) + self.ties.max() + self.ties.argmax()
        for i in range(3):
            out[8 + i] += x * (A[i] @ y)
        if x.sum() > 0:
            out[11] += x
        else:
            out[11, arm] -= x[:-1].sum()
        self.pulls[arm] += 1
        self.seen[arm] = not self.seen[arm]
        self.once.tick()
        self.twice.tick()
        self.arm = int(x[:-1].argmax())


def traps(x: Array, A: Matrix, out: Matrix, rng: Any) -> None:
    """Statements that a loop over the entries would get wrong."""
    x[1:] += x[:-1]
    x[:] = x[::-1]
    x[:] = A @ x
    x[:] = x / x[0] - x.max()
    x[:] = x * (x @ x) / x.sum(initial=99)
    A[:] = A @ A
    A[:] = A - A[0]
    A[1] = A[:, 1] * x
    view = A[2]
    A[:, 0] += view
    alias = x
    x[:] = A @ alias / (1 + np.abs(x).sum())
    out[0] = A.sum(axis=0) + A.max(axis=1)
    out[1] = x + rng.random()
    empty = x[:0]
    out[2, 0] = (x[1:3] * x[9:11].sum()).sum() + (x[9] * x.sum() if len(empty) else 1)
    out[2, 1] = A.sum() + A.max() + A.argmax()
    for k in range(2):
        out[2, 2] += x.sum()
        x[k] += 1
    while x.sum() < 3:
        x += 1
    scale = 2.0
    out[3] = x * scale
    scale = x  # type: ignore[assignment]
    out[4] = x * scale
    out[5, 1:-1] = x[:-2] * -x[2:]
    out[6] = x[np.array([1, 0, 3, 2])]


def _fields(owner: Any) -> dict[str, Any]:
    parts = {name: value for name, value in vars(owner).items() if not name.startswith("_")}
    for name, part in parts.items():
        if isinstance(part, _Counter):
            parts[name] = part.count, part.odd
        elif isinstance(part, np.random.Generator):
            parts[name] = part.random()
    return parts


def _after(factory: Any, instance: bwk.Instance, seed: int, engine: Any) -> dict[str, Any]:
    """The policy's fields after a run, and the run's arms or its error."""
    built = []

    def build(*args: Any) -> Any:
        built.append(factory(*args))
        return built[-1]

    try:
        ending: Any = bwk.run(build, instance, seed, engine=engine).arms
    except bwk.PolicyError as error:
        ending = list(str(error).encode())
    return {"how the run ended": ending, **_fields(built[0])}


class _AsWritten(SimpleNamespace):
    """Workout's methods, which NumPy runs as they stand."""

    act, observe = Workout.act, Workout.observe

    def __init__(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        Workout.begin(self, problem, rng)  # type: ignore[arg-type]


def _instance(rng: np.random.Generator, horizon: int) -> bwk.Instance:
    return bwk.Stochastic(rng.random((5, 2)), rng.random((5, 2, 2)), horizon, horizon)


@on_valid_input
def built_in(policy: Any, rng: np.random.Generator, horizon: int) -> Iterator[Inequality]:
    given = _instance(rng, horizon), int(rng.integers(2**62))
    written, interpreted = _after(_AsWritten, *given, "python"), _after(Workout(), *given, "python")
    for name, value in written.items():
        yield same(interpreted[name], value, f"fused as written: {name}", round_off(4 * horizon, 100))
    x, A = rng.uniform(1, 2, 4), rng.uniform(0.5, 1, (4, 4))
    ends = [(x.copy(), A.copy(), np.zeros((7, 4))) for _ in range(2)]
    fused(traps)(*ends[0], np.random.default_rng(given[1]))  # type: ignore[arg-type]
    traps(*ends[1], np.random.default_rng(given[1]))
    found, right = map(np.vstack, ends)
    yield same(found, right, "no loop reads what it has overwritten", round_off(1_000, abs(right).max()))
    compiled = _after(policy, *given, "numba")
    for name, value in interpreted.items():
        yield same(compiled[name], value, f"compiled, bit for bit: {name}")


def vectors(softmax: Callable[..., float], rng: np.random.Generator, size: int) -> Iterator[Inequality]:
    a, b, out, k = (
        rng.normal(size=size) - 5,
        rng.normal(size=size + 1),
        np.full(size, 7.0),
        int(rng.integers(size)),
    )
    yield same(numerics.dot(a, b), a @ b[:size], "dot", round_off(size, 100))
    yield same([numerics.largest(np.roll(a, i)) for i in range(size)], [a.max()] * size, "largest")
    for rate in (0, 0.3, 1e3):
        total, weights = softmax(a, rate, out), np.exp(rate * (a - a.max()))
        yield same([total, *out], [weights.sum(), *weights / weights.sum()], "softmax", round_off(size))
    for action, right in ((k, np.eye(size)[k]), (abs(a), abs(a))):
        numerics.as_distribution(action, out)
        yield same(out, right, "as_distribution")


LATE = 2_100
"""After the rounds that both engines play."""


class Reckless:
    """A user's class. In one late round it does something that Numba, left alone, does unlike Python."""

    def __init__(self, problem: bwk.Problem, rng: np.random.Generator, trap: int) -> None:
        self.trap, self.rng, self.rounds, self.large = trap, rng, 0, 2**52
        self.total: float = 0  # an integer at first
        self.p, self.sums, self.odd = np.array([0.5, 0.25, 0.25]), np.ones(4), 0.0

    def act(self) -> Array:
        return self.p

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.rounds += 1
        self.total += reward * self.rng.random()
        self.sums[arm] += cost[1]
        cost[0] = 1.0
        if self.rounds == LATE:
            self.odd = self.stumble(self.trap, self.large)

    def stumble(self, trap: int, large: int) -> float:
        if trap == 1:
            return float(large * large)
        if trap == 2:
            return float(large << 20)
        if trap == 3:
            return float(large**trap)
        if trap == 4:
            return float(int(large * 1e9))
        if trap == 5:
            return math.sqrt(-large)
        if trap == 6:
            return 1 / (trap - 6)
        if trap == 7:
            return float(self.sums[trap])
        if trap == 8:
            self.p[0] = 0.51
        if trap == 9:
            return (large + large + 1) / 3
        if trap == 10:
            return float(large >> (54 + trap))
        return 1.0


@on_valid_input
def users(wrap: Callable[[Any], Any], rng: np.random.Generator, trap: int) -> Iterator[Inequality]:
    given = _instance(rng, LATE + 50), int(rng.integers(2**62))

    def policy(problem: bwk.Problem, rng: np.random.Generator) -> Reckless:
        return Reckless(problem, rng, trap)

    compiled = _after(wrap(policy), *given, "numba")
    for name, value in _after(policy, *given, "python").items():
        yield same(compiled[name], value, name)


CLAIMS = [
    Claim(
        "engine.built-in",
        "Each kind of whole-array statement that is fused gives NumPy's result, up to round-off, also where "
        "a loop would read what it has written. Compiled, it leaves the interpreter's bits in every kind of "
        "field. The control's compiled copy has one array rounded to single precision.",
        built_in,
        subject=Workout(),
        control=altered(Workout(), A=lambda A: A.astype(np.float32).astype(float)),
        evidence="pathwise",
        **fresh(5, {"horizon": 30}),
    ),
    Claim(
        "engine.vectors",
        "The vector operations that allocate nothing give NumPy's results, and softmax does not underflow. "
        "The control's rate is a millionth too high.",
        vectors,
        subject=numerics.softmax,
        control=lambda scores, rate, out: numerics.softmax(scores, rate * (1 + 1e-6), out),
        evidence="pathwise",
        cases=[{"size": size} for size in (5, 1, 2, 30)],
    ),
    Claim(
        "engine.users",
        "A user's class, compiled, gives the interpreter's fields and arms, or its error in its round, even "
        "if an integer overflows, an index is out of range or a root is undefined late in the run. The "
        "control's compiled copy starts its total at 2⁻³⁰.",
        users,
        subject=lambda policy: policy,
        control=lambda policy: altered(policy, total=lambda _: 2.0**-30),
        evidence="pathwise",
        cases=[{"trap": trap} for trap in range(11)],
    ),
]
