"""A pass and a conviction must each be earned, and a fault of bwk_ref is never the subject's."""

from dataclasses import replace

import numpy as np
import pytest
from zoo import learners, right

import bwk_ref as bwk
from bwk_ref.algorithms.shared import skipping
from proofs_check import Claim, Inequality, check, verify
from proofs_check.arithmetic import symbolic, theorems
from proofs_check.framework.claim import Inconclusive
from proofs_check.oracle import growth
from proofs_check.oracle.checks import checks
from proofs_check.recording import recount

IID = bwk.Bernoulli([0.9, 0.1], [[0.3], [0.3]], budget=40_000, horizon=40_000)
SEQUENCE = IID.draw(0)


def outcome(evaluate, seed=0, **more):
    return verify(Claim("c", "c", evaluate, **more), seed=seed, workers=1).results[0].outcome


def only(policy, claim, select, **options):
    (result,) = check(policy, claim, select=select, workers=1, **options)
    return result


@pytest.mark.parametrize(
    ("rate", "delta", "passes"),
    [(0.07, 0.15, True), (0.01, 0.02, True), (0.33, 0.15, False), (0.12, 0.02, False)],
)
def test_a_failure_that_was_seen_passes_only_if_its_rate_fits_delta(rate, delta, passes):
    def evaluate(_, rng, k):
        return Inequality(rng.random(), 1 - rate, delta=delta)

    found = {outcome(evaluate, seed, cases=[{"k": k} for k in range(80)]) for seed in range(10)}
    assert found == {"holds"} if passes else found <= {"violated", "inconclusive"}


def test_a_sure_failure_in_a_fresh_run_counts():
    runs = []

    def evaluate(_, rng):
        runs.append(1)
        return Inequality(int(len(runs) == 1), 0, "rare", delta=0.1), Inequality.true(len(runs) != 3, "sure")

    assert outcome(evaluate) == "violated"


def test_a_policy_that_sometimes_quits_is_refuted():
    def policy(problem, rng):
        idle = bwk.Fixed(np.eye(problem.n_arms)[-1])
        return (idle if rng.random() < 0.4 else bwk.LagrangeBwK())(problem, rng)

    assert only(policy, "competitive", "competitive.lasting").outcome == "violated"


def test_a_coin_that_only_paces_cannot_be_replayed():
    class Thinned(right.PrimalDual):
        def act(self):
            over = self.sums[:, 1].sum() > 50 + self.t * self.B / self.T
            return self.K if over and np.random.default_rng().random() < 0.5 else 0

    assert check(Thinned, select="contract.replay", workers=1).status == 3


class Timid(learners.Exp3):
    """Right, with a thirtieth of the usual rate."""

    def rate(self):
        return self.eta / 30


class TimidLagrange(right.Lecture):
    Primal = Timid


@pytest.mark.parametrize(
    ("subject", "claim", "select", "options"),
    [
        (TimidLagrange, "competitive", "competitive.instances", {"instances": SEQUENCE}),
    ],
)
def test_a_large_constant_does_not_convict_under_the_default(subject, claim, select, options):
    result = only(subject, claim, select, engine="numba", **options)
    assert result.outcome == "inconclusive"
    assert "state your own bound" in result.detail
    assert "built for" not in result.detail


@pytest.mark.parametrize(("claim", "instance"), [("no-regret", IID), ("competitive", SEQUENCE)])
def test_a_linear_loss_convicts_on_the_users_instances(claim, instance):
    assert only(bwk.Fixed([0, 1, 0]), claim, claim, instances=instance).outcome == "violated"


@pytest.mark.parametrize(
    ("loss", "convicts"),
    [
        (lambda T: 0.3 * T, True),
        (lambda T: 0.06 * T + 20 * T**0.5, True),
        (lambda T: 200 * T**0.5, False),
        (lambda T: 3 * T**0.75, False),
        (lambda T: min(T / 2, 400 * T**0.5), False),
        (lambda T: min(T / 2, 40_000), False),
    ],
)
def test_only_a_loss_that_does_not_fall_persists(loss, convicts):
    def follow():
        return growth.persists(lambda T: growth.Point(T, loss(T), 60 * T**0.5, T), 0)

    if convicts:
        assert "does not fall" in follow()
    else:
        with pytest.raises(Inconclusive):
            follow()


def test_only_default_allowances_are_followed_up():
    def followed(*arguments, **options):
        return {bool(c.follow_up) for c in checks(*arguments, **options) if "contract" not in c.id}

    assert followed(Timid, "primal") == followed(right.Augmented, "augmented=0.5") == {True}
    assert followed(Timid, "primal", bound=9) == followed(right.Lecture, "no-regret", bound=9) == {False}


EUCLIDEAN = bwk.Bernoulli([1], [[0.5, 0.5]], 50, 100, norm=2)
NO_MEANS = bwk.Sampled(lambda rng, size: (rng.random((size, 1)), rng.random((size, 1, 1))), 50, 100)


@pytest.mark.parametrize(
    ("subject", "claim", "instance", "message"),
    [
        (right.Lecture, "no-regret", SEQUENCE, "i.i.d. input"),
        (right.Lecture, "no-regret", lambda rng: IID.draw(rng), "i.i.d. input"),
        (right.Lecture, "no-regret", NO_MEANS, "means"),
        (right.Lecture, "no-regret", EUCLIDEAN, "norm=2"),
        (right.Lecture, "competitive", EUCLIDEAN, "norm=2"),
        (right.Augmented, "augmented=0.5", EUCLIDEAN, "norm=2"),
        (bwk.Hedge(), "dual", EUCLIDEAN, "norm=2"),
        (bwk.Hedge(), "primal", bwk.Bernoulli([1], [1], 0.5, 100), "pays for a round"),
        (right.Guarded, "budget-safe", bwk.Bernoulli([1], [1], 5, 100, stop="overdraw"), "overdraw"),
    ],
)
def test_an_instance_outside_the_hypothesis_is_bad_input(subject, claim, instance, message):
    with pytest.raises(bwk.InputError, match=message):
        check(subject, claim, instances=[IID, instance])


def test_undecided_algebra_is_inconclusive_and_numbers_refute():
    sp, x = symbolic.sympy(), symbolic.positive("x")
    assert outcome(lambda *_: symbolic.at_most(1 + x, sp.exp(x), "true")) == "inconclusive"
    assert outcome(lambda *_: symbolic.at_most(1 + 2 * x, sp.exp(x), "false")) == "violated"
    assert (
        outcome(lambda *_: symbolic.identity(sp.Max(1 + x, sp.exp(x)), sp.exp(x), "true")) == "inconclusive"
    )
    assert outcome(lambda *_: symbolic.identity(sp.sqrt(x**2 + 1), x + 1, "false")) == "violated"


@pytest.mark.parametrize("stop", ["strict", "overdraw"])
@pytest.mark.parametrize("norm", [np.inf, 2])
def test_the_recount_agrees_with_the_loop_and_notices_a_wrong_stop(stop, norm):
    options = {"stop": stop, "norm": norm, "max_reward": 5, "max_cost": [2, 30]}
    instance = bwk.Bernoulli([4, 1], [[1.5, 3], [0.1, 20]], [101.3, 2_507], 1_000, **options)
    trace = bwk.run(bwk.Fixed([0.5, 0.5, 0]), instance, 0)
    reward, spent = recount.totals(trace)
    assert [5 * reward, *spent] == pytest.approx([trace.reward, *trace.spent])
    assert recount.benchmark(instance)[0] == bwk.benchmark(instance).value / 5
    assert recount.benchmark(trace.sequence())[0] == bwk.benchmark(trace.sequence()).value / 5
    for wrong in (
        replace(trace, rounds=trace.rounds - 1),
        bwk.run(bwk.Fixed([1, 0, 0]), instance, 0, enforce=False),
    ):
        with pytest.raises(RuntimeError, match="against the rule"):
            recount.totals(wrong)


def test_wrong_totals_and_formulas_in_bwk_ref_move_no_verdict(monkeypatch):
    def verdicts():
        def advised(problem, rng, prediction):
            return bwk.Fixed(prediction)(problem, rng)

        return [
            only(bwk.LagrangeBwK(), "no-regret", "no-regret", instances=IID),
            only(bwk.LagrangeBwK(), "budget-safe", "budget-safe.fractional"),
            only(advised, "augmented=0.5", "augmented.consistency", instances=SEQUENCE),
        ]

    expected, run = verdicts(), bwk.run
    monkeypatch.setattr(bwk, "run", lambda *a, **k: replace(run(*a, **k), reward=0.0, spent=np.zeros(1)))
    for owner, names in [(skipping, "consistency robustness published_mu deviation"), (bwk.Exp3P, "bound")]:
        for name in names.split():
            monkeypatch.setattr(owner, name, lambda *_: 1e9)
    monkeypatch.setattr(bwk.Hedge, "bound", lambda *_: 1e9)
    assert verdicts() == expected
    assert [result.outcome for result in expected] == ["holds", "violated", "holds"]


def test_a_short_run_or_an_inflated_benchmark_is_our_error(monkeypatch):
    run, benchmark = bwk.run, bwk.benchmark
    with monkeypatch.context() as patch:
        patch.setattr(bwk, "run", lambda *a, **k: replace(run(*a, **k), rounds=100))
        assert only(bwk.LagrangeBwK(), "no-regret", "no-regret", instances=IID).outcome == "error"
    monkeypatch.setattr(bwk, "benchmark", lambda i: replace(benchmark(i), value=2 * benchmark(i).value))
    for claim in ("no-regret", "competitive"):
        assert only(bwk.LagrangeBwK(), claim, claim, instances=IID).outcome == "error"


@pytest.mark.parametrize(
    "learner",
    [
        *(bwk.Hedge(), bwk.Hedge(0.1), bwk.AdaHedge(), bwk.Exp3IX(), bwk.Exp3P(), bwk.Exp3P(1e-4)),
        *(bwk.GradientDescent(), bwk.GradientDescent(0.1), bwk.GradientDescent(scale=0.5, start=0.7)),
    ],
    ids=repr,
)
def test_our_learners_state_the_bounds_that_the_judge_has(learner):
    for n in (2, 7):
        assert theorems.regret_bound(learner, n, 900, 0.003) == pytest.approx(learner.bound(n, 900, 0.003))
