"""Labelled arguments mean the same in any order, or are refused."""

import numpy as np
import pytest

import bwk_ref as bwk

pd = pytest.importorskip("pandas")

ARMS, RESOURCES = ["red", "green", "blue"], ["gas", "water"]
RNG = np.random.default_rng(0)
REWARDS, COSTS = (pd.DataFrame(RNG.random((6, 3)), columns=ARMS) for _ in range(2))
MEANS = pd.DataFrame(RNG.random((3, 2)), ARMS, RESOURCES)
PLAIN = bwk.Adversarial(REWARDS.to_numpy(), COSTS.to_numpy(), 2)


@pytest.mark.parametrize(
    ("rewards", "costs", "options"),
    [
        (REWARDS, COSTS.iloc[:, ::-1], {}),
        (REWARDS, COSTS.iloc[::-1], {}),
        (REWARDS.add_prefix("reward "), COSTS.add_suffix(" (usd)").iloc[::-1, ::-1], {}),
        (REWARDS.iloc[:, ::-1], COSTS.to_numpy(), {"arm_names": ARMS}),
        (REWARDS, COSTS.iloc[:, ::-1], {"arm_names": ["x", "y", "z"]}),
        (REWARDS, pd.DataFrame(COSTS.to_numpy()), {}),
        (REWARDS.set_axis([7] * 6), COSTS.set_axis([7] * 6), {}),
    ],
)
def test_tables_are_lined_up(rewards, costs, options):
    instance = bwk.Adversarial(rewards, costs, 2, **options)
    assert np.array_equal(instance.rewards, PLAIN.rewards)
    assert np.array_equal(instance.costs, PLAIN.costs)


def test_means_budgets_and_largest_costs_are_lined_up():
    budget, most = pd.Series({"water": 5, "gas": 9}), pd.Series({"water": 1, "gas": 2})
    labelled = bwk.Bernoulli(REWARDS.iloc[0], MEANS.iloc[::-1], budget, 50, max_cost=most)
    plain = bwk.Bernoulli(REWARDS.to_numpy()[0], MEANS.to_numpy(), [9, 5], 50, max_cost=[2, 1])
    assert (labelled.arm_names, labelled.resource_names) == ((*ARMS, "null"), tuple(RESOURCES))
    assert labelled.problem == plain.problem
    assert np.array_equal(labelled.means()[1], plain.means()[1])
    assert bwk.Bernoulli([1], [[1, 1]], budget, 50, resource_names=RESOURCES).budget.tolist() == [9, 5]


def test_weights_and_mixtures_are_lined_up():
    weights = pd.Series([1, 0, 0, 0, 0, 0])[::-1]
    instance = bwk.Stochastic(REWARDS, COSTS, 2, 9, weights)
    assert instance.means()[0][:3].tolist() == REWARDS.iloc[0].tolist()
    mixture = pd.Series({"null": 0, "blue": 0, "green": 0, "red": 1})
    assert bwk.fixed_value(bwk.Adversarial(REWARDS, COSTS, 2), mixture) == bwk.fixed_value(
        PLAIN, np.eye(4)[0]
    )


def test_a_samplers_frames_are_lined_up():
    def sampler(rng, size):
        return REWARDS.iloc[[0] * size], COSTS.iloc[[0] * size, ::-1]

    instance = bwk.Sampled(sampler, 2, 5, (REWARDS.iloc[0][::-1], COSTS.iloc[0]))
    assert np.array_equal(instance.draw(0).costs[0], PLAIN.costs[0])
    assert np.array_equal(instance.means()[0], PLAIN.rewards[0])


@pytest.mark.parametrize(
    "build",
    [
        lambda: bwk.Adversarial(REWARDS, COSTS.rename(columns={"red": "pink"}), 2),
        lambda: bwk.Adversarial(REWARDS, COSTS, 2, arm_names=["green", "red", "pink"]),
        lambda: bwk.Adversarial(REWARDS.set_axis(list("aabbcc")), COSTS.set_axis(list("abcabc")), 2),
        lambda: bwk.Adversarial([REWARDS.iloc[0], REWARDS.iloc[1][::-1]], np.ones((2, 3)), 2),
        lambda: bwk.Bernoulli(REWARDS.iloc[0], MEANS, pd.Series({"gas": 5}), 50),
        lambda: bwk.Bernoulli([1], [[1, 1]], pd.Series({"u": 5, "v": 6}), 50, resource_names=RESOURCES),
        lambda: bwk.Fixed(pd.Series({"null": 0.0, "red": 1.0})),
    ],
)
def test_labels_that_cannot_be_matched_are_refused(build):
    with pytest.raises(bwk.InputError, match="labels"):
        build()


def test_ready_made_instances_line_their_rows_up():
    values, weights = pd.Series({"low": 0.4, "high": 1.0}), pd.Series({"high": 3, "low": 1})
    assert bwk.instances.dynamic_pricing([0.8], values, 9, 9, weights).means()[0][0] == pytest.approx(0.6)
    assert bwk.instances.dynamic_procurement([0.5], values, 9, 9, weights).means()[0][0] == 0.25
    assert bwk.instances.phases(weights, values.to_frame(), values.to_frame(), 9).rewards[1, 0] == 1


def test_whole_floats_are_the_same_labels_as_integers():
    coins = bwk.Bernoulli(pd.Series({0: 1, 1: 0.1}), pd.Series({1.0: 0.2, 0.0: 1}), 20, 100)
    assert coins.means()[1][:2, 0].tolist() == [1, 0.2]


def test_labels_that_could_mean_either_are_refused():
    with pytest.raises(bwk.InputError, match="sort_index"):
        bwk.Stochastic([[0], [1]], [[1], [1]], 9, 9, weights=pd.Series([1, 1, 0]).value_counts())
    with pytest.raises(bwk.InputError, match="do not match the resources"):
        bwk.Bernoulli([1], [[1]], pd.Series({"tokens": 20}), 100, resource_names=["usd"])
