"""What `recommended.default` and its neighbours earn on random tables, and on the separating instances.

    python tests/benchmarks/tuning_default.py [tables|neighbours|separating ...]

A score is the reward over the LP's. A violation is a share of the floor, or under an ROI target of
the LP's reward.
"""

import itertools
import sys

import numpy as np

import bwk_ref as bwk
from bwk_ref import instances, recommended

SEEN, LIMITS = ("blind", "labels", "features", "preview"), ("hard", "refill", "floor", "roi")


def table(rng, seen, limit):
    """Dearer arms tend to pay more. Costs are log-normal, and their means differ up to 500-fold."""
    K, d, T = rng.choice([2, 3, 5, 10, 20]), rng.integers(1, 4), rng.choice([3_000, 20_000, 100_000])
    groups, m = 100 if seen == "features" else rng.choice([3, 10, 50]), rng.choice([2, 5, 10])
    rows = 400 if seen == "preview" else 2_000
    group, z = rng.choice(groups, rows, p=rng.dirichlet(np.full(groups, 2))), rng.normal(size=(groups, m))

    def effect(k):
        return (z @ rng.normal(size=(m, k)) / m**0.5 if seen == "features" else rng.normal(size=(groups, k)))[
            group
        ]

    size, level = rng.random(K), rng.normal(0, 1.3) - 3 * (rng.random() < 0.15)
    odds = level + rng.uniform(0.5, 3) * (size - 0.5) + 0.4 * rng.normal(size=K)
    p = 1 / (1 + np.exp(-odds - rng.random() * effect(1) - rng.random() * effect(K)))
    rewards = 1.0 * (rng.random(p.shape) < p) if rng.random() < 0.6 else rng.beta(8 * p, 8 * (1 - p))
    noise = rng.uniform(0.07, 0.85) * (rng.normal(size=(rows, 1, d)) + rng.normal(size=(rows, K, d)))
    typical = rng.choice([3, 30, 500]) ** (size[:, None] + 0.15 * rng.normal(size=(K, d)))
    costs = typical * np.exp(0.4 * effect(d)[:, None] + noise)
    means, tight = costs.mean(axis=0), rng.random()
    pace = (
        (means.min(axis=0) / 3) ** tight * (1.5 * means.max(axis=0)) ** (1 - tight) * rng.uniform(1, 1.5, d)
    )
    budget = np.maximum(T * pace, 10 * costs.max(axis=(0, 1)))
    features = (z[group] + 100 * rng.normal(size=m)) * 10 ** rng.uniform(-4, 4, m)
    shown = {"contexts": {"labels": group, "features": features}.get(seen), "preview": seen == "preview"}

    def build(rewards, costs, budget, **options):
        return bwk.Stochastic(
            rewards, costs, budget, T, max_cost=abs(costs).max(axis=(0, 1)), **shown, **options
        )

    if limit == "hard":
        return build(rewards, costs, budget)
    if limit == "refill":
        return build(rewards, costs, 0, refill=budget / T)
    if limit == "floor":
        quality = 1.0 * (rng.random(p.shape) < (rng.beta(2, 2, K) + size) / 2)
        extra, allowed = -quality, -rng.uniform(0.7, 0.95) * bwk.lp_bound(build(quality, costs, budget)).value
    else:
        returns = rewards.mean(axis=0) / means[:, 0] + 1e-12
        target = 0.8 * returns.min() * (returns.max() / returns.min()) ** rng.random()
        extra, allowed = target * costs[:, :, 0] - rewards, 0
        if rng.random() < 0.5:
            return build(rewards, extra, 0, soft=True)
    return build(rewards, np.dstack([costs, extra]), [*budget, allowed], soft=[False] * d + [True])


def suite(each=10):
    rng = np.random.default_rng(11)
    kinds = itertools.product(SEEN, LIMITS, range(each))
    return [(seen, limit, x := table(rng, seen, limit), bwk.lp_bound(x).value) for seen, limit, _ in kinds]


def report(name, choose, cases, replicas=2):
    """By what is seen and by limit: the mean score, and its 5th percentile. Then the violations."""
    found = {kind: [] for kind in (*SEEN, *LIMITS, "all", "violation")}
    for k, (seen, limit, x, best) in enumerate(cases):
        runs = bwk.simulate(choose(x), x, replicas, k, engine="numba", workers=1)
        for kind in (seen, limit, "all"):
            found[kind] += list(runs.totals / best)
        if x.problem.soft.any():
            found["violation"] += list(runs.violation[:, -1] / (best if limit == "roi" else -x.budget[-1]))
    over = found.pop("violation")
    cells = (f"{kind} {np.mean(s):.3f} {np.quantile(s, 0.05):.2f}" for kind, s in found.items())
    tail = f"worst {min(found['all']):.2f} | violation {np.mean(over):.3f}, at most {max(over):.2f}"
    print(f"{name}:", " | ".join([*cells, tail]), flush=True)


def previewed(blind, dual):
    return lambda x: bwk.DualDescent(dual) if "preview" in x.problem.features else blind


def tables(cases):
    report("default", lambda _: recommended.default, cases)
    report("textbook", previewed(bwk.LagrangeCBwLC(), bwk.Uncapped()), cases)


def neighbours(cases):
    report("inverse gaps", previewed(bwk.LagrangeCBwLC(dual=bwk.ScaleFree()), bwk.ScaleFree()), cases)
    for change in ({}, {"explore": 0.125}, {"explore": 0.5}, {"revisit": 1e-9}, {"revisit": 1}):
        report(change, previewed(bwk.OptimisticLagrange(**change), bwk.ScaleFree()), cases)
    for dual in (bwk.ScaleFree(0.02), bwk.ScaleFree(2)):
        report(dual, previewed(bwk.OptimisticLagrange(dual), dual), cases)


def separating():
    names = "refilling", "allocation", "two_contexts", "greedy_trap", "roi", "late_cost", "drifting"
    found = {name: getattr(instances, name)() for name in names}
    found["late_cost(preview=True)"] = instances.late_cost(preview=True)
    found |= {f"drifting({plan})": instances.drifting(plan) for plan in ([0.5], [0.1, 0.9])}
    for name, x in found.items():
        runs = bwk.simulate(recommended.default, x, 10, 0, workers=1)
        over = f"violation {runs.violation.mean():.1f}, at its worst {runs.worst_violation.mean():.1f}"
        print(
            f"{name}: {runs.mean / x.horizon:.4f} of {bwk.benchmark(x).value / x.horizon:.4f}; {over}",
            flush=True,
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("tables", "neighbours", "separating"):
        separating() if part == "separating" else globals()[part](suite())
