"""The one loop, for every kind of instance, constraint and policy. Both engines run this source."""

from __future__ import annotations

from bwk_ref.engine.memory import ArrayKind
from bwk_ref.engine.state import Switch, state
from bwk_ref.model import Array, Indices, Matrix
from bwk_ref.model.constraints import FREE, OVER, Constraint
from bwk_ref.model.contract import Player
from bwk_ref.numerics import pick

ARGUMENTS = (
    *(ArrayKind(dtype, ndim, readonly=True) for dtype, ndim in zip("dddqd", (2, 2, 3, 1, 1), strict=True)),
    ArrayKind("q", 1),
)
"""Of `Loop.play`."""


@state
class Loop:
    """A run so far, in the model's units, and its totals after each round in `marks`."""

    player: Player
    constraint: Constraint
    enforce: bool
    null: int
    marks: Indices  # increasing, and ending beyond the horizon
    history: Matrix  # a row for each mark: the reward, then each resource's spend
    reward: float = 0.0
    rounds: int = 0
    marked: int = 0
    pauses: Switch = True  # False is faster in lanes, where `play` can meet no FORCED round

    def decide(self, context: Array, draw: float) -> int:
        """The first half of a round: the arm."""
        if self.pauses and self.constraint.status != FREE and self.enforce:
            return self.null
        return pick(self.player.act(context), draw)

    def settle(self, arm: int, rewards: Array, costs: Matrix) -> None:
        """The second half: the accounts, and then the feedback."""
        forced, cost = self.pauses and self.constraint.status != FREE and self.enforce, costs[arm]
        self.constraint.charge(cost)
        self.reward += float(rewards[arm])
        if forced:
            self.player.forced(cost)
        else:
            self.player.observe(arm, rewards, costs)
        self.rounds += 1

    def mark(self) -> None:
        row, spent = self.history[self.marked], self.constraint.spent
        row[0] = self.reward
        for j in range(len(spent)):
            row[1 + j] = spent[j]
        self.marked += 1

    def play(
        self, contexts: Matrix, rewards: Matrix, costs: Array, rows: Indices, draws: Array, arms: Indices
    ) -> int:
        """A round for each of these rows, until the run is over. Returns how many there were."""
        next_mark, context = int(self.marks[self.marked]), contexts[0]
        contextual = len(context) > 0
        for t in range(len(rows)):
            if self.constraint.status == OVER and self.enforce:
                return t
            row = rows[t]
            arms[t] = arm = self.decide(contexts[row] if contextual else context, draws[t])
            self.settle(arm, rewards[row], costs[row])
            if self.rounds == next_mark:
                self.mark()
                next_mark = int(self.marks[self.marked])
        return len(rows)
