"""Our LP solver against cvxpy, on sequences of programs so that the warm start is tested too."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.algorithms.shared.simplex import simplex
from bwk_ref.engine.state import state
from proofs_check.claims.runs import lp_values


def reference(rewards, costs, pace):
    """HiGHS's optimum. Its tolerances are absolute, so it is given rows and columns of size 1."""
    usable = ~(costs[:, pace <= 0] > 0).any(axis=1)
    use = np.column_stack([costs[usable][:, pace > 0] / pace[pace > 0], np.ones(usable.sum())])
    size = use.max(axis=1)
    gains = rewards[usable] / size
    if not gains.any():
        return 0.0
    z = cp.Variable(len(gains), nonneg=True)
    program = cp.Problem(cp.Maximize(gains / gains.max() @ z), [z @ (use / size[:, None]) <= 1])
    tight = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
    return program.solve(solver=cp.HIGHS, small_matrix_value=1e-12, **tight) * gains.max()


def assert_optimal(x, rewards, costs, pace):
    assert x.min() >= 0
    assert x.sum() == pytest.approx(1, abs=1e-12)
    assert (x[:-1] @ costs <= pace * (1 + 1e-12) + 1e-99).all()
    assert x[:-1] @ rewards == pytest.approx(reference(rewards, costs, pace), rel=1e-7, abs=1e-90)


def generic(rng, K, d):
    return rng.random(K), rng.random((K, d)), rng.random(d)


def degenerate(rng, K, d):
    """Halves only: ties among the arms, among the ratios, and vertices on more than d + 1 faces."""
    return rng.integers(3, size=K) / 2, rng.integers(3, size=(K, d)) / 2, rng.integers(3, size=d) / 4


def duplicated(rng, K, d):
    rewards, costs, pace = generic(rng, K, d)
    arms, resources = rng.integers(K, size=K) // 2, rng.integers(d, size=d) // 2
    return rewards[arms], costs[arms][:, resources], pace[resources]


def every_arm_ties(rng, K, d):
    _, costs, pace = generic(rng, K, d)
    return costs @ rng.dirichlet(np.ones(d)), costs, pace / 4


def nearly_tied(rng, K, d):
    rewards, costs, pace = duplicated(rng, K, d)
    noise = 10.0 ** -rng.integers(6, 15)
    return rewards + noise * rng.random(K), costs + noise * rng.random((K, d)), pace


def tiny_pace(rng, K, d):
    rewards, costs, _ = generic(rng, K, d)
    return rewards, costs * (rng.random((K, d)) < 0.8), np.full(d, 1e-6)


def every_scale(rng, K, d):
    return tuple(10 ** (-8 * part) for part in generic(rng, K, d))


FAMILIES = [generic, degenerate, duplicated, every_arm_ties, nearly_tied, tiny_pace, every_scale]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("K", "d"), [(1, 1), (5, 2), (3, 6), (12, 4)])
def test_small_programs_match_cvxpy(family, K, d):
    rng, solver = np.random.default_rng([K, d]), simplex(K, d)
    for _ in range(40):
        program = family(rng, K, d)
        assert_optimal(solver.solve(*program), *program)


@state
class Replay:
    """Solves a given program in each round, so that the engine compiles the solver."""

    solver: object
    rewards: np.ndarray
    costs: np.ndarray
    paces: np.ndarray
    solutions: np.ndarray
    t: int = 0

    def act(self):
        x = self.solver.solve(self.rewards[self.t], self.costs[self.t], self.paces[self.t])
        for i in range(len(x)):
            self.solutions[self.t, i] = x[i]
        return x

    def observe(self, arm, reward, cost):
        self.t += 1


@dataclass
class Programs:
    programs: list

    def solved(self, engine):
        rewards, costs, paces = map(np.array, zip(*self.programs, strict=True))
        rounds, K, d = costs.shape
        replay = Replay(simplex(K, d), rewards, costs, paces, np.zeros((rounds, K + 1)))
        idle = bwk.Stochastic(np.zeros((1, K)), np.zeros((1, K)), rounds, rounds)
        bwk.run(lambda problem, rng: replay, idle, 0, engine=engine)
        return replay.solutions


@pytest.mark.parametrize("family", FAMILIES)
def test_a_thousand_arms_and_twenty_resources_compiled(family):
    rng = np.random.default_rng(0)
    programs = [family(rng, 1000, 20) for _ in range(3)]
    for x, program in zip(Programs(programs).solved("numba"), programs, strict=True):
        assert_optimal(x, *program)


def test_nearly_equal_rows_spoil_no_solution():
    """Some of these programs need a second attempt."""
    rng = np.random.default_rng(2)
    programs = [nearly_tied(rng, 6, 4) for _ in range(1_500)]
    rewards, costs, paces = map(np.array, zip(*programs, strict=True))
    x = Programs(programs).solved("numba")[:, :-1]
    assert (np.einsum("ti,tij->tj", x, costs) <= paces * (1 + 1e-12)).all()
    assert (x * rewards).sum(axis=1) == pytest.approx(lp_values(rewards, costs, paces), rel=1e-6)


def test_both_engines_give_the_same_bits():
    rng = np.random.default_rng(1)
    programs = Programs([family(rng, 6, 3) for family in FAMILIES for _ in range(30)])
    assert np.array_equal(programs.solved("python"), programs.solved("numba"))


def test_a_warm_start_keeps_the_last_of_tied_solutions():
    solver, costs, pace = simplex(2, 1), np.ones((2, 1)), np.array([0.5])
    assert solver.solve(np.array([0.5, 1.0]), costs, pace).tolist() == [0, 0.5, 0.5]
    assert solver.solve(np.array([1.0, 1.0]), costs, pace).tolist() == [0, 0.5, 0.5]


def test_an_overdrawn_resource_allows_only_the_arms_that_do_not_use_it():
    x = simplex(2, 1).solve(np.array([1.0, 0.25]), np.array([[1e-9], [0.0]]), np.array([-3.0]))
    assert x == pytest.approx([0, 1, 0])
