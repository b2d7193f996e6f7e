"""Wrappers that record what passes through a learner or a policy. They compile like the parts they wrap.

A tap is a factory. After the run, it holds the record of the last part that it built.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from bwk_ref import contract
from bwk_ref.engine.state import state
from bwk_ref.learners import Game, LearnerFactory, start_learner
from bwk_ref.model import Action, Array, Indices, PolicyFactory, Problem
from bwk_ref.numerics import spread


@state
class Record:
    """Attributes:
    p: each round's distribution. An arm is a point mass.
    arms: the action of each round; −1 for a full-feedback learner, which is not told it.
    seen: each round's feedback: a learner's gain or gains; a bandit policy's reward and then its costs.
    rounds: how many rounds were observed.
    """

    part: Any
    p: Array
    arms: Indices
    seen: Array
    rounds: int = 0

    def act(self) -> Action:
        action: Action = self.part.act()
        if self.rounds >= len(self.p):
            raise IndexError("a part was asked to act beyond its horizon")
        spread(action, self.p[self.rounds])
        return action


@state
class _BanditLearner(Record):
    def observe(self, action: int, gain: float) -> None:
        self.arms[self.rounds], self.seen[self.rounds, 0] = action, gain
        self.rounds += 1
        self.part.observe(action, gain)


@state
class _FullLearner(Record):
    def observe_all(self, gains: Array) -> None:
        for i in range(len(gains)):
            self.seen[self.rounds, i] = gains[i]
        self.rounds += 1
        self.part.observe_all(gains)


@state
class _BanditPolicy(Record):
    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.arms[self.rounds], self.seen[self.rounds, 0] = arm, reward
        for j in range(len(cost)):
            self.seen[self.rounds, 1 + j] = cost[j]
        self.rounds += 1
        self.part.observe(arm, reward, cost)


@state
class _FullPolicy(Record):
    def observe_all(self, arm: int, rewards: Array, costs: Array) -> None:
        self.arms[self.rounds] = arm
        self.rounds += 1
        self.part.observe_all(arm, rewards, costs)


class _Tap:
    record: Record | None = None  # stays None if no round can be played
    full: bool = False

    def _start(self, kind: type[Record], part: Any, horizon: int, n: int, width: int) -> Any:
        self.record = kind(part, np.zeros((horizon, n)), np.full(horizon, -1), np.zeros((horizon, width)))
        return self.record

    def _kept(self, name: str) -> Any:
        assert self.record is not None, "the tapped part was never built"
        return getattr(self.record, name)[: self.record.rounds]

    @property
    def p(self) -> Array:
        return np.asarray(self._kept("p"))

    @property
    def arms(self) -> Indices:
        return np.asarray(self._kept("arms"))

    @property
    def seen(self) -> Array:
        return np.asarray(self._kept("seen"))


class LearnerTap(_Tap):
    """Pass it as `primal=` or `dual=`."""

    def __init__(self, learner: LearnerFactory) -> None:
        self.learner = learner

    def __call__(self, game: Game, rng: np.random.Generator) -> Any:
        part, n, self.game = start_learner(self.learner, game, rng), game.n_actions, game
        self.full = contract.wants_full_feedback(part)
        return self._start(
            _FullLearner if self.full else _BanditLearner, part, game.horizon, n, n if self.full else 1
        )


class PolicyTap(_Tap):
    """Run it, or pass it as `worst_case=`."""

    def __init__(self, policy: PolicyFactory) -> None:
        self.policy = policy

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        part, self.problem = contract.start(self.policy, problem, rng), problem
        self.full = contract.wants_full_feedback(part)
        kind, width = (_FullPolicy, 0) if self.full else (_BanditPolicy, 1 + problem.n_resources)
        return self._start(kind, part, problem.horizon, problem.n_arms, width)
