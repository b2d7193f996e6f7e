"""Each ready-made instance against its definition, which is written here one buyer or one round at a time."""

from __future__ import annotations

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import bwk_ref as bwk
from proofs_check.claims.foundations.compare import fresh, on_valid_input, same
from proofs_check.claims.foundations.draws import frequencies, uncorrelated
from proofs_check.framework.claim import Claim, Inequality, round_off

Outcome = tuple[Any, ...]
"""A weight, or the length of a phase; each arm's reward; each arm's costs; and a label if there are any."""
Definition = tuple[list[Outcome], dict[str, Any]]
"""The outcomes; and the budget, the horizon of an i.i.d. instance, and the options."""
NOISE = list(itertools.product((0.1, -0.1), repeat=2))


def dynamic_pricing(prices: Any, values: Any, weights: Any = None, **rest: Any) -> Definition:
    sales = ([float(value >= price) for price in prices] for value in values)
    chances = weights or [1] * len(values)
    return [(w, np.multiply(sold, prices), sold) for w, sold in zip(chances, sales, strict=True)], rest


def dynamic_procurement(prices: Any, values: Any, weights: Any = None, **rest: Any) -> Definition:
    deals = ([float(value <= price) for price in prices] for value in values)
    chances = weights or [1] * len(values)
    return [(w, items, np.multiply(items, prices)) for w, items in zip(chances, deals, strict=True)], rest


def bidding(
    auction: str, multipliers: Any, values: Any, rival_bids: Any, weights: Any, **rest: Any
) -> Definition:
    def outcome(bid: float, value: float, rival: float) -> tuple[float, float]:
        price = {"first-price": bid, "second-price": rival}[auction]
        return (0, 0) if bid < rival else (value - price, price)

    auctions = zip(weights, values, rival_bids, strict=True)
    return [(w, *np.transpose([outcome(m * v, v, b) for m in multipliers])) for w, v, b in auctions], rest


def single_product(stock: float, horizon: int) -> Definition:
    demand = {0: 1, 29.9: 0.8, 34.9: 0.6, 39.9: 0.3, 44.9: 0.1}
    buyers = (-np.diff([*demand.values(), 0])).tolist()
    rest = {"budget": stock * horizon, "horizon": horizon, "max_reward": 44.9}
    return dynamic_pricing(list(demand)[1:], list(demand), buyers, **rest)


def own_resources(d: int, budget: int) -> Definition:
    costs = [[i == j for j in range(d)] for i in range(d)]
    return [(1, [1] * d, costs)], {"budget": budget, "horizon": d * budget, "value": d * budget}


def two_prices(epsilon: float, rho: float, horizon: int) -> Definition:
    rich, B = epsilon * rho, rho * horizon
    rest = {"budget": B, "horizon": horizon, "value": epsilon * B * (2 - epsilon - rho) / (1 - rich)}
    return [(rich, [epsilon, 1], [1, 1]), (1 - rich, [epsilon, 0], [1, 0])], rest


def two_offers(rho: float, horizon: int) -> Definition:
    rest = {"budget": rho * horizon, "horizon": horizon, "value": (2 - rho) * rho * horizon}
    return [(rho, [1, 1], [0, 1]), (1 - rho, [0, 1], [0, 1])], rest


def auto_bidding(
    rho: float = 0.25,
    roi: float = 1.75,
    horizon: int = 100_000,
    values: Any = None,
    rival_bids: Any = None,
    multipliers: Any = None,
) -> Definition:
    grid = [k / 40 for k in range(1, 40, 2)]
    pairs = list(zip(values, rival_bids, strict=True) if values else itertools.product(grid, grid))
    outcomes: list[Outcome] = []
    for value, rival in pairs:
        wins = [m * value >= rival for m in multipliers] if multipliers else [True]
        outcomes.append((1, np.multiply(wins, value), np.outer(wins, [rival, roi * rival - value])))
    most = np.max([[value, rival, abs(roi * rival - value)] for value, rival in pairs], axis=0)
    most[most == 0] = 1
    rest = {"budget": [rho * horizon, 0], "horizon": horizon, "max_reward": most[0], "max_cost": most[1:]}
    return outcomes, {**rest, "soft": [False, True], "preview": not multipliers}


def routing(rho: float = 0.1, floor: float = 0.8, horizon: int = 100_000) -> Definition:
    """Of 20 equally likely requests of each difficulty, a model answers the easiest so many."""
    kinds = {"easy": (0.5, 16, 18, 19), "middling": (0.3, 8, 15, 18), "hard": (0.2, 2, 7, 16)}
    outcomes: list[Outcome] = []
    for (label, (share, *solved)), request in itertools.product(kinds.items(), range(20)):
        right = [request < count for count in solved]
        costs = [[price, floor - each] for price, each in zip((0.002, 0.05, 1), right, strict=True)]
        outcomes.append((share, right, costs, label))
    return outcomes, {"budget": [rho * horizon, 0], "horizon": horizon, "soft": [False, True]}


def refilling(horizon: int = 100_000) -> Definition:
    rest = {"budget": 0, "horizon": horizon, "refill": 0.25, "max_cost": 1.25}
    return [(1, [0.9 + a, 0.6 + b], [1.25, 0.5]) for a, b in NOISE], rest


def allocation(horizon: int = 100_000) -> Definition:
    rest = {"budget": horizon / 5, "horizon": horizon, "preview": True}
    return [(1, [cents / 100], [1]) for cents in range(5, 100, 10)], rest


def two_contexts(horizon: int = 100_000) -> Definition:
    means = enumerate([(0.9, 0.1), (0.1, 0.5)])
    outcomes = [(1, [x + a, y + b], [1, 1], label) for label, (x, y) in means for a, b in NOISE]
    return outcomes, {"budget": 3 * horizon / 4, "horizon": horizon}


def greedy_trap(horizon: int = 100_000) -> Definition:
    rest = {"budget": 3 * horizon / 4, "horizon": horizon}
    return [(1, [0.4 + a, 0.9 + b], [0.5, 0.5], 0) for a, b in NOISE], rest


def roi(horizon: int = 100_000) -> Definition:
    return [(1, [1, 0], [0.1 + a, b - 0.1]) for a, b in NOISE], {
        "budget": 0,
        "horizon": horizon,
        "soft": True,
    }


def one_cheap_arm(arms: int, cheap: int, budget: float, horizon: int, cost: float = 0.5) -> Definition:
    """The means of its coins."""
    costs = [cost * (1 - (i == cheap) * math.sqrt(min(arms / budget, 1)) / 16) for i in range(arms)]
    return [(1, [1] * arms, costs)], {"budget": budget, "horizon": horizon, "coins": True}


def late_cost(preview: bool = False, horizon: int = 100_000) -> Definition:
    rest = {"budget": horizon / 2, "soft": True, "preview": preview}
    return [(math.ceil(9 * horizon / 10), [1], [0.5]), (math.floor(horizon / 10), [1], [1])], rest


def drifting(plan: Any = None, horizon: int = 1_000_000) -> Definition:
    halves = (math.ceil(horizon / 2), [0.5, 0.1], [1, 1]), (math.floor(horizon / 2), [0.5, 0.9], [1, 1])
    return list(halves), {"budget": horizon / 2, "plan": plan}


def phases(lengths: Any, rewards: Any, costs: Any, **rest: Any) -> Definition:
    return list(zip(lengths, rewards, costs, strict=True)), rest


def cliff(budget: int) -> Definition:
    return [(budget - 2, [0], [1]), (2 * budget - (budget - 2), [1], [0])], {"budget": budget}


def double_cliff(budget: int) -> Definition:
    barren = [(budget - 2, [0, 0], [1, 0]), (budget - 2, [0, 0], [0, 1])]
    return [*barren, (4 * budget - 2 * (budget - 2), [1, 1], [0, 0])], {"budget": budget}


def late_reward(horizon: int) -> Definition:
    early = round(horizon * 0.55)
    return [(early, [0.05, 0], [1, 0]), (horizon - early, [0, 1], [0, 1])], {"budget": horizon / 2}


def rising_phases(k: int, last: int, epsilon: float, budget: int) -> Definition:
    paying = {j: [i == j <= last for i in range(1, k + 1)] for j in range(1, k + 1)}
    return [(budget, np.multiply(on, epsilon ** (k - j)), on) for j, on in paying.items()], {"budget": budget}


def late_switch(rho: float, epsilon: float, horizon: int, switch: bool = True) -> Definition:
    late = round(rho * horizon) * switch
    return [(horizon - late, [epsilon, 0], [rho, 0]), (late, [0, 1], [0, 1])], {"budget": rho * horizon}


def rising_rewards(n: int, last: int, budget: int, **rest: Any) -> Definition:
    return [(budget, [k / n if k <= last else 0], [1]) for k in range(1, n + 1)], {"budget": budget, **rest}


def halving(coins: Any, length: int, norm: float = math.inf) -> Definition:
    """Arms and resources are words of k bits. A coin retires the resources that have it for their bit."""
    words = list(itertools.product((0, 1), repeat=len(coins)))
    active, outcomes = set(words), list[Outcome]()
    for i, coin in enumerate(coins):
        costs = [[resource in active and resource[i] == arm[i] for resource in words] for arm in words]
        outcomes.append((length, [1] * len(words), costs))
        active -= {resource for resource in words if resource[i] == coin}
    return outcomes, {"budget": length * len(words) ** (1 / norm), "norm": norm}


def _arguments(rng: np.random.Generator) -> list[tuple[Callable[..., Definition], dict[str, Any]]]:
    """Amounts are eighths, so that prices meet values and bids meet bids."""

    def eighths(*shape: int, most: int = 8) -> Any:
        return (rng.integers(most + 1, size=shape) / 8).tolist()

    T, B, k = (int(rng.integers(*span)) for span in ((50, 100), (3, 20), (2, 5)))
    (rho, epsilon), last = rng.uniform(0.1, 0.6, 2).tolist(), int(rng.integers(1, k + 1))
    overdraw = {"budget": B, "stop": "overdraw"}
    market = {**overdraw, "horizon": T, "max_reward": 2, "values": eighths(12, most=16), "max_cost": 2}
    weights, rivals = {"weights": rng.random(12).tolist()}, {"rival_bids": eighths(12)}
    auctions = {"rho": rho, "roi": 1 + epsilon, "horizon": T, "values": market["values"], **rivals}
    shades = {"multipliers": [0.5, 1, 0.25, 0]}
    return [
        *(
            (posted, {**market, "prices": eighths(4, most=16), **more})
            for posted in (dynamic_pricing, dynamic_procurement)
            for more in ({}, weights)
        ),
        *(
            (bidding, {**market, **weights, **rivals, **shades, "auction": auction})
            for auction in ("first-price", "second-price")
        ),
        (single_product, {"stock": rho, "horizon": T}),
        (own_resources, {"d": k, "budget": B}),
        (two_prices, {"epsilon": epsilon, "rho": rho, "horizon": T}),
        (two_offers, {"rho": rho, "horizon": T}),
        (auto_bidding, auctions),
        (auto_bidding, {**auctions, "multipliers": [0.5, 1, 2]}),
        (auto_bidding, {"values": [0], "rival_bids": [0]}),
        (routing, {"rho": rho, "floor": epsilon, "horizon": T}),
        *(
            (each, {"horizon": T})
            for each in (refilling, allocation, two_contexts, greedy_trap, roi, drifting)
        ),
        (one_cheap_arm, {"arms": k, "cheap": last - 1, "budget": B + 2, "horizon": T}),
        (one_cheap_arm, {"arms": 5, "cheap": last, "budget": 2, "horizon": T, "cost": rho}),
        (late_cost, {"preview": True, "horizon": T}),
        (drifting, {"plan": [0.25, 0.75], "horizon": 2 * T}),
        (phases, {"lengths": [k, 0, T], "rewards": eighths(3, 2), "costs": eighths(3, 2, 2), **overdraw}),
        *((each, {"budget": B}) for each in (cliff, double_cliff)),
        (late_reward, {"horizon": T}),
        (rising_phases, {"k": k, "last": last, "epsilon": epsilon, "budget": B}),
        *(
            (late_switch, {"rho": rho, "epsilon": epsilon, "horizon": T, **s})
            for s in ({}, {"switch": False})
        ),
        (rising_rewards, {"n": k, "last": last, **overdraw}),
        *(
            (halving, {"coins": rng.integers(2, size=k).tolist(), "length": B, **p})
            for p in ({}, {"norm": 3})
        ),
    ]


def _law(weights: Any, rows: Any) -> Any:
    """The distinct rows, sorted, each with its chance. Rounding joins those that differ by round-off."""
    law: Counter[tuple[float, ...]] = Counter()
    for weight, row in zip(weights, (np.round(rows, 9) + 0.0).tolist(), strict=True):
        law[tuple(row)] += weight / sum(weights)
    return [(*row, chance) for row, chance in sorted(law.items())]


def _agrees(name: str, made: Any, definition: Definition) -> Iterator[Inequality]:
    outcomes, rest = definition
    weights, rewards, costs, *labels = zip(*outcomes, strict=True)
    table = np.column_stack([rewards, np.reshape(costs, (len(costs), -1))])
    d, iid = table.shape[1] // len(rewards[0]) - 1, "horizon" in rest
    kind = (bwk.Bernoulli if "coins" in rest else bwk.Stochastic) if iid else bwk.Adversarial
    has = {"contexts": labels, "refills": "refill" in rest} | {
        k: rest.get(k) for k in ("soft", "preview", "plan")
    }
    found = type(made), made.horizon, made.problem.stop, made.problem.norm, set(made.features)
    right: Any = (
        kind,
        rest.get("horizon", sum(weights)),
        rest.get("stop", "strict"),
        rest.get("norm", math.inf),
    )
    right += ({feature for feature, on in has.items() if on},)
    yield Inequality.true(found == right, f"{name}: its model", note=f"{found}, not {right}")
    for key, default in {"budget": 0, "max_cost": 1, "refill": 0, "soft": False, "max_reward": 1}.items():
        amounts = np.full(() if key == "max_reward" else d, rest.get(key, default), float)
        yield same(getattr(made, key), amounts, f"{name}: its {key}", round_off(1, abs(amounts).max()))
    r, c = (made._rewards, made._costs) if iid else made.outcomes()
    rows = np.column_stack([r[:, :-1] * made.max_reward, (c[:, :-1] * made.cost_unit).reshape(len(c), -1)])
    if not iid:
        yield same(rows, table.repeat(weights, axis=0), f"{name}: its rounds", round_off(1))
    else:
        if labels:
            table = np.column_stack([table, np.unique(labels[0], return_inverse=True)[1]])
            rows = np.column_stack([rows, made._contexts])
        chances = np.ones(len(rows)) if made._weights is None else made._weights
        yield same(_law(chances, rows), _law(weights, table), f"{name}: the law of a round", 2e-9)
    if rest.get("plan"):
        yield same(made.problem.plan[:, 0], rest["plan"], f"{name}: its plan", round_off(1))
    if "value" in rest:
        yield same(bwk.lp_bound(made).value, rest["value"], f"{name}: its value", 1e-8 * made.horizon)


@on_valid_input
def definitions(
    build: Callable[..., bwk.Instance], rng: np.random.Generator, defaults: bool = False
) -> Iterator[Inequality]:
    calls = _arguments(rng)
    names = {name for name, each in vars(bwk.instances).items() if inspect.isfunction(each)}
    missing = names - {"lognormal", *(define.__name__ for define, _ in calls)}
    yield Inequality.true(not missing, "every ready-made instance has a definition here", note=f"{missing}")
    if defaults:
        plain = (
            auto_bidding,
            routing,
            refilling,
            allocation,
            two_contexts,
            greedy_trap,
            roi,
            late_cost,
            drifting,
        )
        calls = [(define, {}) for define in plain]
    for define, arguments in calls:
        yield from _agrees(define.__name__, build(define.__name__, **arguments), define(**arguments))


LOG_MEANS = np.array([0.9, 1.2, 0.1, 0.4, 0.8, 0.6, 1.2, 0.5])
"""Of the four rewards, and of the four costs."""


@on_valid_input
def lognormal(
    make: Callable[..., bwk.Sampled], rng: np.random.Generator, horizon: int
) -> Iterator[Inequality]:
    from scipy.integrate import quad
    from scipy.special import ndtr

    def above(x: Any, mu: Any) -> Any:
        """The chance that a fifth of the log-normal exceeds x."""
        return ndtr((mu - np.log(5 * x)) / 0.5)

    published, instance = make(), make(horizon / 4, horizon, stop="overdraw")
    sizes = [[*each.budget, each.horizon, each.problem.stop == "strict"] for each in (published, instance)]
    yield same(sizes, [[5_000, 50_000, True], [horizon / 4, horizon, False]], "the budget and the horizon")
    (r, c), means = published.means(), [quad(above, 0, 1, (mu,), epsabs=1e-10)[0] for mu in LOG_MEANS]
    yield same([*r[:-1], *c[:-1, 0]], means, "the means, by integration", 1e-8)
    met = instance.draw(rng)
    draws, levels = np.hstack([met.rewards[:, :-1], met.costs[:, :-1, 0]]), [0.1, 0.2, 0.3, 0.45, 0.7, 1]
    counts = [(draws >= level).sum(axis=0) for level in levels]
    yield frequencies(counts, horizon, above(np.array(levels)[:, None], LOG_MEANS), "the distributions")
    yield uncorrelated(draws[:30_000] > np.exp(LOG_MEANS) / 5, 0.5, "all draws are uncorrelated")


def _shipped(name: str, **arguments: Any) -> Any:
    return getattr(bwk.instances, name)(**arguments)


def _losing_ties(name: str, **arguments: Any) -> Any:
    ties = {"rival_bids": np.add(arguments["rival_bids"], 1e-12)} if name == "bidding" else {}
    return _shipped(name, **arguments | ties)


def _lower(*args: Any, **options: Any) -> bwk.Sampled:
    instance = bwk.instances.lognormal(*args, **options)
    sample = instance._sampler
    instance._sampler = lambda rng, size: tuple(np.power(sample(rng, size), 1.02))
    return instance


CLAIMS = [
    Claim(
        "instances.definitions",
        "Every ready-made market, sequence and lower bound has the outcomes, chances, budget and options of "
        "its definition, at random arguments and at its defaults. The markets in which a mixture beats every "
        "arm have their papers' values. In the control, a bid that matches its rival's loses.",
        definitions,
        subject=_shipped,
        control=_losing_ties,
        source="the instances' papers",
        evidence="pathwise",
        **fresh(6, {}, listed=[{"defaults": True}]),
    ),
    Claim(
        "instances.lognormal",
        "`lognormal` draws independent log-normals with the paper's parameters and cap, and states their "
        "means. The control's draws are raised to the power 1.02.",
        lognormal,
        subject=bwk.instances.lognormal,
        control=_lower,
        source="Drago, Celli and Eliáš 2024, §5",
        cases=[{"horizon": 300_000}],
    ),
]
