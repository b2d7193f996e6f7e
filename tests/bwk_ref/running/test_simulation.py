"""Replicas depend on the seed alone, and can be interrupted."""

import os
import random
import signal
import subprocess
import sys

import numpy as np
import pytest

import bwk_ref as bwk

INSTANCE = bwk.Bernoulli([0.9, 0.5, 0.2], [[0.9, 0.1], [0.2, 0.7], [0.1, 0]], [700, 900], 2_500)


@pytest.mark.parametrize(("horizon", "replicas"), [(50, 130), (300_000, 5)])
def test_any_number_of_workers_gives_the_same_bits(horizon, replicas):
    def instance(rng):
        return bwk.Bernoulli(rng.random(3), rng.random((3, 2)), horizon / 4, horizon)

    one, two = (bwk.simulate(bwk.LagrangeBwK(), instance, replicas, 7, workers=k) for k in (1, 2))
    assert len(set(one.totals)) > 1
    for a, b in zip((one.totals, one.spent, *one.curve), (two.totals, two.spent, *two.curve), strict=True):
        assert np.array_equal(a, b)
    assert one.curve.reward[-1] == pytest.approx(one.mean)


def test_a_policy_that_uses_the_global_generators_depends_on_the_seed_alone():
    class Global:
        def __init__(self, problem, rng):
            pass

        def act(self):
            return np.random.randint(2) + random.randrange(2)

        def observe(self, arm, reward, cost):
            pass

    before = random.getstate()
    instance = bwk.Stochastic([[1, 0.5]], [[0, 0]], 50, 50)
    one, two, other = (
        bwk.simulate(Global, instance, 70, s, workers=k).totals for s, k in ((0, 1), (0, 2), (1, 1))
    )
    assert one.tolist() == two.tolist() != other.tolist()
    assert len(set(one)) > 5
    assert random.getstate() == before


def test_replica_zero_is_the_run():
    trace, many = bwk.run(bwk.LagrangeBwK(), INSTANCE, 4), bwk.simulate(bwk.LagrangeBwK(), INSTANCE, 1, 4)
    assert (many.totals[0], many.rounds[0]) == (trace.reward, trace.rounds)
    assert many.curve.spent == pytest.approx(trace.curve(20).spent)


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(
    "call", ["bwk.run(policy, endless, 0)", "bwk.simulate(policy, endless, 4, 0, workers=2)"]
)
def test_ctrl_c_ends_a_compiled_run_and_its_threads(call):
    script = f"""
import signal, threading, numpy as np, bwk_ref as bwk
signal.signal(signal.SIGINT, signal.default_int_handler)
def sampler(rng, size):
    calls.append(size)
    if len(calls) == 20:
        print("running", flush=True)
    return np.zeros((2, size, 1000))
calls, policy = [], bwk.LagrangeBwK()
endless = bwk.Sampled(sampler, 10**9, 10**9)
try:
    {call}
except KeyboardInterrupt:
    for thread in set(threading.enumerate()) - {{threading.main_thread()}}:
        thread.join()
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0].endswith("stopped\n")  # the run itself would take hours
        finally:
            process.kill()
