"""Wrappers that record what passes through a learner or a policy. They compile like the parts they wrap.

A tap is a factory. After the run, it holds the record of the last part that it built.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from bwk_ref.engine.state import state
from bwk_ref.learners import Game, LearnerFactory, start_learner
from bwk_ref.model import Action, Array, Indices, Matrix, PolicyFactory, Problem, contract
from bwk_ref.model.rule import Rule
from bwk_ref.numerics import as_distribution


@dataclass(frozen=True)
class _LearnerRecord(Rule):
    learner: LearnerFactory

    def begin(self, game: Game, rng: np.random.Generator) -> None:
        T, n, self.part = game.horizon, game.n_actions, start_learner(self.learner, game, rng)
        self.full, self.rounds = contract.wants_full_feedback(self.part), 0
        self.p, self.arms, self.seen = np.zeros((T, n)), np.full(T, -1), np.zeros((T, n if self.full else 1))

    def act(self) -> Array:
        if self.rounds >= len(self.p):
            raise IndexError("a learner was asked to act beyond its horizon")
        p: Array = self.part.act()
        self.p[self.rounds] = p
        return p

    def observe(self, action: int, gain: float) -> None:
        self.arms[self.rounds], self.seen[self.rounds, 0] = action, gain
        self.rounds += 1
        self.part.observe(action, gain)

    def observe_all(self, gains: Array) -> None:
        self.seen[self.rounds] = gains
        self.rounds += 1
        self.part.observe_all(gains)


@state
class _PolicyRecord(contract.Player):
    part: contract.Player
    p: Matrix
    arms: Indices
    seen: Matrix
    rounds: int = 0

    def act(self, context: Array) -> Action:
        action = self.part.act(context)
        as_distribution(action, self.p[self.rounds])
        return action

    def observe(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.arms[self.rounds], self.seen[self.rounds, 0] = arm, rewards[arm]
        for j in range(costs.shape[1]):
            self.seen[self.rounds, 1 + j] = costs[arm, j]
        self.rounds += 1
        self.part.observe(arm, rewards, costs)

    def forced(self, cost: Array) -> None:
        self.part.forced(cost)


class _Tap:
    record: Any = None  # stays None if no round can be played

    def _kept(self, name: str) -> Any:
        assert self.record is not None, "the tapped part was never built"
        return getattr(self.record, name)[: self.record.rounds]

    @property
    def full(self) -> bool:
        return bool(self.record and self.record.full)

    @property
    def p(self) -> Matrix:
        """Each round's distribution. An arm is a point mass."""
        return np.asarray(self._kept("p"))

    @property
    def arms(self) -> Indices:
        """The action of each round; −1 for a full-feedback learner, which is not told it."""
        return np.asarray(self._kept("arms"))

    @property
    def seen(self) -> Matrix:
        """Each round's feedback: a learner's gain or gains; a policy's reward and then its costs."""
        return np.asarray(self._kept("seen"))


class LearnerTap(_Tap):
    """Pass it as `primal=` or `dual=`."""

    def __init__(self, learner: LearnerFactory) -> None:
        self.learner = learner

    def __call__(self, game: Game, rng: np.random.Generator) -> Any:
        self.record, self.game = _LearnerRecord(self.learner)(game, rng), game
        return self.record


class PolicyTap(_Tap):
    """Run it, or pass it as `worst_case=`."""

    def __init__(self, policy: PolicyFactory) -> None:
        self.policy = policy

    def __call__(self, problem: Problem, rng: np.random.Generator) -> Any:
        part, self.problem, T = contract.start(self.policy, problem, rng), problem, problem.horizon
        p, seen = np.zeros((T, problem.n_arms)), np.zeros((T, 1 + problem.n_resources))
        self.record = _PolicyRecord(part.full, part, p, np.full(T, -1), seen)
        return self.record
