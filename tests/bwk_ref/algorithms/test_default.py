"""`recommended.default`: strong in every model, whatever the scale of the costs and the features."""

import itertools

import numpy as np
import pytest

import bwk_ref as bwk
import proofs_check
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


def test_an_arm_whose_first_turn_went_to_a_random_arm_is_still_tried():
    instance = bwk.Stochastic([[0, 0, 0, 1]], [[0, 0, 0, 0]], 20, 20)
    policy = bwk.OptimisticLagrange()(instance.problem, np.random.default_rng(0))
    for played in (0, 1, 2, 0):
        policy.act(np.ones(1))
        policy.observe(played, 0.0, np.zeros(1))
    assert policy.act(np.ones(1)) == 3


def test_it_picks_by_the_model():
    assert default.choose(table(100).problem) == bwk.Handover(
        bwk.OptimisticLagrange(explore=1, revisit=0.5, change=4, wait=15), bwk.recommended.adversarial
    )
    assert default.choose(table(100, preview=True, contexts=LABELS).problem) == bwk.DualDescent(
        bwk.ScaleFree()
    )
    assert default.choose(table(100, soft=True).problem) == bwk.OptimisticLagrange(
        explore=1, revisit=0.5, change=4
    )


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


@pytest.mark.parametrize("bad", [{"change": 0}, {"wait": -1}, {"wait": "3"}])
def test_a_bad_way_to_follow_a_sequence_is_refused(bad):
    with pytest.raises(bwk.InputError, match="must be a number"):
        bwk.OptimisticLagrange(**bad)


def test_rare_rewards_seldom_spoil_a_run():
    """An index policy drops an unlucky best arm now and then: here in 3 of 1,500 runs."""
    clicks = bwk.Bernoulli([0.02, 0.01, 0.015, 0.03], [0.25] * 4, 8_000, 50_000)
    shares = bwk.simulate(default, clicks, 100, 0, engine="numba", workers=1).totals / 960
    assert shares.mean() > 0.95
    assert (shares < 0.7).sum() <= 2


def test_it_follows_a_best_arm_that_turns_bad():
    turn = instances.phases([15_000, 15_000], [[0.9, 0.5], [0.0, 0.5]], np.ones((2, 2)), 30_000)
    assert bwk.run(default, turn, 0, engine="numba").reward > 0.97 * 15_000 * (0.9 + 0.5)


@pytest.mark.parametrize("contexts", [None, LABELS, FEATURES])
def test_every_forecast_can_forget(contexts):
    rewards = np.repeat([[0.9, 0.5], [0.0, 0.5]], 800, axis=0)
    z = None if contexts is None else np.concatenate([contexts] * 4)
    turn = bwk.Adversarial(rewards, np.zeros((1_600, 2)), 1_600, contexts=z)
    late = [bwk.run(bwk.OptimisticLagrange(change=s), turn, 0).arms[900:1_200].mean() for s in (4, None)]
    assert late[0] > 0.9 > 0.3 > late[1]


def test_it_keeps_budget_while_every_arm_is_poor_and_loses_nothing_if_they_stay_so():
    def reward(later):
        return bwk.run(
            default, instances.phases([10_000] * 2, [[0.04], [later]], [[1], [1]], 6_000), 0
        ).reward

    assert reward(0.04) > 0.99 * 240
    assert reward(1.0) > 0.9 * 6_000  # an even pace earns 3,120


def test_it_meets_its_marks_on_the_scoreboard():
    board = proofs_check.scoreboard(
        algorithms="recommended-default", instances=["stochastic", "adversarial"], replicas=8, workers=1
    )
    shares = {id: board.shares("recommended-default", id).mean() for id in board.benchmarks}
    iid, sequences = ([v for id, v in shares.items() if id.startswith(k)] for k in ("sto", "adv"))
    assert np.mean(iid) > 0.975
    assert np.mean(sequences) > 0.79
    assert min(sequences) > 0.48


def test_a_handover_rescues_a_bad_policy_of_the_users_on_both_engines():
    class Idle:
        def __init__(self, problem, rng):
            self.null = problem.null_arm

        def act(self):
            return self.null

        def observe(self, arm, reward, cost):
            pass

    rescued = bwk.Handover(Idle, bwk.recommended.adversarial, explore=0.5)
    free = bwk.Bernoulli([1.0], [0.0], 20_000, 20_000)
    slow, fast = (bwk.run(rescued, free, 0, engine=engine) for engine in ("python", "numba"))
    assert np.array_equal(slow.arms, fast.arms)
    assert 0.8 * 20_000 < slow.reward < 0.99 * 20_000
    with pytest.raises(bwk.InputError, match="bandit feedback"):
        bwk.run(bwk.Handover(Idle, bwk.recommended.full), free, 0)


def test_too_many_features_are_refused_at_once():
    with pytest.raises(bwk.InputError, match="fewer labels or features"):
        bwk.run(
            default, bwk.Stochastic(np.ones((2, 50)), np.ones((2, 50)), 5, 9, contexts=np.eye(2, 9_000)), 0
        )


def test_a_stretch_in_which_the_plan_allows_nothing_is_sat_out():
    instance = bwk.Bernoulli([0.4, 0.6], [1, 1], 5_000, 20_000, plan=[0, 0.5])
    assert (arms(instance, "numba")[:10_000] < 2).sum() < 100
