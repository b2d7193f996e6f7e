"""The figures of a run, of a comparison, and of the trade-off between consistency and robustness."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.algorithms.shared.skipping import consistency, robustness
from bwk_ref.display import Figure, Series
from bwk_ref.instances.adversarial import sequence_of
from bwk_ref.learners import LearnerFactory
from bwk_ref.learners.protocol import start_full
from bwk_ref.model import Array
from bwk_ref.model.rule import Rule
from bwk_ref.model.seeds import RngLike, Seed
from bwk_ref.running.plots import reward_figure, spend_figure
from bwk_ref.running.replicas import alone
from bwk_ref.running.results import checkpoints
from bwk_ref.running.runs import check_arguments

POINTS = 200


@dataclasses.dataclass(frozen=True)
class _Windows(Rule):
    """Sums a dual's weights over windows of `width` rounds, so that memory does not grow with T."""

    dual: LearnerFactory

    def begin(self, game: bwk.Game, rng: np.random.Generator) -> None:
        self.part, self.rho, self.rounds = start_full(self.dual, "dual", game, rng), game.rho, 0
        self.sums, self.width = np.zeros((POINTS, game.n_actions)), -(-game.horizon // POINTS)

    def act(self) -> Array:
        return self.part.act()

    def observe_all(self, gains: Array) -> None:
        self.part.observe_all(gains)
        self.sums[min(self.rounds // self.width, POINTS - 1)] += self.part.act()
        self.rounds += 1


@dataclasses.dataclass
class _PriceTap:
    dual: LearnerFactory
    windows: _Windows | None = None

    def __call__(self, game: Any, rng: np.random.Generator) -> Any:
        if not isinstance(game, bwk.Game):  # a dual that keeps prices, not weights
            return self.dual(game, rng)
        self.windows = _Windows(self.dual)(game, rng)
        return self.windows

    def figures(self, best: bwk.Optimum) -> list[Figure]:
        windows, instance = self.windows, best.instance
        if windows is None or not windows.rounds or windows.sums.shape[1] != len(instance.budget) + 1:
            return []
        ends = np.append(np.arange(windows.width, windows.rounds, windows.width), windows.rounds)
        weights = windows.sums[: len(ends), :-1] / np.diff(ends, prepend=0)[:, None]
        prices = weights / windows.rho * instance.max_reward / instance.cost_unit
        shown = display.shown(weights.mean(axis=0))
        lines = [Series(instance.resource_names[j], ends, prices[:, j]) for j in shown]
        for j in shown[np.argsort(-best.prices[shown] * instance.cost_unit[shown])[:3]]:
            label = f"{instance.resource_names[j]}, in the benchmark"
            lines.append(Series(label, [0, instance.horizon], [best.prices[j]] * 2, style="bound"))
        return [Figure("prices", "The dual's prices", "round", "reward for one unit", lines)]


def run_figures(
    policy: bwk.PolicyFactory, instance: bwk.Instance, rng: RngLike, bound: float | None = None
) -> list[Figure]:
    """The regret and spend of the run that `bwk.run` makes, and its prices if `policy` has a `dual` field.

    `bound` is a total, in the user's units. A sampler with unknown means is held to its drawn sequence.
    """
    check_arguments(policy, instance)
    seed, tap, config = Seed.of(rng), None, cast(Any, policy)
    configured = dataclasses.is_dataclass(config) and not isinstance(config, type)
    if configured and callable(getattr(config, "dual", None)):
        tap = _PriceTap(vars(config)["dual"])
        policy = dataclasses.replace(config, dual=tap)
    rounds = np.append(0, checkpoints(POINTS, instance.horizon))
    history = alone(policy, instance, seed, rounds).history[0, :-1]
    reward, spent = history[:, 0] * instance.max_reward, history[:, 1:] * instance.cost_unit
    curves = {"this run": bwk.Curve(rounds, reward, spent)}
    try:
        best = bwk.benchmark(instance)
    except bwk.InputError:
        best = bwk.best_fixed(sequence_of(instance, seed))
    figures = [reward_figure(curves, best, bound), spend_figure(curves, instance)]
    return figures + (tap.figures(best) if tap else [])


def comparison_figures(simulations: Mapping[str, bwk.Simulation], best: bwk.Optimum) -> list[Figure]:
    """The mean regret and spend of several policies on the instance of `best`."""
    curves = {name: simulation.curve for name, simulation in simulations.items()}
    bands = [simulation.band for simulation in simulations.values()]
    return [reward_figure(curves, best, bands=bands), spend_figure(curves, best.instance)]


def frontier_figure(rho: float, measured: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> Figure:
    """`measured` gives each algorithm's (robustness, consistency) at several π, as fractions of OPT_FD."""
    ends = np.array([0.0, 1.0])
    lines = [Series("proven frontier", robustness(ends, rho), consistency(ends, rho), style="bound")]
    lines += [Series(label, x, y, style="points") for label, (x, y) in measured.items()]
    title = f"Consistency against robustness as π varies, at ρ = {rho:g}"
    axes = "robustness (share of the optimum)", "consistency (share of the optimum)"
    return Figure("frontier", title, *axes, lines)
