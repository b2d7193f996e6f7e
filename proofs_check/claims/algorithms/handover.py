"""Handover, and through it `recommended.default` in the classical model."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.model import Array
from proofs_check import certificate
from proofs_check.claims import generators, runs
from proofs_check.faults import altered, as_algorithm, as_policy, scaled
from proofs_check.framework.claim import Claim, Inequality, loses_at_most, round_off
from proofs_check.recording import recount
from proofs_check.recording.taps import PolicyTap
from proofs_check.stats import azuma

DELTA, GAMMA = 0.01, 0.4
"""The chance that an estimate is off by more than Δ; and the γ at which short runs check the rule."""
SURE = bwk.LagrangeBwK(bwk.Exp3IX())
"""A fallback whose bounds hold with high probability."""


class _Watch:
    """Plays as the policy does, and notes which rounds it gave to a random arm."""

    def __init__(self, policy: Any, explored: list[bool]) -> None:
        self.policy, self.explored, self.observe = policy, explored, policy.observe

    def act(self) -> Any:
        arm = self.policy.act()
        self.explored.append(self.policy.exploring and not self.policy.behind)
        return arm


def rule(
    algorithm: Any, instance: bwk.Instance, rng: np.random.Generator, arm: int, room: float
) -> Iterator[Inequality]:
    (K, T), rho, explored = (instance.problem.null_arm, instance.horizon), instance.problem.rho, list[bool]()
    first, fallback = (PolicyTap(bwk.Fixed(np.eye(K + 1)[i])) for i in (arm, K))
    policy = altered(algorithm(first, fallback), gamma=lambda _: GAMMA, Delta=lambda _: room * T)
    run = runs.observed(lambda *args: _Watch(policy(*args), explored), instance, rng)
    seen = np.column_stack([run.played(run.rewards), run.played(run.costs)])
    chosen = np.array(explored)[:, None] & (run.arms[:, None] == np.arange(K))
    t = np.arange(math.isqrt(T), len(seen) + 1, math.isqrt(T))
    totals = (0.5 + chosen[:, :, None] * (seen[:, None] - 0.5) * K / GAMMA).cumsum(axis=0)[t - 1]
    low, high = (((totals + sign * room * T) / t[:, None, None]).clip(0, 1) for sign in (-1, 1))
    sums, pace = seen.cumsum(axis=0)[t - 1], np.full((len(t), seen.shape[1] - 1), min(rho, 1))
    short = runs.lp_values(low[:, :, 0], high[:, :, 1:], pace) - sums[:, 0] / t
    lag = np.maximum(short, sums[:, 1:].max(axis=1) / t - pace[:, 0] * (1 + room * T / t))
    end = len(first.arms)
    passed = lag[t < end].max(initial=0)
    yield Inequality(passed, 0, "every earlier check passed", tolerance=runs.LP_TOLERANCE, gauge=False)
    failed = end == len(seen) or (lag[t == end] > -runs.LP_TOLERANCE).any()
    yield Inequality.true(failed, "it hands over only at a check that fails")
    told = np.vstack([np.column_stack([tap.arms, tap.seen]) for tap in (first, fallback)])
    yield Inequality.equal(told, np.column_stack([run.arms, seen]), "each is told of its own rounds")
    asked = np.where(np.arange(len(seen)) < end, arm % (K + 1), K)
    yield Inequality.true((run.arms == asked)[~chosen.any(axis=1)].all(), "they choose all other arms")
    off = abs(chosen.sum(axis=0) - end * GAMMA / K).max()
    yield Inequality(off, azuma(T, 1, DELTA / (2 * K)), "each arm has γ/K", delta=DELTA, gauge=False)


def confidence(
    algorithm: Any, rng: np.random.Generator, K: int, d: int, T: int, rho: float
) -> Iterator[Inequality]:
    policy = algorithm(bwk.Problem(K + 1, d, T, rho * T), rng)
    p, Delta = policy.gamma / K, policy.Delta
    step = max(abs(0.5 + (x - 0.5) / p - mean) for x in (0, 1) for mean in (0, 1))
    tail = math.exp(-(Delta**2) / (2 * (T / (4 * p) + step * Delta / 3)))
    yield Inequality(2 * K * (d + 1) * tail, DELTA, "Freedman's tail", tolerance=round_off(1))
    log = math.log(2 * K * (d + 1) / DELTA)
    enough = step * (math.sqrt(2 * p * T * log) + 2 * log / 3)  # its variance is at most p·step²
    yield Inequality(Delta, enough, "and no more than Bernstein asks", tolerance=round_off(4, enough))
    share = min(0.01, (K / (rho * T)) ** (1 / 3) / 4)
    yield Inequality.equal(policy.gamma / rho, share, "the random arms' share", tolerance=round_off(1))


def steps(bound: Any, rng: np.random.Generator, K: int, d: int, T: int, rho: float) -> Inequality:
    config, (B, w), weight = bwk.Handover(SURE, SURE), (rho * T, math.sqrt(T)), rng.uniform(0, 3)
    Delta = config.rates(K, d, T, B)[1]
    until_the_last_check, before_the_fallback = weight * (Delta + Delta), w
    after_the_stop = (rho * Delta + w + 1) / rho  # the rounds that the overspend and the reserve pay for
    proved = until_the_last_check + before_the_fallback + after_the_stop
    found = bound(config, weight, K, d, T, B)
    return Inequality.equal(found / proved, 1, "the bound", tolerance=round_off(4))


def _loss(config: bwk.Handover, sequence: bool, **case: Any) -> tuple[bwk.Instance, float, float]:
    """The instance, its target, and Handover's own part of the bound."""
    instance = (generators.sequence if sequence else generators.stochastic)(**case)
    p = instance.problem
    target = (
        p.rho * certificate.best_total(instance.outcomes()[0]) if sequence else bwk.lp_bound(instance).value
    )
    weight = p.rho if sequence else 1 + target / p.budget
    return instance, target, config.bound(weight, p.null_arm, p.n_resources, p.horizon, p.budget)


def guarantee(algorithm: Any, rng: np.random.Generator, first: Array, **case: Any) -> Inequality:
    instance, target, bound = _loss(bwk.Handover(SURE, SURE), **case)
    bound += certificate.closed_form(SURE.primal, SURE.dual, *certificate.sizes(instance.problem), DELTA)
    reward = recount.run(algorithm(bwk.Fixed(first), SURE), instance, rng).reward
    return loses_at_most(target, reward, bound, "ρU" if case["sequence"] else "OPT_LP", delta=3 * DELTA)


def default(policy: Any, rng: np.random.Generator, **case: Any) -> Inequality:
    config, started = bwk.recommended.default.choose(bwk.Problem(2, 1, 1, 1)), list[Any]()
    assert isinstance(config, bwk.Handover)
    instance, target, bound = _loss(config, **case)

    def start(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        started.append(policy(problem, rng))
        return started[-1]

    reward, label = recount.run(start, instance, rng).reward, "ρU" if case["sequence"] else "OPT_LP"
    if getattr(started[-1], "behind", False):
        return Inequality(0, 0, label, vacuous=True, gauge=False, remark="it handed over")
    return loses_at_most(target, reward, bound, label, delta=DELTA)


class _Waiting:
    """A policy that never waits, and beside it the rule for waiting, from the outcomes themselves."""

    def __init__(self, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.policy, self.problem = bwk.OptimisticLagrange()(problem, rng), problem
        self.totals, self.idle = np.zeros((problem.n_arms, 3)), 0  # pulls, rewards and costs

    def act(self) -> Any:
        asked = not self.idle or self.totals[:-1, 0].min() == 0
        return self.policy.act(np.ones(1)) if asked else self.problem.null_arm

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        p = self.problem
        self.totals[arm] += 1, reward, cost.sum()
        if self.idle and arm == p.null_arm:
            self.idle -= 1
            self.policy.forced(cost)
            return
        self.policy.observe(arm, reward, cost)
        (t, _, spent), (N, r, c) = self.totals.sum(axis=0), self.totals[self.totals[:, 1] > 0].T
        pace = (p.budget * p.n_resources - spent) / max(p.horizon - t, 1)
        if len(N) and (r / N).max() <= 4 / p.horizon ** (1 / 3) and (c / N).min() >= 1.25 * pace:
            self.idle = 15


def waiting(policy: Any, rng: np.random.Generator, top: float, rho: list[float]) -> Inequality:
    rewards, costs = top * rng.random((8, 3)) * [1, 0.7, 0], rng.uniform(0.2, 1, (8, 3, len(rho)))
    instance, seed = generators.stochastic(rewards, costs, rho, 1_000), int(rng.integers(2**32))
    played, right = (bwk.run(each, instance, seed, engine="python").arms for each in (policy, _Waiting))
    return Inequality.true(np.array_equal(played, right), "the same arms")


def _first() -> Any:
    """The default's first policy. Its forgetting is checked with its index."""
    config: Any = bwk.recommended.default.choose(bwk.Problem(2, 1, 1, 1))
    return replace(config.first, explore=0.25, revisit=0.25, change=None)


RULE = runs.rule_claim(
    "handover",
    "the first policy plays until the first check that fails, on unbiased estimates from the random arms, "
    "and the fallback from then on. The control checks a round less often.",
    rule,
    bwk.Handover,
    runs.varied(bwk.Handover, altered, period=lambda period: period + 1),
    "derived",
    [{"arm": arm, "room": room} for arm in (0, -1) for room in (0.02, 0.1)],
)
JUNK_FIRST = {**runs.BAIT, "rho": [0.5], "horizon": 1_000_000, "sequence": True}
POOR_ARM = {"rewards": [[0, 1]], "costs": [[[0.5], [0.5]]], "rho": [0.5], "horizon": 2_000_000}

CLAIMS = [
    RULE,
    Claim(
        "handover.confidence",
        "By Freedman's inequality, at the γ that it uses, all estimates stay within Δ of the true totals "
        "with probability 0.99. The control's Δ is a twentieth smaller.",
        confidence,
        subject=bwk.Handover(SURE, SURE),
        control=scaled(bwk.Handover(SURE, SURE), Delta=0.95),
        evidence="pathwise",
        cases=[{"K": 2, "d": 1, "T": 10**9, "rho": 0.5}],
        search=lambda: st.fixed_dictionaries(
            {
                "K": st.integers(1, 30),
                "d": st.integers(1, 5),
                "T": st.integers(1, 10**10),
                "rho": st.floats(1e-3, 1),
            }
        ),
        examples=20,
    ),
    Claim(
        "handover.algebra",
        "The losses in the four steps of the proof sum to Handover's bound. The control forgets one round.",
        steps,
        subject=bwk.Handover.bound,
        control=lambda *args: bwk.Handover.bound(*args) - 1,
        evidence="exact",
        cases=[{"K": 2, "d": 1, "T": 10**6, "rho": 0.5}, {"K": 7, "d": 3, "T": 5_000, "rho": 0.1}],
    ),
    Claim(
        "handover.guarantee",
        "Whatever plays first, with probability 0.97 it earns OPT_LP on i.i.d. input and ρU on a sequence, "
        "less its own bound and that of LagrangeBwK with Exp3-IX, its fallback here.",
        guarantee,
        subject=bwk.Handover,
        paired=RULE,
        faults={"it never hands over": runs.varied(bwk.Handover, scaled, Delta=100)},
        with_policy=as_algorithm,
        cases=[
            {**POOR_ARM, "first": [1, 0, 0], "sequence": False},
            {**runs.THRIFT, "horizon": 2_000_000, "first": [1, 0, 0], "sequence": False, "stop": "overdraw"},
            {**JUNK_FIRST, "first": [1, 0, 0]},
            {
                **JUNK_FIRST,
                "rewards": [[0, 1 / 32], [1, 0]],
                "costs": [[[0], [1]], [[1], [0]]],
                "first": [0, 0, 1],
            },
        ],
        latex=r"\mathrm{ALG} \geq \rho U - \tilde O(T\,(K/B)^{1/3})",
    ),
    Claim(
        "recommended-default.guarantee",
        "In the classical model, with probability 0.99, a run that never hands over earns OPT_LP on i.i.d. "
        "input and ρU on a sequence, less Handover's bound.",
        default,
        subject=bwk.recommended.default,
        paired=RULE,
        with_policy=as_policy,
        cases=[
            {**POOR_ARM, "sequence": False},
            {**POOR_ARM, "rewards": [[1, 0]], "sequence": False, "stop": "overdraw"},
            {**POOR_ARM, "rewards": [[0.5, 0], [0, 1]], "costs": [[[0.5], [0.5]]] * 2, "sequence": True},
        ],
        latex=r"\mathrm{OPT}_{LP} - \mathrm{ALG} \leq \tilde O(T\,(K/B)^{1/3}\,(1 + \mathrm{OPT}_{LP}/B))",
    ),
    Claim(
        "recommended-default.waiting",
        "While every arm is poor and those that pay leave time to spare, 15 idle rounds follow each other "
        "one, and nothing else changes. The control's limit for a poor arm is a fifth higher.",
        waiting,
        subject=_first(),
        control=scaled(_first(), poor=1.2),
        evidence="pathwise",
        cases=[{"top": top, "rho": rho} for top in (0.3, 0.7, 0.9, 1) for rho in ([0.3], [0.2, 0.3])],
    ),
]
