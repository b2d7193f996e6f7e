"""A real Dask cluster on loopback gives one process's results, bit for bit."""

import os
from pathlib import Path

import joblib
import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import files, user_code
from proofs_check.cli import main

distributed = pytest.importorskip("distributed")

INSTANCE = bwk.Bernoulli([0.9, 0.5], [[0.9], [0.2]], budget=300, horizon=1_000)
POLICY = """
import os
from neighbour import EPSILON

class Mine:
    def __init__(self, problem, rng):
        self.rng, self.n, self.best = rng, problem.n_arms, 0
        replica = rng.bit_generator.seed_seq.spawn_key[:1]
        if os.getpid() != {parent} and replica == (20,) and os.path.exists({fuse!r}):
            os.remove({fuse!r})
            os._exit(1)
    def act(self):
        return int(self.rng.integers(self.n)) if self.rng.random() < EPSILON else self.best
    def observe(self, arm, reward, cost):
        self.best = arm if reward > cost[0] else self.best
"""


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def mine(tmp_path, monkeypatch):
    """A policy in a file that the workers cannot import. If the fuse exists, it kills one worker."""
    monkeypatch.chdir(tmp_path)
    Path("neighbour.py").write_text("EPSILON = 0.2\n")
    Path("mine.py").write_text(POLICY.format(parent=os.getpid(), fuse=str(tmp_path / "fuse")))
    return "mine.py:Mine"


def same_on_the_cluster(policy, address):
    alone = bwk.simulate(policy, INSTANCE, 40, 0, points=500, workers=1)
    with distributed.Client(address), joblib.parallel_config(backend="dask"):
        spread = bwk.simulate(policy, INSTANCE, 40, 0, points=500)
    pairs = zip(
        (alone.totals, alone.spent, *alone.curve), (spread.totals, spread.spent, *spread.curve), strict=True
    )
    return all(np.array_equal(a, b) for a, b in pairs)


def test_a_built_in_algorithm(address):
    assert same_on_the_cluster(bwk.LagrangeBwK(), address)


def test_a_users_policy_when_a_worker_dies_midway(address, mine):
    Path("fuse").touch()
    assert same_on_the_cluster(user_code.load_object(mine), address)
    assert not Path("fuse").exists()


@pytest.mark.parametrize(
    ("words", "key"),
    [
        (["verify", "--select", "model", "learner.hedge"], "results"),
        (
            ["run", "--algorithm", "lagrange", "mine.py:Mine", "--horizon", "2000", "--replicas", "6"],
            "algorithms",
        ),
        (
            [
                "sweep",
                "--policy",
                "mine.py:Mine",
                "--algorithm",
                "--instance",
                "lognormal",
                "--over",
                "horizon=99,300",
            ],
            "algorithms",
        ),
        (["check", "mine.py:Mine"], "results"),
    ],
)
def test_the_command_line(address, mine, words, key):
    def found(*where):
        assert main([*words, *where, "--json", "out.json"]) == 0
        data = files.read_json("out.json")[key]
        return [{**row, "seconds": 0} for row in (data.values() if isinstance(data, dict) else data)]

    assert found("--scheduler", address) == found("--workers", "1")
