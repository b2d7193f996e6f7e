"""The engine changes no result: fused loops agree with NumPy, and compiled code with the interpreter."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonprefix
from types import SimpleNamespace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import numerics
from bwk_ref.engine.driver import Attempt
from bwk_ref.engine.fusion import fused
from bwk_ref.engine.state import Switch, state
from bwk_ref.model import Array, Matrix, Real
from bwk_ref.numerics import softmax
from proofs_check.claims.foundations import drills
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
        self.rng, self.total, self.arm, self.weights = rng, 0.0, 0, np.zeros(4)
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
        self.total += softmax(x, 2.0, self.weights)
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
    """The policy's fields after a run, and the run's arms and totals or its error."""
    built = []

    def build(*args: Any) -> Any:
        built.append(factory(*args))
        return built[-1]

    try:
        trace = bwk.run(build, instance, seed, engine=engine)
        ending = [*trace.arms, trace.rounds, trace.reward, *trace.spent]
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
    for written, compiled in numerics.WHEN_COMPILED.items():
        yield same(compiled(a, out), written(a, out), "the form that is compiled")
    for rate in (0, 0.3, 1e3):
        total, weights = softmax(a, rate, out), np.exp(rate * (a - a.max()))
        yield same([total, *out], [weights.sum(), *weights / weights.sum()], "softmax", round_off(size))
    for action, right in ((k, np.eye(size)[k]), (abs(a), abs(a))):
        numerics.as_distribution(action, out)
        yield same(out, right, "as_distribution")


LATE = 1_100
"""A round after those in which the engine compares itself with the interpreter, which would mask a fault."""


def _spelt(value: Any) -> str:
    """Every bit and every type."""
    if isinstance(value, (list, tuple)):
        return f"{type(value).__name__}({', '.join(map(_spelt, value))})"
    return f"{value.dtype.char}{value.tolist()}" if isinstance(value, np.ndarray) else repr(value)


@on_valid_input
def translated(start: Callable[..., Any], rng: np.random.Generator, drill: str) -> Iterator[Inequality]:
    cls = type(drill, (drills.Drilled,), {"drill": drills.DRILLS[drill]})  # new, so that it is translated now
    given, attempt = (_instance(rng, LATE + 100), int(rng.integers(2**62))), Attempt()
    found = _after(partial(start, cls), *given, attempt)
    right = _after(partial(_drilled, cls), *given, "python")
    texts = [_spelt([each["log"], each["rng"], each["how the run ended"][-4:]]) for each in (found, right)]
    k = len(commonprefix(texts))  # noqa: RUF071
    note = " in place of ".join(f"…{text[max(k - 30, 0) : k + 30]}…" for text in texts)
    same_text = Inequality.true(texts[0] == texts[1], f"the interpreter's values: {drill}", note=note)
    yield replace(same_text, vacuous=attempt.interpreted > LATE or len(right["log"]) < 100)


def _drilled(cls: type, problem: bwk.Problem, rng: np.random.Generator) -> Any:
    return cls(problem, rng, LATE)


def _forgetful(cls: type, problem: bwk.Problem, rng: np.random.Generator) -> Any:
    policy = _drilled(cls, problem, rng)
    policy.recent = deque(maxlen=2)
    return policy


@on_valid_input
def stumbling(wrap: Callable[[Any], Any], rng: np.random.Generator, trap: int) -> Iterator[Inequality]:
    costs = np.full((5, 2, 2), 0.5)  # the budget ends about 200 rounds after the trap
    instance = bwk.Stochastic(rng.random((5, 2)), costs, 0.375 * (LATE + 200), LATE + 400)
    given, policy = (instance, int(rng.integers(2**62))), partial(drills.Reckless, trap=trap, when=LATE)
    compiled = _after(wrap(policy), *given, attempt := Attempt())
    for name, value in _after(policy, *given, "python").items():
        yield replace(same(compiled[name], value, name), vacuous=not (trap or attempt.compiled))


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
        "A user's code, compiled, gives the interpreter's values and types, bit for bit, in every function "
        "of Python and NumPy that these drills call. They start after the engine's own comparison has ended. "
        "The control's compiled copy has a deque that is one shorter.",
        translated,
        subject=_drilled,
        control=_forgetful,
        evidence="pathwise",
        cases=[{"drill": name} for name in drills.DRILLS],
    ),
    Claim(
        "engine.users-errors",
        "A user's class, compiled, gives the interpreter's fields and totals, or its error in its round, "
        "even if late in the run an integer overflows, an index is out of range, a root is undefined or an "
        "answer is no arm. The control's compiled copy starts its total at 2⁻³⁰.",
        stumbling,
        subject=lambda policy: policy,
        control=lambda policy: altered(policy, total=lambda _: 2.0**-30),
        evidence="pathwise",
        cases=[{"trap": trap} for trap in range(drills.TRAPS)],
    ),
]
