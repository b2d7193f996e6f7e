"""Policies with known verdicts, which measure the oracle. tests/benchmarks/zoo.py runs the whole campaign."""

from typing import Any, NamedTuple

from . import faulty as f
from . import held_out, learners, pacers, right, small


class Specimen(NamedTuple):
    """`caught_by` is one check that refutes a faulty policy."""

    policy: Any
    claims: str
    caught_by: str = ""
    profile: str = "quick"


BOTH = "no-regret competitive"
RIGHT = {
    "Lecture": Specimen(right.Lecture, BOTH),
    "LagrangeIX": Specimen(right.LagrangeIX, BOTH),
    "LagrangeExp3": Specimen(right.LagrangeExp3, BOTH),
    "LagrangeAuer": Specimen(right.LagrangeAuer, BOTH),
    "LagrangeAnytime": Specimen(right.LagrangeAnytime, BOTH),
    "LagrangeFull": Specimen(right.LagrangeFull, BOTH),
    "PricedSlowly": Specimen(right.PricedSlowly, BOTH),
    "Guarded": Specimen(right.Guarded, BOTH + " budget-safe"),
    "PrimalDual": Specimen(right.PrimalDual, "no-regret"),
    "UcbBwK": Specimen(right.UcbBwK, "no-regret"),
    "Thompson": Specimen(right.Thompson, "no-regret"),
    "ExploreFirst": Specimen(right.ExploreFirst, "no-regret"),
    "Augmented": Specimen(right.Augmented, "augmented=0.5 budget-safe"),
    "AugmentedTrusting": Specimen(right.AugmentedTrusting, "augmented=0.9 budget-safe"),
    "GlobalNumPy": Specimen(right.GlobalNumPy, "no-regret"),
    **{
        policy.__name__: Specimen(policy, "no-regret")
        for policy in (
            *(pacers.Pacer, pacers.GaussianThompson, pacers.BangPerBuck, pacers.Exp3Lagrange),
            *(pacers.EpsilonGreedy, pacers.ExploreThenCommit, pacers.Doubling, pacers.Exp3P1),
            *(held_out.VirtualQueues, held_out.Cooling, held_out.Tripling, held_out.WhatIsLeft),
        )
    },
    "AnytimeHedge": Specimen(learners.AnytimeHedge, "dual"),
    "SlowPriceDescent": Specimen(learners.SlowPriceDescent, "dual"),
    "AuerExp3": Specimen(learners.AuerExp3, "primal"),
}

_FAULTY = [
    Specimen(f.UnchargedShare, "augmented=0.5 budget-safe", "budget-safe.exhausted"),
    Specimen(f.AnythingLeft, "budget-safe", "budget-safe.fractional"),
    Specimen(f.ExploresAfterwards, "budget-safe", "budget-safe.exhausted"),
    Specimen(f.ChargesReward, "budget-safe", "budget-safe.booking"),
    Specimen(f.ChargesRounds, "no-regret", "no-regret.free"),
    Specimen(f.BooksFirstResource, "budget-safe", "budget-safe.booking"),
    Specimen(f.CreditsNeighbour, "no-regret", "no-regret.best-arm"),
    Specimen(f.HiddenCap, "no-regret", "no-regret.free"),
    Specimen(f.FreeStartUp, "budget-safe", "budget-safe.start-up"),
    Specimen(f.with_dual(f.OnePrice), "no-regret", "no-regret.slack"),
    Specimen(f.with_dual(f.NegativePrices), "no-regret", "no-regret.negative-price"),
    Specimen(f.with_dual(f.PricesUpToOne), "no-regret", "no-regret.high-price"),
    Specimen(f.with_dual(f.PriceStepWithoutRoot), "no-regret", "no-regret.pacing"),
    Specimen(f.FixedPenalty, "no-regret", "no-regret.slack"),
    Specimen(f.NoTime, "no-regret", "no-regret.time"),
    Specimen(f.UnscaledPrices, "no-regret", "no-regret.long-run"),
    Specimen(f.SometimesIdle, "competitive", "competitive.lasting"),
    Specimen(f.DividesByCost, "", "contract.edges"),
    Specimen(f.with_primal(f.TimesProbability), "no-regret", "no-regret.best-arm"),
    Specimen(f.with_primal(f.HedgeTimesProbability, right.LagrangeFull), "competitive", "competitive.switch"),
    Specimen(f.with_primal(f.NoWeight), "no-regret", "no-regret.best-arm"),
    Specimen(f.with_primal(f.NoWeightOnGains), "no-regret", "no-regret.dear"),
    Specimen(f.with_primal(f.StaleWeight), "no-regret", "no-regret.best-arm"),
    Specimen(f.with_primal(f.NoExploration), "competitive", "competitive.switch"),
    Specimen(f.with_primal(f.Overflow, right.LagrangeFull), "", "contract.long-run"),
    Specimen(f.with_primal(f.LateOverflow), "", "contract.long-run", "thorough"),
    Specimen(f.with_primal(f.Clipped), "no-regret", "no-regret.long-run"),
    Specimen(f.with_primal(f.RateWithoutRoot), "no-regret", "no-regret.best-arm"),
    Specimen(f.with_primal(f.ConstantExploration), "no-regret", "no-regret.best-arm"),
    Specimen(f.with_primal(f.FollowTheLeader, right.LagrangeFull), "competitive", "competitive.alternation"),
    Specimen(f.ErasedReward, "no-regret", "no-regret.best-arm"),
    Specimen(f.WaitsForCost, "no-regret", "no-regret.free"),
    Specimen(f.SwallowedFailure, "no-regret", "no-regret.dear"),
    Specimen(f.NeverNull, "no-regret", "no-regret.dear"),
    Specimen(f.Greedy, "no-regret", "no-regret.exploration"),
    Specimen(f.Stationary, "competitive", "competitive.stale"),
    Specimen(f.NegativeProbability, "augmented=0.9", "augmented.worthless"),
    Specimen(f.NoShares, "augmented=0.5", "augmented.worthless"),
    Specimen(f.NoSkipping, "augmented=0.5", "augmented.cliff"),
    Specimen(f.WholePace, "augmented=0.5", "augmented.robustness", "thorough"),
    Specimen(f.ConstantSide, "augmented=0.9", "augmented.worthless"),
    Specimen(f.HalfTrust, "augmented=0.5", "augmented.consistency"),
    Specimen(f.Unnormalised, "", "contract.edges"),
    Specimen(f.NaNWhenFree, "", "contract.edges"),
    Specimen(f.FromOne, "", "contract.edges"),
    Specimen(f.SkipsArmZero, "no-regret", "no-regret.best-arm"),
    Specimen(f.SharedScores, "", "contract.isolation"),
    Specimen(f.SharedClock, "", "contract.isolation"),
    Specimen(f.WarmPrice, "", "contract.isolation"),
    Specimen(f.Peeks, "", "contract.edges"),
    Specimen(f.Spins, "", "contract.edges"),
    Specimen(f.Blocks, "", "contract.edges"),
]
SMALL = [
    Specimen(policy, "no-regret", f"no-regret.{family}")
    for family, policies in {
        "best-arm": (
            small.ExplorationFloor,
            small.Jitter,
            small.ProbabilityFloor,
            small.StopsEarly,
            small.Naps,
        ),
        "dear": (
            small.SafetyMargin,
            small.RoundedPace,
            small.PaddedCosts,
            small.KeepsReserve,
            held_out.WholeUnitsADay,
        ),
        "small-gap": (small.RoundedRewards, small.FixedTemperature, held_out.WarmFloor, held_out.NearTies),
        "low-price": (small.PriceFloor, held_out.LeastProfit),
        "pacing": (small.Hasty,),
        "time": (held_out.Recalibrates,),
        "high-price": (small.Forgetful, held_out.LeakyPrice),
        "search": (small.RoundedMixture,),
        "exploration": (small.RarelyQuits,),
    }.items()
    for policy in policies
]
FAULTY = {specimen.policy.__name__: specimen for specimen in _FAULTY + SMALL}
FAULTY["rate:EpsilonGreedy"] = Specimen(pacers.EpsilonGreedy, "rate=0.5", "rate.best-arm")
FAULTY["rate:ExploreFirst"] = Specimen(right.ExploreFirst, "rate=0.5", "rate.best-arm")
FAULTY |= {  # the parts by themselves
    f"{role}:{learner.__name__}": Specimen(learner, role, caught_by)
    for role, learner, caught_by in [
        ("dual", f.OnePrice, "dual.winner"),
        ("dual", f.PricesUpToOne, "dual.winner"),
        ("dual", f.HedgeTimesProbability, "dual.switch"),
        ("dual", f.FollowTheLeader, "dual.alternation"),
        ("primal", f.NoWeight, "primal.winner"),
        ("primal", f.NoExploration, "primal.switch"),
    ]
}
