"""What a sweep varies and measures."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bwk_ref as bwk
import proofs_check
from bwk_ref import display
from proofs_check.experiments.sizes import resized
from proofs_check.recording.loss import loss_of
from proofs_check.report import tables
from proofs_check.report.intervals import Mean, fitted_slope

COINS = bwk.Bernoulli([9, 5, 2], [0.9, 0.25, 0.2], budget=25, horizon=100, max_reward=10)


def sweep(policies=None, instances=COINS, over=None, **options):
    usual = {"algorithms": [], "replicas": 3, "workers": 1, "progress": False}
    return proofs_check.sweep(policies, instances, over, **usual | options)


class Plays:
    def __init__(self, problem, rng, arm=0):
        self.arm = arm

    def act(self):
        return self.arm

    def observe(self, arm, reward, cost):
        pass


class Told(Plays):
    def __init__(self, problem, rng, prediction, pi=1.0):
        self.arm = pi * np.asarray(prediction) + (1 - pi) * np.eye(problem.n_arms)[-1]


def block(found, name, kind="rows"):
    return next(b for b in found.report().blocks if getattr(b, "name", "") == name and hasattr(b, kind))


def test_the_runs_are_those_of_simulate_and_the_regret_is_the_pseudo_regret():
    found = sweep(Plays, algorithms="lagrange", seed=4)
    assert (
        found.samples("reward", "lagrange")[0].tolist()
        == bwk.simulate(bwk.LagrangeBwK(), COINS, 3, 4).totals.tolist()
    )
    regrets = found.samples("regret", "lagrange")
    assert regrets[0, 0] == pytest.approx(10 * loss_of(bwk.run(bwk.LagrangeBwK(), COINS, 4)).total)
    assert found.samples("difference", "lagrange") == pytest.approx(
        regrets - found.samples("regret", "Plays")
    )


@pytest.mark.parametrize("contexts", [["b", "a"], [[1.0, -0.5], [-0.0, 2.0]]])
def test_with_contexts_the_means_are_those_of_each_context(contexts):
    class Follows(Plays):
        def act(self, context):
            return int(context[1] > 0.5) ^ isinstance(contexts[0], str)

    instance = bwk.Bernoulli([[0.7, 0.1], [0.2, 0.7]], np.zeros((2, 2)), 50, 200, contexts=contexts)
    found = sweep(Follows, instance)
    assert found.samples("regret", "Follows").tolist() == [[0, 0, 0]]
    assert found["reward_margin"][0] > 0


R, C = np.array([[0.9, 0.2], [0.3, 0.6]]), np.array([[[2, 0.3], [0.5, 0.9]], [[1, 0.1], [3, 0.4]]])
KINDS = {
    "unequal": lambda T, B: bwk.Stochastic(R, C, [B, B / 2], T, [1, 3], max_cost=[3, 1], arm_names="xy"),
    "coins": lambda T, B: bwk.Bernoulli(R, C, [B, B / 2], T, max_cost=[3, 1], contexts=["u", "v"]),
    "norm": lambda T, B: bwk.Bernoulli(R[0], C[0], [B, B], T, max_cost=3, norm=2),
    "soft": lambda T, B: bwk.Stochastic(
        R, C - 1, [B, -B / 99], T, max_cost=2, soft=[False, True], refill=[0.1, 0]
    ),
    "sampler": lambda T, B: bwk.instances.lognormal(B, T),
    "plan": lambda T, B: bwk.instances.phases(
        [T // 2] * 2, R, C[..., 1], B, plan=np.array([0.5, 1.5]) * B / T
    ),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("sizes", "T", "B"), [({"horizon": 120}, 120, 30), ({"budget": 200}, 40, 200)])
def test_a_resized_instance_is_the_one_built_at_that_size(kind, sizes, T, B):
    ours, theirs = resized(KINDS[kind](40, 10), **sizes), KINDS[kind](T, B)
    assert (ours.features, ours.arm_names, ours.problem.context_size) == (
        theirs.features,
        theirs.arm_names,
        theirs.problem.context_size,
    )
    assert ours.problem.plan == pytest.approx(theirs.problem.plan)
    assert ours.benchmark().value == pytest.approx(theirs.benchmark().value)
    a, b = (bwk.run(Plays, each, 0) for each in (ours, theirs))
    assert (a.reward, a.rounds, *a.spent) == pytest.approx((b.reward, b.rounds, *b.spent))


def coin(budget, horizon):
    return bwk.Bernoulli([0.5], [0.5], budget, horizon)


@pytest.mark.parametrize(
    ("source", "settings", "budgets"),
    [
        (COINS, {}, [25, 100]),
        (COINS, {"budget": 7}, [7, 7]),
        (COINS, {"budget": np.sqrt}, [10, 20]),
        (COINS, {"budget": lambda T: T**0.5}, [10, 20]),
        (lambda horizon=10, budget=3: coin(budget, horizon), {}, [30, 120]),
        (lambda T: coin(9, T), {}, [9, 9]),
        (lambda B=5: coin(B, 2 * B), {}, [50, 200]),
        (lambda B=5: coin(B, 2 * B), {"budget": 8}, [8, 8]),
        (coin, {"rho": 0.1}, [10, 40]),
        ("stochastic.unequal", {}, [20, 80]),
        ("lognormal", {}, [10, 40]),
    ],
)
def test_the_budget_scales_with_the_horizon_unless_told_otherwise(source, settings, budgets):
    found = sweep(Plays, source, {"horizon": [1e2, 4e2]}, settings=settings, replicas=1)
    assert (found["horizon"], found["budget"]) == ([100, 400], pytest.approx(budgets))


def test_a_parameter_reaches_the_users_code_and_leaves_the_baselines_alone():
    def mine(problem, rng, delta=0):
        return Plays(problem, rng, delta)

    found = sweep(mine, over={"delta": [0, 3]}, algorithms="ucb-bwk")
    assert (found.takers, found["share_mean"][1]) == (["mine"], 0)
    assert len(set(found.row("ucb-bwk"))) == 1
    named = sweep(mine, over={"ucb-bwk.delta": [0.1, 0.2]}, algorithms="ucb-bwk")
    assert [cell.job.policy.delta for cell in named.row("ucb-bwk")] == [0.1, 0.2]
    for policy in (bwk.UCBBwK, bwk.UCBBwK(), lambda pace: bwk.UCBBwK(pace=pace)):
        found = sweep({"u": policy}, over={"pace": ["fixed", "updated"]})
        assert [cell.job.policy.pace for cell in found.row("u")] == ["fixed", "updated"]
    assert block(found, "regret-pace", "series").categories == ["fixed", "updated"]
    gaps = sweep(Plays, lambda gap: bwk.Bernoulli([0.5, 0.5 + gap], [0, 0], 9, 100), {"gap": [0.1, 0.3]})
    assert gaps["regret_mean"] == pytest.approx([10, 30])


def test_the_error_moves_the_prediction_to_the_worst_arm():
    free = bwk.Stochastic([[0.5, 1, 0.25]], [[0, 0, 0]], 9, 400)
    found = sweep(Told, free, {"error": [0, 0.5, 1]}, algorithms="fixed")
    assert found["regret_mean"] == pytest.approx([0, 150, 300] * 2, rel=0.1)
    assert found.row("fixed")[1].job.policy.mixture == pytest.approx([0, 0.5, 0.5, 0])


def test_sweeping_the_trust_puts_the_users_algorithm_on_the_frontier():
    found = sweep(Told, None, {"pi": [0, 1]}, algorithms=None, settings={"horizon": 100}, replicas=2)
    mine, *ours, proven, limit = block(found, "frontier", "series").series
    assert [*mine.x, *mine.y] == pytest.approx([0, 0.1, 0, 1])
    assert (len(ours), proven.label, limit.label) == (3, "proven frontier", "limit on these sequences")


def test_no_frontier_is_claimed_for_a_trust_above_one():
    with pytest.raises(bwk.InputError, match="pi must be"):
        sweep(Told, over={"pi": [0, 2]})


def test_a_policy_for_one_instance_may_fail_on_the_added_sequences():
    found = sweep(lambda problem, rng, pi: Plays(problem, rng, 3), over={"pi": [0, 1]})
    assert found.ok
    assert (found["status"], set(found["horizon"])) == (["done"] * 2 + ["declined"] * 4, {100})


class Own(bwk.Stochastic):
    def chunks(self, rng):
        return super().chunks(rng)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"over": {"arn": [1]}}, "nothing takes 'arn'.*Plays takes arm"),
        ({"over": {"error": [0]}}, "nothing takes 'error'"),
        ({"over": {"arm": [0]}, "instances": lambda arm: COINS}, "say instance.arm or policy.arm"),
        ({"over": {"horizon": [0]}}, "horizon must be"),
        ({"over": {"budget": [-1]}}, "budget = -1"),
        ({"over": {"budget": [1, 1]}}, "twice"),
        ({"over": {"budget": []}}, "number of values"),
        ({"over": {"budget": [1], "horizon": [5]}}, "one parameter"),
        ({"over": {"pi": [2]}, "algorithms": "augmented-full"}, "pi must be"),
        ({"over": {"rho": [0.1]}, "settings": {"budget": 3}}, "give only one"),
        ({"over": {"horizon": ["a"]}, "instances": lambda T=9, B=3: coin(B, T)}, "T must be a whole number"),
        ({"over": {"horizon": [5]}, "instances": coin}, "needs `budget`"),
        ({"over": {"horizon": [5]}, "instances": Own([[1]], [[1]], 2, 4)}, "pass its class or a function"),
        ({"over": {"horizon": [1e10]}, "instances": "adversarial.cliff"}, "costs to store"),
        ({"instances": lambda: 1 / 0}, "ZeroDivisionError"),
        ({"instances": 3}, "expected an Instance"),
        ({"labels": {"Play": "x"}}, "no 'Play' to label"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(bwk.InputError, match=message):
        sweep(Plays, **arguments)


def test_a_refusal_or_a_failure_loses_nothing_else():
    found = sweep({"p": Plays}, "soft.roi", {"arm": [0, 9]}, algorithms="lagrange", settings={"horizon": 100})
    assert (found["status"], found.ok) == (["done", "failed", "declined", "declined"], False)
    assert (found["regret_mean"][0], found["violation_mean"][0]) == pytest.approx((-50, 10), rel=0.2)
    assert "p failed on soft.roi at arm = 9: in round 1" in repr(found)
    assert "does not support 'soft'" in repr(found)


def test_a_failure_names_the_users_line():
    class Raises(Plays):
        def act(self):
            return np.linalg.inv(np.zeros((2, 2)))

    line = Raises.act.__code__.co_firstlineno + 1
    assert sweep(Raises)["reason"][0].endswith(f"Singular matrix (test_sweep.py, line {line})")
    assert "line" not in sweep(Plays, over={"arm": [9]})["reason"][0]


def test_a_users_name_is_never_read_as_one_of_ours():
    found = sweep({"budget": Plays}, {"fixed": lambda share: COINS}, {"share": [1, 2]})
    figure = block(found, "regret-share", "series")
    assert (figure.title, figure.xlabel) == ("Pseudo-regret on fixed", "share")
    assert figure.series[0].label == "budget"


def test_a_table_of_many_values_is_turned_on_its_side():
    table = block(sweep(Plays, over={"horizon": [10, 20, 30, 40]}), "regret-horizon")
    assert (table.columns, table.rows[-1][0]) == (["value", "Plays"], "slope")


@pytest.mark.parametrize("ends", [(300, 1000), (300, 3000), (1.2e5, 8e6), (2e5, 4e5)])
def test_ticks_stay_apart_and_a_band_does_not_pull_the_axis_below_zero(ends):
    from matplotlib import pyplot

    line = display.Series("violation", ends, [0, 2], [0, 90], "curve")
    page = display.show(display.Figure("f", "", "x", "y", [line], log="xy"), paper=True)
    page.draw_without_rendering()
    boxes = [label.get_window_extent() for label in page.axes[0].get_xticklabels()]
    assert len(boxes) > 1
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert page.axes[0].get_ylim()[0] > -1
    pyplot.close(page)


def test_without_means_there_is_a_reward_and_no_regret():
    unknown = bwk.Sampled(lambda rng, size: (np.ones((size, 1)), rng.random((size, 1))), 90, 50)
    found = sweep(Plays, unknown, {"horizon": [10, 20]}, algorithms="fixed")
    assert (found["reward_mean"][:2], found["status"][2]) == ([10, 20], "declined")
    assert np.isnan(found["regret_mean"]).all()
    assert block(found, "reward-horizon", "series").ylabel == "reward"


def test_a_slope_is_right_and_is_never_fitted_through_zero():
    free = bwk.Stochastic([[0.5, 1]], [[0, 0]], 9, 10)
    found = sweep({"poor": Plays, "best": bwk.Fixed([0, 1, 0])}, free, {"horizon": [10, 100, 1000]})
    assert (found.slope("poor").value, found.slope("poor").margin()) == pytest.approx((1, 0))
    assert math.isnan(found.slope("best").value)
    assert [line.label for line in block(found, "regret-horizon", "series").series] == [
        "poor, slope 1.00 ± 0.00",
        "best",
    ]
    for doubtful in ([-3, -2, -1], [-1, 2, 30]):
        assert math.isnan(fitted_slope([1, 2], [[5, 5, 5], doubtful]).value)


@pytest.mark.parametrize(("stuck", "shared"), [(0, 0), (0, 1), (0.2, 0.5)])
def test_intervals_cover_95_percent(stuck, shared):
    """Regrets of order √T, correlated across horizons. Some runs lose five times as much."""
    rng, T, trials, covered = np.random.default_rng(0), np.array([1, 4, 30]), 1000, np.zeros(2)
    for _ in range(trials):
        noise = shared * rng.normal(size=20) + rng.normal(size=(3, 20)) / 2
        samples = np.sqrt(T)[:, None] * (4 + noise) * np.where(rng.random(20) < stuck, 5, 1)
        pairs = (Mean.of_skewed(samples[0]), 4 + 16 * stuck), (fitted_slope(T, samples), 0.5)
        covered += [abs(found.value - truth) <= found.margin() for found, truth in pairs]
    assert covered / trials == pytest.approx(0.955, abs=0.025)


def test_the_manual_says_how_far_a_heavy_tail_lowers_the_coverage():
    means = map(Mean.of_skewed, np.random.default_rng(0).lognormal(size=(2000, 20)))
    covered = [abs(mean.value - math.exp(0.5)) <= mean.margin() for mean in means]
    assert np.mean(covered) == pytest.approx(0.88, abs=0.02)


def test_the_bounds_are_the_proven_ones_and_only_where_they_are_proven():
    class Stated(Plays):
        regret_bound = staticmethod(lambda problem, opt: opt / 2)

    names = ["lagrange", "ucb-bwk", "thompson"]
    found = sweep(
        Stated,
        [COINS, "adversarial.cliff", "contexts.two"],
        algorithms=names,
        settings={"horizon": 100},
        replicas=1,
    )
    bounds = np.reshape(found["bound"], (3, 4))
    assert (~np.isnan(bounds)).tolist() == [[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0]]
    assert bounds[0, [0, 2]] == pytest.approx([250, 10 * bwk.UCBBwK().bound(50, 3, 1, 100, 25)])
    assert bounds[0, 1] > found["regret_mean"][1]


def test_the_further_models_have_their_bounds():
    ids, names = ["preview.allocation", "refills.income", "soft.roi"], ["dual-descent", "lagrange-cbwlc"]
    found = sweep(None, ids, algorithms=names, settings={"horizon": 100}, replicas=1)
    assert (~np.isnan(found["bound"])).tolist() == [1, 0, 0, 1, 0, 0]
    assert found["bound"][0] == pytest.approx(5 + 5 * 0.8 * 10)  # λ + λΓ√T


def test_pandas_takes_the_results_and_the_workers_do_not_matter():
    def frames(workers):
        found = sweep(Plays, over={"budget": [10, 20]}, algorithms="lagrange", replicas=70, workers=workers)
        return pd.DataFrame(found), pd.DataFrame(found.runs)

    (summary, runs), others = frames(1), frames(2)
    assert summary.equals(others[0])
    assert runs.equals(others[1])
    means = runs.groupby(["algorithm", "value"], sort=False).regret.mean()
    assert means.tolist() == pytest.approx(summary.regret_mean.tolist())


def test_memory_does_not_grow_with_the_horizon():
    def peak(horizon):
        tracemalloc.start()
        sweep(None, over={"horizon": [horizon]}, algorithms="lagrange", replicas=2, engine="numba")
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    sweep(None, algorithms="lagrange", engine="numba")  # compiles
    assert peak(3 * 10**6) < peak(10**5) + 10**6


def test_the_table_has_labels_and_a_bold_winner_that_is_not_advised():
    free = bwk.Stochastic([[0.5, 0.75, 1]], [[0, 0, 0]], 9, 100)
    own = {"a": Plays, "b": bwk.Fixed([0, 1, 0, 0])}
    found = sweep(own, free, {"budget": [5]}, algorithms="fixed", labels={"b": "R&D $1"})
    text = tables.latex(block(found, "regret-budget"), found.provenance)
    assert r"R\&D \$1 & \textbf{25.0} {\scriptsize$\pm$ 0.0}" in text
    assert text.count("textbf") == 1


def test_a_built_in_algorithm_gives_up_a_label_that_is_the_users():
    found = sweep(bwk.LagrangeBwK(bwk.Exp3IX()), over={"budget": [5]}, algorithms=["lagrange", "ucb1"])
    labels = [line.label for line in block(found, "regret-budget", "series").series]
    assert labels == ["LagrangeBwK", "lagrange", "UCB1"]


def test_a_figure_fits_a_column_and_its_legend_hides_nothing():
    from matplotlib import pyplot

    lines = [
        display.Series(f"a rather long name, number {k}", [1, 2], [k, 7 - k], [0.2] * 2, "curve")
        for k in range(8)
    ]
    page = display.show(display.Figure("f", "Title", "x", "y", lines), paper=True)
    page.draw_without_rendering()
    (axes,), legend = page.axes, page.axes[0].get_legend().get_window_extent()
    assert (page.get_figwidth(), axes.get_title("left")) == (3.25, "")
    assert axes.bbox.contains(*legend.p0)
    assert axes.bbox.contains(*legend.p1)
    assert legend.y0 > axes.transData.transform((1, 7.2))[1]
    assert len({line.get_marker() for line in axes.lines}) == 8
    pyplot.close(page)
