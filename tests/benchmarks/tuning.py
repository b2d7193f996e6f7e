"""How the recommended configurations were chosen, and what they earn.

    python tests/benchmarks/tuning.py [stochastic|adversarial|full|default ...]   the candidates' scores
    python tests/benchmarks/tuning.py catalog [humaneval_agents.csv]      the catalog's rewards

A score is the reward over the benchmark. docs/guide/baselines.md says how the scores decide.
"""

import csv
import itertools
import sys

import numpy as np

import bwk_ref as bwk
from bwk_ref import instances

REPLICAS = {"stochastic": 20, "adversarial": 8, "full": 8, "default": 8}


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


def awkward_instances(T=20_000):
    """Rare or small outcomes, many arms or resources, small budgets, and starts in which nothing pays."""
    rng = np.random.default_rng(3)
    for K in (2, 4, 10):
        rates, uniform = rng.permutation(np.linspace(1, 3, K)), rng.random((2, 200, K))
        yield bwk.Bernoulli(rates / 100, [0.3] * K, T / 5, T)
        yield bwk.Bernoulli([0.5] * K, rates / 100, T / 200, T)
        yield bwk.Stochastic(uniform[0] * rates / 100, uniform[1], T / 4, T)
        yield bwk.Stochastic(uniform[0], uniform[1] * rates / 1_000, 10, T)
        yield bwk.Stochastic(uniform[0] * rates / 3, uniform[1] * 20.0 ** (rates - 3.5), 4, T // 5)
        yield bwk.Bernoulli(rng.random(K), rng.uniform(0.2, 1, K), 50, T)
        yield bwk.Bernoulli(rng.random(5 * K), rng.uniform(0.1, 1, (5 * K, 5)), T / 5, T)
        paid = (rng.random((T, K)) < rates / 4) * (np.arange(T) >= T / 10)[:, None]
        yield bwk.Adversarial(paid, np.full((T, K), 0.5), T / 4)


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


def levels():
    """Phases whose rewards differ up to twentyfold in scale, as they are and as coins."""
    rng = np.random.default_rng(7)
    for T, (K, d, rho, n), coins in itertools.product(
        (3_000, 20_000, 60_000), [(2, 1, 0.3, 2), (3, 1, 0.15, 3), (4, 2, 0.25, 4), (6, 1, 0.4, 8)], (0, 1)
    ):
        rewards, costs = rng.random((n, K)) * 20.0 ** -rng.random((n, 1)), rng.uniform(0.2, 1, (n, K, d))
        rewards, costs = (np.repeat(each, T // n, axis=0) for each in (rewards, costs))
        yield bwk.Adversarial(rng.random(rewards.shape) < rewards if coins else rewards, costs, rho * T)


def unrelated_sequences():
    """Those of `sequences` that have no relative on the scoreboard."""
    return (instance for k, instance in enumerate(sequences()) if k % 7 < 4)


def handover(**changes):
    first = bwk.OptimisticLagrange(**{"explore": 1, "revisit": 0.5, "change": 4, "wait": 15, **changes})
    return bwk.Handover(first, bwk.recommended.adversarial)


DUALS = [bwk.Hedge(), bwk.AdaHedge(), *(bwk.GradientDescent(scale=s) for s in (0.125, 0.25, 0.5, 1, 2))]
CANDIDATES = {
    "stochastic": [
        *(bwk.BernsteinUCB(explore) for explore in (1, 0.7, 0.5)),
        *(bwk.UCBBwK(pace="updated", vanish=v) for v in (1, 0.03)),
        bwk.UCBBwK(),
        bwk.PrimalDualBwK(),
        bwk.ThompsonSampling("updated"),  # for comparison: its guarantee is only Bayesian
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
    "default": [
        *(handover(**changes) for changes in ({}, {"explore": 0.25}, {"change": None}, {"wait": 0})),
        bwk.recommended.stochastic,
        bwk.recommended.adversarial,
    ],
}
GROUPS = {"stochastic": [awkward_instances], "default": [awkward_instances, unrelated_sequences, levels]}


def compare(setting):
    groups = {f.__name__: list(f()) for f in (stochastic_instances, *GROUPS.get(setting, [sequences]))}
    best = {name: np.array([[bwk.benchmark(x).value] for x in group]) for name, group in groups.items()}
    print(f"{setting}: on {' and '.join(groups)}, the mean score, the mean worst run, and the worst run")
    replicas = REPLICAS[setting]
    for candidate in CANDIDATES[setting]:
        for name, group in groups.items():
            runs = [bwk.simulate(candidate, x, replicas, rng=k, workers=1) for k, x in enumerate(group)]
            scores = [each.totals for each in runs] / best[name]
            print(f"{scores.mean():.3f} {scores.min(axis=1).mean():.3f} {scores.min():.3f} | ", end="")
        print(candidate, flush=True)


def agents(path, horizon=100_000):
    """The table's rounds, resampled, at $0.005 and 10 seconds a round."""
    with open(path, newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: (row["run"], row["task"], row["arm"]))
    cells = np.array([[row["solved"], row["usd"], row["api_seconds"]] for row in rows], float)
    cells = cells.reshape(-1, len({row["arm"] for row in rows}), 3)
    budget, costs = [0.005 * horizon, 10 * horizon], cells[:, :, 1:]
    return bwk.Stochastic(cells[:, :, 0], costs, budget, horizon, max_cost=costs.max(axis=(0, 1)))


def catalog(paths):
    for instance in [instances.lognormal(), *map(agents, paths)]:
        best = bwk.lp_bound(instance)
        print(f"{instance}: OPT_LP = {best.value:,.0f}")
        for name, entry in bwk.ALGORITHMS.items():
            if entry.preview:
                continue
            runs = bwk.simulate(entry.build(best), instance, 40, rng=0, workers=1)
            print(f"{runs.mean:10,.0f} ± {runs.standard_error:5,.0f}  {name}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["catalog"]:
        catalog(sys.argv[2:])
    else:
        for setting in sys.argv[1:] or CANDIDATES:
            compare(setting)
