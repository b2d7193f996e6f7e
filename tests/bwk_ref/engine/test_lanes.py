"""Replicas side by side: the same bits as one by one, however they are shared out."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.engine import machine
from bwk_ref.engine.driver import Attempt
from bwk_ref.engine.lanes import batch
from bwk_ref.engine.lanes.exponential import FEW, exponential
from bwk_ref.engine.memory import Unfit
from bwk_ref.model import seeds
from bwk_ref.numerics import exp
from bwk_ref.running import replicas, simulation

T = 300
MARKS = np.array([1, 100, T])
random = np.random.default_rng(0).random
INSTANCES = {
    "classical": bwk.Stochastic(random((9, 9)), random((9, 9, 3)), [70, 80, 90], T),
    "norm": bwk.Bernoulli([1, 0.5], [[1, 0.2], [0, 0.5]], 100, T, norm=2),
    "mixed": bwk.Stochastic(
        random((9, 4)),
        random((9, 4, 2)) - 0.2,
        [0, T / 10],
        T,
        refill=[0.1, 0],
        soft=[False, True],
        preview=True,
        contexts=np.arange(9) % 3,
        plan=[[0, 0.2], [0, 0]],
    ),
    "sequence": bwk.Adversarial(random((T, 1)), random((T, 1, 1)), 60, stop="overdraw"),
}


def bits(runs):
    columns = runs.totals, runs.spent, runs.rounds, runs.violation, runs.worst_violation
    return [np.asarray(each).tobytes() for each in (*columns, runs.curve.reward, runs.curve.spent, runs.band)]


@pytest.fixture
def always(monkeypatch):
    """Lanes are taken to pay, and the replicas that they play are counted."""
    counts, together = [], replicas.together

    def counted(*args):
        for ended in together(*args):
            counts.append(len(ended.reward))
            yield ended

    monkeypatch.setattr(batch, "COMPILE_SECONDS", 0)
    monkeypatch.setattr(simulation, "together", counted)
    return counts


def cases():
    for name, entry in bwk.ALGORITHMS.items():
        models = ["mixed"] if entry.preview or entry.made_for or "soft" in name else ["classical"]
        models += {"recommended-default": ["norm", "mixed"], "lagrange": ["sequence"]}.get(name, [])
        models += ["norm"] * name.startswith("vector")
        yield from ((name, model) for model in models if "thompson" not in name)


@pytest.mark.parametrize(("name", "model"), list(cases()))
def test_every_algorithm_has_the_interpreters_bits(name, model):
    instance = INSTANCES[model]
    policy = bwk.ALGORITHMS[name].build(bwk.benchmark(instance))
    (found,) = replicas.together(policy, instance, 7, range(3, 11), MARKS, None)
    for lane in (0, 3, 7):
        right = replicas.alone(policy, instance, seeds.Seed(7, 3 + lane), MARKS, engine="python")
        assert found.history[lane].tobytes() == right.history[0].tobytes()
        assert found.rounds[lane] == right.rounds[0]


@pytest.mark.parametrize("count", [5, 21, 130, 700])
def test_the_lanes_the_workers_and_the_count_change_nothing(always, count):
    instance = bwk.Stochastic(random((9, 3)), random((9, 3, 1)), 8, 30)
    right = bwk.simulate(bwk.LagrangeBwK(), instance, count, 3, engine="python", workers=1)
    assert not always
    assert bits(bwk.simulate(bwk.LagrangeBwK(), instance, count, 3, workers=1)) == bits(right)
    assert sum(always) == count
    assert bits(bwk.simulate(bwk.LagrangeBwK(), instance, count, 3, workers=3)) == bits(right)
    assert right.totals[0] == bwk.run(bwk.LagrangeBwK(), instance, 3).reward


def test_lanes_that_stop_in_different_chunks(always, monkeypatch):
    monkeypatch.setattr(bwk.model.instance, "CHUNK_ROUNDS", 7)
    instance = bwk.Bernoulli([0.9, 0.5], [0.9, 0.4], 20, 200)
    right = bwk.simulate(bwk.BudgetBlind(), instance, 8, 0, engine="python", workers=1)
    assert len(set(right.rounds // 7)) > 1
    assert bits(bwk.simulate(bwk.BudgetBlind(), instance, 8, 0, workers=1)) == bits(right)
    assert always == [8]


def test_what_lanes_cannot_play_is_played_alone(always):
    instance, policy = INSTANCES["sequence"], bwk.ThompsonSampling()
    with pytest.raises(Unfit):
        list(replicas.together(policy, instance, 0, range(8), MARKS, None))
    right = bwk.simulate(policy, instance, 6, 0, engine="python", workers=1)
    assert bits(bwk.simulate(policy, instance, 6, 0, workers=1)) == bits(right)
    assert not always


@dataclass(frozen=True)
class Giving(bwk.Algorithm):
    __module__ = "bwk_ref.for_a_test"

    def begin(self, problem, rng):
        self.rng = rng

    def act(self):
        if self.rng.random() < 0.001:
            raise bwk.SolverError("no optimum")
        return 1

    def observe(self, arm, reward, cost):
        pass


def test_an_error_in_one_lane_is_raised_as_it_would_be_alone(always):
    with pytest.raises(Unfit, match="raised"):
        list(replicas.together(Giving(), INSTANCES["sequence"], 0, range(16), MARKS, None))
    with pytest.raises(bwk.SolverError, match="no optimum"):
        bwk.simulate(Giving(), INSTANCES["sequence"], 16, 0, workers=1)


def test_the_engine_is_checked_and_an_attempt_counts_its_rounds(always):
    with pytest.raises(bwk.InputError, match="engine must be"):
        bwk.simulate(bwk.LagrangeBwK(), INSTANCES["sequence"], 8, 0, engine="nmba", workers=1)
    runs = bwk.simulate(bwk.Fixed([1, 0]), INSTANCES["sequence"], 8, 0, engine=(kept := Attempt()), workers=1)
    assert kept.compiled + kept.interpreted == runs.rounds.sum()


def test_a_sequence_keeps_the_pauses_of_its_own_constraint(always):
    class Refilled(bwk.Bernoulli):
        def constraint(self):
            return bwk.Bernoulli([1], [1], 3, T, refill=0.1).constraint()

    instance = Refilled([0.9], [0.9], 60, T).draw(0)
    right = bwk.simulate(bwk.LagrangeBwK(), instance, 8, 0, engine="python", workers=1)
    assert bits(bwk.simulate(bwk.LagrangeBwK(), instance, 8, 0, workers=1)) == bits(right)
    assert always == [8]


def test_a_run_that_starts_with_forced_rounds(always):
    instance = bwk.Bernoulli([0.9, 0.5], [0.9, 0.4], 0, T, refill=0.1)
    right = bwk.simulate(bwk.SlidingWindow(), instance, 8, 0, engine="python", workers=1)
    assert bits(bwk.simulate(bwk.SlidingWindow(), instance, 8, 0, workers=1)) == bits(right)
    assert always == [8]


def test_wide_contexts_are_not_drawn_for_all_lanes_at_once(always):
    instance = bwk.Bernoulli([[1]], [[[1]]], 5, 2**14, contexts=random((1, 100)))
    assert not list(replicas.together(bwk.LagrangeBwK(), instance, 0, range(8), MARKS, None))


def test_a_parameter_with_many_values_takes_two_kernels(always, monkeypatch):
    texts, compiled, instance = [], machine.compiled, INSTANCES["sequence"]
    monkeypatch.setattr(machine, "compiled", lambda *a, **k: texts.append(a[0]) or compiled(*a, **k))
    for policy in (bwk.UCBBwK(vanish=v) for v in (0.1, 0.2, 0.3, 0.4)):
        right = bwk.simulate(policy, instance, 5, 0, engine="python", workers=1)
        assert bits(bwk.simulate(policy, instance, 5, 0, workers=1)) == bits(right)
    assert (len(texts), always) == (2, [5] * 4)


def test_a_broken_compiler_changes_nothing(always, monkeypatch):
    def broken(*args, **options):
        raise OSError("no LLVM")

    instance, x = bwk.Bernoulli([0.9] * 11, [0.5] * 11, 9, 40), random(FEW + 1)
    monkeypatch.setattr(machine, "compiled", broken)
    batch._past.cache_clear()
    right = bwk.simulate(bwk.LagrangeBwK(), instance, 8, 0, engine="python", workers=1)
    assert bits(bwk.simulate(bwk.LagrangeBwK(), instance, 8, 0, workers=1)) == bits(right)
    assert not always
    assert exponential(x).tolist() == [*map(exp, x.tolist())]
    batch._past.cache_clear()


def test_a_small_job_compiles_nothing(python):
    script = (
        "import sys, bwk_ref as bwk; bwk.simulate(bwk.LagrangeBwK(), bwk.instances.lognormal(2, 5), 16, 0)"
    )
    assert python(script + "; print('llvmlite' in sys.modules)") == "False"


@pytest.mark.parametrize("features", ["", "+avx2,+fma"])
def test_the_processor_changes_nothing(python, features):
    llvm = pytest.importorskip("llvmlite.binding")
    if not llvm.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor cannot run both kinds of code")
    script = f"""
import llvmlite.binding as llvm, types, bwk_ref as bwk
llvm.get_host_cpu_name = lambda: "x86-64"
llvm.get_host_cpu_features = lambda: types.SimpleNamespace(flatten=lambda: {features!r})
from bwk_ref.running.replicas import together
(ended,) = together(bwk.LagrangeBwK(), bwk.instances.lognormal(500, 2_000), 1, range(8), [], None)
print(repr(ended.reward.item(7)))
"""
    instance = bwk.instances.lognormal(500, 2_000)
    right = replicas.alone(bwk.LagrangeBwK(), instance, seeds.Seed(1, 7), MARKS, engine="python")
    assert float(python(script)) == right.reward[0]


@pytest.mark.parametrize("entropy", [0, 1, 2**32, 2**96 - 1, 2**128 - 1, 2**200])
def test_streams_that_are_seeded_at_once(entropy):
    for rng, replica in zip(seeds.streams(entropy, [0, 10**8], "policy"), [0, 10**8], strict=True):
        assert rng.bit_generator.state == seeds.Seed(entropy, replica).stream("policy").bit_generator.state


def test_exp_has_these_bits_on_every_platform():
    assert zlib.crc32(np.array([exp(k / 7) for k in range(-4_000, 4_000)], "<f8").tobytes()) == 2812120835
