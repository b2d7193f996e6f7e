"""Each name on the command line stands for the configuration that the documentation gives it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import bwk_ref as bwk
from bwk_ref.catalog import Entry
from bwk_ref.learners.scale_free import NormPrices
from bwk_ref.model import contract
from proofs_check.claims.foundations.compare import on_valid_input
from proofs_check.framework.claim import Claim, Inequality

UNADVISED = {
    "recommended-default": bwk.recommended.Default(),
    "recommended-stochastic": bwk.BernsteinUCB(),
    "recommended-adversarial": bwk.ScaledLagrangeBwK(8, bwk.GradientDescent(scale=0.25)),
    "recommended-full": bwk.LagrangeBwK(bwk.AdaHedge(), bwk.GradientDescent(scale=0.5)),
    "lagrange": bwk.LagrangeBwK(bwk.Exp3P(), bwk.Hedge()),
    "lagrange-ix": bwk.LagrangeBwK(bwk.Exp3IX(), bwk.Hedge()),
    "lagrange-full": bwk.LagrangeBwK(bwk.Hedge(), bwk.Hedge()),
    "primal-dual": bwk.PrimalDualBwK(),
    "ucb-bwk": bwk.UCBBwK(),
    "thompson": bwk.ThompsonSampling("fixed"),
    "thompson-updated": bwk.ThompsonSampling("updated"),
    "random-guess": bwk.RandomGuess(),
    "vector-costs": bwk.VectorCosts(),
    "vector-bwk-guess": bwk.VectorBwK(opt=None),
    "dual-descent": bwk.DualDescent(bwk.Uncapped()),
    "lagrange-cbwlc": bwk.LagrangeCBwLC(bwk.Ridge()),
    "refill-primal-dual": bwk.LagrangeCBwLC(dual=bwk.Capped()),
    "soft-uncapped": bwk.LagrangeCBwLC(dual=bwk.Uncapped()),
    "sliding-window": bwk.SlidingWindow(),
    "ucb1": bwk.BudgetBlind(bwk.UCB1()),
}
COMPARED = {"lagrange", *(name for name in UNADVISED if name.startswith("recommended"))}
"""By `bwk-ref run`, when no algorithm is named."""
MADE_FOR = {"dual-descent": {"preview"}, "lagrange-cbwlc": {"contexts", "refills", "soft"}}


def _advised(mixture: Any, opt: float, prices: Any) -> dict[str, Any]:
    """From advice in the model's units."""
    return {
        "fixed": bwk.Fixed(mixture),
        "augmented-full": bwk.AugmentedFull(mixture, budgets="virtual"),
        "augmented-split": bwk.AugmentedFull(mixture, budgets="split"),
        "augmented-bandit": bwk.AugmentedBandit(mixture),
        "vector-bwk": bwk.VectorBwK(opt),
        "vector-bwk-stochastic": bwk.StochasticVectorBwK(opt),
        "check-and-switch": bwk.CheckAndSwitch(mixture, prices),
        "soft-capped": bwk.LagrangeCBwLC(dual=bwk.Capped(margin=1 / max(1, sum(prices)))),
    }


def _instance(budget: Any = (2**14, 2**18), **options: Any) -> bwk.Stochastic:
    """A model unit is 8 of reward, and 4 and 64 of the resources. Powers of 2 convert without round-off."""
    table = [[8, 2]], [[[4, 1], [1, 16]]]
    return bwk.Stochastic(*table, budget, 2**14, max_reward=8, max_cost=[4, 16], **options)


@on_valid_input
def names(catalog: Mapping[str, Entry], rng: np.random.Generator, price: float) -> Iterator[Inequality]:
    instance, mixture = _instance(preview=True), np.array([0.25, 0.125, 0.625])
    advice = bwk.Optimum(instance, 24_000.0, mixture, price * np.array([2, 0.25]), instance.horizon)
    advised = _advised(mixture, 3_000.0, [price, 2 * price])
    yield Inequality.true(catalog.keys() == (UNADVISED | advised).keys(), "these are all the names")
    for name, right in (UNADVISED | advised).items():
        entry = catalog[name]
        yield Inequality.true(
            (found := entry.build(advice)) == right, f"{name}: what it builds", note=f"{found}"
        )
        full = contract.start(found, instance.problem, rng).full
        tags = entry.feedback == "full", entry.advised, entry.default, entry.preview, set(entry.made_for)
        facts = full, name in advised, name in COMPARED, name == "dual-descent", MADE_FOR.get(name, set())
        yield Inequality.true(tags == facts, f"{name}: what it is said to need", note=f"{tags}, not {facts}")
    for options, right in DEFAULT:
        instance = _instance(**options)
        chosen = bwk.recommended.default.choose(instance.problem)
        yield Inequality.true(chosen == right, "the default's choice", note=f"{chosen} for {options}")
        playing: Any = contract.start(bwk.recommended.default, instance.problem, rng)
        fields = vars(playing.policy).items() >= vars(right).items()
        yield Inequality.true(isinstance(playing.policy, type(right)) and fields, "is what it plays")


BLIND: Any = {"explore": 1, "revisit": 0.5, "change": 4}
DEFAULT: list[tuple[dict[str, Any], Any]] = [
    ({}, bwk.Handover(bwk.OptimisticLagrange(**BLIND, wait=15), bwk.recommended.adversarial)),
    ({"preview": True}, bwk.DualDescent(bwk.ScaleFree())),
    ({"preview": True, "plan": [[1, 16]]}, bwk.DualDescent(bwk.ScaleFree())),
    ({"preview": True, "norm": 2}, bwk.DualDescent(NormPrices())),
    ({"plan": [[1, 16]]}, bwk.OptimisticLagrange(**BLIND | {"revisit": 3})),
    ({"plan": [[1, 16]], "norm": 2}, bwk.OptimisticLagrange(NormPrices(), **BLIND | {"revisit": 3})),
    ({"plan": [[1, 16]], "contexts": [0]}, bwk.OptimisticLagrange(revisit=3)),
    ({"norm": 2}, bwk.OptimisticLagrange(NormPrices(), **BLIND)),
    ({"contexts": [0]}, bwk.OptimisticLagrange()),
    *((options, bwk.OptimisticLagrange(**BLIND)) for options in ({"refill": 1}, {"soft": True})),
]

CLAIMS = [
    Claim(
        "catalog.names",
        "Each name of an algorithm builds its documented configuration, with advice converted to the model's "
        "units, and is rightly tagged as advised or not and with its feedback. The default picks what its "
        "page says. In the control, `vector-bwk` is told the optimum in the user's units.",
        names,
        subject=bwk.ALGORITHMS,
        control=bwk.ALGORITHMS
        | {"vector-bwk": replace(bwk.ALGORITHMS["vector-bwk"], build=lambda best: bwk.VectorBwK(best.value))},
        evidence="exact",
        cases=[{"price": 1.0}, {"price": 0.125}],
    )
]
