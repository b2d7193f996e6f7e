"""The model once more, from docs/reference/model.md: in rationals, in the user's units, with no bwk_ref.

It is written to be read and not to be fast. It keeps no running account, no reserve and no common budget:
each rule is the sentence of the documentation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal, NamedTuple

Vector = Sequence[Fraction]
Status = Literal["free", "forced", "over"]
ZERO = Fraction(0)


class Round(NamedTuple):
    """What happened in one round, and the totals after it."""

    status: Status
    arm: int
    probability: Fraction
    reward: Fraction
    spent: Vector
    worst: Vector


@dataclass(frozen=True)
class Model:
    """A table of outcomes, with the null arm last, and the options of an instance. `plan` has S rows of d."""

    rewards: Sequence[Vector]
    costs: Sequence[Sequence[Vector]]
    budget: Vector
    horizon: int
    max_reward: Fraction
    max_cost: Vector
    refill: Vector
    soft: Sequence[bool]
    stop: str
    norm: float
    plan: Sequence[Vector] | None
    contexts: Sequence[Any] | None
    preview: bool

    @cached_property
    def resources(self) -> range:
        return range(len(self.budget))

    @cached_property
    def classical(self) -> bool:
        """Whether every budget is hard, and none refills."""
        return not (any(self.soft) or any(self.refill))

    @cached_property
    def paces(self) -> list[list[Fraction]]:
        """What a round of each stretch may spend, with its income. A plan is scaled to add up exactly."""
        plan = self.plan or [[b / self.horizon for b in self.budget]]
        totals = [sum(plan[self.stretch(t)][j] for t in range(self.horizon)) for j in self.resources]
        scale = [b / total if b * total > 0 else 1 for b, total in zip(self.budget, totals, strict=True)]
        return [[row[j] * scale[j] + self.refill[j] for j in self.resources] for row in plan]

    def stretch(self, t: int) -> int:
        """Of round t, counted from 0."""
        return t * len(self.plan or [0]) // self.horizon

    def status(self, spent: Vector, t: int) -> Status:
        """Of the round that follows t rounds, in which this was spent."""
        if self.classical:
            if min(self.budget) == 0:
                return "over"
            coming = self.max_cost if self.stop == "strict" else [ZERO] * len(spent)
            shares = [(spent[j] + coming[j]) / self.budget[j] for j in self.resources]
            load = max(shares) if self.norm == math.inf else sum(s ** Fraction(self.norm) for s in shares)
            return "free" if (load <= 1 if self.stop == "strict" else load < 1) else "over"
        short = [
            j
            for j in self.resources
            if not self.soft[j] and spent[j] + self.max_cost[j] > self.budget[j] + self.refill[j] * (t + 1)
        ]
        if not short:
            return "free"
        return "forced" if any(self.soft) or all(self.refill[j] for j in short) else "over"

    def play(
        self, rows: Sequence[int], answers: Iterator[Vector], draws: Sequence[float], enforce: bool = True
    ) -> list[Round]:
        """All T rounds. Each has a row of the table and a uniform draw, and a free one takes an answer."""
        nothing, null, played = [ZERO for _ in self.resources], len(self.rewards[0]) - 1, []
        reward, spent, worst, planned = ZERO, nothing, nothing, nothing
        enforce = enforce or (self.classical and min(self.budget) == 0)
        for t, (row, draw) in enumerate(zip(rows, draws, strict=True)):
            status, arm, chance = self.status(spent, t) if enforce else "free", null, Fraction(1)
            if status == "free":
                answer, u = next(answers), Fraction(draw)
                arm = next(i for i, below in enumerate(accumulate(answer)) if u < below)
                chance = answer[arm]
            reward += self.rewards[row][arm]
            spent = [spent[j] + self.costs[row][arm][j] for j in self.resources]
            planned = [planned[j] + self.paces[self.stretch(t)][j] for j in self.resources]
            allowed = [
                planned[j] if self.soft[j] else self.budget[j] + self.refill[j] * (t + 1)
                for j in self.resources
            ]
            worst = [max(worst[j], spent[j] - allowed[j]) for j in self.resources]
            played.append(Round(status, arm, chance, reward, spent, worst))
        return played

    @cached_property
    def allowed(self) -> list[Fraction]:
        return [self.budget[j] + self.refill[j] * self.horizon for j in self.resources]

    def violation(self, spent: Vector) -> list[Fraction]:
        return [max(spent[j] - self.allowed[j], ZERO) for j in self.resources]

    def fixed_value(self, rows: Sequence[int], mixture: Vector) -> list[Fraction]:
        """What a mixture, paid in expectation, has earned after 0, 1, … rounds, until the rule trips."""
        gains = [_dot(mixture, rewards) for rewards in self.rewards]
        uses = [[_dot(mixture, column) for column in zip(*costs, strict=True)] for costs in self.costs]
        earned, spent = [ZERO], [ZERO for _ in self.resources]
        for t, row in enumerate(rows):
            if self.status(spent, t) != "free":
                break
            earned.append(earned[-1] + gains[row])
            spent = [spent[j] + uses[row][j] for j in self.resources]
        return earned

    # What a policy is told, in the model's units.

    @cached_property
    def common_budget(self) -> Fraction:
        """B. No run's spend has a norm above T·d^(1/p)."""
        most = Fraction(self.horizon * len(self.budget) ** (1 / self.norm))
        return min([most, *(self.budget[j] / self.max_cost[j] for j in self.resources if not self.soft[j])])

    @cached_property
    def units(self) -> Vector:
        """How much of each resource a policy is told is 1."""
        if self.classical and self.common_budget:
            return [b / self.common_budget for b in self.budget]
        return self.max_cost

    def _scaled(self, amounts: Vector) -> list[Fraction]:
        return [amounts[j] / self.units[j] for j in self.resources]

    def outcomes(self, row: int) -> tuple[list[Fraction], list[list[Fraction]]]:
        return [r / self.max_reward for r in self.rewards[row]], [self._scaled(c) for c in self.costs[row]]

    def context(self, row: int) -> list[float]:
        """Features as they are, and a label one-hot."""
        if self.contexts is None:
            return [1]
        if self.labelled:
            return [label == self.contexts[row] for label in sorted(set(self.contexts))]
        features = self.contexts[row]
        return features if isinstance(features, list) else [features]

    @cached_property
    def labelled(self) -> bool:
        return not any(isinstance(z, list) or (isinstance(z, float) and z % 1) for z in self.contexts or ())

    def told(self) -> dict[str, Any]:
        """The numbers of the Problem, by name."""
        arms, d, T = len(self.rewards[0]), len(self.budget), self.horizon
        budgets = [self.common_budget] * d if self.classical else self._scaled(self.budget)
        shown = zip(*map(self.context, range(len(self.rewards))), strict=True)
        scale = [max(map(abs, column)) or 1 for column in shown]
        refill = self._scaled(self.refill)
        pace = [budgets[j] / T + refill[j] for j in self.resources]
        return {
            "n_arms": arms,
            "null_arm": arms - 1,
            "n_resources": d,
            "horizon": T,
            "budget": self.common_budget,
            "rho": self.common_budget / T,
            "normed": d > 1 and self.norm < math.inf,
            "max_cost": self._scaled(self.max_cost),
            "budgets": budgets,
            "refill": refill,
            "soft": self.soft,
            "pace": pace,
            "plan": [self._scaled(row) for row in self.paces] if self.plan else [pace],
            "context_scale": scale,
            "context_size": len(scale),
            "labelled": self.labelled,
        }

    def features(self) -> set[str]:
        has = {"contexts": self.contexts, "preview": self.preview, "plan": self.plan}
        return {
            name for name, on in (has | {"refills": any(self.refill), "soft": any(self.soft)}).items() if on
        }


def _dot(a: Vector, b: Vector) -> Fraction:
    return sum((x * y for x, y in zip(a, b, strict=True)), ZERO)
