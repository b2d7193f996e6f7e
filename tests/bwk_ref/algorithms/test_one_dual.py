"""The algorithms for previews, contexts, refills, soft constraints and drift, and their shared parts."""

import itertools

import numpy as np
import pytest

import bwk_ref as bwk
from bwk_ref.algorithms import contextual
from bwk_ref.algorithms.contextual import inverse_gaps
from bwk_ref.learners import tsallis

T = 10_000
ALL = [bwk.DualDescent(), bwk.LagrangeCBwLC(), bwk.SlidingWindow()]


def problem(budget, d=1, **options):
    return bwk.Stochastic([[1]], np.ones((1, 1, d)), budget, T, **options).problem


@pytest.mark.parametrize(
    ("dual", "given", "lam", "Gamma"),
    [
        (bwk.Capped(), problem(2_000), 5, 0.8),
        (bwk.Uncapped(), problem(2_000), 5, 0.8),
        (bwk.Capped(cap=3), problem(7_500), 3, 0.75),
        (bwk.Capped(), problem(500, refill=0.2), 4, 1.25),
        (bwk.Capped(), problem(5_000, plan=[0.1, 0.9]), 10, 0.9),
        (bwk.Capped(), problem(2_500, plan=[0, 0.5]), 2, 1),
        (bwk.Capped(), problem(2_500, plan=[1e-17, 0.5]), 2, 1),
        (bwk.Capped(), problem(0), 1, 1),
        (bwk.Capped(), problem([2_000, 1e9], 2), 5, 0.8),
        (bwk.Capped(margin=0.1), problem(0, soft=True), 20, 1),
        (bwk.Uncapped(), problem(-5_000, soft=True), 1, 1.5),
        (bwk.Capped(margin=0.5), problem([4_000, -2_000], 2, soft=[False, True]), 6.5, np.hypot(0.6, 1.2)),
        (bwk.Uncapped(), problem([4_000, 1e9], 2, soft=[False, True]), 2.5, 0.6),
    ],
)
def test_the_defaults_follow_the_model(dual, given, lam, Gamma):
    started = dual(given, None)
    assert (started.lam, started.Gamma, started.eta) == pytest.approx((lam, Gamma, lam / Gamma / 100))
    assert started.bound(lam, Gamma, T) == pytest.approx(lam * Gamma * 100)
    assert started.bound(lam, Gamma, T, price=lam) == pytest.approx(1.5 * lam * Gamma * 100)


def test_a_forced_round_moves_the_plan_and_not_the_prices():
    dual = bwk.Uncapped(step=1)(problem(5_000, plan=[0.25, 0.75]), None)
    dual.observe(np.ones(1))
    for _ in range(T // 2 - 2):
        dual.forced()
    prices = [dual.act()[0]]
    for _ in range(2):
        dual.observe(np.ones(1))
        prices.append(dual.act()[0])
    assert prices == [0.75, 1.5, 1.75]


def test_the_capped_dual_is_gradient_descent_on_prices():
    given = problem(2_500, 3)
    ours, weights = bwk.Capped(step=0.4)(given, None), bwk.GradientDescent(0.1)(bwk.Game(4, T), None)
    for cost in np.random.default_rng(0).random((200, 3)):
        ours.observe(cost)
        weights.observe_all(np.append(cost, 0.25))
        assert ours.act() == pytest.approx(4 * weights.act()[:3])
    assert ours.act().sum() == pytest.approx(4)


@pytest.mark.parametrize("n", [2, 5, 10_000])
@pytest.mark.parametrize("gamma", [1e-9, 30, 1e12])
def test_inverse_gaps_solve_their_equation_from_any_guess(n, gamma):
    L, p = np.random.default_rng(n).normal(size=n), np.zeros(n)
    for guess in (1.0, float(n)):
        nu = inverse_gaps(L, gamma, guess, p)
        assert 1 <= nu <= n
        assert p == pytest.approx(1 / (nu + gamma * (L.max() - L)), rel=2e-9)
        assert p.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("labelled", [True, False])
def test_ridge_solves_the_normal_equations(labelled):
    rng = np.random.default_rng(0)
    contexts = np.arange(60) % 3 if labelled else rng.normal(size=(60, 3)) * [1e-8, 0, 1e8]
    given = bwk.Adversarial(np.ones((60, 2)), np.ones((60, 2)), 9, contexts=contexts).problem
    ridge, seen = bwk.Ridge()(given, None), np.eye(3)[contexts] if labelled else contexts
    features = seen if labelled else np.column_stack([seen / given.context_scale, np.ones(60)]) / 2
    k = 2 * features.shape[1]
    A, b = np.eye(k), np.zeros((k, 2))
    assert ridge.size(given) == k
    for z, x, arm, y in zip(seen, features, rng.integers(2, size=60), rng.random((60, 2)), strict=True):
        psi = np.kron(np.eye(2), x)
        direct = [row @ np.linalg.solve(A + np.outer(row, row), b) for row in psi]
        assert ridge.predict(z) == pytest.approx(np.array(direct), abs=1e-12)
        ridge.update(z, int(arm), y)
        A, b = A + np.outer(psi[arm], psi[arm]), b + np.outer(psi[arm], y)


def linear(scale=1.0):
    """Which arm pays depends on a feature. Blind play earns at most 0.25 T, and the best rule 0.4375 T."""
    x = np.linspace(-1, 1, 200)[:, None]
    return bwk.Stochastic(0.5 + x * [0.5, -0.5], np.ones((200, 2)), T / 2, T, contexts=x * scale)


def test_features_may_have_any_scale():
    plain, *scaled = (bwk.run(bwk.LagrangeCBwLC(), linear(2.0**k), 0) for k in (0, -60, 60))
    assert plain.reward > 0.35 * T
    assert all(np.array_equal(plain.arms, other.arms) for other in scaled)


class Sgd:
    """A user's oracle, which also scribbles on what it is given."""

    def __init__(self, problem, rng):
        self.w = np.zeros((problem.n_arms - 1, 1 + problem.n_resources, problem.context_size + 1))

    def predict(self, context):
        x, context[:] = np.append(context, 1), np.nan
        return (self.w @ x).tolist()

    def update(self, context, arm, outcome):
        x = np.append(context, 1)
        self.w[arm] += 0.1 * np.outer(outcome - self.w[arm] @ x, x)
        context[:] = outcome[:] = np.nan


def test_a_users_oracle_learns():
    assert bwk.run(bwk.LagrangeCBwLC(Sgd), linear(), 0).reward > 0.35 * T


class Part:
    """A dual, or an oracle, with one answer."""

    def __init__(self, answer):
        self.act = self.predict = lambda *context: answer
        self.observe = self.forced = self.update = lambda *seen: None


@pytest.mark.parametrize(
    ("role", "answer"),
    [
        *(
            ("oracle", each)
            for each in (None, "x", np.ones((3, 2)), [1, 1], [[1, 1], [1]], [[1, np.nan]] * 2)
        ),
        *(("dual", each) for each in (None, [1, 1], [-0.1], [np.inf])),
    ],
)
def test_a_wrong_answer_is_blamed_on_its_part(role, answer):
    with pytest.raises(bwk.PolicyError, match=f"in round 1, the {role}'s"):
        bwk.run(bwk.LagrangeCBwLC(**{role: lambda problem, rng: Part(answer)}), linear(), 0)


def test_predictions_beyond_the_range_are_clipped():
    def first_round(answer):
        return bwk.LagrangeCBwLC(lambda *_: Part(answer))(linear().problem, None).act(np.zeros(1))

    assert np.array_equal(first_round([[1e308, 0], [-1e308, 0]]), first_round([[1, 0], [0, 0]]))


class Recorded:
    def __init__(self, problem, rng):
        self.inner = bwk.Uncapped()(problem, rng)
        self.act, self.forced = self.inner.act, self.inner.forced

    def observe(self, cost):
        self.inner.observe(cost)
        cost[:] = np.nan


def everything(preview=True, contexts="labels", refill=0.1, soft=True, plan=True):
    rng = np.random.default_rng(0)
    return bwk.Stochastic(
        rng.random((12, 3)),
        rng.random((12, 3, 2)) * [1, -1 if soft else 1],
        [20, -40 if soft else 100],
        400,
        preview=preview,
        contexts={"labels": np.arange(12) % 3, "features": rng.normal(size=(12, 2)), None: None}[contexts],
        refill=[refill, 0],
        soft=[False, soft],
        plan=[[0, -0.2 if soft else 0.5], [0.1, 0]] if plan else None,
    )


@pytest.mark.parametrize("kind", [type(policy) for policy in ALL])
def test_a_users_dual_plays_as_the_built_in_one(kind):
    mine, ours = (bwk.run(kind(dual=dual), everything(), 0) for dual in (Recorded, bwk.Uncapped))
    assert np.array_equal(mine.arms, ours.arms)


@pytest.mark.parametrize("policy", ALL, ids=lambda policy: type(policy).__name__)
def test_every_combination_of_features_is_played_and_both_engines_agree(policy):
    for options in itertools.product(["labels", "features"], [0, 0.1], [False, True], [False, True]):
        instance = everything(True, *options)
        slow = bwk.run(policy, instance, 0, engine="python")
        assert slow.reward > 0 == slow.violation[0]
        if options[1:3] == (0.1, True):  # these share one kernel
            assert np.array_equal(slow.arms, bwk.run(policy, instance, 0, engine="numba").arms)


@pytest.mark.parametrize("policy", ALL, ids=lambda policy: type(policy).__name__)
def test_a_floor_is_met_beside_a_refilled_budget(policy):
    """Arm 0 pays and arm 1 covers. The best rule plays each in a quarter of the rounds."""
    costs, options = [[[1, 0], [1, -1]]], {"refill": [0.5, 0], "soft": [False, True], "preview": True}
    trace = bwk.run(policy, bwk.Stochastic([[1, 0]], costs, [0, -25 * T], 100 * T, **options), 0)
    assert trace.reward > 0.95 * 25 * T
    assert trace.violation[1] < 0.05 * 25 * T


def test_the_window_counts_rounds_and_forgets():
    policy = bwk.SlidingWindow(3)(problem(2_000, refill=0.1), None)
    policy.observe(0, 0.25, np.ones(1))
    policy.observe(1, 0.0, np.zeros(1))
    policy.forced(np.zeros(1))
    assert (policy.N[0], *policy.mean[0]) == (1, 1, 0.25)
    policy.forced(np.zeros(1))
    assert (policy.N[0], *policy.mean[0]) == (0, 0, 0.5)


@pytest.mark.parametrize(
    ("build", "instance", "message"),
    [
        (bwk.DualDescent, everything(preview=False), "use LagrangeCBwLC"),
        (lambda: bwk.ALGORITHMS["refill-primal-dual"].build(None), everything(), "soft-uncapped"),
        (bwk.SlidingWindow, bwk.Bernoulli([1], [[1, 1]], 5, 9, norm=2), "VectorBwK"),
        (lambda: bwk.LagrangeCBwLC(dual=bwk.Hedge()), linear(), "Capped and Uncapped"),
        (lambda: bwk.LagrangeCBwLC(Part(0)), linear(), "oracle must be a factory"),
        (lambda: bwk.LagrangeCBwLC(gamma=0), None, "gamma"),
        (lambda: bwk.Capped(cap=np.inf), None, "cap"),
        (lambda: bwk.Capped(margin=-1), None, "margin"),
        (lambda: bwk.Uncapped(step="1"), None, "step"),
        (lambda: bwk.SlidingWindow(2.5), None, "window"),
        (lambda: bwk.SlidingWindow(delta=1), None, "delta"),
        (lambda: bwk.SlidingWindow(10**9), bwk.Bernoulli([1], [1], 5, 10**9), "window"),
        (
            bwk.LagrangeCBwLC,
            bwk.Adversarial([[1] * 11], [[1] * 11], 1, contexts=np.ones((1, 10**4))),
            "fewer",
        ),
    ],
)
def test_a_refusal_names_its_cause(build, instance, message):
    with pytest.raises(bwk.InputError, match=message):
        bwk.simulate(build(), instance, 1, 0, workers=1)


def test_the_advised_cap_is_read_in_the_users_units():
    def configured(unit):
        roi = bwk.Stochastic(
            [[8, 0]], [[0.1 * unit, -0.1 * unit]], 0, T, soft=True, max_reward=8, max_cost=unit
        )
        return bwk.ALGORITHMS["soft-capped"].build(bwk.lp_bound(roi))

    assert [configured(unit).dual.margin for unit in (1, 64)] == pytest.approx([0.2, 0.2])


def test_newtons_method_gives_up_if_it_cannot_converge(monkeypatch):
    for module in (contextual, tsallis):
        monkeypatch.setattr(module, "NEWTON_TOLERANCE", -1.0)
    for search in (inverse_gaps, tsallis.tsallis):
        with pytest.raises(bwk.SolverError, match="did not converge"):
            search(np.array([0.0, 1.0]), 1.0, 1.0, np.zeros(2))
