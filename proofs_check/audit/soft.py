"""The check of a log's soft constraints."""

import math

import numpy as np

from proofs_check.audit.check import Check
from proofs_check.audit.log import EPSILON, Log, Rounds
from proofs_check.framework.claim import Inequality


class Soft(Check):
    """A near miss is not held against a policy, since learning may leave a shortfall of order √T."""

    id = "audit.soft"
    statement = (
        "Each soft constraint is met at the end. A shortfall below both 10√T largest amounts and a tenth of "
        "the amounts at stake is inconclusive."
    )

    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self.constraints = log.settings.columns.soft
        self.needs = "" if self.constraints else "needs --at-least or --roi"
        self.budget = np.array([soft.budget for soft in self.constraints])
        self.spent, self.volume, self.largest, self.doubt, self.worst = np.zeros((5, len(self.budget)))

    def feed(self, rounds: Rounds) -> None:
        log, horizon = self.log, self.log.horizon
        values = {name: rounds.amounts[k] for name, k in log.soft.items()}
        for j, soft in enumerate(self.constraints):
            costs = soft.cost(values)
            spent = self.spent[j] + np.cumsum(costs)
            self.worst[j] = (spent - soft.budget * rounds.number / (horizon or 1)).max(initial=self.worst[j])
            self.spent[j], self.largest[j] = spent[-1], abs(costs).max(initial=self.largest[j])
            self.volume[j] += abs(costs).sum()
            for name, weight in soft.weights:
                error = log.digits[log.soft[name]].evident_error(values[name])
                self.doubt[j] += abs(weight) * (error + EPSILON * rounds.count[-1] * abs(values[name])).sum()

    def finish(self) -> None:
        details = []
        for j, soft in enumerate(self.constraints):
            short, at_stake = self.spent[j] - soft.budget, max(self.volume[j], abs(soft.budget))
            learning = min(10 * math.sqrt(self.log.last_round) * self.largest[j], at_stake / 10)
            note = "the constraint is missed by a wide margin"
            self.weigh(Inequality(short, learning, soft.name, tolerance=self.doubt[j], note=note))
            if short > self.doubt[j]:
                self.outcome = "inconclusive"
            worst = (
                f", and at worst {self.worst[j]:,.6g} behind" if self.log.horizon or not soft.budget else ""
            )
            details.append(
                f"{soft.name}: {f'short by {short:,.6g}' if short > self.doubt[j] else 'met'}{worst}"
            )
        self.detail = "; ".join(details)
