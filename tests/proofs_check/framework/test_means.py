"""The test of a mean: its verdicts, and its error rates by simulation."""

import numpy as np
import pytest

from bwk_ref import InputError
from proofs_check import Claim, Expectation, stats, verify
from proofs_check.framework import falsifier


def coin(chance, rhs, **more):
    def evaluate(chance, rng):
        return Expectation(lambda: rng.random() < chance, rhs, "heads", within=(0, 1), **more)

    return Claim("coin", "a coin's chance is at most rhs", evaluate, subject=chance, control=rhs + 0.1)


def outcome(claim, **options):
    return verify(claim, workers=1, **options)["coin"].outcome


def test_a_mean_holds_or_is_violated_or_is_too_close_to_tell():
    assert outcome(coin(0.3, 0.4)) == "holds"  # though three runs in ten exceed the bound
    assert outcome(coin(0.3, 0.4), controls=True) == "holds"
    assert outcome(coin(0.3, 0.2)) == "violated"  # though most runs meet it
    assert outcome(coin(0.3, 0.3, runs=300)) == "inconclusive"
    assert outcome(coin(0.3, 0.3, margin=0.1)) == "holds"
    assert outcome(coin(0.3, 1)) == "vacuous"
    assert outcome(coin(0.3, 0)) == "violated"


def test_a_refuted_mean_replays_as_a_mean():
    found = verify(coin(0.3, 0.2), workers=1)["coin"].counterexample
    assert "the mean of" in found.note
    assert falsifier.replay(coin(0.3, 0.2), found.case, found.seed).outcome == "violated"
    assert falsifier.replay(coin(0.1, 0.2), found.case, found.seed).outcome == "holds"


def test_an_undecided_case_does_not_hide_a_later_refutation():
    def evaluate(_, rng, chance):
        return Expectation(lambda: rng.random() < chance, 0.5, within=(0, 1), runs=200)

    assert outcome(Claim("coin", "", evaluate, cases=[{"chance": 0.5}, {"chance": 0.95}])) == "violated"


@pytest.mark.parametrize("value", [2, float("nan")])
def test_a_run_outside_the_stated_range_is_an_error(value):
    assert outcome(Claim("coin", "", lambda *_: Expectation(lambda: value, 0.5, within=(0, 1)))) == "error"


def test_a_value_in_place_of_a_function_is_refused():
    with pytest.raises(InputError, match="a function that makes one run"):
        Expectation(0.3, 0.5, within=(0, 1))


def alarms(values, typical=None, alpha=0.2):
    def rings(path):
        wager = stats.Wager(typical)
        return any(wager.add(y) or wager.reaches(alpha) for y in path)

    return np.mean([rings(path) for path in values])


@pytest.mark.parametrize(
    ("values", "chances", "typical"),
    [
        ([-1, 1], [0.5, 0.5], None),
        ([-1, 1 / 9], [0.1, 0.9], None),  # a rare disaster, which the largest stake ignores longest
        ([-1, 9], [0.9, 0.1], None),
        ([-1, -0.01, 0.01, 1], [0.02, 0.48, 0.48, 0.02], 1),
    ],
)
def test_the_error_rate_at_a_mean_of_zero(values, chances, typical):
    """Looking after every value. 0.28 is α plus three standard errors of 200 paths."""
    paths = np.random.default_rng(0).choice(values, (200, 60), p=chances)
    assert 0.02 < alarms(paths, typical) < 0.28


def test_bold_stakes_wait_and_one_disaster_ruins_them():
    assert alarms([[0.01] * 29], typical=30, alpha=0.01) == 0
    assert alarms([[0.01] * 30], typical=30, alpha=0.01) == 1
    assert alarms([[-1] + [0.01] * 100], typical=30, alpha=0.01) == 0
