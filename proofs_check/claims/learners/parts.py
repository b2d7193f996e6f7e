"""A user's own learner is driven exactly as a built-in one is."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners import start_learner
from bwk_ref.model import Array
from bwk_ref.model.contract import wants_full_feedback
from proofs_check.faults import misinformed
from proofs_check.framework.claim import Claim, Inequality, round_off
from proofs_check.recording.taps import LearnerTap


class _Outsider:
    """A built-in learner inside a class that the engine does not know, so that it is guarded."""

    def __init__(self, learner: Any) -> None:
        self.act = learner.act
        feedback = "observe_all" if wants_full_feedback(learner) else "observe"
        setattr(self, feedback, getattr(learner, feedback))


def _foreign(factory: Any) -> Any:
    return lambda game, rng: _Outsider(factory(game, rng))


@dataclass
class _Descent:
    """Gradient descent on the prices, as a user would write it. Its steps are too small to leave the set."""

    lam: Array
    step: float

    def prices(self) -> Array:
        return self.lam

    def update(self, excess: Array) -> None:
        self.lam = np.maximum(self.lam + self.step * excess, 0)


def same_run(
    adapter: Callable[..., Any], rng: np.random.Generator, d: int, horizon: int
) -> Iterator[Inequality]:
    instance = bwk.Stochastic(rng.random((4, 3)), rng.random((4, 3, d)), horizon / 4, horizon)
    seed, rate = rng.integers(2**32), 1 / (horizon * d)

    def weights(primal: Any, dual: Any) -> Array:
        taps = LearnerTap(primal), LearnerTap(dual)
        bwk.run(bwk.LagrangeBwK(*taps), instance, seed)
        return np.hstack([tap.p for tap in taps])

    prices = adapter(lambda d, T, rho: _Descent(np.zeros(d), 1 / (T * d * rho)))
    for primal in (bwk.Exp3IX(), bwk.Hedge()):
        ours, theirs = weights(primal, bwk.GradientDescent(rate)), weights(_foreign(primal), prices)
        gap = np.abs(ours - theirs).max() if ours.shape == theirs.shape else math.inf
        yield Inequality.equal(gap, 0, "the same weights in every round", tolerance=round_off(horizon))

    game, stray = bwk.Game(2, horizon), np.array([-1e-3, 1 + 1e-3])
    full, bandit = LearnerTap(bwk.Hedge()), LearnerTap(bwk.Exp3IX())
    start_learner(_foreign(full), game, rng).observe_all(stray)
    learner = start_learner(_foreign(bandit), game, rng)
    for gain in stray:
        learner.act()
        learner.observe(0, gain)
    yield Inequality.equal(
        np.append(full.seen, bandit.seen), np.tile([0, 1], 2), "gains are clipped to [0, 1]"
    )
    for algorithm in (bwk.LagrangeBwK, bwk.ScaledLagrangeBwK, partial(bwk.CheckAndSwitch, [1, 0], [0] * 4)):
        algorithm(dual=full)(bwk.Problem(2, 4, horizon, 1.5 * horizon, norm=2), rng)
        yield Inequality.equal(full.game.rho, 1, "and so is the pace of an ℓ_p budget above T")


CLAIMS = [
    Claim(
        "learner.own-parts",
        "Inside LagrangeBwK, a user's learner, and a user's prices adapted by y = (ρλ, 1 − ρ‖λ‖₁), give the "
        "run that the built-in ones give. The control tells the prices a wrong horizon.",
        same_run,
        subject=bwk.Prices,
        control=lambda learner: misinformed(bwk.Prices(learner), horizon=lambda T: T + 1),
        evidence="pathwise",
        cases=[{"d": d, "horizon": 200} for d in (1, 2, 3)],
    )
]
