"""One run of a policy on an instance."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bwk_ref.engine.driver import ENGINES, Attempt, Driver, Engine
from bwk_ref.engine.state import CompileError
from bwk_ref.model import Array, Indices, Matrix, PolicyFactory, Problem, contract
from bwk_ref.model.constraints import OVER, Constraint
from bwk_ref.model.errors import InputError, PolicyError, SolverError
from bwk_ref.model.instance import Instance
from bwk_ref.model.rule import is_configuration_class
from bwk_ref.model.seeds import RngLike, Seed
from bwk_ref.running.loop import ARGUMENTS, Loop
from bwk_ref.running.results import Trace

MAX_TRACE = 10**9


def run(
    policy: PolicyFactory,
    instance: Instance,
    rng: RngLike = None,
    *,
    engine: Engine = "auto",
    enforce: bool = True,
) -> Trace:
    """Play a fresh policy on `instance` until the stopping rule trips or the horizon ends.

    Args:
        policy: any callable (problem, rng) -> policy, such as a class or a built-in configuration.
        rng: a seed or a generator. Policies run with one seed meet the same outcomes.
        engine: "python" interprets and "numba" compiles what it can. "auto" compiles the built-in algorithms
            when that is faster. The result is the same.
        enforce: False turns the stopping rule off, to see whether a policy stops by itself.

    >>> from bwk_ref import Adversarial, Fixed
    >>> trace = run(Fixed([1, 0]), Adversarial([[1.0]] * 5, [[1.0]] * 5, budget=3), rng=0)
    >>> trace.reward, trace.arms.tolist()
    (3.0, [0, 0, 0, 1, 1])
    """
    check_arguments(policy, instance)
    if instance.horizon > MAX_TRACE:
        raise InputError(f"run keeps every arm, for up to {MAX_TRACE:,} rounds; use simulate for more")
    seed = Seed.of(rng)
    arms = np.empty(instance.horizon, np.min_scalar_type(instance.problem.n_arms))
    loop = play(policy, instance, seed, engine, enforce=enforce, arms=arms)
    reward, spent = (
        float(loop.reward * instance.max_reward),
        instance.spent_in_user_units(loop.constraint.spent),
    )
    worst = instance.worst_violation(loop.constraint, instance.violation(spent))
    return Trace(instance, seed, reward, spent, loop.rounds, arms, worst)


def check_policy(policy: Any) -> None:
    if is_configuration_class(policy):
        raise InputError(f"pass a configuration, {policy.__name__}(...), not the class {policy.__name__}")
    if not callable(policy):
        raise InputError(
            f"the policy must be a callable (problem, rng) -> policy, such as its class: {policy!r}"
        )


def check_arguments(policy: Any, instance: Any) -> None:
    check_policy(policy)
    if not isinstance(instance, Instance):
        raise InputError(
            f"the instance must be an Instance, such as a Stochastic, not {type(instance).__name__}"
        )


def start_loop(
    policy: PolicyFactory,
    problem: Problem,
    constraint: Constraint,
    rng: np.random.Generator,
    enforce: bool = True,
    marks: Indices | None = None,
) -> Loop:
    """The loop before round 1. If no round can be played, the policy is never built."""
    marks = np.array([problem.horizon + 1]) if marks is None else np.append(marks, problem.horizon + 1)
    history = np.zeros((len(marks), 1 + problem.n_resources))
    loop = Loop(contract.Player(False), constraint, True, problem.null_arm, marks, history)
    if constraint.status != OVER or (not enforce and (problem.budget > 0 or problem.limits)):
        with blamed(lambda: "before round 1", InputError):
            loop.player, loop.enforce = contract.start(policy, problem, rng), bool(enforce)
    loop.marked = int(marks[0] == 0)
    return loop


@contextlib.contextmanager
def blamed(when: Callable[[], str], *innocent: type[Exception]) -> Iterator[None]:
    """Makes an exception the policy's, unless it is a failure of ours or of the machine."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, (CompileError, SolverError, MemoryError, *innocent)):
            raise
        cause = (
            error if isinstance(error, PolicyError) else f"the policy raised {type(error).__name__}: {error}"
        )
        raise PolicyError(f"{when()}, {cause}") from error


def parts(
    instance: Instance, rng: np.random.Generator, kept: dict[Any, Any]
) -> Iterator[tuple[Matrix, Matrix, Array, Indices]]:
    """All rounds, as `Chunk.shown` gives them."""
    given, problem = 0, instance.problem
    for chunk in instance.chunks(rng):
        yield from chunk.shown(problem, problem.horizon - given, kept)
        given += len(chunk.rows)
    if given < problem.horizon:
        raise InputError(f"the instance gave {given:,} of its {problem.horizon:,} rounds")


def play(
    policy: PolicyFactory,
    instance: Instance,
    seed: Seed,
    engine: Engine,
    *,
    enforce: bool = True,
    marks: Indices | None = None,
    arms: NDArray[np.unsignedinteger] | None = None,
    wanted: Callable[[int], int | None] = lambda done: None,
    watch: Callable[[Matrix, Indices, Indices], object] = lambda contexts, rows, arms: None,
    replicas: int = 1,
) -> Loop:
    """The loop at the end of one run.

    `wanted(done)` may limit how many more rounds are played. `replicas` tells "auto" how much work is coming.
    `watch` is shown each stretch of rounds: a table of contexts, their rows in it, and the arms played.
    """
    if engine not in ENGINES and not isinstance(engine, Attempt):
        raise InputError(f"engine must be 'auto', 'python' or 'numba', not {engine!r}")
    problem = instance.problem
    loop = start_loop(policy, problem, instance.constraint(), seed.stream("policy"), enforce, marks)
    if loop.constraint.status == OVER and loop.enforce:
        return loop
    seconds = replicas * problem.horizon * (problem.n_arms + problem.n_resources + 4) * 1e-6  # roughly
    driver, sampling = Driver(loop, ARGUMENTS, engine, seconds), seed.stream("sampling")
    for *tables, rows in parts(instance, seed.stream("outcomes"), {}):
        done, asked = loop.rounds, rows[: wanted(loop.rounds)]
        played = np.empty(len(asked), np.int64)
        with blamed(lambda: f"in round {loop.rounds + 1}"):
            count = driver.play(tables, (asked, sampling.random(len(asked)), played))
        if arms is not None:
            arms[done : done + count] = played[:count]
        watch(tables[0], asked[:count], played[:count])
        if count < len(rows):
            break
    return loop
