"""The loop's two halves, called by hand, so that a policy can run inside another simulator or a service."""

from __future__ import annotations

from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bwk_ref.model import Action, Array, Matrix, PolicyFactory, validation
from bwk_ref.model.constraints import FREE, OVER, open_account
from bwk_ref.model.contract import Player
from bwk_ref.model.errors import InputError
from bwk_ref.model.instance import Chunk
from bwk_ref.model.labels import Order
from bwk_ref.model.seeds import RngLike, Seed
from bwk_ref.model.units import Options, Units
from bwk_ref.running.runs import blamed, check_policy, start_loop

PER_RESOURCE = ("budget", "max_cost", "refill", "soft")


class Decision(NamedTuple):
    """The arm to play, or None for null, and the probability that the policy's answer gave it."""

    arm: int | None
    probability: float


class _Remembering(Player):
    """Keeps the policy's last answer."""

    def __init__(self, player: Player) -> None:
        self.player, self.full = player, player.full
        self.action: Action | None = None

    def act(self, context: Array) -> Action:
        self.action = self.player.act(context)
        return self.action

    def observe(self, arm: int, rewards: Array, costs: Matrix) -> None:
        self.player.observe(arm, rewards, costs)

    def forced(self, cost: Array) -> None:
        self.player.forced(cost)


class Session:
    """One run that you drive, in your own units: `act`, then `observe`, for up to `horizon` rounds.

    It never overspends a hard budget: while one could not pay for a round, decisions are null. A call that is
    refused raises InputError and changes nothing. Given the same outcomes and `rng`, it plays as `run` does.

    Args:
        n_arms: the real arms, without null.
        budget: a number, or one for each resource.
        options: those of an instance, such as `max_reward` and `max_cost`, which are 1 by default.
            `contexts` lists all labels, or typical rows of features.

    >>> import bwk_ref as bwk
    >>> session = Session(bwk.Fixed([1, 0]), n_arms=1, budget=5, horizon=10, max_cost=2, rng=0)
    >>> while (decision := session.act()).arm is not None:
    ...     session.observe(reward=1, cost=2)
    >>> session.rounds, session.spent
    (2, array([4.]))
    """

    def __init__(
        self,
        policy: PolicyFactory,
        n_arms: int,
        budget: ArrayLike,
        horizon: int,
        rng: RngLike = None,
        **options: Unpack[Options],
    ) -> None:
        check_policy(policy)
        if options.get("stop") == "overdraw":
            raise InputError("a session never overspends, so its stopping rule is 'strict'")
        given = {**options, "budget": budget}
        sizes = (validation.numbers(given.get(name, 1), name).size for name in PER_RESOURCE)  # type: ignore[arg-type]
        d = max(*sizes, len(options.get("resource_names", ())))
        self.units, seed = Units(n_arms, d, horizon, budget, options), Seed.of(rng)
        problem = self.units.problem
        self._loop = start_loop(policy, problem, open_account(problem), seed.stream("policy"))
        self._loop.player = self._player = _Remembering(self._loop.player)
        self._sampling, self._pending, self.rounds = seed.stream("sampling"), -1, 0
        self._rewards, self._costs = np.zeros(problem.n_arms), np.zeros((problem.n_arms, d))

    @property
    def reward(self) -> float:
        """The total earned."""
        return float(self._loop.reward * self.units.max_reward)

    @property
    def spent(self) -> Array:
        """The total spent of each resource."""
        return self.units.spent_in_user_units(self._loop.constraint.spent)

    @property
    def violation(self) -> Array:
        """How far each resource's spend is beyond what the whole horizon allows."""
        return self.units.violation(self.spent)

    @property
    def worst_violation(self) -> Array:
        """The most that it was ever beyond what was allowed until then."""
        at_end = self.violation if self.rounds == self.units.horizon else 0.0
        return self.units.worst_violation(self._loop.constraint, at_end)

    @property
    def stopped(self) -> bool:
        """Whether the budget has ended play, so that all further decisions are null."""
        return self._loop.constraint.status == OVER

    def act(self, *shown: Any) -> Decision:
        """Takes what the model shows: a context, and then a preview of the real arms' rewards and costs."""
        if self._pending >= 0:
            raise InputError(
                f"the decision of round {self.rounds + 1} still needs its observe(), even if null"
            )
        if self.rounds == self.units.horizon:
            raise InputError(f"all {self.rounds:,} rounds of the horizon have been played")
        context, self._player.action = self._context(shown), None
        with blamed(lambda: f"in round {self.rounds + 1}"):
            self._pending = arm = self._loop.decide(context, self._sampling.random())
        action = self._player.action
        probability = 1.0 if action is None or isinstance(action, int) else float(action[arm])
        return Decision(None if arm == self._loop.null else arm, probability)

    def observe(self, reward: float, cost: Any) -> None:
        """The outcome of the last decision: a reward, and each resource's cost. After null, both are 0."""
        arm, units = self._awaited(), self.units
        if self._player.full and self._loop.constraint.status == FREE:
            raise InputError("this policy needs every arm's outcome: call observe_all(rewards, costs)")
        r = validation.numbers(reward, "the reward")
        c = validation.in_order(cost, "the cost", Order(resource=units.resource_names), "resource")
        if r.size != 1 or c.ndim > 1 or (c.size != len(units.budget) and (c.ndim or c.any())):
            raise InputError(f"give one reward and {len(units.budget)} costs, not {reward!r} and {cost!r}")
        if not 0 <= r.item() <= units.max_reward:
            raise InputError(f"the reward {r.item()} must be from 0 to max_reward={units.max_reward}")
        if not ((c >= units.least_cost) & (c <= units.max_cost)).all():
            limits = f"{units.least_cost.tolist()} to max_cost={units.max_cost.tolist()}"
            raise InputError(f"the cost {c.tolist()} must be from {limits}")
        if arm == self._loop.null and (r.any() or c.any()):
            raise InputError(f"null earns and costs nothing, not {reward} and {cost}")
        self._rewards[arm], self._costs[arm] = r.item() / units.max_reward, c / units.cost_unit
        self._settle(arm, self._rewards, self._costs)

    def observe_all(self, rewards: Any, costs: Any) -> None:
        """The outcomes of all K real arms in this round, of shapes (K,) and (K, d), for full feedback."""
        arm, ((r,), (c,)) = self._awaited(), self._outcomes(rewards, costs)
        self._settle(arm, r, c)

    def _context(self, shown: tuple[Any, ...]) -> Array:
        space, problem = self.units.context_space, self.units.problem
        wanted = ["context"] * bool(space) + ["rewards", "costs"] * ("preview" in problem.features)
        if len(shown) != len(wanted):
            raise InputError(f"this session's options ask for act({', '.join(wanted)})")
        if not shown:
            return np.empty(0)
        r, c = self._outcomes(*shown[-2:]) if len(shown) > 1 else (self._rewards[None], self._costs[None])
        chunk = Chunk(r, c, np.zeros(1, np.int64), space.encode([shown[0]]) if space else None)
        return np.asarray(next(chunk.shown(problem, 1))[0][0])

    def _outcomes(self, rewards: Any, costs: Any) -> tuple[Matrix, Array]:
        units = self.units
        r, c = validation.table([rewards], [costs], Order(units.arm_names[:-1], units.resource_names))
        if c.shape[1:] != (shape := (self._loop.null, len(units.budget))):
            raise InputError(f"the costs must have the shape {shape}, not {c.shape[1:]}")
        return units.in_model_units(r, c)

    def _awaited(self) -> int:
        if self._pending < 0:
            raise InputError("there is no decision to observe: call act() first")
        return self._pending

    def _settle(self, arm: int, rewards: Array, costs: Matrix) -> None:
        """The round and its spend count even if the policy then raises."""
        self._pending, self.rounds = -1, self.rounds + 1
        if not self.stopped:
            with blamed(lambda: f"in round {self.rounds}"):
                self._loop.settle(arm, rewards, costs)
