"""The algorithms by name. The command line, the scoreboard and the benchmarks all read this one table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bwk_ref import recommended
from bwk_ref.algorithms.augmented import AugmentedBandit, AugmentedFull
from bwk_ref.algorithms.baselines import BudgetBlind, Fixed
from bwk_ref.algorithms.contextual import LagrangeCBwLC
from bwk_ref.algorithms.dual_descent import DualDescent
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.algorithms.primal_dual import PrimalDualBwK
from bwk_ref.algorithms.random_guess import RandomGuess
from bwk_ref.algorithms.switch import CheckAndSwitch
from bwk_ref.algorithms.thompson import ThompsonSampling
from bwk_ref.algorithms.ucb import UCBBwK
from bwk_ref.algorithms.vector_bwk import StochasticVectorBwK, VectorBwK
from bwk_ref.algorithms.vector_costs import VectorCosts
from bwk_ref.algorithms.window import SlidingWindow
from bwk_ref.learners import Capped, Exp3IX, Hedge, Uncapped
from bwk_ref.model import PolicyFactory
from bwk_ref.model.instance import Optimum


@dataclass(frozen=True)
class Entry:
    """Attributes:
    build: makes the configuration from advice, which is the instance's benchmark unless a user gives another.
    advised: whether it reads that advice. Such an algorithm is no fair rival to one that does not.
    default: whether `bwk-ref run` compares it when no algorithm is named.
    made_for: the features of a model for which `bwk-ref run` adds it to those.
    preview: whether it plays only instances that have one.
    """

    summary: str
    feedback: Literal["bandit", "full"]
    build: Callable[[Optimum], PolicyFactory]
    advised: bool = False
    default: bool = False
    preview: bool = False
    made_for: tuple[str, ...] = ()


def _opt(advice: Optimum) -> float:
    """The value in the model's units."""
    return advice.value / advice.instance.max_reward


def _check_and_switch(advice: Optimum) -> CheckAndSwitch:
    instance = advice.instance
    return CheckAndSwitch(advice.mixture, advice.prices * instance.cost_unit / instance.max_reward)


def _soft_capped(advice: Optimum) -> LagrangeCBwLC:
    """All that the guarantee needs of the margin ζ is that the optimal prices sum to at most 1/ζ."""
    total = float(advice.prices @ advice.instance.cost_unit) / advice.instance.max_reward
    return LagrangeCBwLC(dual=Capped(margin=1 / max(total, 1.0)))


ALGORITHMS: dict[str, Entry] = {
    "recommended-default": Entry(
        "For any model, at any scale of costs", "bandit", lambda _: recommended.default, default=True
    ),
    "recommended-stochastic": Entry(
        "UCB-BwK with Bernstein intervals and an updated pace",
        "bandit",
        lambda _: recommended.stochastic,
        default=True,
    ),
    "recommended-adversarial": Entry(
        "LagrangeBwK with Tsallis-INF scaled to the prices, and gradient descent",
        "bandit",
        lambda _: recommended.adversarial,
        default=True,
    ),
    "recommended-full": Entry(
        "LagrangeBwK with AdaHedge and gradient descent", "full", lambda _: recommended.full, default=True
    ),
    "lagrange": Entry("LagrangeBwK with Exp3.P and Hedge", "bandit", lambda _: LagrangeBwK(), default=True),
    "lagrange-ix": Entry("LagrangeBwK with Exp3-IX and Hedge", "bandit", lambda _: LagrangeBwK(Exp3IX())),
    "lagrange-full": Entry("LagrangeBwK with Hedge and Hedge", "full", lambda _: LagrangeBwK(Hedge())),
    "primal-dual": Entry("PrimalDualBwK", "bandit", lambda _: PrimalDualBwK()),
    "ucb-bwk": Entry("UCB-BwK", "bandit", lambda _: UCBBwK()),
    "thompson": Entry("Thompson sampling at a fixed pace", "bandit", lambda _: ThompsonSampling()),
    "thompson-updated": Entry(
        "Thompson sampling at an updated pace", "bandit", lambda _: ThompsonSampling("updated")
    ),
    "random-guess": Entry("Adversarial LagrangeBwK, guessing the optimum", "bandit", lambda _: RandomGuess()),
    "vector-costs": Entry(
        "Keeps the norm of the spend small, blind to rewards", "bandit", lambda _: VectorCosts()
    ),
    "vector-bwk-guess": Entry(
        "For ℓ_p budgets on sequences, guessing the optimum", "bandit", lambda _: VectorBwK()
    ),
    "dual-descent": Entry(
        "For previews: the best reply to the prices",
        "bandit",
        lambda _: DualDescent(),
        preview=True,
        made_for=("preview",),
    ),
    "lagrange-cbwlc": Entry(
        "For contexts: ridge regression and inverse-gap weights",
        "bandit",
        lambda _: LagrangeCBwLC(),
        made_for=("contexts", "refills", "soft"),
    ),
    "refill-primal-dual": Entry(
        "For refills: LagrangeCBwLC with capped prices",
        "bandit",
        lambda _: LagrangeCBwLC(dual=Capped()),
    ),
    "soft-uncapped": Entry(
        "For soft constraints: LagrangeCBwLC with uncapped prices",
        "bandit",
        lambda _: LagrangeCBwLC(dual=Uncapped()),
    ),
    "sliding-window": Entry("For drift: optimism on recent rounds", "bandit", lambda _: SlidingWindow()),
    "ucb1": Entry("UCB1, blind to the budget", "bandit", lambda _: BudgetBlind()),
    "fixed": Entry("The predicted mixture", "bandit", lambda advice: Fixed(advice.mixture), advised=True),
    "augmented-full": Entry(
        "Learning-augmented, virtual budgets",
        "full",
        lambda advice: AugmentedFull(advice.mixture),
        advised=True,
    ),
    "augmented-split": Entry(
        "Learning-augmented, split budgets",
        "full",
        lambda advice: AugmentedFull(advice.mixture, budgets="split"),
        advised=True,
    ),
    "augmented-bandit": Entry(
        "Learning-augmented, bandit feedback",
        "bandit",
        lambda advice: AugmentedBandit(advice.mixture),
        advised=True,
    ),
    "vector-bwk": Entry(
        "For ℓ_p budgets on sequences, told the optimum",
        "bandit",
        lambda advice: VectorBwK(_opt(advice)),
        advised=True,
    ),
    "vector-bwk-stochastic": Entry(
        "For ℓ_p budgets on stochastic input, told the optimum",
        "bandit",
        lambda advice: StochasticVectorBwK(_opt(advice)),
        advised=True,
    ),
    "check-and-switch": Entry(
        "A predicted mixture and prices, kept until refuted", "full", _check_and_switch, advised=True
    ),
    "soft-capped": Entry(
        "For soft constraints: LagrangeCBwLC, told a cap on the prices", "bandit", _soft_capped, advised=True
    ),
}
