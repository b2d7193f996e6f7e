"""`recommended.default`: strong in every model, whatever the scale of the costs and the features."""

import itertools

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref import instances
from bwk_ref.recommended import default

RNG = np.random.default_rng(0)
LABELS = RNG.integers(4, size=400)
FEATURES = np.eye(4)[LABELS, :3]
REWARDS = 1.0 * (RNG.random((400, 4)) < np.array([0.3, 0.5, 0.6, 0.7]) + 0.3 * np.eye(4)[LABELS])
COSTS = np.array([1, 4, 20, 500]) * RNG.lognormal(0, 0.8, (400, 4))  # the pace is about 0.001 of the largest
SEEN = {
    "blind": {},
    "labels": {"contexts": LABELS},
    "features": {"contexts": FEATURES},
    "preview": {"preview": True},
}


def table(T, scale=1.0, loose=1, **options):
    return bwk.Stochastic(
        REWARDS, scale * COSTS, scale * 6 * T, T, max_cost=scale * loose * COSTS.max(), **options
    )


def arms(instance, engine="python"):
    return bwk.run(default, instance, 0, engine=engine).arms


def test_it_picks_by_the_model():
    assert default.choose(table(100).problem) is bwk.recommended.stochastic
    assert default.choose(table(100, preview=True, contexts=LABELS).problem) == bwk.DualDescent(
        bwk.ScaleFree()
    )
    assert default.choose(table(100, soft=True).problem) == bwk.OptimisticLagrange()


@pytest.mark.parametrize("seen", SEEN)
def test_it_nears_the_benchmark_where_costs_differ_500_fold(seen):
    instance = table(40_000, **SEEN[seen])
    runs = bwk.simulate(default, instance, 8, 0, engine="numba", workers=1)
    assert runs.totals.min() > 0.93 * bwk.lp_bound(instance).value


@pytest.mark.parametrize("seen", SEEN)
def test_the_unit_of_cost_changes_nothing(seen):
    first, *others = (arms(table(2_500, scale, **SEEN[seen])) for scale in (1, 2.0**-30, 2.0**20))
    assert len(set(first)) > 2
    assert all(np.array_equal(first, other) for other in others)


@pytest.mark.parametrize(
    ("seen", "rule"), [*itertools.product(SEEN, [{"soft": True}]), ("labels", {"stop": "overdraw"})]
)
def test_a_looser_max_cost_changes_nothing_if_nothing_is_held_back(seen, rule):
    tight, loose = (arms(table(1_000, loose=k, **SEEN[seen], **rule)) for k in (1, 1_024))
    assert len(set(tight)) > 2
    assert np.array_equal(tight, loose)


def test_the_scale_and_offset_of_features_change_nothing():
    plain = np.column_stack([FEATURES, np.zeros(400)])
    moved = plain * [1e-200, -3, 1e200, 1] + [0, 1e6, 1e201, 5]
    assert np.array_equal(*(arms(table(1_000, contexts=z, soft=True)) for z in (plain, moved)))


@pytest.mark.parametrize("seen", SEEN)
def test_a_floor_is_kept_beside_a_hard_budget(seen):
    T, costs, top = 40_000, np.dstack([COSTS, -REWARDS]), [COSTS.max(), 1]
    saved = 1 - np.minimum(COSTS / 10, 1)
    instance = bwk.Stochastic(
        saved, costs, [10 * T, -0.55 * T], T, max_cost=top, soft=[False, True], **SEEN[seen]
    )
    runs = bwk.simulate(default, instance, 8, 0, engine="numba", workers=1)
    assert runs.mean > 0.95 * bwk.lp_bound(instance).value
    assert (
        runs.violation[:, 1].mean() < 0.005 * 0.55 * T
    )  # an outlying cost can end the budget a little early


def test_rare_returns_under_an_roi_target_do_not_leave_it_at_null():
    won = 1.0 * (np.arange(100)[:, None] < [3, 1])
    instance = bwk.Stochastic(won, 0.02 - won, 0, 40_000, soft=True)
    assert bwk.simulate(default, instance, 50, 0, engine="numba", workers=1).totals.min() > 0.85 * 1_200


@pytest.mark.parametrize(
    ("instance", "reward", "violation"),
    [
        (instances.refilling(), 0.298, 0),
        (instances.allocation(), 0.1788, 0),
        (instances.two_contexts(), 0.573, 0),
        (instances.greedy_trap(), 0.898, 0),
        (instances.roi(), 0.497, 50),
        (instances.late_cost(), 0.949, 50),
        (instances.drifting([0.1, 0.9], 100_000), 0.42, 0),
    ],
)
def test_the_separating_instances(instance, reward, violation):
    runs = bwk.simulate(default, instance, 4, 0, engine="numba", workers=1)
    assert runs.mean > reward * instance.horizon
    assert runs.worst_violation.mean() <= violation


@pytest.mark.parametrize("norm", [1, 2, 400])
def test_a_norm_budget(norm):
    instance = bwk.Bernoulli([0.9, 0.6, 0.5], [[0.9, 0.8], [0.5, 0], [0, 0.3]], 2_000, 20_000, norm=norm)
    assert bwk.run(default, instance, 0, engine="numba").reward > 0.92 * bwk.lp_bound(instance).value


def test_prices_stay_finite_under_a_constraint_that_cannot_be_kept():
    dual = bwk.ScaleFree()(bwk.Stochastic([[1]], [[1]], -200, 200, soft=True).problem, None)
    for _ in range(200):
        dual.observe(np.ones(1))
    assert dual.act() == pytest.approx([200 / np.sqrt(200 * 2**2)])


@pytest.mark.parametrize("seen", SEEN)
def test_both_engines_play_the_same_arms(seen):
    costs, options = np.dstack([COSTS / COSTS.max(), 0.5 - REWARDS]), SEEN[seen]
    mixed = bwk.Stochastic(
        REWARDS,
        costs,
        [1.5, 0],
        1_500,
        refill=[0.002, 0],
        soft=[False, True],
        plan=[[0, 0], [0.002, 0]],
        **options,
    )
    assert np.array_equal(arms(mixed), arms(mixed, "numba"))
    assert len(set(arms(mixed))) > 3


@pytest.mark.parametrize("bad", [0, -1, np.nan, "1"])
def test_a_bad_setting_is_refused(bad):
    for build in (
        bwk.ScaleFree,
        lambda x: bwk.OptimisticLagrange(explore=x),
        lambda x: bwk.OptimisticLagrange(revisit=x),
    ):
        with pytest.raises(bwk.InputError, match="must be a number"):
            build(bad)


def test_too_many_features_are_refused_at_once():
    with pytest.raises(bwk.InputError, match="fewer labels or features"):
        bwk.run(
            default, bwk.Stochastic(np.ones((2, 50)), np.ones((2, 50)), 5, 9, contexts=np.eye(2, 9_000)), 0
        )


def test_a_stretch_in_which_the_plan_allows_nothing_is_sat_out():
    instance = bwk.Bernoulli([0.4, 0.6], [1, 1], 5_000, 20_000, plan=[0, 0.5])
    assert (arms(instance, "numba")[:10_000] < 2).sum() < 100
