"""The pseudo-regret of a run on i.i.d. input, and where it went.

Let q be the LP's prices, b its spend, ν = (OPT_LP − q·b)/T the price of a round, and
Δ(i) = ν − r̄(i) + q·c̄(i). Count the rounds after the stop as null. Then on every run (derived; expand Δ)

    OPT_LP − Σ_t r̄(I_t)  =  Σ_t Δ(I_t)  +  Σ_j q_j (b_j − Σ_t c̄_j(I_t)).

The left side has the regret's mean and none of the rewards' noise. Δ ≥ 0, and b_j is the budget if q_j > 0.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.model import Array

BLOCK = 2**18
"""Arms are counted this many rounds at a time, so that memory does not grow with T."""


@dataclass(frozen=True)
class Loss:
    """Rewards are in units of the largest reward. `total` is the sum of `arms`, `idle`, `stop` and `unspent`.

    Attributes:
        arms: for each real arm, what its pulls lost by not being worth their price.
        idle, stop: the worth of the null rounds up to `last`, the last round with a real arm, and after it.
        unspent: for each resource, the worth of what was left. Lucky costs make it slightly negative.
        pulls: how often each arm was played up to `last`.
    """

    best: bwk.Optimum
    total: float
    arms: Array
    idle: float
    stop: float
    unspent: Array
    pulls: Array
    last: int

    @property
    def causes(self) -> dict[str, float]:
        return {
            "wrong arms": float(self.arms.sum()),
            "idle rounds": self.idle,
            "an early stop": self.stop,
            "unspent budget": float(self.unspent.sum()),
        }

    @property
    def cause(self) -> str:
        """The largest of the `causes`."""
        return max(self.causes, key=self.causes.__getitem__)

    def __str__(self) -> str:
        """The split in shares of T, and the run's mixture and mean spend beside the LP's."""
        instance, least = self.best.instance, max(self.total, 1) / 100
        T, costs, played = instance.horizon, instance.means()[1], self.pulls / instance.horizon

        def largest(names: Sequence[str], parts: Array) -> str:
            return ", ".join(
                f"{names[k]}: {parts[k] / T:.2%}" for k in display.shown(parts) if parts[k] > least
            )

        spent = (self.pulls @ costs * instance.cost_unit > 0.999 * instance.allowed).any()
        which = {
            "wrong arms": largest(instance.arm_names, self.arms),
            "idle rounds": f"null in {played[-1]:.1%} of the rounds",
            "an early stop": f"{'the budget ran out ' * bool(spent)}after round {self.last:,}",
            "unspent budget": largest(instance.resource_names, self.unspent),
        }
        parts = sorted(self.causes.items(), key=lambda part: -part[1])
        split = " + ".join(f"{name} {part / T:.2%} ({which[name]})" for name, part in parts if part > least)
        beside = _beside(self.best, self.pulls, self.last, self.pulls @ costs, T * self.best.mixture @ costs)
        return f"the loss at T = {T:,} is {self.total / T:.2%} of T{': ' * bool(split)}{split}\n{beside}"


def _beside(best: bwk.Optimum, pulls: Array, last: int, spent: Array, planned: Array) -> str:
    instance, x = best.instance, best.mixture
    T, arms, resources = instance.horizon, instance.arm_names, instance.resource_names
    unit = instance.cost_unit / np.where(instance.allowed, instance.allowed, 1)
    mixture = (f"{arms[i]}: {pulls[i] / T:.1%} ({x[i]:.1%})" for i in display.shown(np.maximum(pulls / T, x)))
    spend = (
        f"{resources[j]}: {spent[j] * unit[j]:.1%} ({planned[j] * unit[j]:.1%})" for j in display.shown(spent)
    )
    ended = f"; none in the last {1 - last / T:.1%}" if last < 0.999 * T else ""
    return (
        f"share of the rounds (the benchmark's): {', '.join(mixture)}{ended}\n"
        f"share of the budget spent (the benchmark's): {', '.join(spend)}"
    )


def _pulls(trace: bwk.Trace) -> tuple[Array, int]:
    """How often each arm was played up to the last round with a real arm, and that round."""
    played, n = trace._arms[: trace.rounds], trace.instance.problem.n_arms
    pulls, last = np.zeros(n), 0
    for start in range(0, len(played), BLOCK):
        block = played[start : start + BLOCK]
        pulls += np.bincount(block, minlength=n)
        if (real := block[::-1] != n - 1).any():
            last = start + len(block) - int(real.argmax())
    pulls[-1] -= len(played) - last
    return pulls, last


def play_of(trace: bwk.Trace) -> str:
    """A run on a sequence, whose loss has no such split: its mixture and spend beside the benchmark's."""
    best = bwk.benchmark(instance := trace.instance)
    planned = best.mixture @ instance.outcomes()[1][: best.rounds].sum(axis=0)
    return _beside(best, *_pulls(trace), trace.spent / instance.cost_unit, planned)


def loss_of(trace: bwk.Trace, best: bwk.Optimum | None = None) -> Loss:
    """From the arms played and the instance's means. `best` saves solving the LP again.

    >>> instance = bwk.Stochastic([[1.0]], [[[0.5]]], budget=100, horizon=400)
    >>> loss = loss_of(bwk.run(bwk.Fixed([0, 1]), instance, 0))
    >>> round(loss.total), loss.cause
    (200, 'unspent budget')
    """
    instance, n = trace.instance, trace.instance.problem.n_arms
    if told := {"contexts", "preview"} & set(instance.features):
        raise bwk.InputError(f"the split of a loss needs one mean for each arm, which {min(told)} rules out")
    best, (rewards, costs), T = best or bwk.lp_bound(instance), instance.means(), instance.horizon
    pulls, last = _pulls(trace)
    opt, q = best.value / instance.max_reward, best.prices * instance.cost_unit / instance.max_reward
    planned = T * (best.mixture @ costs)
    gaps = (opt - q @ planned) / T - rewards + costs @ q
    after = np.eye(1, n, n - 1)[0] * (T - last)
    unspent = q * (planned - (pulls + after) @ costs)
    total, lost = float(opt - (pulls + after) @ rewards), pulls * gaps
    return Loss(best, total, lost[:-1], float(lost[-1]), float(after @ gaps), unspent, pulls, last)
