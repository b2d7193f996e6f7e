"""The algorithm family through the catalog: the engines, odd instances, the oracle and the baselines."""

import functools

import numpy as np
import pytest

import bwk_ref as bwk
import proofs_check

PROMISES = {
    "recommended-stochastic": ["no-regret"],
    "recommended-adversarial": ["no-regret", "competitive"],
    "recommended-full": ["no-regret", "competitive"],
    "primal-dual": ["no-regret"],
    "ucb-bwk": ["no-regret"],
    "thompson": ["no-regret"],
    "thompson-updated": ["no-regret"],
    "random-guess": [],
    "vector-costs": [],
    "vector-bwk-guess": [],
}
ADVISED = ["vector-bwk", "vector-bwk-stochastic", "check-and-switch"]
FAMILY = [*PROMISES, *ADVISED]


def table(K, d, rows=20):
    rng = np.random.default_rng([K, d])
    return rng.random((rows, K)), rng.random((rows, K, d))


def configured(name, instance):
    return bwk.ALGORITHMS[name].build(bwk.benchmark(instance))


@pytest.mark.parametrize("name", FAMILY)
def test_both_engines_play_the_same_arms(name):
    norm = 3 if name.startswith("vector") else np.inf
    instance = bwk.Stochastic(*table(4, 2), [300, 450], 1_500, norm=norm)
    policy = configured(name, instance)
    slow, fast = (bwk.run(policy, instance, 0, engine=engine) for engine in ("python", "numba"))
    assert np.array_equal(slow.arms, fast.arms)
    assert slow.reward == fast.reward > 0


ODD = {
    "one arm": bwk.Stochastic(*table(1, 1), 10, 50),
    "one round": bwk.Stochastic(*table(3, 2), 1, 1),
    "no budget": bwk.Stochastic(*table(3, 2), [0, 5], 50),
    "less than a round": bwk.Stochastic(*table(3, 2), 0.5, 50),
    "a tiny overdraft": bwk.Stochastic(*table(3, 2), [1e-9, 5], 50, stop="overdraw"),
    "a slack budget": bwk.Stochastic(*table(3, 2), 1e9, 50),
    "nothing to earn": bwk.Stochastic(np.zeros((1, 2)), np.zeros((1, 2, 3)), 5, 50),
    "a sequence": bwk.Adversarial(*table(3, 4, 60), [9, 20, 30, 1e6]),
    "more arms than rounds": bwk.Stochastic(*table(30, 1), 5, 10),
    "other units": bwk.Stochastic(*(7 * part for part in table(3, 2)), 70, 50, max_reward=7, max_cost=[7, 9]),
    "one resource and a norm": bwk.Stochastic(*table(3, 1), 10, 50, norm=2),
}


@pytest.mark.parametrize("case", ODD)
@pytest.mark.parametrize("name", FAMILY)
def test_odd_instances_run_within_the_budget(name, case):
    instance = ODD[case]
    policy = configured(name, instance)
    trace = bwk.run(policy, instance, 0, engine="python")
    overdraft = instance.max_cost * (instance.problem.stop == "overdraw")
    assert (trace.spent <= instance.budget + overdraft).all()
    assert np.array_equal(trace.arms, bwk.run(policy, instance, 0, engine="numba").arms)


@pytest.mark.parametrize("name", ["recommended-stochastic", "primal-dual", "ucb-bwk", "thompson"])
def test_a_norm_budget_is_refused_by_those_that_pace_each_resource(name):
    instance = bwk.Stochastic(*table(3, 2), 10, 50, norm=2)
    with pytest.raises(bwk.InputError, match="VectorBwK"):
        bwk.run(configured(name, instance), instance, 0)


REFUSED = [
    (bwk.PrimalDualBwK, "delta", [0, 1, "0.1"]),
    (bwk.PrimalDualBwK, "c_rad", [-0.5, np.nan, np.inf]),
    (bwk.UCBBwK, "delta", [0, 1]),
    (bwk.UCBBwK, "epsilon", [-0.5, 1.5, "paper"]),
    (bwk.UCBBwK, "vanish", [0, 1.5]),
    (bwk.UCBBwK, "pace", ["even"]),
    (bwk.BernsteinUCB, "explore", [0, 1.5]),
    (bwk.BernsteinUCB, "vanish", [0, None]),
    (bwk.ThompsonSampling, "pace", ["even"]),
    (bwk.ThompsonSampling, "prices", [[1, 2], [], [1, -1, 1], "abc"]),
    (bwk.RandomGuess, "guesses", [(0, 1), (2, 1), (1, np.inf), (1, 2, 3), 5]),
    (bwk.RandomGuess, "dual", [bwk.Exp3P()]),
    (bwk.VectorCosts, "opt", [0]),
    (bwk.VectorBwK, "opt", [-1, np.inf]),
    (bwk.StochasticVectorBwK, "opt", [-1, None]),
    (bwk.ScaledLagrangeBwK, "rate", [0]),
    (bwk.ScaledLagrangeBwK, "dual", [bwk.Exp3P()]),
    (functools.partial(bwk.CheckAndSwitch, prices=[0, 0]), "mixture", [[1, 0], [1, 1, 0, 0]]),
    (functools.partial(bwk.CheckAndSwitch, [1, 0, 0, 0]), "prices", [[0], [0, -1], [0, np.inf]]),
    (functools.partial(bwk.CheckAndSwitch, [1, 0, 0, 0], [0, 0]), "primal", [bwk.Exp3P()]),
]


@pytest.mark.parametrize(("algorithm", "name", "values"), REFUSED)
def test_a_bad_setting_is_refused_by_name(algorithm, name, values):
    for value in values:
        with pytest.raises(bwk.InputError, match=name.removesuffix("es")):
            bwk.run(algorithm(**{name: value}), ODD["a slack budget"], 0)


@pytest.mark.parametrize("name", ADVISED)
def test_advice_is_read_in_the_users_units(name):
    rewards, costs = table(3, 2)
    plain = bwk.Stochastic(rewards, costs, [600, 900], 3_000)
    priced = bwk.Stochastic(
        8 * rewards, costs * [4, 0.5], [2_400, 450], 3_000, max_reward=8, max_cost=[4, 0.5]
    )
    assert configured(name, plain) == configured(name, priced)


@pytest.mark.parametrize("name", PROMISES)
def test_the_oracle_finds_no_fault(name):
    verdict = proofs_check.check(configured(name, ODD["one arm"]), *PROMISES[name], workers=1)
    assert verdict.ok, verdict


def uninformed(build):
    """An advised algorithm, with advice that knows only the sizes."""
    return lambda problem, rng: build(problem)(problem, rng)


@pytest.mark.parametrize(
    ("build", "promises"),
    [
        (lambda p: bwk.VectorBwK(p.budget), []),
        (lambda p: bwk.StochasticVectorBwK(p.budget), []),
        (
            lambda p: bwk.CheckAndSwitch(np.full(p.n_arms, 1 / p.n_arms), np.zeros(p.n_resources)),
            ["no-regret"],
        ),
    ],
    ids=ADVISED,
)
def test_the_oracle_finds_no_fault_in_the_advised(build, promises):
    verdict = proofs_check.check(uninformed(build), *promises, workers=1)
    assert verdict.ok, verdict


@pytest.mark.parametrize(("name", "least"), [("stochastic", 8_200), ("adversarial", 7_600), ("full", 8_150)])
def test_the_recommended_are_strong_on_the_published_experiment(name, least):
    entry = bwk.ALGORITHMS[f"recommended-{name}"]
    assert entry.default
    assert (
        bwk.simulate(getattr(bwk.recommended, name), bwk.instances.lognormal(), 20, 0, workers=1).mean > least
    )


def quiet_start(rates):
    clicks = np.random.default_rng(0).random((8_000, len(rates))) < rates
    return bwk.Adversarial(clicks * (np.arange(8_000) >= 1_500)[:, None], np.full(clicks.shape, 0.4), 2_000)


TRAPS = {  # and the share of the benchmark that the worst of 100 runs earns
    "rare rewards": (bwk.Bernoulli([0.012, 0.008, 0.035], [0.25] * 3, 6_000, 40_000), 0.75),
    "a quiet start": (quiet_start([0.9, 0.9]), 0.9),
    "a quiet start, unequal arms": (quiet_start([0.2, 0.7, 0.4]), 0.9),
    "a budget of three largest costs": (bwk.Stochastic([[0.8, 0.9]], [[1e-4, 0.1]], 3, 5_000), 0.8),
}


@pytest.mark.parametrize(("instance", "share"), TRAPS.values(), ids=TRAPS)
def test_the_stochastic_baseline_has_no_bad_run(instance, share):
    runs = bwk.simulate(bwk.recommended.stochastic, instance, 100, 0, workers=1)
    assert runs.totals.min() > share * bwk.benchmark(instance).value


def test_vanishing_intervals_keep_their_published_figure():
    policy = bwk.UCBBwK(pace="updated", vanish=0.03)
    assert round(bwk.simulate(policy, bwk.instances.lognormal(), 40, 0, workers=1).mean) == 8_225


def test_a_random_guess_needs_a_budget_above_its_learners_regret():
    instance = bwk.instances.phases([100_000], [[1, 0]], [[0, 1]], budget=20)
    assert bwk.run(bwk.RandomGuess((100_000, 100_000)), instance, 0).reward < 100
