"""Further faults that the claims about the models must reject, beside each claim's own control."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import price_certificate
from proofs_check.claims import registry
from proofs_check.claims.models import cases, contexts, prices, runs
from proofs_check.claims.models.ledger import with_ledger
from proofs_check.claims.models.runs import Parts, dual_with, policy_with
from proofs_check.faults import altered
from proofs_check.framework.falsifier import falsify

CLAIMS = {claim.id: claim for claim in registry()}


class Proxy:
    """The part, with some methods replaced by functions of it and their arguments."""

    def __init__(self, part, **methods):
        for name in ("act", "observe", "forced", "predict", "update", "charge"):
            if name in methods or hasattr(part, name):
                setattr(
                    self,
                    name,
                    functools.partial(methods[name], part) if name in methods else getattr(part, name),
                )


def proxied(factory, **methods):
    return lambda problem, rng: Proxy(factory(problem, rng), **methods)


def told(cost):
    """A dual that is told cost(dual, true cost)."""
    return Parts(dual=lambda dual: proxied(dual, observe=lambda part, c: part.observe(cost(part, c))))


def oracle(**methods):
    return Parts(policy=lambda policy: replace(policy, oracle=proxied(bwk.Ridge(), **methods)))


def uniform(policy):
    def act(part):
        part.dual_learner.act()
        return np.full(n := len(part.L) if hasattr(part, "L") else len(part.U) + 1, 1 / n)

    def observe(part, arm, reward, cost):
        part.dual_learner.observe(cost)

    return proxied(policy, act=act, observe=observe)


def regressing_payoffs(policy):
    """The oracle learns r − q·c as a reward, though q moves, and no costs."""

    def build(problem, rng):
        def update(ridge, context, arm, y):
            ridge.update(context, arm, np.append(y[0] - y[1:] @ built.dual_learner.act(), 0 * y[1:]))

        built = replace(policy, oracle=proxied(bwk.Ridge(), update=update))(problem, rng)
        return built

    return build


def window_of_pulls(policy):
    """Null rounds do not age the window."""

    def observe(part, arm, reward, cost):
        part.observe(arm, reward, cost) if arm < len(part.U) else part.dual_learner.observe(cost)

    return proxied(policy, observe=observe, forced=lambda part, cost: part.dual_learner.forced())


def ledger_that(after):
    """`after(ledger, was_forced)` follows each round."""

    class Faulty:
        def __init__(self, ledger):
            self.ledger = ledger

        def __getattr__(self, name):
            return getattr(self.ledger, name)

        def charge(self, cost):
            forced = self.ledger.status
            self.ledger.charge(cost)
            after(self.ledger, forced)

    def change(instance):
        opened = instance.constraint
        instance.constraint = lambda: Faulty(opened())
        return instance

    return change


def lose_income(ledger, forced):
    ledger.base -= ledger.rate * bool(forced)


def forget_peak(ledger, forced):
    ledger.peak *= ledger.rounds == ledger.horizon - 1


def budget_for_each_context(instance):
    best, (w, r, c) = bwk.lp_bound(instance), instance.situations()
    alone = (
        bwk.Stochastic(r[[g], :-1], c[[g], :-1], instance.budget, instance.horizon) for g in range(len(w))
    )
    return replace(best, value=w @ [bwk.lp_bound(each).value for each in alone])


BLIND = oracle(
    predict=lambda part, z: part.predict(0 * z), update=lambda part, z, *rest: part.update(0 * z, *rest)
)
NO_PRICE, UNIFORM = dual_with(eta=lambda _: 0.0), Parts(policy=uniform)
FAULTS = {
    "no income in forced rounds": ("refills.ledger", ledger_that(lose_income)),
    "no reserve": ("refills.ledger", with_ledger(reserve=lambda held: np.minimum(held, 0))),
    "a whole cost in reserve": (
        "refills.ledger",
        with_ledger(reserve=lambda held: np.maximum(held, held / 0.8)),
    ),
    "the violation only at the end": ("refills.ledger", ledger_that(forget_peak)),
    "net costs clipped at 0": ("refills.every-run", told(lambda dual, c: np.maximum(c, dual.rho[0]))),
    "λ = T/B beside a refill": ("prices.rule", Parts(dual=lambda _: bwk.Capped(cap=1e6))),
    "B/T under a plan": ("refills.every-run", CLAIMS["prices.rule"].control),
    "a step of order 1": ("preview.stochastic", dual_with(eta=lambda _: 4.0)),
    "the bid charged, not the payment": ("prices.rule", told(lambda dual, c: np.ceil(c * 0.9 + c / 10))),
    "a budget for each context": ("benchmarks.upper-bound", budget_for_each_context),
    "the context ignored": ("contexts.every-run", BLIND),
    "the payoff regressed": ("contexts.rule", Parts(policy=regressing_payoffs)),
    "a covering constraint's sign": ("soft.uncapped", told(lambda dual, c: abs(c))),
    "a window of pulls": ("drift.rule", Parts(policy=window_of_pulls)),
    "no window": ("drift.window", Parts(policy=lambda policy: replace(policy, window=10**6))),
}
LEARNS_NOTHING = {
    **dict.fromkeys(["refills.every-run", "soft.capped", "soft.uncapped", "contexts.every-run"], UNIFORM),
    **dict.fromkeys(["preview.stochastic", "preview.adversarial", "soft.closed-form"], NO_PRICE),
    "contexts.closed-form": policy_with(rate=lambda _: 0.0),
    "contexts.ridge": altered(bwk.Ridge(), A_inv=lambda inverse: 0 * inverse),
    "drift.window": policy_with(w=lambda _: 1),
}


def refutation(id, **changes):
    result = falsify(replace(CLAIMS[id], shrink=None, search=None, **changes))
    assert result.outcome == "violated", str(result)
    assert result.counterexample.label != "the contract", str(result)
    return result.counterexample


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_rejected(name):
    id, fault = FAULTS[name]
    refutation(id, subject=fault)


@pytest.mark.parametrize("id", LEARNS_NOTHING)
def test_a_guarantee_rejects_a_policy_that_learns_nothing(id):
    refutation(id, subject=LEARNS_NOTHING[id])


def test_the_closed_form_rejects_greedy_play_on_the_trap():
    trap = {**cases.GREEDY_TRAP, "horizon": 200_000}  # half of its runs try the worse arm first
    refutation("contexts.closed-form", subject=contexts.GREEDY, cases=[trap], repeats=20)


def test_the_bound_needs_the_whole_cost_and_not_just_the_reserve():
    def slack(reg_p, reg_d, lam, max_cost):
        return reg_p + reg_d + lam * (max_cost - prices.TIGHT["refill"])

    without = functools.partial(prices.every_run, slack=slack)
    tight = [case for case in CLAIMS["refills.every-run"].cases if prices.TIGHT.items() <= case.items()]
    assert refutation("refills.every-run", evaluate=without, cases=tight).label.startswith("OPT_plan − ALG")


def test_the_realised_best_arm_is_no_comparator():
    setting = cases.Setting(**cases.TWO_CONTEXTS, horizon=200)
    run = runs.SHIPPED.certify(setting, np.random.default_rng(0), bwk.Capped())
    rewards, _ = run.trace.sequence().outcomes()
    best = price_certificate.Comparator(
        np.eye(3)[rewards.argmax(axis=1)], np.full(200, 0.6875), np.ones((200, 1))
    )
    assert not any(step.holds for step in price_certificate.decomposition(run, best, np.zeros(1)))


def test_no_cap_pays_for_forced_rounds_in_which_the_plan_allows_nothing():
    """All is spent by T/2. A free arm still earns OPT_plan after that, but every round is forced."""
    table = {"rewards": [[1, 0.5]], "costs": [[[1], [0]]], "rho": [0.5], "preview": True}
    setting = cases.Setting(**table, horizon=1_000, shape=[2, 0])
    run = runs.SHIPPED.certify(setting, np.random.default_rng(0), bwk.Capped())
    best, width = runs.comparator(setting, run), 1.0
    assert (run.reward, best.value.sum()) == pytest.approx((500, 750))
    assert best.value.sum() - run.reward > 1 + bwk.Capped().bound(1.0, width, 1_000, price=1.0)
    assert all(step.holds for step in price_certificate.hard(run, best, 1.0, lambda price: 1_000**0.5))
