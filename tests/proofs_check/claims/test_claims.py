"""The registry, one test a claim and one a control."""

import importlib
import pkgutil

import pytest

from proofs_check.claims import algorithms, learners, models, registry
from proofs_check.framework.falsifier import falsify, falsify_control
from proofs_check.stats import ALPHA

every_claim = pytest.mark.parametrize("claim", registry(), ids=lambda claim: claim.id)
NO_GUARANTEES = {
    # These hold whatever is played.
    *("prices.decomposition", "random-guess.core", "recommended-default.pacing"),
    # These are about a formula, a benchmark or a part, and promise no reward.
    *("benchmarks.mixing", "benchmarks.plan", "contexts.ridge", "contexts.weights", "learner.own-parts"),
    *("scaled-lagrange.primal", "ucb-bwk.budget", "ucb-bwk.intervals", "ucb-bwk.optimism"),
    *("vector-bwk.constants", "vector-costs.potential", "handover.confidence", "recommended-default.waiting"),
}


@every_claim
def test_claim_holds(claim):
    result = falsify(claim)
    assert result.outcome == "holds", str(result)
    assert result.informative > result.cases / 2, "it is vacuous on most of its cases"


@every_claim
def test_control_is_rejected(claim):
    result = falsify_control(claim)
    assert result.outcome == "holds", str(result)
    assert result.rejected[0].startswith("the control"), "it has no near miss"
    assert "rejected: the contract" not in result.detail, "a control that crashes shows nothing"


def test_every_guarantee_is_tried_on_play_that_learns_nothing():
    about_runs = {
        claim.id: claim.with_policy
        for package in (algorithms, learners, models)
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
        for claim in getattr(importlib.import_module(module.name), "CLAIMS", ())
        if claim.evidence in ("pathwise", "statistical") and not claim.id.endswith(".rule")
    }
    assert {id for id, with_policy in about_runs.items() if with_policy is None} == NO_GUARANTEES


def test_the_suite_raises_a_false_alarm_at_most_once_in_a_million():
    assert len(registry()) * ALPHA <= 1e-6


def test_a_broken_compiler_is_no_violation_and_no_pass(python):
    script = """
import proofs_check
from bwk_ref.engine import compiler, machine
compiler.kernel = machine.compiled = lambda *args, **options: open("")
verdict = proofs_check.verify(select=["engine.layout", "engine.lanes"], workers=1)
print(verdict.status, *sorted(result.outcome for result in verdict))
"""
    assert python(script) == "3 error inconclusive"
