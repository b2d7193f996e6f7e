"""The growth test, on losses that are formulas."""

import math

import pytest

import bwk_ref as bwk
from proofs_check import Claim, grows_at_most, verify
from proofs_check.framework.means import Undecided
from proofs_check.framework.rates import LEAST, LONGEST, SETTLED, Growth

RIGHT = {
    "nothing": lambda T: 0,
    "logarithmic": lambda T: 300 * math.log(T),
    "root": lambda T: 3 * T**0.5,
    "large constant": lambda T: 500 * T**0.5,
    "slow start": lambda T: T / (2 + (T * 1e-5) ** 0.5),
    "root and log": lambda T: 8 * T**0.5 * math.log(T),
    "two thirds": lambda T: 5 * T ** (2 / 3) * math.log(T) ** (1 / 3),
    "close arms": lambda T: min(0.02 * T, 15_000),
    "beats the benchmark": lambda T: -0.1 * T,
}


def outcome(loss, **options):
    try:
        return "holds" if Growth(**options).judge(loss).holds else "violated"
    except Undecided:
        return "inconclusive"


@pytest.mark.parametrize("name", RIGHT)
def test_a_loss_that_vanishes_passes_and_no_shorter_ladder_convicts_it(name):
    assert outcome(RIGHT[name]) == "holds"
    assert "violated" not in {outcome(RIGHT[name], longest=1_000 * 4**k) for k in range(7)}


@pytest.mark.parametrize(
    "name", [name for name in RIGHT if name not in ("slow start", "beats the benchmark")]
)
@pytest.mark.parametrize("longest", [16_000, LEAST, SETTLED, LONGEST])
def test_two_percent_more_never_passes(name, longest):
    assert outcome(lambda T: RIGHT[name](T) + 0.02 * T, longest=longest) != "holds"


@pytest.mark.parametrize(
    ("loss", "expected"),
    [
        (lambda T: 0.02 * T + 25 * T**0.5, "violated"),
        (lambda T: 0.007 * T, "violated"),
        (lambda T: max(0.02 * T, 40 * T**0.5), "violated"),  # a floor that the start covers for long
        (lambda T: 0.02 * T - 25 * T**0.5, "violated"),  # or cancels
        (lambda T: 0.003 * T, "inconclusive"),
        (lambda T: 0.3 * T * (T > 700_000), "violated"),
    ],
)
def test_a_loss_that_does_not_fall_is_no_pass(loss, expected):
    assert outcome(loss, least=SETTLED) == expected


@pytest.mark.parametrize("constant", [0, 1, 3, 10, 30, 100, 300])
@pytest.mark.parametrize("trusted", [LEAST, math.inf])
def test_the_documented_least_loss_never_passes_beside_any_root(constant, trusted):
    assert outcome(lambda T: 0.0101 * T + constant * T**0.5, trusted=trusted) != "holds"
    thorough = {"scale": 1 / 3, "longest": 4 * LONGEST, "trusted": 4 * trusted}
    assert outcome(lambda T: 0.0034 * T + constant * T**0.5, **thorough) != "holds"


def test_the_ladder_ends_as_soon_as_it_can():
    for loss, last in [(RIGHT["root"], LEAST), (lambda T: T / 2, SETTLED), (lambda T: T / 30, 4 * SETTLED)]:
        seen = []
        Growth().judge(lambda T: seen.append(T) or loss(T))  # noqa: B023
        assert seen[-1] == last


def test_a_short_plan_clears_nothing_and_a_proven_allowance_excuses():
    assert outcome(RIGHT["nothing"], longest=64_000) == "inconclusive"
    assert outcome(lambda T: T / 50, excused=100) == "inconclusive"
    assert outcome(lambda T: T * 1e-4, scale=1e-3) != "holds"


@pytest.mark.parametrize(
    ("name", "rate", "expected"),
    [
        ("root and log", 0.5, "holds"),
        ("large constant", 0.5, "holds"),
        ("slow start", 0.5, "holds"),
        ("two thirds", 0.5, "violated"),
        ("two thirds", 0.67, "holds"),
        ("large constant", 0.25, "violated"),
        ("logarithmic", 0, "holds"),
    ],
)
def test_a_rate_is_up_to_logarithms(name, rate, expected):
    assert outcome(RIGHT[name], rate=rate, least=SETTLED) == expected


def test_a_users_claim_states_a_rate():
    def evaluate(power, rng):
        return grows_at_most(lambda T: 1e-6 * T**power * rng.uniform(0.99, 1.01), 0.5, longest=50_000)

    claim = Claim("mine", "The loss is of order √T", evaluate, subject=0.5, control=0.8)
    assert verify(claim, workers=1).ok
    assert verify(claim, controls=True, workers=1).ok
    with pytest.raises(bwk.InputError, match="at least 1,000"):
        grows_at_most(math.sqrt, 0.5, longest=10)


@pytest.mark.parametrize("loss", [lambda T: 2 - 1e6 / T, lambda T: T > 300_000, lambda T: 1e-18 * T * T])
def test_a_loss_that_has_only_just_appeared_or_is_round_off_refutes_no_rate(loss):
    with pytest.raises(Undecided, match=r"the loss is \S+ at T = 16,000"):
        grows_at_most(loss, 0.5)
