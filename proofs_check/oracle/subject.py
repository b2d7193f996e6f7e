"""The policy under test, and the one way in which the oracle runs it."""

from __future__ import annotations

import functools
import traceback
import uuid
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, TypeVar

import numpy as np

import bwk_ref as bwk
from bwk_ref.engine.driver import Attempt, Engine
from bwk_ref.model import Array
from bwk_ref.model.rule import require_support
from bwk_ref.model.seeds import Seed, seeded_globals
from bwk_ref.running.runs import MAX_TRACE, play
from proofs_check.framework import progress, watchdog
from proofs_check.framework.claim import Case, Inconclusive, Inequality
from proofs_check.report.model import Figure

_T = TypeVar("_T")
TIMEOUT = 20.0
TIMEOUT_ONCE_STUCK = 0.5
"""The verdict is settled by then, and every other check would wait as long again."""
WORTH_COMPILING, SHORTEST_COMPILED = 50_000, 1_000
"""Once a process has been asked for so many rounds in all, it compiles every run that is not too short."""

_stuck: set[uuid.UUID] = set()
_played: Counter[uuid.UUID] = Counter()


class Declined(bwk.InputError):
    """The factory raised InputError: the instance is outside the policy's model."""


@dataclass(frozen=True)
class Subject:
    """Attributes:
    policy: the factory. If `advised`, it takes a predicted mixture as its third argument.
    timeout: the seconds that one call may take.
    longest: the longest of our own horizons that the plan affords.
    """

    policy: Callable[..., Any]
    advised: bool = False
    engine: Engine = "auto"
    timeout: float = TIMEOUT
    longest: int = MAX_TRACE
    token: uuid.UUID = field(default_factory=uuid.uuid4, compare=False)

    def factory(self, seed: int, prediction: Array | None = None) -> bwk.PolicyFactory:
        """Where a claim fixes no prediction, `seed` picks one arm or a mixture."""

        def build(problem: bwk.Problem, rng: np.random.Generator) -> Any:
            advice = []
            if self.advised:
                advice = [_any_mixture(problem.n_arms, seed) if prediction is None else prediction.copy()]
            try:
                require_support(self.policy, problem)
                return self.policy(problem, rng, *advice)
            except bwk.InputError as error:
                raise Declined(str(error)) from error

        return build

    def run(
        self, instance: bwk.Instance, seed: int, prediction: Array | None = None, enforce: bool = True
    ) -> bwk.Trace:
        engine = self.engine
        _played[self.token] += instance.horizon
        if engine in ("auto", "numba"):  # the plan has said what stands in the compiler's way, if anything
            pays = instance.horizon >= SHORTEST_COMPILED and (
                engine == "numba" or _played[self.token] >= WORTH_COMPILING
            )
            engine = Attempt() if pays else "auto"
        factory = self.factory(seed, prediction)
        job = functools.partial(bwk.run, factory, instance, seed, engine=engine, enforce=enforce)
        with progress.running(instance.horizon):
            return self.guarded(job, instance, seed)

    def afford(self, horizon: int) -> None:
        """Before a run at a horizon of ours."""
        if horizon > self.longest:
            raise Inconclusive(f"it needs a run of {horizon:,} rounds, and the plan ends at {self.longest:,}")

    def figures(
        self, instance: bwk.Instance, seed: int, prediction: Array | None = None, bound: float | None = None
    ) -> list[Figure]:
        """Of the run that `run` makes. A built-in configuration is passed as it is, to show its prices."""
        from proofs_check.report.figures import run_figures

        factory = self.factory(seed, prediction) if self.advised else self.policy
        return self.guarded(lambda: run_figures(factory, instance, seed, bound), instance, seed)

    def begin(self, factory: bwk.PolicyFactory, instance: bwk.Instance, seed: int, rounds: int) -> None:
        """Interpret at most the first `rounds` rounds of a factory that records what it needs."""
        job = functools.partial(play, factory, instance, Seed(seed), "python")
        self.guarded(lambda: job(wanted=lambda done: rounds - done), instance, seed)

    def guarded(self, job: Callable[[], _T], instance: bwk.Instance, seed: int) -> _T:
        """`job()`, with the global generators seeded. A failure names the line and the instance."""
        limit = min(self.timeout, TIMEOUT_ONCE_STUCK) if self.token in _stuck else self.timeout
        quiet = np.errstate(all="ignore")(job)  # the caller's warning filters must not change the verdict
        try:
            with seeded_globals(seed), warnings.catch_warnings(action="ignore"):
                return watchdog.watched(quiet, limit)
        except bwk.PolicyError as error:
            if isinstance(error, watchdog.Stuck):
                _stuck.add(self.token)
            where = watchdog.place(_frames(error.__cause__ or error))
            raise type(error)(f"{error}{where}, on {instance!r}") from error


def _frames(error: BaseException | None, depth: int = 8) -> Iterator[tuple[FrameType, int]]:
    """Outermost first, and on into the error from which an adapter raised its own."""
    if error is not None and depth:
        yield from traceback.walk_tb(error.__traceback__)
        yield from _frames(error.__cause__, depth - 1)


def _any_mixture(n: int, seed: int) -> Array:
    rng = np.random.default_rng(seed)
    return np.eye(n)[rng.integers(n - 1)] if rng.random() < 0.5 else rng.dirichlet(np.ones(n))


def draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


def tolerant(evaluate: Callable[..., Iterable[Any]], label: str) -> Callable[..., list[Any]]:
    """An instance that the policy declines counts neither for nor against the inequality `label`.

    Once the policy is stuck on one case, the others are passed over, since shrinking would wait on each.
    """
    stuck: list[Case] = []

    def lenient(*args: Any, **case: Any) -> list[Inequality]:
        if stuck and case not in stuck:
            return []
        try:
            return list(evaluate(*args, **case))
        except watchdog.Stuck:
            stuck.append(case)
            raise
        except Declined as reason:
            remark = f"the policy declined an instance: {reason}"
            return [Inequality(0, 0, label, vacuous=True, gauge=False, remark=remark)]

    return lenient
