"""Every back end of joblib gives one process's results, with the number of workers that was asked for."""

import multiprocessing
import threading

import joblib
import pytest

import bwk_ref as bwk
from bwk_ref.running.workers import parallel_map

INSTANCE = bwk.Bernoulli([0.8, 0.4], [0.7, 0.1], 20, 60)


class Mine:
    def __init__(self, problem, rng):
        self.rng = rng

    def act(self):
        return int(self.rng.integers(2))

    def observe(self, arm, reward, cost):
        pass


class HoldsALock(Mine):
    lock = multiprocessing.Lock()


def test_a_configured_number_of_threads_run_at_once():
    barrier = threading.Barrier(3, timeout=60)
    with joblib.parallel_config(n_jobs=3):
        assert sorted(parallel_map(lambda _: barrier.wait(), range(3), None, 1, prefer="threads")) == [
            0,
            1,
            2,
        ]


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", "threading", "sequential"])
@pytest.mark.parametrize("policy", [Mine, HoldsALock, lambda problem, rng: Mine(problem, rng)])
def test_each_back_end(backend, policy):
    alone = bwk.simulate(policy, INSTANCE, 4, 0, workers=1)
    with joblib.parallel_config(backend, n_jobs=2):
        assert bwk.simulate(policy, INSTANCE, 4, 0).totals.tolist() == alone.totals.tolist()
