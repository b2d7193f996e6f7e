"""The published experiment, on fresh draws. Every configuration meets the same draws."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref.algorithms.shared.skipping import Skip
from bwk_ref.model import Array
from bwk_ref.running.workers import parallel_map
from proofs_check.experiments.sweep import sweep
from proofs_check.report.intervals import Mean
from proofs_check.reproduction.published import DELTA, MU, SIGMAS, Feedback
from proofs_check.reproduction.rules import PredictionOnly


class Setting(NamedTuple):
    """One configuration: `worst_case` alone, or with `pi` the learning-augmented algorithm around it.

    Attributes:
        mu: a key of MU for the paper's rule with that μ. None leaves μ to `skip`.
        sigma: of the noise on the prediction.
        fold: whether absolute values are taken of the noise, as in the repository, or of the noisy mixture.
    """

    feedback: Feedback
    worst_case: bwk.PolicyFactory
    pi: float | None = None
    mu: str | None = "0"
    skip: Skip = "full-paper"
    sigma: float = 0.0
    fold: Literal["noise", "sum"] = "noise"

    def prediction(self, best: Array, noise: Array) -> Array:
        """`noise` has a row of standard normals for each of SIGMAS."""
        error = self.sigma * noise[SIGMAS.index(self.sigma)]
        weights: Array = abs(best + (abs(error) if self.fold == "noise" else error))
        return weights / float(weights.sum())

    def policy(self, prediction: Array) -> bwk.PolicyFactory:
        if self.pi is None:
            return self.worst_case
        mu = None if self.mu is None else MU[self.mu]
        if mu is not None and mu > 1 - self.pi:
            return PredictionOnly(prediction, self.pi, skip="full-paper", mu=mu)
        options: dict[str, Any] = {"delta": DELTA, "skip": self.skip, "mu": mu, "worst_case": self.worst_case}
        if self.feedback == "full":
            return bwk.AugmentedFull(prediction, self.pi, budgets="split", **options)
        return bwk.AugmentedBandit(prediction, self.pi, **options)


@dataclass(frozen=True)
class Measurements:
    """One entry a draw.

    Attributes:
        whole: the optimum as the authors compute it: one LP over the whole horizon.
        stopped: OPT_FD, whose mixture may run out of budget before the horizon.
    """

    whole: Array
    stopped: Array
    rewards: dict[Setting, Array]
    spent: dict[Setting, Array]

    def __getitem__(self, setting: Setting) -> Mean:
        return Mean.of(self.rewards[setting])


def _draw(settings: Sequence[Setting], seed: int, k: int) -> tuple[tuple[float, float], Array]:
    instance = bwk.instances.lognormal()
    sequence = instance.draw([seed, k, 0])
    means = (table[:, :-1].mean(axis=0, keepdims=True) for table in (sequence.rewards, sequence.costs))
    whole = bwk.lp_bound(bwk.Stochastic(next(means), next(means), instance.budget, instance.horizon))
    noise = np.random.default_rng([seed, k, 1]).standard_normal((len(SIGMAS), len(whole.mixture)))
    policies = {str(n): each.policy(each.prediction(whole.mixture, noise)) for n, each in enumerate(settings)}
    found = sweep(
        policies,
        sequence,
        algorithms=(),
        replicas=1,
        seed=[seed, k, 2],
        workers=1,
        progress=False,
        must_play=["instance"],
    )
    runs = [found.row(name)[0].runs for name in policies]
    totals = np.array([(run.totals[0], run.spent[0, 0]) if run else (np.nan, np.nan) for run in runs])
    return (whole.value, found["benchmark"][0]), totals


def measure(settings: Iterable[Setting], runs: int, seed: int) -> Measurements:
    """In threads by default: compiled runs release the GIL, and share their code."""
    distinct = list(dict.fromkeys(settings))
    draws = parallel_map(functools.partial(_draw, distinct, seed), range(runs), None, runs, prefer="threads")
    optima, totals = map(np.array, zip(*draws, strict=True))
    rewards, spent = (dict(zip(distinct, table, strict=True)) for table in totals.T)
    return Measurements(optima[:, 0], optima[:, 1], rewards, spent)
