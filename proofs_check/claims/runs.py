"""Raw runs, and what the claims about the algorithm family recompute from them. There are no claims here."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check import certificate
from proofs_check.claims.learners import rules as learner_rules
from proofs_check.faults import misinformed
from proofs_check.framework.claim import Case, Claim, Inequality, round_off
from proofs_check.recording.recount import RecordedRun
from proofs_check.recording.taps import PolicyTap

DELTA = 0.01
LP_TOLERANCE = 2e-8
"""The duality gap that the simplex method's second attempt accepts, with up to four resources."""
PRIMALS: dict[str, Any] = {"bandit": bwk.Exp3P(), "full": bwk.Hedge()}

SHAPES: list[Case] = [
    {"arms": 3, "rho": [0.3, 0.45], "horizon": 900, "stop": "strict"},
    {"arms": 2, "rho": [0.5, 0.25, 0.35], "horizon": 700, "stop": "overdraw"},
    {"arms": 4, "rho": [0.4], "horizon": 500, "stop": "strict"},
    {"arms": 1, "rho": [1.5], "horizon": 40, "stop": "overdraw"},
    {"arms": 2, "rho": [0.02, 0.05], "horizon": 45, "stop": "overdraw"},
]
"""Of the random instances on which the rules are checked: unequal budgets, a slack one and a tiny one."""

# Tables for `generators`. Whoever ignores the budget loses 0.3 T on the first, and nearly all on the second.
THRIFT: Case = {"rewards": [[1, 1], [1, 0.5]], "costs": [[[1], [0.5]], [[1], [0.25]]], "rho": [0.5]}
BAIT: Case = {"rewards": [[1 / 32, 0], [0, 1]], "costs": [[[1], [0]], [[0], [1]]], "rho": [0.25]}
CROSSED: Case = {
    "rewards": [[1, 0.75], [0.75, 0.75]],
    "costs": [[[1, 0], [0, 1]], [[0.75, 0], [0.25, 0.75]]],
    "rho": [0.4, 0.5],
}
# As a sequence: the first phase uses up the larger of two budgets exactly, and only the second pays.
CLIFF: Case = {"rewards": [[0], [1]], "costs": [[[0.5, 1]], [[0, 0]]], "rho": [0.375, 0.5]}
# Every constant arm earns at most half of OPT_LP, and so does uniform play.
SPLIT: Case = {"rewards": [[1, 1, 0]], "costs": [[[1, 0], [0, 1], [1, 1]]], "rho": [0.5, 0.5]}
# As a sequence: every constant arm runs out before the last phase, and so does uniform play.
TRAP: Case = {
    "rewards": [[1 / 32, 1 / 32]] * 2 + [[1, 0.5]],
    "costs": [[[1], [1]]] * 2 + [[[0], [0]]],
    "rho": [0.4375],
}
# OPT_LP = ρU = B, so whatever is left unspent is lost.
PACED: Case = {"rewards": [[1]], "costs": [[[1]]], "rho": [0.75]}
# As a sequence: the first phase pays 8% less than the price OPT_FD/(2B).
NEARLY_WORTH: Case = {"rewards": [[27 / 32], [1]], "costs": [[[1]], [[0]]], "rho": [0.25]}

STINGY = "The control believes that the budget is a tenth smaller."


@dataclass(frozen=True)
class Run(RecordedRun):
    """`p` holds the distributions, if the run was tapped."""

    p: Array

    @property
    def sizes(self) -> tuple[int, int, int, float]:
        """K, d, T and B."""
        return self.problem.null_arm, self.problem.n_resources, self.problem.horizon, self.problem.budget

    @property
    def outcomes(self) -> Array:
        """Of the arm played: the reward, then each cost as a fraction of its largest value."""
        costs = np.minimum(self.played(self.costs) / self.problem.max_cost, 1)
        return np.column_stack([self.played(self.rewards), costs])

    @property
    def loads(self) -> Array:
        """The spend before each round."""
        return learner_rules.before(self.played(self.costs))

    def tallies(self, values: Array) -> tuple[Array, Array]:
        """Each real arm's pulls and totals of `values` before each round: (τ, K, 1) and (τ, K, width)."""
        pulled = (self.arms[:, None] == np.arange(self.problem.null_arm)).astype(float)
        totals = learner_rules.before((pulled[:, :, None] * values[:, None]).reshape(len(values), -1))
        return learner_rules.before(pulled)[:, :, None], totals.reshape(*pulled.shape, -1)

    def of_real_arms(self, table: Array) -> Array:
        """`played`, for a table that leaves null out."""
        return self.played(np.concatenate([table, 0 * table[:, :1]], axis=1))

    def optimism(self, above: Callable[..., Array], below: Callable[..., Array]) -> tuple[Array, Array]:
        """Each round's upper bounds on rewards and lower bounds on costs, given (mean, pulls) -> radius."""
        pulls, totals = self.tallies(self.outcomes)
        n = np.maximum(pulls, 1)
        mean = totals / n
        upper = np.where(pulls > 0, np.minimum(mean + above(mean, n), 1), 1)
        return upper[:, :, 0], np.maximum(mean - below(mean, n), 0)[:, :, 1:] * self.problem.max_cost


def observed(
    policy: bwk.PolicyFactory, instance: bwk.Instance, rng: Any, tap: bool = False, **how: Any
) -> Run:
    """A tapped run is short, so it is interpreted."""
    tapped = PolicyTap(policy)
    trace = bwk.run(tapped if tap else policy, instance, rng, engine="python" if tap else "auto", **how)
    sequence, tau = trace.sequence(), trace.rounds
    p = tapped.p if tap else np.empty((0, instance.problem.n_arms))
    return Run(trace, sequence.rewards[:tau], sequence.costs[:tau], trace.arms[:tau], p)


def random_instance(
    rng: np.random.Generator, arms: int, rho: list[float], horizon: int, stop: Any, norm: float | None = None
) -> bwk.Stochastic:
    """Twelve scenarios. The arms' means spread over [0, 1], and some outcomes are exactly 0 or 1."""
    means = rng.uniform(-0.1, 1.1, (arms, 1 + len(rho)))
    table = np.clip(means + rng.normal(0, 0.2, (12, *means.shape)), 0, 1)
    budget = np.array(rho) * horizon
    return bwk.Stochastic(table[:, :, 0], table[:, :, 1:], budget, horizon, stop=stop, norm=norm or math.inf)


def rule_claim(
    name: str,
    statement: str,
    rule: Callable[..., Iterable[Inequality]],
    algorithm: Any,
    control: Any,
    source: str,
    settings: Sequence[Case],
    shapes: Sequence[Case] = SHAPES,
) -> Claim:
    """`rule(algorithm, instance, rng, **setting)` on each of these shapes, with each setting."""

    def evaluate(subject: Any, rng: np.random.Generator, shape: Case, setting: Case) -> Iterable[Inequality]:
        return rule(subject, random_instance(rng, **shape), rng, **setting)

    return Claim(
        f"{name}.rule",
        f"Recomputed from the raw run: {statement}",
        evaluate,
        subject=algorithm,
        control=control,
        source=source,
        evidence="pathwise",
        cases=[{"shape": shape, "setting": setting} for shape in shapes for setting in settings],
    )


def lp_values(rewards: Array, costs: Array, pace: Array) -> Array:
    """Each round's max { r·x : x @ c ≤ pace, Σx ≤ 1, x ≥ 0 }, as the least bound that a dual vertex gives."""
    rounds, K, d = costs.shape
    uses = np.concatenate([costs, np.ones((rounds, K, 1))], axis=2)
    rows = np.concatenate([uses, np.broadcast_to(np.eye(d + 1), (rounds, d + 1, d + 1))], axis=1)
    gains, best = np.pad(rewards, ((0, 0), (0, d + 1))), np.full(rounds, np.inf)
    for tight in map(list, itertools.combinations(range(K + d + 1), d + 1)):
        matrix = rows[:, tight].copy()
        matrix[np.linalg.det(matrix) == 0] = np.eye(d + 1)
        prices = np.maximum(np.linalg.solve(matrix, gains[:, tight, None])[:, :d, 0], 0)
        surplus = (rewards - np.einsum("tij,tj->ti", costs, prices)).max(axis=1, initial=0)
        best = np.minimum(best, surplus + (prices * pace).sum(axis=1))
    return best


def solves_lp(run: Run, rewards: Array, costs: Array, budget: Any, pace: str) -> Iterator[Inequality]:
    """Each round's distribution is optimal for these estimates, when `budget` is spread at this pace."""
    T, x = run.problem.horizon, run.p[:, :-1]
    left = (budget - run.loads) / (T - np.arange(len(x)))[:, None]
    allowed = np.maximum(left if pace == "updated" else np.full_like(left, budget / T), 0)
    excess = (np.einsum("ti,tij->tj", x, costs) - allowed).max()
    yield Inequality(excess, 0, "x keeps the pace", tolerance=LP_TOLERANCE, gauge=False)
    yield Inequality.equal(np.abs(run.p).sum(axis=1), 1, "x is a distribution", tolerance=LP_TOLERANCE)
    best, scale = lp_values(rewards, costs, allowed), max(rewards.max(), 1)
    yield Inequality.equal((x * rewards).sum(axis=1), best, "x is optimal", tolerance=LP_TOLERANCE * scale)


def learns(run: Run, gains: Array, feedback: str) -> Inequality:
    """The distributions played are those of PRIMALS[feedback] on these gains, over the first arms."""
    (tau, n), T = gains.shape, run.problem.horizon
    rule = learner_rules.hedge if feedback == "full" else learner_rules.exp3_p
    rest = ((0, T - tau), (0, 0))
    p = rule(np.pad(gains, rest), np.pad(run.p[:, :n], rest, constant_values=1), np.pad(run.arms, rest[0]))
    expected = np.pad(p[:tau], ((0, 0), (0, run.problem.n_arms - n)))
    return Inequality.equal(run.p, expected, "the learner plays on these payoffs", tolerance=round_off(T, n))


def unit_gains(run: Run, prices: Array, most: float, common: Any = 0) -> Array:
    """Each arm's r − prices·c − common, moved from [−most, 1] to [0, 1]."""
    return np.asarray((run.rewards - np.einsum("tij,tj->ti", run.costs, prices) - common + most) / (1 + most))


def proven_regret(feedback: str, problem: bwk.Problem) -> float:
    """Of the sampled arms on gains in [0, 1], with probability 1 − DELTA."""
    return float(certificate.sampled_bound(PRIMALS[feedback], problem.n_arms, problem.horizon, DELTA))


def varied(algorithm: Any, fault: Callable[..., Any], **changes: Any) -> Callable[..., Any]:
    """`algorithm`, with one of `proofs_check.faults` applied to whatever it configures."""
    return lambda *args, **setting: fault(algorithm(*args, **setting), **changes)


def stingy(policy: bwk.PolicyFactory) -> bwk.PolicyFactory:
    return misinformed(policy, budget=lambda budget: 0.9 * budget)
