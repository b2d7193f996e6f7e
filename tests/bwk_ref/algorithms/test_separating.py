"""On each model's separating instance, the algorithm earns what an independent implementation measured.

Those figures are rounded means of at most ten runs. So ours may be below one by half its last digit, and by
three standard errors of the difference between two such means.
"""

import pytest

import bwk_ref as bwk
from bwk_ref import instances

ROI = instances.roi()
UNIT = ROI.cost_unit[0]
STEP = UNIT**2 / (0.2 * 100_000**0.5)  # 1/(Γ√T) in the user's units, where no cost is beyond ±0.2


def simulated(policy, instance):
    return bwk.simulate(policy, instance, 10, 0, workers=1)


def earns(runs, figure):
    allowance = 0.5 * 10.0 ** (2 - len(figure)) + 3 * 2**0.5 * runs.standard_error / runs.instance.horizon
    return runs.mean / runs.instance.horizon >= float(figure) - allowance


@pytest.mark.parametrize(
    ("instance", "policy", "figure", "fault"),
    [
        (instances.refilling, bwk.LagrangeCBwLC(), "0.282", bwk.LagrangeCBwLC(dual=bwk.Capped(cap=0.01))),
        (instances.allocation, bwk.DualDescent(), "0.1788", bwk.DualDescent(bwk.Uncapped(step=0.1))),
        (instances.two_contexts, bwk.LagrangeCBwLC(), "0.552", bwk.LagrangeCBwLC(gamma=80)),
        (instances.greedy_trap, bwk.LagrangeCBwLC(), "0.885", bwk.LagrangeCBwLC(gamma=100)),
        (instances.drifting, bwk.SlidingWindow(), "0.347", bwk.SlidingWindow(window=10**6)),
        (
            lambda: instances.drifting([0.1, 0.9]),
            bwk.SlidingWindow(),
            "0.428",
            bwk.SlidingWindow(window=5_000),
        ),
    ],
    ids=["refills", "preview", "contexts", "trap", "drift", "plan"],
)
def test_the_default_earns_the_figure_and_a_mistuned_one_does_not(instance, policy, figure, fault):
    assert earns(simulated(policy, instance()), figure)
    assert not earns(simulated(fault, instance()), figure)


@pytest.mark.parametrize(
    ("dual", "figure", "most"),
    [(bwk.Capped(margin=0.1 / UNIT, step=20 * STEP), "0.464", 264), (bwk.Uncapped(STEP), "0.479", 918)],
    ids=["capped", "uncapped"],
)
def test_the_soft_duals_earn_their_figures_within_the_bound_on_the_violation(dual, figure, most):
    runs = simulated(bwk.LagrangeCBwLC(dual=dual), ROI)
    assert earns(runs, figure)
    assert runs.worst_violation.max() <= most


def test_a_cap_below_the_optimal_price_is_violated_in_proportion_to_the_horizon():
    assert simulated(bwk.LagrangeCBwLC(dual=bwk.Capped(4 * UNIT)), ROI).violation.min() > 0.05 * ROI.horizon
