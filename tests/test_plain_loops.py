"""The speed benchmarks compare like with like: each plain NumPy loop earns what its algorithm earns."""

import numpy as np
import pytest
from benchmarks import plain

import bwk_ref as bwk

GUESSERS = {"random-guess", "vector-bwk-guess"}  # their reward hangs on one draw


@pytest.mark.parametrize("name", sorted(bwk.ALGORITHMS.keys() - GUESSERS))
def test_the_plain_loop_is_the_same_algorithm(name):
    rewards, costs = np.array([[0.9, 0.5, 0.1, 0]]), np.array([[[0.9, 0.3], [0.2, 0.6], [0.5, 0.5], [0, 0]]])
    instance = bwk.Stochastic(rewards[:, :-1], costs[:, :-1], budget=200, horizon=600)
    best = bwk.lp_bound(instance)
    ours = bwk.simulate(bwk.ALGORITHMS[name].build(best), instance, 200, 0, workers=1).totals
    theirs = sum(plain.rounds(name, rewards, costs, instance.problem, best))
    assert ours.min() - 1e-9 <= theirs <= ours.max() + 1e-9  # fails with probability 2/201 over seeds
