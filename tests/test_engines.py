"""One source, two speeds: the same results, and never stale code."""

import os
import random
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import bwk_ref as bwk

INSTANCE = bwk.Bernoulli([0.9, 0.5, 0.2], [[0.9, 0.1], [0.2, 0.7], [0.1, 0]], [700, 900], 2_500)

PARITY = """
import numpy as np, bwk_ref as bwk
rng = np.random.default_rng(0)
instances = [
    bwk.Stochastic(rng.random((9, 4)), rng.random((9, 4, 3)), [500, 600, 700], 2_000),
    bwk.Adversarial(rng.random((1_500, 1)), rng.random((1_500, 1, 1)), 300, stop="overdraw"),
    bwk.Bernoulli([1, 0.5], [[1, 0.2], [0, 0.5]], 400, 1_000, norm=2),
]
others = [
    bwk.LagrangeBwK(bwk.AdaHedge(), bwk.GradientDescent()),
    bwk.LagrangeBwK(bwk.TsallisINF(), bwk.AdaHedge()),
]
for instance in instances:
    best = bwk.benchmark(instance)
    builds = {name: entry.build for name, entry in bwk.ALGORITHMS.items()}
    for name, build in (builds | {p: lambda _, p=p: p for p in others}).items():
        try:
            slow = bwk.run(build(best), instance, 1, engine="python")
        except bwk.InputError:
            continue
        fast = bwk.run(build(best), instance, 1, engine="numba")
        assert np.array_equal(slow.arms, fast.arms), name
        assert (slow.reward, *slow.spent) == (fast.reward, *fast.spent), name
        print(name)
"""


def test_every_algorithm_gives_the_same_bits_and_stays_in_bounds(python):
    assert set(python(PARITY, NUMBA_BOUNDSCHECK="1").splitlines()) >= set(bwk.ALGORITHMS)


def test_changing_over_in_mid_run_changes_nothing(python):
    script = """
import sys, bwk_ref as bwk
assert not {"numba", "cvxpy", "scipy", "sympy", "joblib", "matplotlib"} & set(sys.modules)
bwk.run(bwk.LagrangeBwK(), bwk.instances.lognormal(2, 5), 0)
assert "numba" not in sys.modules
long = bwk.instances.lognormal(10_000, 100_000)
auto = bwk.run(bwk.LagrangeBwK(), long, 0).reward
print("numba" in sys.modules, auto == bwk.run(bwk.LagrangeBwK(), long, 0, engine="python").reward)
"""
    assert python(script) == "True True"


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


def define(step, annotation="float"):
    scope = {"STEP": step}
    source = f"""
class Mine:
    level: {annotation}
    def __init__(self, problem, rng):
        self.level, self.problem, self.rng = 0, problem, rng
    def act(self):
        return 0 if self.level + self.rng.random() < 3 else self.problem.n_arms - 1
    def observe(self, arm, reward, cost):
        self.level += STEP * cost[0] - 0.01
"""
    exec(source, scope)
    return scope["Mine"], scope


def test_a_users_class_compiles_on_request_and_follows_edits():
    mine, scope = define(0.5)
    rewards = set()
    for step in (0.5, 0.25):
        scope["STEP"] = step
        slow, fast = (bwk.run(mine, INSTANCE, 0, engine=engine).reward for engine in ("python", "numba"))
        assert slow == fast
        rewards.add(fast)
    assert len(rewards) == 2


def test_a_users_class_that_compiles_wrongly_is_refused():
    with pytest.raises(bwk.InputError, match="plays differently from round"):
        bwk.run(define(0.5, "object")[0], INSTANCE, 0, engine="numba")


def test_a_users_class_that_cannot_compile_is_refused():
    class Listy:
        def __init__(self, problem, rng):
            self.seen = []

        def act(self):
            return 0

        def observe(self, arm, reward, cost):
            self.seen.append(reward)

    with pytest.raises(bwk.InputError, match="engine='python'"):
        bwk.run(Listy, INSTANCE, 0, engine="numba")


BOTH = """
import bwk_ref as bwk
instance = bwk.instances.lognormal(100, 1_000)
slow, fast = (bwk.run({}, instance, 0, engine=engine).reward for engine in ("python", "numba"))
assert slow == fast
print(fast)
"""
LAGRANGE = BOTH.format("bwk.LagrangeBwK()")


@pytest.fixture
def package(tmp_path):
    """A copy of bwk_ref that scripts import in place of the installed one."""
    return shutil.copytree(
        Path(bwk.__file__).parent, tmp_path / "bwk_ref", ignore=shutil.ignore_patterns("__pycache__")
    )


def test_the_cache_is_used_and_an_edit_never_meets_it(python, package):
    before = python(LAGRANGE, PYTHONDONTWRITEBYTECODE="1")
    assert "data loaded" in python(LAGRANGE, NUMBA_DEBUG_CACHE="1", PYTHONDONTWRITEBYTECODE="1")
    helper = package / "numerics.py"
    helper.write_text(helper.read_text().replace("total += a[i] * b[i]", "total += 9 * a[i] * b[i]"))
    assert python(LAGRANGE) != before


def test_processes_share_a_cold_cache(python, package):
    scripts = [LAGRANGE, BOTH.format("bwk.BudgetBlind()")] * 2
    with ThreadPoolExecutor(4) as pool:
        cold = list(pool.map(python, scripts))
    assert cold == [python(script) for script in scripts[:2]] * 2


def test_it_runs_where_nothing_can_be_written(python, package):
    (package / "__pycache__").write_text("a file, since permissions do not bind root")
    nowhere = str(package / "__pycache__" / "home")
    assert float(python(LAGRANGE, HOME=nowhere, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR="")) > 0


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
