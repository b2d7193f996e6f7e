"""The learning-augmented algorithms do what their papers say, round by round, and keep every share."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, get_args

import numpy as np
from hypothesis import strategies as st

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from bwk_ref.algorithms.shared.skipping import Plan, Skip, Variant
from bwk_ref.model import Array
from proofs_check import stats
from proofs_check.claims import generators
from proofs_check.claims.algorithms import augmented_forms as augmented
from proofs_check.claims.learners.rules import before
from proofs_check.claims.runs import varied
from proofs_check.faults import altered
from proofs_check.framework.claim import Claim, Inequality, halve, round_off
from proofs_check.recording.taps import PolicyTap

SOURCE = "Drago, Celli, Eliáš"
SURE = 1e-9


def _live(costs: Array, budget: float, unit: Any, stop: str = "strict") -> Any:
    """Whether the stopping rule allows each round, given these costs. Ties are within round-off."""
    spent, tie = before(costs), round_off(len(costs))
    return (spent + unit <= budget + tie if stop == "strict" else spent < budget - tie).all(axis=1)


def _frequency(horizon: int, count: Any, rounds: int, p: Any, label: str) -> Inequality:
    """`rounds` is random, so the deviation is that of the horizon, or else holds for every count at once."""
    each = SURE / (4 * np.size(p))
    allowed = min(stats.azuma(horizon, 1, each), stats.azuma(rounds, 1, each / horizon))
    return Inequality(np.abs(count - rounds * p).max(), allowed, label, delta=SURE, vacuous=allowed >= rounds)


def rule(
    variant: Variant, configure: Any, rng: np.random.Generator, pi: float, skip: Skip, **case: Any
) -> Iterator[Inequality]:
    instance = generators.sequence(**case)
    problem, unit = instance.problem, np.array(instance.problem.max_cost)
    n, B, frequency = problem.n_arms, problem.budget, functools.partial(_frequency, problem.horizon)
    xi = (1 + rng.multinomial(16 - n, np.full(n, 1 / n))) / 16
    build = functools.partial(configure, variant, xi, pi, skip=skip)
    plan = skipping.plan(problem, pi, augmented.DELTA, skip, variant)
    run = augmented.dissect(build, bwk.LagrangeBwK(*augmented.LEARNERS[variant]), instance, rng)
    tau, arms, tap = run.trace.rounds, run.trace.arms, run.worst_case
    yield frequency(
        np.array([run.A.sum(), run.W.sum()]), tau, np.array(plan[:2]), "the sides have p_A and p_W"
    )

    own_A, own_W = run.costs * run.A[:, None], run.costs * run.W[:, None]
    alone = functools.partial(_live, budget=B, unit=unit, stop=problem.stop)
    live_A = alone(xi @ instance.costs) if variant == "virtual" else _live(own_A, plan.B_A, unit)
    live_W = alone(own_W) if variant == "virtual" else _live(own_W, plan.B_W, unit)
    proposals = np.full(problem.horizon, problem.null_arm)
    if tap.record is not None:
        proposals[: len(tap.arms)] = tap.arms
        budget, stop = (plan.B_W, "strict") if variant == "bandit" else (B, problem.stop)
        yield Inequality.equal(tap.problem.budget, budget, "the worst-case policy's budget")
        yield Inequality.true(tap.problem.stop == stop, "and its stopping rule")
        seen = live_W if variant == "bandit" else alone(instance.costs[np.arange(len(arms)), proposals])
        yield Inequality.equal(len(tap.arms), seen[:tau].sum(), "it runs while that budget lasts")
        drawn = np.bincount(tap.arms, minlength=n)
        yield frequency(drawn, len(tap.arms), tap.p.mean(axis=0), "its proposals follow its distributions")
        if variant == "bandit":
            feedback = np.column_stack([run.rewards * run.W, own_W])[: len(tap.seen)]
            yield Inequality.equal(tap.seen, feedback, "it sees its own rounds, and zeros in the others")
        else:
            yield Inequality.equal(tap.p, _alone(variant, instance, tap), "it sees every round")
    else:
        yield Inequality.true(variant == "bandit" and not live_W[0], "the worst-case policy is built")
    predicted, expected = run.A & live_A, np.where(run.W & live_W, proposals, problem.null_arm)
    yield Inequality.equal(arms[~predicted], expected[~predicted], "other rounds play the proposal, or null")
    count = np.bincount(arms[predicted], minlength=n)
    yield frequency(count, int(predicted.sum()), xi, "the prediction's rounds follow it")
    for own, share in ((own_A, plan.B_A), (own_W, plan.B_W)) if variant != "virtual" else ():
        yield Inequality(own.sum(axis=0).max(), share, "no share is overspent", tolerance=round_off(tau))


def _alone(variant: Variant, instance: bwk.Adversarial, tap: PolicyTap) -> Array:
    """The distributions of a second worst-case policy that is given every outcome and the same proposals."""
    policy: Any = bwk.LagrangeBwK(*augmented.LEARNERS[variant])(tap.problem, np.random.default_rng(0))
    rows = tap.p.copy()
    for t, arm in enumerate(tap.arms[:100]):
        rows[t] = policy.act()
        policy.observe_all(arm, instance.rewards[t], instance.costs[t])
    return rows


def _largest_safe(share: float, B: float, d: int, delta: float) -> float:
    """thin(share), by bisection on its definition."""
    p, log = 0.0, math.log(d / delta)
    for step in 2.0 ** -np.arange(1, 54):
        mean = (p + step) * B
        p += step * (mean + math.sqrt(2 * mean * log) + 2 * log / 3 <= share - 1)
    return p


def plans(
    plan: Callable[..., Plan], rng: np.random.Generator, T: int, rho: float, d: int, pi: float, delta: float
) -> Iterator[Inequality]:
    problem, B, ulps = bwk.Problem(2, d, T, rho * T), rho * T, round_off(16)
    mu, shares = 2 * math.sqrt(2 * math.log(d / delta)) / (rho * math.sqrt(T)), (pi * B, (1 - pi) * B)
    whole, thin_A, thin_W = (_largest_safe(share, B, d, delta) for share in (B, *shares))
    part = pi / (1 - mu) if pi and mu < 1 else 0
    published = {
        "none": (pi, 1 - pi, *shares),
        "short-paper": (pi, 1 - pi - mu, part * B, (1 - part) * B),
        "full-paper": (pi - mu, 1 - pi - mu, *shares),
    }
    tight = {"virtual": (pi * whole, (1 - pi) * whole), "split": (thin_A, thin_W), "bandit": (thin_A, 1 - pi)}
    for skip in get_args(Skip):
        for variant in augmented.VARIANTS:
            expected, found = published.get(skip) or (*tight[variant], *shares), None
            with contextlib.suppress(bwk.InputError):
                found = plan(problem, pi, delta, skip, variant)
            yield Inequality.true(
                (found is None) == (min(expected[:2]) < 0), "a negative probability is refused"
            )
            if found is None or min(expected[:2]) < 0:
                continue
            scale = np.array([1, 1, B, B])
            yield Inequality.equal(found / scale, expected / scale, f"the {skip} rule", tolerance=ulps)
            if skip != "none" and (skip != "short-paper" or variant == "virtual"):
                each = zip(found, tight[variant], strict=False)
                for p, most in [(found.p_A + found.p_W, whole)] if variant == "virtual" else each:
                    yield Inequality(p, most, f"{skip} meets the theorem's condition", tolerance=ulps)
    found = plan(problem, pi, delta, "full-paper", "split", min(pi, 1 - pi))
    yield Inequality.equal(min(found[:2]), 0, "a given μ replaces the published one")


EXPENSIVE = {"rewards": [[1, 0.5], [0.25, 1]], "costs": [[[1, 0.25], [0.75, 1]], [[0.75, 0.5], [1, 0.25]]]}


def _rule_claim(variant: Variant) -> Claim:
    def drawn(make: Any, horizons: Any, trusts: list[float]) -> Any:
        skips = st.sampled_from(["tight", "none"])
        return make(3, 3, 2, horizon=horizons, pi=st.sampled_from(trusts), skip=skips, stop=generators.STOPS)

    return Claim(
        f"augmented.{variant}.rule",
        "Each round plays the side that the coin gives it while that side's budget lasts, the worst-case "
        "policy sees what the paper says, and no share is overspent. The control lets the prediction "
        "overspend by one round's cost.",
        functools.partial(rule, variant),
        subject=augmented.configure,
        control=varied(augmented.configure, altered, account_A__limit=lambda limit: np.array(limit) + 1),
        source=SOURCE,
        evidence="pathwise",
        cases=[
            {**EXPENSIVE, "rho": rho, "horizon": horizon, "pi": pi, "skip": skip, "stop": stop}
            for rho, horizon, pi, skip, stop in (
                ([0.125, 0.25], 600, 0.5, "none", "overdraw"),
                ([0.25, 0.125], 20_000, 0.25, "tight", "strict"),
                ([1.0, 1.0], 3_000, 0.75, "tight", "strict"),
                ([0.5, 0.5], 100, 1.0, "none", "strict"),
                ([0.125, 0.125], 1_200, 0.875, "none", "strict"),
                ([0.25, 0.25], 400, 0.75, "none", "strict"),
            )
        ],
        repeats=8,  # which account closes first is down to chance
        search=lambda: generators.mostly(
            drawn(generators.scarce, st.integers(1_000, 2_000), [0.5, 0.25, 0.75]),
            drawn(generators.tables, st.integers(8, 2_000), [0.0, 1.0, 0.875]),
        ),
        examples=30,
        shrink=halve(),
    )


def _settings() -> Any:
    return st.fixed_dictionaries(
        {
            "T": st.sampled_from([10**k for k in range(1, 9)]),
            "rho": st.sampled_from([0.5, 0.01, 0.1, 1.0]),
            "d": st.integers(1, 5),
            "pi": st.integers(0, 20).map(lambda k: k / 20),
            "delta": st.sampled_from([0.1, 0.001, 0.5]),
        }
    )


CLAIMS = [
    *map(_rule_claim, augmented.VARIANTS),
    Claim(
        "augmented.skip-rules",
        "Each skip rule gives its paper's probabilities and shares, and is refused where one is negative. "
        "The tight rule gives the largest that meet the theorem's condition; the full paper's rule, and the "
        "short paper's with virtual budgets, meet it too. The control forgets the union bound over the d "
        "resources.",
        plans,
        subject=skipping.plan,
        control=lambda p, pi, delta, *rest: skipping.plan(p, pi, delta * p.n_resources, *rest),
        evidence="exact",
        cases=[
            {"T": T, "rho": 0.5, "d": 2, "pi": pi, "delta": 0.1}
            for T in (9, 12, 16, 10_000)
            for pi in (0.0, 0.3, 0.8)
        ],
        search=_settings,
        examples=100,
        latex=r"p_A B + \varphi(p_A B, \delta/d) \leq B_A - 1",
    ),
]
