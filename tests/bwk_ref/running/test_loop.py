"""The loop is open: a new kind of instance is one class, with its own contexts, constraint and benchmark."""

from dataclasses import dataclass

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.engine.state import state
from bwk_ref.model.constraints import FORCED, FREE
from bwk_ref.model.instance import Chunk

both_engines = pytest.mark.parametrize("engine", ["python", "numba"])


class Seasons(bwk.Instance):
    """The context says which of two arms pays."""

    def __init__(self, budget, horizon):
        super().__init__(2, 1, horizon, budget, {"max_reward": 5, "contexts": [0, 1]})

    def chunks(self, rng):
        for start, end in self.spans():
            z = np.eye(2)[season := rng.integers(2, size=end - start)]
            yield self.chunk(5 * z, np.ones_like(z), contexts=season)


class Follows:
    def __init__(self, problem, rng):
        self.waited = 0

    def act(self, context):
        return int(context[1])

    def observe(self, arm, reward, cost):
        pass


@both_engines
def test_a_policy_that_asks_sees_the_context_and_others_play_blind(engine):
    instance = Seasons(3_000, 40_000)
    trace = bwk.run(Follows, instance, 0, engine=engine)
    assert (trace.reward, trace.rounds) == (15_000, 3_000)
    assert trace.arms[:3_000].tolist() == trace.sequence().rewards[:3_000].argmax(axis=1).tolist()
    assert trace.curve([100]).reward == [500]
    assert 0.4 < bwk.simulate(bwk.LagrangeBwK(), instance, 2, 0, engine=engine).mean / 15_000 < 0.6
    with pytest.raises(bwk.InputError, match="Seasons defines no benchmark"):
        bwk.benchmark(instance)


@state
class Refilling:
    spent: np.ndarray
    balance: float = 0.0
    status: int = FORCED

    def charge(self, cost):
        self.spent[0] += cost[0]
        self.balance += 0.25 - cost[0]
        self.status = FREE if self.balance >= 1 else FORCED


class Income(bwk.Stochastic):
    features = ("refills",)

    def constraint(self):
        return Refilling(np.zeros(1))


class Spends:
    def __init__(self, problem, rng):
        self.free = self.waited = 0

    def act(self):
        return 0 if self.waited == 4 + 3 * self.free else -1

    def observe(self, arm, reward, cost):
        self.free += 1

    def forced(self, cost):
        self.waited += 1


@both_engines
def test_a_constraint_can_force_null_and_reopen(engine):
    trace = bwk.run(Spends, Income([[1]], [[1]], 0, 4_001), 0, engine=engine)
    assert trace.arms[:9].tolist() == [1, 1, 1, 1, 0, 1, 1, 1, 0]
    assert (trace.reward, trace.rounds, *trace.spent) == (1_000, 4_001, 1_000)


def test_an_algorithm_refuses_a_model_that_it_does_not_declare():
    @dataclass(frozen=True)
    class Declares(bwk.Fixed):
        supports = ("refills",)

    income = Income([[1]], [[1]], 0, 9)
    assert bwk.run(Declares([1, 0]), income, 0).reward == 2
    for policy in (bwk.LagrangeBwK(), bwk.RandomGuess(), type("Mine", (Spends,), {"supports": ()})):
        with pytest.raises(bwk.InputError, match="does not support 'refills'"):
            bwk.run(policy, income, 0)


@pytest.mark.parametrize(
    "chunk",
    [
        Chunk(np.zeros((1, 2)), np.zeros((1, 2, 1)), np.zeros(9, int)),  # no null arm
        Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.arange(9)),
        Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.full(9, -1)),
        Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.zeros(10, int)),
        Chunk(np.zeros((1, 3)), np.zeros((1, 3, 1)), np.zeros(8, int)),
    ],
)
def test_a_faulty_instance_is_bad_input_and_no_fault_of_the_policy(chunk):
    faulty = type("Faulty", (Seasons,), {"chunks": lambda self, rng: [chunk]})
    with pytest.raises(bwk.InputError, match=r"chunk|rounds"):
        bwk.run(bwk.LagrangeBwK(), faulty(5, 9), 0)


def test_a_runs_sequence_keeps_its_contexts_and_its_constraint():
    class Optional(Follows):
        def act(self, context=None):
            return int(context[1])

    for policy, instance in ((Optional, Seasons(30, 100)), (Spends, Income([[1]], [[1]], 0, 101))):
        trace = bwk.run(policy, instance, 0)
        assert bwk.run(policy, trace.sequence(), 0).reward == trace.reward > 0


def test_a_read_only_view_of_a_reused_buffer_is_previewed_afresh():
    class Refilled(bwk.Instance):
        def chunks(self, rng):
            buffer, costs = np.zeros((1, 3)), np.zeros((1, 3, 1))
            rewards = buffer.view()
            rewards.flags.writeable = costs.flags.writeable = False
            for best in (0, 1):
                buffer[0] = np.eye(3)[best]
                yield Chunk(rewards, costs, np.zeros(2, int))

    trace = bwk.run(bwk.DualDescent(), Refilled(2, 1, 4, 4, {"preview": True}), 0)
    assert trace.arms.tolist() == [0, 0, 1, 1]
