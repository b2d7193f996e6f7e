"""The independent simulator against runs worked out by hand, so that it and bwk_ref cannot err together."""

from fractions import Fraction
from itertools import repeat

import pytest

from proofs_check.claims import registry
from proofs_check.claims.foundations.settings import listed
from proofs_check.framework.falsifier import replay


def always_playing(costs, rho, horizon, **options):
    model = listed([[1]], [[costs]], rho, horizon, **options).model
    return model.play([0] * horizon, repeat([Fraction(1), Fraction(0)]), [0.5] * horizon)


@pytest.mark.parametrize(
    ("costs", "rho", "options", "statuses"),
    [
        ([0.1], [0.05], {"max_cost": 0.1}, "+++..."),  # three costs of 0.1 fit 0.3
        ([0.75], [0.5], {}, "+++..."),  # 2.25 is spent, and 1 more would not fit 3
        ([0.75], [0.5], {"stop": "overdraw"}, "++++.."),
        ([1, 1], [0.5, 0.5], {"norm": 2}, "++...."),  # 2√2 ≤ 3 < 3√2
        ([1], [0], {"refill": 0.5}, "-+-+-+"),
        ([1, 1], [0.25, 0], {"soft": [False, True]}, "+-----"),
    ],
)
def test_which_rounds_are_played(costs, rho, options, statuses):
    signs = {"free": "+", "forced": "-", "over": "."}
    assert "".join(signs[each.status] for each in always_playing(costs, rho, 6, **options)) == statuses


def test_a_soft_constraint_is_held_to_its_plan():
    rounds = always_playing([0.5], [0.5], 4, soft=True, shape=[0.5, 1.5])
    assert [each.worst[0] for each in rounds] == [0.25, 0.5, 0.5, 0.5]
    assert rounds[-1].spent == [2]


def test_a_stored_case_of_the_stopping_rule_replays():
    (claim,) = (claim for claim in registry() if claim.id == "model.budget")
    case = {
        "rewards": [[1.0], [0.5]],
        "costs": [[[0.75]], [[1.0]]],
        "rho": [0.25],
        "horizon": 9,
        "stop": "strict",
    }
    assert replay(claim, case, 7).outcome == "holds"
