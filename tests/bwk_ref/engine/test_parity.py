"""One source, two speeds: the same bits."""

import bwk_ref as bwk

PARITY = """
import numpy as np, bwk_ref as bwk
rng = np.random.default_rng(0)
instances = [
    bwk.Stochastic(rng.random((9, 4)), rng.random((9, 4, 3)), [500, 600, 700], 2_000),
    bwk.Adversarial(rng.random((1_500, 1)), rng.random((1_500, 1, 1)), 300, stop="overdraw"),
    bwk.Bernoulli([1, 0.5], [[1, 0.2], [0, 0.5]], 400, 1_000, norm=2),
    bwk.Stochastic(
        rng.random((9, 4)), rng.random((9, 4, 2)) - 0.2, [0, 100], 1_000, refill=[0.1, 0], soft=[False, True],
        preview=True, contexts=rng.normal(size=(9, 3)), plan=[[0, 0.2], [0, 0]],
    ),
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
assert not bwk.engine.memory.WIDENED and all(bwk.engine.driver._kernels.values())
"""


def test_every_algorithm_gives_the_same_bits_and_stays_in_bounds(python):
    assert set(python(PARITY, NUMBA_BOUNDSCHECK="1").splitlines()) >= set(bwk.ALGORITHMS)


def test_auto_compiles_a_long_run_and_not_a_short_one(python):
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
