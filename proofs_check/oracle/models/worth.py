"""What a run is worth in any model, and where its loss went, from the arms played.

Let q be the benchmark's prices, b its spend, and L̄_t = r̄_t − q·c̄_t the mean payoffs, given what round t
shows. Let Δ_t(i) be what arm i's falls short of the benchmark's. Then (derived; expand Δ)

    Σ_t Δ_t(I_t) + q·(b − spend)

has the regret's mean, and next to none of the outcomes' noise. On a sequence it is the regret itself. What a
soft constraint is exceeded by is charged at its price, so breaking it gains nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import bwk_ref as bwk
from bwk_ref import display
from bwk_ref.model import Array, Indices, Matrix
from bwk_ref.model.constraints import stretches
from bwk_ref.model.instance import Chunk
from proofs_check.oracle.models.instances import Slowed

BROKEN = "a broken constraint"
SAMPLE_CELLS = 2**21
"""A sampler's benchmark is that of so many of its rewards and costs."""


class Tally(NamedTuple):
    """In the model's units. `worst` is the most that each soft resource was ever beyond its plan."""

    reward: float
    spent: Array
    violation: Array
    worst: Array


def _rounds(trace: bwk.Trace) -> Iterator[tuple[Chunk, Indices, Indices]]:
    """Each chunk, with its rounds and their arms. Those after the end have null."""
    instance, start = trace.instance, 0
    for chunk in instance.chunks(trace.seed.stream("outcomes")):
        end = start + len(chunk.rows)
        arms, played = (
            np.full(end - start, instance.problem.null_arm),
            trace._arms[start : min(end, trace.rounds)],
        )
        arms[: len(played)] = played
        yield chunk, np.arange(start, end), arms
        start = end


def tally(trace: bwk.Trace) -> Tally:
    problem, reward = trace.instance.problem, 0.0
    plan, soft, (spent, ahead, worst) = problem.plan, problem.soft, np.zeros((3, problem.n_resources))
    for chunk, rounds, arms in _rounds(trace):
        cells = chunk.rows * problem.n_arms + arms
        costs = chunk.costs.reshape(-1, problem.n_resources).take(cells, 0)
        reward, spent = reward + float(chunk.rewards.take(cells).sum()), spent + np.ones(len(costs)) @ costs
        for j in np.flatnonzero(soft):
            pace = plan[0, j] if len(plan) == 1 else plan[rounds * len(plan) // problem.horizon, j]
            path = ahead[j] + np.cumsum(costs[:, j] - pace)
            ahead[j], worst[j] = path[-1], max(worst[j], path.max())
    return Tally(reward, spent, np.maximum(ahead, 0), worst)


@dataclass(frozen=True)
class Worth:
    """In units of the largest reward.

    Attributes:
        total: the loss, which `causes` splits.
        arms: for each arm, null last, what its pulls lost by not being worth their price.
        pulls: how often each was played before the end.
        planned: the benchmark's spend.
    """

    best: bwk.Optimum
    total: float
    causes: dict[str, float]
    arms: Array
    pulls: Array
    tally: Tally
    planned: Array

    def __str__(self) -> str:
        instance, x = self.best.instance, self.best.mixture
        T, arms, resources, unit = (
            instance.horizon,
            instance.arm_names,
            instance.resource_names,
            instance.cost_unit,
        )
        least, played = max(self.total, 1) / 100, self.pulls / T
        wrong = [
            f"{arms[i]}: {self.arms[i] / T:.2%}"
            for i in display.shown(self.arms[:-1])
            if self.arms[i] > least
        ]
        split = " + ".join(
            f"{name} {part / T:.2%}" + f" ({', '.join(wrong)})" * (name == "wrong arms" and bool(wrong))
            for name, part in sorted(self.causes.items(), key=lambda cause: -cause[1])
            if abs(part) > least
        )
        mixture = (f"{arms[i]}: {played[i]:.1%} ({x[i]:.1%})" for i in display.shown(np.maximum(played, x)))
        own, planned, worst = (
            np.round(v, 6) * unit + 0.0 for v in (self.tally.spent, self.planned, self.tally.worst)
        )
        spend = (
            f"{resources[j]}: {own[j]:,.7g} ({planned[j]:,.7g})"
            + f", at worst {worst[j]:,.7g} beyond its plan" * bool(worst[j])
            for j in display.shown(abs(self.tally.spent))
        )
        return (
            f"the loss at T = {T:,} is {self.total / T:.2%} of T{': ' * bool(split)}{split}\n"
            f"share of the rounds (the benchmark's): {', '.join(mixture)}\n"
            f"spend (the benchmark's): {'; '.join(spend)}"
        )


def _keys(contexts: Any) -> Any:
    """Labels as they are, and each vector of features as one sortable item."""
    if contexts.ndim == 1:
        return contexts
    return np.ascontiguousarray(contexts + 0.0).view(f"V{8 * contexts.shape[1]}").ravel()


def _sample(instance: bwk.Instance) -> bwk.Stochastic:
    """A table of the sampler's rounds, the same one every time."""
    problem, space, rng = instance.problem, instance.context_space, np.random.default_rng(0)
    parts, left = [], SAMPLE_CELLS // (problem.n_arms * (problem.n_resources + 1))
    while left > 0:
        for rewards, costs, rows, z in instance.chunks(rng):
            parts.append((rewards[rows, :-1], costs[rows, :-1], rows if z is None else z[rows]))
            if (left := left - len(rows)) <= 0:
                break
    rewards, costs, z = map(np.concatenate, zip(*parts, strict=True))
    options: Any = {
        **instance.options,
        "contexts": space.names[z.astype(int)] if space and space.names is not None else None,
    }
    costs = np.clip(costs * instance.cost_unit, instance.least_cost, instance.max_cost)
    return bwk.Stochastic(rewards * instance.max_reward, costs, instance.budget, instance.horizon, **options)


class Appraiser:
    """Solves an instance's benchmark once, and then appraises runs.

    Attributes:
        estimated: the instance does not list its outcomes, so the benchmark is a large sample's.
        opt: its value, in units of the largest reward.
    """

    def __init__(self, instance: bwk.Instance) -> None:
        self.instance, self.estimated, problem = instance, False, instance.problem
        self.shown, known = "preview" in instance.features, instance
        if instance.kind == "stochastic":
            try:
                rounds, rewards, costs = instance.situations()
            except bwk.InputError:
                if not (problem.labelled or self.shown):
                    raise
                known, self.estimated = _sample(instance), True
                rounds, rewards, costs = known.situations()
            rounds = rounds * instance.horizon
        self.best = best = bwk.benchmark(known)
        self.opt, self.q = (
            best.value / instance.max_reward,
            best.prices * instance.cost_unit / instance.max_reward,
        )
        rule = best.rule
        if instance.kind != "stochastic":
            rewards, costs = (instance.phases if isinstance(instance, Slowed) else instance).outcomes()
            rounds = np.diff(stretches(len(rewards), instance.horizon)) * 1.0
            over = np.arange(len(rewards))[:, None] >= best.rounds
            rule = np.where(over, np.eye(problem.n_arms)[-1], rule)
        self.spends = rounds[:, None] * np.einsum("gi,gij->gj", rule, costs)
        payoffs = rewards - costs @ self.q
        self.gaps = np.vecdot(payoffs, rule)[:, None] - payoffs
        if space := known.context_space:
            self.keys = _keys(np.unique(space.rows, axis=0))
            self.order = self.keys.argsort()
            if space.names is not None and instance.context_space:  # a sample may lack a rare label
                self.keys = np.searchsorted(instance.context_space.names, space.names)  # type: ignore[arg-type]

    def _gaps(self, chunk: Chunk, rounds: Indices) -> tuple[Matrix, Indices]:
        """A table of Δ, and each round's row."""
        if self.instance.kind != "stochastic":
            return self.gaps, rounds * len(self.gaps) // self.instance.horizon
        if self.shown:
            small = len(chunk.rewards) <= len(rounds)
            rewards, costs = (table if small else table.take(chunk.rows, 0) for table in chunk[:2])
            payoffs = rewards - costs @ self.q
            return payoffs.max(axis=1, keepdims=True) - payoffs, chunk.rows if small else rounds - rounds[0]
        if chunk.contexts is None:
            return self.gaps, np.zeros_like(rounds)
        small = len(chunk.contexts) <= len(rounds)
        keys = _keys(chunk.contexts if small else chunk.contexts[chunk.rows])
        rows = self.order.take(np.searchsorted(self.keys, keys, sorter=self.order), mode="clip")
        return self.gaps, rows[chunk.rows] if small else rows

    def __call__(self, trace: bwk.Trace) -> Worth:
        n, found, planned = self.instance.problem.n_arms, tally(trace), self.spends.sum(axis=0)
        (pulls, lost), stop = np.zeros((2, n)), 0.0
        for chunk, rounds, arms in _rounds(trace):
            (table, rows), played = self._gaps(chunk, rounds), max(trace.rounds - int(rounds[0]), 0)
            gaps = table.take(rows * n + arms)
            pulls += np.bincount(arms[:played], minlength=n)
            lost += np.bincount(arms[:played], gaps[:played], n)
            stop += float(gaps[played:].sum())
        causes = {
            "wrong arms": float(lost[:-1].sum()),
            "idle rounds": float(lost[-1]),
            "an early stop": stop,
            "unspent budget": float(self.q @ (planned - found.spent + found.violation)),
        }
        total = sum(causes.values())
        if self.estimated and not self.shown:  # the sample's means would bias it
            total = self.opt - found.reward + float(self.q @ found.violation)
        return Worth(self.best, total, causes, lost, pulls, found, planned)
