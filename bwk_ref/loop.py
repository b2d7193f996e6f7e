"""The run loop. Both engines run this source."""

from __future__ import annotations

from bwk_ref.account import Account
from bwk_ref.engine.state import state
from bwk_ref.model import Array, FullPolicy, Indices
from bwk_ref.numerics import pick


@state
class Ledger:
    """The totals of a run so far, and their values after each round in `marks`."""

    account: Account
    enforce: bool
    marks: Indices  # increasing, and ending beyond the horizon
    history: Array  # a row for each mark: the reward, then each resource's spend
    reward: float = 0.0
    rounds: int = 0
    marked: int = 0

    def mark(self) -> None:
        row = self.history[self.marked]
        row[0] = self.reward
        for j in range(len(self.account.spent)):
            row[1 + j] = self.account.spent[j]
        self.marked += 1


@state
class Loop:
    policy: FullPolicy
    ledger: Ledger

    def play(self, rewards: Array, costs: Array, rows: Indices, draws: Array, arms: Indices) -> int:
        """Play the outcomes rewards[row], costs[row] for each of `rows`, until the stopping rule trips.

        Writes the arms played to `arms`, and returns how many there are.
        """
        policy, ledger, account = self.policy, self.ledger, self.ledger.account
        next_mark = ledger.marks[ledger.marked]
        for t in range(len(rows)):
            if ledger.enforce and not account.open:
                return t
            row = rows[t]
            reward, cost = rewards[row], costs[row]
            arms[t] = arm = pick(policy.act(), draws[t])
            policy.observe_all(arm, reward, cost)
            account.charge(cost[arm])
            ledger.reward += reward[arm]
            ledger.rounds += 1
            if ledger.rounds == next_mark:
                ledger.mark()
                next_mark = ledger.marks[ledger.marked]
        return len(rows)
