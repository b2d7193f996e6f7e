"""One run of a policy on an instance."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bwk_ref import contract
from bwk_ref.account import open_account
from bwk_ref.engine.driver import Driver, Engine
from bwk_ref.engine.state import all_ours
from bwk_ref.errors import InputError, PolicyError
from bwk_ref.instances import Instance
from bwk_ref.loop import Ledger, Loop
from bwk_ref.model import Indices, PolicyFactory
from bwk_ref.results import Trace
from bwk_ref.seeds import RngLike, Seed

MAX_TRACE = 10**9
PREFIX = 2_000
"""A user's class, compiled on request, must match the interpreter on this many rounds."""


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
        engine: "python" interprets and "numba" compiles. "auto" compiles the built-in algorithms when that is
            faster. The result is the same.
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
    ledger = play(policy, instance, seed, engine, enforce=enforce, arms=arms)
    reward, spent = (
        float(ledger.reward * instance.max_reward),
        instance.spent_in_user_units(ledger.account.spent),
    )
    return Trace(instance, seed, reward, spent, ledger.rounds, arms)


def check_arguments(policy: Any, instance: Any) -> None:
    if isinstance(policy, type) and dataclasses.is_dataclass(policy) and "__call__" in vars(policy):
        raise InputError(f"pass a configuration, {policy.__name__}(...), not the class {policy.__name__}")
    if not callable(policy):
        raise InputError(
            f"the policy must be a callable (problem, rng) -> policy, such as its class: {policy!r}"
        )
    if not isinstance(instance, Instance):
        raise InputError(
            f"the instance must be a Stochastic or an Adversarial, not {type(instance).__name__}"
        )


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
    replicas: int = 1,
) -> Ledger:
    """The ledger of one run, in the model's units.

    `wanted(done)` may limit how many more rounds are played. `replicas` tells "auto" how much work is coming.
    """
    problem = instance.problem
    marks = np.array([problem.horizon + 1]) if marks is None else np.append(marks, problem.horizon + 1)
    ledger = Ledger(open_account(problem), enforce, marks, np.zeros((len(marks), 1 + problem.n_resources)))
    if marks[0] == 0:
        ledger.mark()
    if not ledger.account.open and (enforce or problem.budget == 0):
        return ledger  # no round can be played, and the policy is never built

    loop = Loop(contract.with_feedback(_built(policy, instance, seed)), ledger)
    if engine == "numba" and wanted(0) is None and seed.replica == 0 and not all_ours(loop):
        _compare_engines(policy, instance, seed, enforce)
        loop = Loop(
            contract.with_feedback(_built(policy, instance, seed)), ledger
        )  # last, for those who tap it
    driver, sampling, done = Driver(loop, engine, problem.horizon * replicas), seed.stream("sampling"), 0
    for rewards, costs, rows in instance.chunks(seed.stream("outcomes")):
        asked = rows[: wanted(done)]
        try:
            played = driver.play(rewards, costs, asked, sampling.random(len(asked)))
        except (Exception, SystemExit) as error:
            driver.close()
            raise _blame(error, f"in round {ledger.rounds + 1}") from error
        if arms is not None:
            arms[done : done + len(played)] = played
        done += len(played)
        if len(played) < len(rows):
            break
    driver.close()
    ledger.history[ledger.marked :, 0] = ledger.reward
    ledger.history[ledger.marked :, 1:] = ledger.account.spent
    return ledger


def _built(policy: PolicyFactory, instance: Instance, seed: Seed) -> Any:
    try:
        return contract.start(policy, instance.problem, seed.stream("policy"))
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise _blame(error, "before round 1") from error


def _blame(error: BaseException, when: str) -> PolicyError:
    cause = error if isinstance(error, PolicyError) else f"the policy raised {type(error).__name__}: {error}"
    return PolicyError(f"{when}, {cause}")


def _compare_engines(policy: PolicyFactory, instance: Instance, seed: Seed, enforce: bool) -> None:
    arms = np.zeros((2, PREFIX), np.uint32)
    engines: tuple[Engine, ...] = ("python", "numba")
    for row, engine in zip(arms, engines, strict=True):
        play(policy, instance, seed, engine, enforce=enforce, arms=row, wanted=lambda done: PREFIX - done)
    if (differs := arms[0] != arms[1]).any():
        raise InputError(
            f"compiled, this policy plays differently from round {differs.argmax() + 1}. Start every float "
            "field as a float, draw only from the rng given, or use engine='python'"
        )
