"""The benchmarks over contexts, previews and rounds, against the same programs written out in full."""

import numpy as np
import pytest
from scipy.optimize import linprog

import bwk_ref as bwk

GAP = 1e-7  # SciPy's default feasibility tolerance


def direct(weights, rewards, costs, allowed):
    """The optimum over a mixture for each row, or None."""
    size, k, d = costs.shape
    spend = (weights[:, None, None] * costs).reshape(-1, d).T
    rows = np.vstack([spend, np.kron(np.eye(size), np.ones(k))])
    found = linprog(-(weights[:, None] * rewards).ravel(), rows, [*allowed, *np.ones(size)])
    return -found.fun if found.status == 0 else None


def case(seed):
    """Rewards, costs, a round's budget and refill, and which resources are soft."""
    rng = np.random.default_rng(seed)
    size, k, d = rng.integers(1, 25), rng.integers(1, 7), rng.integers(1, 5)
    kind = rng.integers(3, size=d) * (seed % 3 > 0)  # hard, refilling or soft
    rewards = rng.random((size, k))
    costs = rng.uniform(np.where(kind > 0, -1, 0), 1, (size, k, d))
    if seed % 2:  # ties
        rewards, costs = rewards.round(), costs.round()
    rho = rng.uniform(np.where(kind == 2, -0.4, 0.01), 0.4) * ((kind == 0) | (rng.random(d) < 0.7))
    return rewards, costs, rho, rng.uniform(0, 0.2, d) * (kind == 1), kind == 2


def agrees(benchmark, expected):
    if expected is None:
        with pytest.raises(bwk.InputError, match=r"soft constraints? on 'resource"):
            benchmark()
        return None
    best = benchmark()
    assert best.value == pytest.approx(expected, rel=GAP, abs=GAP)
    assert best.rule.min() >= 0
    assert best.rule.sum(axis=1) == pytest.approx(1)
    return best


@pytest.mark.parametrize("seed", range(24))
def test_the_lp_over_what_a_policy_sees(seed):
    r, c, rho, refill, soft = case(seed)
    rng = np.random.default_rng(seed)
    w, z = rng.dirichlet(np.ones(len(r))), rng.integers(3, size=len(r))
    for seen, groups in [({"preview": True}, np.arange(len(r))), ({"contexts": z}, z)]:
        instance = bwk.Stochastic(r, c, 100 * rho, 100, w, refill=refill, soft=soft, **seen)
        for blind in (False, True):
            member = (np.unique(groups)[:, None] == groups) * w if not blind else w[None]
            sums = np.full(len(member), 100.0), member @ r, np.tensordot(member, c, 1)
            agrees(lambda: bwk.lp_bound(instance, blind), direct(*sums, 100 * (rho + refill)))  # noqa: B023


@pytest.mark.parametrize("scale", [1, 1e-7])
@pytest.mark.parametrize("seed", range(30))
def test_opt_dyn_has_a_rule_that_fits_and_prices_that_bound_it(seed, scale):
    r, c, rho, refill, soft = case(seed)
    T, unit = len(r), scale ** (np.arange(len(rho)) % 2 == 0)
    allowed = T * (rho + refill)
    sequence = bwk.Adversarial(r, c * unit, T * rho * unit, refill=refill * unit, soft=soft)
    if best := agrees(lambda: bwk.best_dynamic(sequence), direct(np.ones(T), r, c, allowed)):
        x, q = best.rule[:, :-1], best.prices * unit
        assert (np.einsum("ti,tij->j", x, c) <= allowed + GAP).all()
        assert best.earned(np.arange(1, T + 1)) == pytest.approx((x * r).sum(axis=1).cumsum())
        assert best.mixture[:-1] == pytest.approx(x.mean(axis=0))
        assert (r - c @ q).max(axis=1, initial=0).sum() + q @ allowed == pytest.approx(
            best.value, abs=GAP * T
        )


@pytest.mark.parametrize("scale", [1, 1e-7])
@pytest.mark.parametrize("seed", range(30))
def test_opt_plan_is_the_sum_of_the_rounds_optima(seed, scale):
    r, c, rho, refill, soft = case(seed)
    T, unit = len(r), scale ** (np.arange(len(rho)) % 2 == 0)
    plan = np.random.default_rng(seed).dirichlet(np.full(T, 3), len(rho)).T * T * rho
    each = [direct(np.ones(1), r[t, None], c[t, None], plan[t] + refill) for t in range(T)]
    sequence = bwk.Adversarial(r, c * unit, T * rho * unit, refill=refill * unit, soft=soft, plan=plan * unit)
    if None in each:
        with pytest.raises(bwk.InputError, match=f"soft constraint.* in round {each.index(None) + 1} of"):
            bwk.benchmark(sequence)
        return
    best = agrees(lambda: bwk.benchmark(sequence), sum(each))
    assert best.earned(np.arange(1, T + 1)) == pytest.approx(np.cumsum(each), abs=GAP)
    assert (np.einsum("ti,tij->tj", best.rule[:, :-1], c) <= plan + refill + GAP).all()


@pytest.mark.parametrize("stop", ["strict", "overdraw"])
@pytest.mark.parametrize("p", [1, 2, 7, np.inf])
def test_rounds_with_resources_of_their_own_earn_the_dual_norm(p, stop):
    rewards = np.array([1, 0.7, 0.4])
    costs = np.tile(np.eye(3), (100, 1))[:, None]
    sequence = bwk.Adversarial(np.tile(rewards, 100)[:, None], costs, 10, norm=p, stop=stop)
    q = np.inf if p == 1 else 1 if p == np.inf else p / (p - 1)
    expected = 10 * np.linalg.norm(rewards, q) + (stop == "overdraw") * rewards.sum()
    assert bwk.best_dynamic(sequence).value == pytest.approx(expected, rel=1e-6)


def test_the_error_names_what_cannot_be_met():
    def message(budget):
        names = {"resource_names": ["usd", "clicks", "views"], "soft": [False, True, True]}
        with pytest.raises(bwk.InputError) as error:
            bwk.lp_bound(bwk.Stochastic([[1, 1]], [[[1, -1, 0], [1, 0, -1]]], budget, 10, **names))
        return str(error.value)

    assert "the soft constraint on 'views', so" in message([10, -1, -11])
    assert "the soft constraints on 'clicks' and 'views' together" in message([20, -6, -6])
    assert "the soft constraint on 'clicks' and the budget on 'usd' together" in message([3, -6, 1])


@pytest.mark.parametrize("option", [{"refill": 0.1}, {"soft": True}])
def test_a_fixed_mixture_has_no_value_without_a_stop(option):
    sequence = bwk.Adversarial([[1.0]] * 10, [[1.0]] * 10, 3, **option)
    for call in (lambda: bwk.best_fixed(sequence), lambda: bwk.fixed_value(sequence, [1, 0])):
        with pytest.raises(bwk.InputError, match="best_dynamic"):
            call()


def test_only_a_classical_sequence_is_judged_by_a_fixed_mixture():
    table = [[0.2], [1.0]] * 5, [[1.0]] * 10, 4
    for seen in ({"preview": True}, {"contexts": [0, 1] * 5}):
        assert bwk.benchmark(bwk.Adversarial(*table, **seen)).value == pytest.approx(4)
        assert (
            bwk.best_fixed(bwk.Adversarial(*table, **seen)).value
            == bwk.benchmark(bwk.Adversarial(*table)).value
        )


@pytest.mark.parametrize("p", [1, 1.01, 2, 7, 1e6])
def test_opt_plan_under_a_norm_is_the_sum_of_the_rounds_optima(p):
    rng, budget, shares = np.random.default_rng(0), np.array([1, 2, 1.5]), np.arange(8) / 28
    r, c = rng.random((8, 4)), rng.random((8, 4, 3))
    rounds = (bwk.Bernoulli(r[t], c[t], 1000 * shares[t] * budget, 1000, norm=p) for t in range(8))
    each = [bwk.lp_bound(instance).value / 1000 for instance in rounds]
    sequence = bwk.Adversarial(r, c, budget, norm=p)
    best = bwk.best_dynamic(sequence, shares[:, None] * budget)
    assert best.earned(np.arange(1, 9)) == pytest.approx(np.cumsum(each), rel=2e-6)
    with pytest.raises(bwk.InputError, match="same share"):
        bwk.best_dynamic(sequence, np.c_[shares, shares[::-1], shares] * budget)


def test_a_refund_that_is_only_round_off():
    costs = [[[0.9, 1.75 * 0.4 - 0.7000000000000001], [0.1, 0.5]]] * 2
    best = bwk.best_dynamic(bwk.Adversarial([[0.5, 0.0], [0.2, 0.9]], costs, [0.9, 0], soft=[False, True]))
    assert best.value == pytest.approx(0.5)


@pytest.mark.parametrize("seed", range(12))
def test_a_cover_that_only_one_rule_meets(seed):
    rng = np.random.default_rng(seed)
    r, c = rng.random((30, 4)), -rng.random((30, 4)) * np.geomspace(1e-3, 1, 4)
    best = bwk.best_dynamic(bwk.Adversarial(r, c, c.min(axis=1).sum(), soft=True))
    assert best.value == pytest.approx(r[np.arange(30), c.argmin(axis=1)].sum(), rel=1e-4)
