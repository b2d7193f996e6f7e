"""What algorithms hand to their parts, and what they take from their arguments."""

from __future__ import annotations

import copy
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.learners.duals import start_dual
from bwk_ref.learners.regression import start_oracle
from bwk_ref.model import Array, Matrix
from proofs_check.claims.foundations.compare import on_valid_input, same
from proofs_check.faults import misinformed, scaled
from proofs_check.framework.claim import Claim, Inequality

Wrap = Callable[[Any], Any]


class _Careless:
    """A user's dual or oracle. It asks a built-in one, keeps what it is handed, and overwrites it later."""

    def __init__(self, factory: Any, problem: bwk.Problem, rng: np.random.Generator) -> None:
        self.part, self.kept = factory(problem, rng), list[Array]()

    def _told(self, method: str, *args: Any) -> Any:
        if any((array != -7).any() for array in self.kept):
            raise ValueError("an array that it was handed has changed")
        answer = np.array(getattr(self.part, method)(*args)).tolist()
        self.kept = self.kept[-4:] + [arg for arg in args if isinstance(arg, np.ndarray)]
        for array in self.kept:
            array[:] = -7
        return answer

    def act(self) -> Any:
        return self._told("act")

    def observe(self, cost: Array) -> None:
        self._told("observe", cost)

    def forced(self) -> None:
        self._told("forced")

    def predict(self, context: Array) -> Any:
        return self._told("predict", context)

    def update(self, context: Array, arm: int, outcome: Array) -> None:
        self._told("update", context, arm, outcome)


@dataclass
class _Wild:
    answer: Matrix

    def predict(self, context: Array) -> Matrix:
        return self.answer

    def update(self, context: Array, arm: int, outcome: Array) -> None:
        pass


@on_valid_input
def own_parts(wrap: Wrap, rng: np.random.Generator, **options: Any) -> Iterator[Inequality]:
    table, seed = (rng.random((4, 3)), rng.random((4, 3, 2))), rng.integers(2**62)
    given = bwk.Stochastic(
        *table, [15, 30], 150, contexts=[0, 1, 0, 1], plan=[[0, 0.1], [0.2, 0.3]], **options
    )
    dual = bwk.Uncapped() if given.problem.soft.any() else bwk.Capped()
    theirs = bwk.LagrangeCBwLC(partial(_Careless, bwk.Ridge()), partial(_Careless, wrap(dual)))
    found, right = (bwk.run(policy, given, seed, engine="python") for policy in (theirs, bwk.LagrangeCBwLC()))
    yield same([*found.arms, *found.spent], [*right.arms, *right.spent], "the same run")
    q = start_dual(partial(_Careless, dual), given.problem, rng).act()
    yield same(q, [0, 0], "a price for each resource")
    wild, refunds = rng.uniform(-3, 3, (3, 3)), given.problem.soft | (given.problem.refill > 0)
    wild[0] = -3
    oracle = start_oracle(lambda *_: _Wild(wild), given.problem, rng)
    yield same(oracle.predict(np.ones(2)), wild.clip([0, *-1.0 * refunds], 1), "predictions are clipped")


@on_valid_input
def inner_problems(wrap: Wrap, rng: np.random.Generator, **options: Any) -> Iterator[Inequality]:
    told: list[bwk.Problem] = []

    def inner(problem: bwk.Problem, rng: np.random.Generator) -> Any:
        told.append(problem)
        return bwk.Fixed([1, 0, 0])(problem, rng)

    made = partial(bwk.Stochastic, rng.random((2, 2)), rng.random((2, 2, 2)), [40, 80], 100, stop="overdraw")
    plain, shown, xi = made().problem, made(**options).problem, [0.5, 0.25, 0.25]
    for policy, right in (
        (bwk.Handover(inner, inner), [plain, plain]),
        (bwk.AugmentedFull(xi, worst_case=inner), [plain]),
        (bwk.AugmentedBandit(xi, 0.75, worst_case=inner), [replace(plain, budget=10, stop="strict")]),
    ):
        told.clear()
        wrap(policy)(shown, rng)
        yield Inequality.true(told == right and told[0].schedule is None, "the problem", note=f"{told}")


@on_valid_input
def configurations(wrap: Wrap, rng: np.random.Generator) -> Iterator[Inequality]:
    instance, seed = bwk.Stochastic(rng.random((4, 2)), rng.random((4, 2, 2)), 30, 60), rng.integers(2**62)
    makers: list[Any] = [bwk.Fixed, bwk.AugmentedFull, bwk.AugmentedBandit]
    makers += [lambda x: bwk.CheckAndSwitch(x, x[:2]), lambda x: bwk.ThompsonSampling(prices=x[:2])]
    for make in makers:
        x = np.array([0.5, 0.375, 0.125])
        config, right = wrap(make)(x), make(x.tolist())
        x[:] = x[::-1].copy()
        arms = (bwk.run(each, instance, seed, engine="python").arms for each in (config, right))
        yield same(next(arms), next(arms), "a later change to an argument changes nothing")
        yield Inequality.true(len({config, right}) == 1, "equal arguments give equal configurations")
    policy = bwk.LagrangeBwK()(instance.problem, rng)
    policy.act(), policy.observe(0, 1.0, np.array([0.5, 0.25]))
    copies = [copy.deepcopy(policy), pickle.loads(pickle.dumps(policy)), policy]
    for each in copies:
        each.act(), each.observe(1, 0.5, np.array([0.25, 1.0]))
    yield same([each.act() for each in copies], [policy.act()] * 3, "a copy of a policy carries on alike")


def _sharing(make: Any) -> Any:
    return lambda x: lambda problem, rng: make(x)(problem, rng)


@on_valid_input
def market_names(wrap: Wrap, rng: np.random.Generator) -> Iterator[Inequality]:
    made, x, values = bwk.instances, wrap([0.25, 0.5]), ([0.5], 1, 9)
    prices, bids = ("price 0.25", "price 0.5"), ("bid 0.25 × value", "bid 0.5 × value")
    for market, arms, resources in (
        (made.dynamic_pricing(x, *values), prices, ("items",)),
        (made.dynamic_procurement(x, *values), prices, ("money",)),
        (made.bidding("first-price", x, [1], *values), bids, ("money",)),
        (made.auto_bidding(multipliers=x), bids, ("money", "roi")),
    ):
        found = market.arm_names[:-1], market.resource_names
        yield Inequality.true(found == (arms, resources), "the names", note=f"{found}")


def _same(subject: Any) -> Any:
    return subject


CLAIMS = [
    Claim(
        "prices.own-parts",
        "A user's dual and oracle give the run that the built-in ones give, though they keep and overwrite "
        "the arrays that they are handed. Predictions are clipped. The control's step is a fifth larger.",
        own_parts,
        subject=_same,
        control=partial(scaled, eta=1.2),
        evidence="exact",
        cases=[{}, {"refill": [0.0625, 0]}, {"refill": 0.25, "max_cost": 24}, {"soft": [False, True]}],
    ),
    Claim(
        "model.inner-problems",
        "A policy inside Handover or an augmented algorithm is told the classical problem, or its share of "
        "it, whatever else the instance shows. The control's horizon is a round longer.",
        inner_problems,
        subject=_same,
        control=partial(misinformed, horizon=lambda T: T + 1),
        evidence="exact",
        cases=[{}, {"contexts": [[2, 3], [1, 5]], "preview": True, "plan": [[0.4, 0.8]]}],
    ),
    Claim(
        "inputs.configurations",
        "A configuration keeps the values of its arguments, and a policy can be copied in mid-run. The "
        "control reads its argument when the run starts.",
        configurations,
        subject=_same,
        control=_sharing,
        evidence="exact",
    ),
    Claim(
        "instances.names",
        "A market's arms are named for their prices or bids, by which labelled mixtures are lined up. The "
        "control has them in reverse.",
        market_names,
        subject=_same,
        control=lambda x: x[::-1],
        evidence="exact",
    ),
]
