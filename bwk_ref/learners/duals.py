"""The one dual of every model: gradient descent on prices, along the spending plan, with a cap or without."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

import numpy as np

from bwk_ref.engine.state import Trust, trust
from bwk_ref.learners.gradient_descent import descend
from bwk_ref.learners.protocol import answer, start_part
from bwk_ref.model import Array, Problem, validation
from bwk_ref.model.errors import InputError, PolicyError
from bwk_ref.model.rule import Rule


class Dual(Protocol):
    """Is told of every round, by `observe` or by `forced`."""

    def act(self) -> Array:
        """The prices q ≥ 0 of the d resources."""

    def observe(self, cost: Array) -> None: ...
    def forced(self) -> None: ...


DualFactory: TypeAlias = Callable[[Problem, "np.random.Generator"], Dual]


def least_costs(problem: Problem) -> Array:
    """Only a resource that is soft or refills can have a negative cost."""
    return np.where(problem.soft | (problem.refill > 0), -np.array(problem.max_cost), 0.0)


def largest_excess(problem: Problem) -> float:
    """Γ ≥ ‖c − ρ_t‖₂, over the resources that can exceed their plan. The others' prices never leave 0."""
    above, below = np.array(problem.max_cost) - problem.plan, problem.plan - least_costs(problem)
    reach = np.maximum(above, below)[:, (above > 0).any(axis=0)]
    return math.sqrt((reach * reach).sum(axis=1).max()) or 1.0


def hard_price(problem: Problem) -> float:
    """1/min ρ_t over the hard resources, or 0 if there is none. A pace of 0, or next to it, is left out."""
    plan, pace = problem.plan[:, ~problem.soft], problem.pace[~problem.soft]
    return 1 / float(plan[plan > pace / (problem.horizon + 1)].min(initial=math.inf))


class Descent(Rule):
    """q ← Proj(q + η(c − ρ_t)) from q = 0, in free rounds. `lam` is λ, and `ceiling` is λ or ∞."""

    step: float | None

    def learning_rate(self, lam: Any, Gamma: Any, T: Any, m: Any = math) -> Any:
        return self.step or lam / (Gamma * m.sqrt(T))

    def bound(self, lam: Any, Gamma: Any, T: Any, price: Any = None, m: Any = math) -> Any:
        """Reg_D against fixed prices of norm ≤ λ. Or against λe_j until q_j = `price`, and 0 from then on."""
        eta = self.learning_rate(lam, Gamma, T, m)
        return lam * (lam / 2 if price is None else price) / eta + eta * Gamma**2 * T / 2

    def start(self, problem: Problem, lam: float, ceiling: float) -> None:
        self.lam, self.ceiling, self.Gamma, self.T = lam, ceiling, largest_excess(problem), problem.horizon
        self.eta = float(self.learning_rate(lam, self.Gamma, self.T))
        self.rho, self.t = np.array(problem.plan, order="C"), 0
        self.q, self.g = np.zeros((2, problem.n_resources))

    def act(self) -> Array:
        return self.q

    def observe(self, cost: Array) -> None:
        self.g[:] = cost - self.rho[self.t * len(self.rho) // self.T]
        descend(self.q, self.eta, self.g, self.ceiling)
        self.t += 1

    def forced(self) -> None:
        self.t += 1


@dataclass(frozen=True)
class Capped(Descent):
    """Prices with ‖q‖₁ ≤ λ. Arguments are in the model's units.

    Args:
        cap: λ. By default 1/min ρ_t for the hard resources, plus 2/ζ for the soft ones.
        step: η. By default λ/(Γ√T), which gives Reg_D ≤ λΓ√T, and half as much again with refills.
        margin: ζ, by which some rule keeps within every constraint in a round, on average.
    """

    cap: float | None = None
    step: float | None = None
    margin: float | None = None

    def __post_init__(self) -> None:
        validation.positive_or_none(cap=self.cap, step=self.step, margin=self.margin)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        if (soft := problem.soft.any()) and not (self.cap or self.margin):
            raise InputError(
                "Capped needs a margin or a cap for soft constraints; Uncapped (soft-uncapped) needs neither"
            )
        lam = float(self.cap or hard_price(problem) + (2 / self.margin if soft and self.margin else 0) or 1)
        self.start(problem, lam, lam)


@dataclass(frozen=True)
class Uncapped(Descent):
    """Prices that rise as far as they must, so that no margin need be known.

    Args:
        step: η, in the model's units. By default λ/(Γ√T), with λ = 1/min ρ_t for the hard resources. If
            all are soft, λ = 1.
    """

    step: float | None = None

    def __post_init__(self) -> None:
        validation.positive_or_none(step=self.step)

    def price_bound(self, eta: Any, Gamma: Any, zeta: Any, R: Any, m: Any = math) -> Any:
        """Of ‖q_t‖₂, and so of ηV, if ζ‖q_t‖₁ − L_t(I_t) sums to at most R on every interval."""
        K = (1 + eta * Gamma**2 / 2) / zeta + eta * Gamma
        return m.sqrt(K**2 + 2 * eta * R)

    def begin(self, problem: Problem, rng: np.random.Generator) -> None:
        self.start(problem, max(hard_price(problem), float(problem.soft.any())) or 1.0, math.inf)


class GuardedDual:
    """A user's dual gets copies, and its prices are checked."""

    def __init__(self, dual: Dual, problem: Problem) -> None:
        self.dual, self.d = dual, problem.n_resources

    def act(self) -> Array:
        q = answer(self.dual.act(), (self.d,), "the dual's act()", "a price for each resource")
        if q.min() < 0:
            raise PolicyError(f"the dual's act() returned the negative price {q.min():g}")
        return q

    def observe(self, cost: Array) -> None:
        self.dual.observe(cost.copy())

    def forced(self) -> None:
        self.dual.forced()


def constraints_of(dual: DualFactory | None) -> tuple[str, ...]:
    """What an algorithm supports if it leaves the constraints to this dual."""
    return getattr(dual, "supports", ("refills", "soft"))


def start_dual(factory: DualFactory | None, problem: Problem, rng: np.random.Generator) -> Dual:
    """A fresh dual. None is Capped, or Uncapped if a constraint is soft."""
    if hasattr(factory, "observe_all"):
        raise InputError(f"the dual must set prices, as Capped and Uncapped do; {factory!r} weighs actions")
    if factory is None:
        factory = Uncapped() if problem.soft.any() else Capped()
    dual: Dual = start_part(factory, "dual", ("act", "observe", "forced"), problem, rng)
    return dual if trust(dual) == Trust.BUILT_IN else GuardedDual(dual, problem)
