"""Where the theorems about the models are tight, and where they stop."""

from dataclasses import replace

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import price_certificate
from proofs_check.claims import registry
from proofs_check.claims.models import cases, faults, runs, soft
from proofs_check.faults import learning_nothing
from proofs_check.framework.falsifier import falsify

CLAIMS = {claim.id: claim for claim in registry()}


def refutation(id, **changes):
    result = falsify(replace(CLAIMS[id], shrink=None, search=None, **changes))
    assert result.outcome == "violated", str(result)
    return result.counterexample


def test_the_closed_form_rejects_greedy_play_on_the_trap():
    trap = {**cases.GREEDY_TRAP, "horizon": 200_000}  # half of its runs try the worse arm first
    refutation("contexts.closed-form", subject=faults.GREEDY, cases=[trap], repeats=20)


def test_hedge_fails_by_its_violation_on_the_late_cost():
    found = refutation("soft.closed-form", subject=faults.HEDGE_PRIMAL)
    assert (found.label, found.case["costs"]) == ("the worst violation", soft.LATE_COST["costs"])


def test_uniform_play_refutes_the_defaults_guarantee_even_where_a_price_meets_its_ceiling():
    overspent = {**cases.ALLOCATION, "horizon": 50_000}
    uniform = faults.playing(next(learning_nothing()))
    refutation("recommended-default.preview", subject=uniform, cases=[overspent])


def test_no_cap_pays_for_forced_rounds_in_which_the_plan_allows_nothing():
    """All is spent by T/2. A free arm still earns OPT_plan after that, but every round is forced."""
    table = {"rewards": [[1, 0.5]], "costs": [[[1], [0]]], "rho": [0.5], "preview": True}
    setting = cases.Setting(**table, horizon=1_000, shape=[2, 0])
    run = runs.SHIPPED.certify(setting, np.random.default_rng(0), bwk.Capped())
    best, width = runs.comparator(setting, run), 1.0
    assert (run.reward, best.value.sum()) == pytest.approx((500, 750))
    assert best.value.sum() - run.reward > 1 + bwk.Capped().bound(1.0, width, 1_000, price=1.0)
    assert all(step.holds for step in price_certificate.hard(run, best, 1.0, lambda price: 1_000**0.5))
