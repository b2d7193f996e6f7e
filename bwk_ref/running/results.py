"""What `run` and `simulate` return. Rewards and spends are in the user's units."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bwk_ref import display
from bwk_ref.instances.adversarial import Adversarial, sequence_of
from bwk_ref.model import Array, Indices, validation
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Instance, Optimum
from bwk_ref.model.seeds import Seed
from bwk_ref.running.plots import Curve, reward_figure, spend_figure

if TYPE_CHECKING:
    import matplotlib.figure


def checkpoints(points: int | Sequence[int], horizon: int) -> Indices:
    """That many evenly spaced rounds, the last being T; or the rounds given."""
    if np.ndim(points) == 0:
        size = min(validation.count(points, "points"), horizon)
        return np.arange(1, size + 1) * horizon // size
    rounds = np.asarray(points, np.int64)
    if (
        rounds.ndim != 1
        or not len(rounds)
        or rounds[0] < 0
        or rounds[-1] > horizon
        or any(np.diff(rounds) <= 0)
    ):
        raise InputError(f"points must be a count, or increasing rounds from 0 to {horizon}")
    return rounds


def _spending(instance: Instance, spent: Array, violation: Array, worst: Array) -> dict[str, str]:
    names, soft = instance.resource_names, np.flatnonzero(instance.problem.soft)
    facts = {"spent": display.named(names, spent, [f" of {b:,.6g}" for b in instance.allowed])}
    if len(soft):
        at_worst = [f" (at worst {each:,.6g})" for each in worst[soft]]
        facts["violation"] = display.named([names[j] for j in soft], violation[soft], at_worst)
    return facts


def _plot(
    name: str, curve: Curve, instance: Instance, best: Optimum | None, band: Array | None = None
) -> matplotlib.figure.Figure:
    curves = {name: curve}
    return display.show(reward_figure(curves, best, bands=[band]), spend_figure(curves, instance))


@dataclass(frozen=True, eq=False, repr=False)
class Trace(display.Summarised):
    """One run. It stores the arms, a byte or two each, and redraws the outcomes when asked.

    Attributes:
        reward: the total earned.
        spent: the total spent of each resource.
        rounds: τ, the last round played before the stopping rule ended the run, or T.
        worst_violation: the most that each resource's spend was ever beyond what was allowed until then. A
            soft one is allowed its pace in each round, or its plan.
    """

    instance: Instance
    seed: Seed
    reward: float
    spent: Array
    rounds: int
    _arms: NDArray[np.unsignedinteger]
    worst_violation: Array

    @property
    def violation(self) -> Array:
        """How far each resource's spend is beyond what was allowed, at the end."""
        return self.instance.violation(self.spent)

    @functools.cached_property
    def arms(self) -> Indices:
        """The arm of each of the T rounds: null after round τ."""
        arms = np.full(self.instance.horizon, self.instance.problem.null_arm)
        arms[: self.rounds] = self._arms[: self.rounds]
        return arms

    def sequence(self) -> Adversarial:
        """The outcomes that this run met, of every arm in all T rounds."""
        return sequence_of(self.instance, self.seed)

    def played(self) -> Iterator[tuple[Array, Array]]:
        """The rewards and costs of the arms played up to τ, a chunk at a time, in the model's units."""
        start = 0
        for rewards, costs, rows, *_ in self.instance.chunks(self.seed.stream("outcomes")):
            if start >= self.rounds:
                return
            rows = rows[: self.rounds - start]
            arms = self._arms[start : start + len(rows)]
            yield rewards[rows, arms], costs[rows, arms]
            start += len(rows)

    def curve(self, points: int | Sequence[int] = 100) -> Curve:
        """The reward and spend so far, at that many evenly spaced rounds or at the rounds given."""
        rounds = checkpoints(points, self.instance.horizon)
        totals, start = np.zeros((len(rounds), 1 + len(self.spent))), 0
        carried = np.zeros(totals.shape[1])
        for rewards, costs in self.played():
            sums = carried + np.cumsum(np.column_stack([rewards, costs]), axis=0)
            low, high = np.searchsorted(rounds, [start, start + len(sums)], side="right")
            totals[low:high] = sums[rounds[low:high] - start - 1]
            carried, start = sums[-1], start + len(sums)
        reward, spent = totals[:, 0] * self.instance.max_reward, totals[:, 1:] * self.instance.cost_unit
        reward[rounds >= start], spent[rounds >= start] = self.reward, self.spent
        return Curve(rounds, reward, spent)

    def plot(self, best: Optimum | None = None) -> matplotlib.figure.Figure:
        """The reward so far, or the regret against `best`; and the spend against an even pace."""
        return _plot("this run", self.curve(200), self.instance, best)

    def _facts(self) -> dict[str, str]:
        return {
            "reward": f"{self.reward:,.6g}",
            "rounds": f"{self.rounds:,} of {self.instance.horizon:,}",
            **_spending(self.instance, self.spent, self.violation, self.worst_violation),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(display.Summarised):
    """Independent runs of one policy.

    Attributes:
        instance: that of the first replica.
        totals: each replica's reward.
        spent: each replica's spend, of shape (replicas, d).
        rounds: each replica's τ.
        curve: the mean reward and spend at the checkpoints.
        worst_violation, violation: each replica's, as in a `Trace`, of shape (replicas, d).
        curve_error: the standard error of the curve's rewards.
    """

    instance: Instance
    totals: Array
    spent: Array
    rounds: Indices
    curve: Curve
    worst_violation: Array
    violation: Array
    curve_error: Array

    @property
    def band(self) -> Array:
        """The half-width of Student's 95% interval around each of the curve's rewards."""
        from scipy.special import stdtrit

        return self.curve_error * float(stdtrit(len(self.totals) - 1, 0.975))

    @property
    def mean(self) -> float:
        return float(self.totals.mean())

    @property
    def standard_error(self) -> float:
        """Of the mean. NaN for a single replica."""
        size = len(self.totals)
        return float(self.totals.std(ddof=1)) / math.sqrt(size) if size > 1 else math.nan

    def plot(self, best: Optimum | None = None) -> matplotlib.figure.Figure:
        """As `Trace.plot`, for the mean of the replicas."""
        return _plot(f"mean of {len(self.totals):,}", self.curve, self.instance, best, self.band)

    def _facts(self) -> dict[str, str]:
        error = f" (standard error {self.standard_error:,.3g})" if len(self.totals) > 1 else ""
        return {
            "means of": f"{len(self.totals):,} replica{'s' if error else ''}",
            "reward": f"{self.mean:,.6g}{error}",
            "rounds": f"{self.rounds.mean():,.0f} of {self.instance.horizon:,}",
            **_spending(self.instance, *np.mean([self.spent, self.violation, self.worst_violation], axis=1)),
        }
