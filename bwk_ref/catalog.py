"""The algorithms by name. The command line, the scoreboard and the benchmarks all read this one table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from bwk_ref.algorithms.augmented import AugmentedBandit, AugmentedFull
from bwk_ref.algorithms.baselines import BudgetBlind, Fixed
from bwk_ref.algorithms.lagrange import LagrangeBwK
from bwk_ref.benchmarks import Optimum
from bwk_ref.learners import Exp3IX, Hedge
from bwk_ref.model import PolicyFactory


@dataclass(frozen=True)
class Entry:
    """Attributes:
    build: makes the configuration from advice, which is the instance's benchmark unless a user gives another.
    advised: whether it reads that advice. Such an algorithm is no fair rival to one that does not.
    default: whether `bwk-ref run` compares it when no algorithm is named.
    """

    summary: str
    feedback: Literal["bandit", "full"]
    build: Callable[[Optimum], PolicyFactory]
    advised: bool = False
    default: bool = False


ALGORITHMS: dict[str, Entry] = {
    "lagrange": Entry("The lecture's: Exp3.P and Hedge", "bandit", lambda _: LagrangeBwK(), default=True),
    "lagrange-ix": Entry("LagrangeBwK with Exp3-IX and Hedge", "bandit", lambda _: LagrangeBwK(Exp3IX())),
    "lagrange-full": Entry("LagrangeBwK with Hedge and Hedge", "full", lambda _: LagrangeBwK(Hedge())),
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
}
