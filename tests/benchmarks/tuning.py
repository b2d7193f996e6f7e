"""How the recommended configurations were chosen, and what they earn.

    python tests/benchmarks/tuning.py [stochastic|adversarial|full ...]   candidates on the tuning instances
    python tests/benchmarks/tuning.py held-out [humaneval_agents.csv]     the catalog on the held-out ones

A score is the reward over the benchmark. Each setting recommends the candidate with the best mean score of
those whose guarantee holds on every instance.
"""

import csv
import sys

import numpy as np

import bwk_ref as bwk
from bwk_ref import instances

REPLICAS = 8


def table(rng, K, d, T, rho, skew):
    """Outcomes around random means. A skew above 1 makes most costs far smaller than the largest."""
    rewards, costs = rng.uniform(0.05, 0.95, K), rng.uniform(0.05, 0.95, (K, d))
    costs = (costs + rewards[:, None]) / 2  # better arms tend to cost more
    drawn = rng.beta(4 * costs, 4 * (1 - costs), (500, K, d)) ** skew
    budget = rho * T * drawn.mean() * rng.uniform(1, 1.5, d)
    return bwk.Stochastic(rng.beta(4 * rewards, 4 * (1 - rewards), (500, K)), drawn, budget, T)


def stochastic_instances():
    rng = np.random.default_rng(1)
    grid, values, rivals = np.linspace(0.1, 1, 10), rng.random(500), rng.beta(2, 3, 500)
    for T in (3_000, 20_000, 100_000):
        for K, d, rho, skew in [(3, 1, 0.5, 1), (8, 3, 0.3, 1), (20, 2, 0.8, 1), (6, 2, 0.7, 6)]:
            yield table(rng, K, d, T, rho, skew)
        yield bwk.Bernoulli(rng.random(5), rng.uniform(0.1, 1, (5, 2)), 0.25 * T, T)
        yield instances.dynamic_pricing(grid, values, 0.05 * T, T)
        yield instances.dynamic_procurement(grid, values, 0.15 * T, T)
        yield instances.bidding("first-price", grid, values, rivals, 0.08 * T, T)
        yield instances.bidding("second-price", grid, values, rivals, 0.04 * T, T)
        yield instances.single_product(0.25, T)


def sequences():
    rng = np.random.default_rng(2)
    for T in (3_000, 20_000, 100_000):
        for K, d, rho, changes in [(3, 1, 0.4, 2), (6, 2, 0.2, 5), (10, 3, 0.3, 20)]:
            rewards, costs = rng.random((changes, K)), rng.random((changes, K, d))
            yield instances.phases([T // changes] * changes, rewards, costs, rho * T)
        season = np.sin(np.linspace(0, 20, T)[:, None] + 6 * rng.random(5))
        rewards = rng.random((T, 5)) < rng.uniform(0.3, 0.7, 5) + 0.3 * season
        yield bwk.Adversarial(rewards, rng.random((T, 5, 2)) * rng.random((5, 2)), 0.1 * T)
        yield instances.late_reward(T)
        yield instances.late_switch(0.25, 0.1, T)
        yield instances.rising_rewards(4, 3, T // 4)


DUALS = [bwk.Hedge(), bwk.AdaHedge(), *(bwk.GradientDescent(scale=s) for s in (0.125, 0.25, 0.5, 1, 2))]
CANDIDATES = {
    "stochastic": [
        *(
            bwk.UCBBwK(pace=p, vanish=v)
            for p in ("fixed", "updated")
            for v in (None, 1, 0.3, 0.1, 0.03, 0.01)
        ),
        bwk.UCBBwK(epsilon="safe"),
        bwk.PrimalDualBwK(),
        bwk.ThompsonSampling(),  # for comparison: their guarantee is only Bayesian
        bwk.ThompsonSampling("updated"),
    ],
    "adversarial": [
        bwk.LagrangeBwK(),
        bwk.LagrangeBwK(bwk.Exp3IX(), bwk.GradientDescent()),
        *(bwk.LagrangeBwK(bwk.TsallisINF(), dual) for dual in DUALS[3:6]),
        *(bwk.ScaledLagrangeBwK(rate, dual) for rate in (2, 4, 8, 16) for dual in DUALS[2:6]),
    ],
    "full": [
        bwk.LagrangeBwK(bwk.Hedge(), bwk.Hedge()),
        *(bwk.LagrangeBwK(bwk.AdaHedge(), dual) for dual in DUALS),
    ],
}


def compare(setting):
    groups = {"i.i.d.": list(stochastic_instances())}
    if setting != "stochastic":
        groups["sequences"] = list(sequences())
    best = {name: np.array([bwk.benchmark(x).value for x in group]) for name, group in groups.items()}
    print(f"{setting}: the mean score; then the mean and the worst on {', '.join(groups)}")
    for candidate in CANDIDATES[setting]:
        scores = [
            [bwk.simulate(candidate, x, REPLICAS, rng=k, workers=1).mean for k, x in enumerate(group)]
            / best[name]
            for name, group in groups.items()
        ]
        parts = " ".join(f"| {s.mean():.4f} {s.min():.3f}" for s in scores)
        print(f"{np.concatenate(scores).mean():.4f} {parts} | {candidate}", flush=True)


def agents(path, horizon=100_000):
    """The table's rounds, resampled, at $0.005 and 10 seconds a round."""
    with open(path, newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["run"], row["task"], row["arm"]))
    cells = np.array([[row["solved"], row["usd"], row["api_seconds"]] for row in rows], float)
    cells = cells.reshape(-1, len({row["arm"] for row in rows}), 3)
    budget, costs = [0.005 * horizon, 10 * horizon], cells[:, :, 1:]
    return bwk.Stochastic(cells[:, :, 0], costs, budget, horizon, max_cost=costs.max(axis=(0, 1)))


def held_out(paths):
    for instance in [instances.lognormal(), *map(agents, paths)]:
        best = bwk.lp_bound(instance)
        print(f"{instance}: OPT_LP = {best.value:,.0f}")
        for name, entry in bwk.ALGORITHMS.items():
            runs = bwk.simulate(entry.build(best), instance, 40, rng=0, workers=1)
            print(f"{runs.mean:10,.0f} ± {runs.standard_error:5,.0f}  {name}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["held-out"]:
        held_out(sys.argv[2:])
    else:
        for setting in sys.argv[1:] or CANDIDATES:
            compare(setting)
