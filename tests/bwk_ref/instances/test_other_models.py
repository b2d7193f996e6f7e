"""The instances of the further models have the benchmarks that their docstrings state."""

import pytest

import bwk_ref as bwk
from bwk_ref import instances


def test_what_blind_play_can_earn():
    for instance, blind in [(instances.allocation(100), 10), (instances.two_contexts(100), 37.5)]:
        assert bwk.lp_bound(instance, blind=True).value == pytest.approx(blind)


def test_the_price_of_the_roi_constraint():
    assert bwk.lp_bound(instances.roi()).prices == pytest.approx([5])


def test_each_benchmark_of_drift():
    sequence = instances.drifting(horizon=10_000)
    assert bwk.best_fixed(sequence).value == pytest.approx(2_500, abs=1)
    values = [bwk.best_dynamic(sequence, plan).value for plan in ([0.5], [0.1, 0.9], None)]
    assert values == pytest.approx([3_500, 4_300, 4_500])


def test_a_preview_of_an_auction_is_worth_no_more_than_the_best_multiple_of_the_value():
    multiples = sorted({(2 * i + 1) / (2 * j + 1) + 1e-9 for i in range(20) for j in range(20)})
    seen, unseen = (bwk.lp_bound(instances.auto_bidding(multipliers=m)) for m in (None, multiples))
    assert seen.value == pytest.approx(unseen.value)
    assert seen.prices[1] > 0


def test_both_limits_of_routing_bind_and_contexts_help():
    best = bwk.lp_bound(instances.routing())
    assert best.prices.min() > 0
    assert best.value > 1.5 * bwk.lp_bound(instances.routing(), blind=True).value
