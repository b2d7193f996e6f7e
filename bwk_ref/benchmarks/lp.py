"""OPT_LP, the benchmark of stochastic instances."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bwk_ref import display
from bwk_ref.account import reserve
from bwk_ref.benchmarks.solver import Capacity, solve
from bwk_ref.errors import InputError
from bwk_ref.instances import Adversarial, Instance, Stochastic
from bwk_ref.model import Array, Indices

if TYPE_CHECKING:
    import matplotlib.figure


@dataclass(frozen=True, eq=False, repr=False)
class Optimum(display.Summarised):
    """A benchmark, in the user's units.

    Attributes:
        value: the total reward.
        mixture: the distribution over the arms that earns it, the null arm last.
        prices: the reward that one more unit of each resource would bring.
        rounds: how long the mixture is played.
    """

    instance: Instance
    value: float
    mixture: Array
    prices: Array
    rounds: int

    def earned(self, rounds: Indices) -> Array:
        """What the mixture has earned, in expectation, after each of these rounds."""
        played = np.minimum(rounds, self.rounds)
        if not isinstance(self.instance, Adversarial):
            return played * (self.value / self.instance.horizon)
        sums = np.append(0.0, np.cumsum(self.instance.rewards[: self.rounds] @ self.mixture))
        return np.asarray(sums[played] * self.instance.max_reward)

    def plot(self) -> matplotlib.figure.Figure:
        """The mixture, as bars."""
        arms = display.largest(self.mixture)
        bars = [display.Series("", np.arange(len(arms)), self.mixture[arms], style="bars")]
        title, names = f"The mixture that earns {self.value:,.6g}", [self.instance.arm_names[i] for i in arms]
        return display.show(display.Figure("mixture", title, "probability", "", bars, names))

    def _facts(self) -> dict[str, str]:
        arms = np.flatnonzero(self.mixture > 1e-9)
        return {
            "value": f"{self.value:,.6g}",
            "mixture": display.named([self.instance.arm_names[i] for i in arms], self.mixture[arms]),
            "prices": display.named(self.instance.resource_names, self.prices),
            "rounds": f"{self.rounds:,} of {self.instance.horizon:,}",
        }


def nothing(instance: Instance) -> Optimum:
    """The benchmark when no round can be played."""
    problem = instance.problem
    return Optimum(
        instance, 0.0, np.append(np.zeros(problem.null_arm), 1.0), np.zeros(problem.n_resources), 0
    )


def lp_bound(instance: Stochastic) -> Optimum:
    """OPT_LP = T max { r̄·x : c̄_j·x ≤ (B_j + 1 − s)/T }, which no policy beats in expectation (Lemma 25.2).

    >>> best = lp_bound(Stochastic([[1.0]], [[[0.5]]], budget=10, horizon=100))
    >>> round(best.value, 9), best.mixture.round(9), best.prices.round(9)
    (20.0, array([0.2, 0.8]), array([2.]))
    """
    if not isinstance(instance, Stochastic):
        raise InputError("lp_bound takes a stochastic instance; the benchmark of a sequence is best_fixed")
    problem, (rewards, costs) = instance.problem, instance.means()
    if problem.budget == 0:
        return nothing(instance)
    capacity = Capacity(problem.budget, reserve(problem) - np.array(problem.max_cost), problem.norm)
    mixture, prices, value = solve(problem.horizon * rewards, problem.horizon * costs, capacity)
    unit = instance.max_reward
    return Optimum(instance, value * unit, mixture, prices * unit / instance.cost_unit, problem.horizon)
