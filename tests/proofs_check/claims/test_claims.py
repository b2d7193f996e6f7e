"""The registry, one test a claim and one a control."""

import pytest

from proofs_check.claims import registry
from proofs_check.framework.falsifier import falsify, falsify_control
from proofs_check.stats import ALPHA

every_claim = pytest.mark.parametrize("claim", registry(), ids=lambda claim: claim.id)


@every_claim
def test_claim_holds(claim):
    result = falsify(claim)
    assert result.outcome == "holds", str(result)


@every_claim
def test_control_is_rejected(claim):
    result = falsify_control(claim)
    assert result.outcome == "holds", str(result)


def test_the_suite_raises_a_false_alarm_at_most_once_in_a_million():
    assert len(registry()) * ALPHA <= 1e-6
