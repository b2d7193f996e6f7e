"""The oracle in the other models, cheaply. tests/benchmarks/other_models.py is the campaign."""

from pathlib import Path

import numpy as np
import pytest
from zoo import other_models as zoo

import bwk_ref as bwk
from proofs_check import check, compare
from proofs_check.framework.falsifier import evaluate
from proofs_check.oracle.checks import checks
from proofs_check.oracle.models import families, instances

OFFERS = bwk.Stochastic([[0.2], [1]], [[1], [1]], 450, 1_000, preview=True)
COVERING = bwk.Bernoulli([0.9, 0.3], [0, -1], -400, 1_000, soft=True)
PHASES = bwk.instances.phases([300, 700], [[1, 0.5], [0, 0.5]], [[1, 1]] * 2, 1_000)


def only(policy, claim, select, **options):
    (result,) = check(
        policy, claim, select=select, workers=1, engine="numba", longest=4**7 * 1_000, **options
    )
    return result


@pytest.mark.parametrize("name", {key: name for name, (_, key) in zoo.FAULTY.items()}.values())
def test_each_fault_loses_a_lasting_share(name):
    """One fault for each family that has any."""
    policy, key = zoo.FAULTY[name]
    (claim,) = (c for c in checks(policy, model=key.split(".")[0], engine="numba") if c.id.endswith(key))
    (found,) = evaluate(claim, {**claim.cases[0], "shown_at": 256_000}, 0)
    assert not found.holds


@pytest.mark.parametrize("model", ["contexts", "preview", "soft"])
def test_a_right_policy_passes_in_full(model):
    verdict = check(zoo.RIGHT[model][0], model=model, workers=1, engine="numba", longest=4**7 * 1_000)
    assert verdict.ok, verdict
    assert {result.id for result in verdict} > {f"no-regret.{key}" for key in families.hard([model])}


def test_a_violation_that_is_repaid_by_the_end_counts():
    (claim,) = (c for c in checks(zoo.RepaysLate, model="soft", engine="numba") if c.id.endswith("soft.pace"))
    (found,) = evaluate(claim, {**claim.cases[0], "shown_at": 256_000}, 0)
    assert (found.holds, found.cause) == (False, "a broken constraint")


def test_a_price_used_too_early_shows_in_a_comparison():
    assert compare(zoo.NextPrice, zoo.Pacer, model="preview", workers=1).outcome == "violated"
    assert compare(zoo.Optimist, zoo.Optimist, model="refills", workers=1).outcome == "holds"


def test_a_classical_claim_can_show_a_preview():
    assert only(zoo.Pacer, "competitive", "competitive.switch", model="preview").outcome == "holds"
    assert only(zoo.Pacer, "budget-safe", "budget-safe.exhausted", model="preview").outcome == "violated"


def test_models_combine():
    assert only(zoo.Pacer, "rate=0.5", "rate.soft.roi", model=["soft", "preview"]).outcome == "holds"


@pytest.mark.parametrize(
    ("right", "faulty", "instance", "model"),
    [
        (zoo.Pacer, zoo.StepWithoutRoot, OFFERS, None),
        (zoo.Optimist, zoo.NoPrice, COVERING, None),
        (zoo.Discounting, zoo.NoWindow, PHASES, "drift"),
    ],
)
def test_the_users_instances_are_stretched(right, faulty, instance, model):
    for policy, outcome in ((right, "holds"), (faulty, "violated")):
        assert only(policy, "no-regret", "no-regret", instances=instance, model=model).outcome == outcome


def test_a_stated_bound_covers_the_violation():
    for policy, outcome in ((zoo.Optimist, "holds"), (zoo.NoPrice, "violated")):
        assert only(policy, "no-regret", "no-regret", instances=COVERING, bound=150).outcome == outcome


def test_stretching_keeps_the_pace_and_the_benchmarks_rate():
    labelled = bwk.Stochastic(
        [[1, 0], [0, 2]], [[4, 4]] * 2, 300, 100, contexts=["y", "x"], max_cost=4, max_reward=2
    )
    planned = bwk.instances.phases([50, 50], [[0.3], [1]], [[1], [1]], 50, plan=np.repeat([0.2, 0.8], 50))
    for instance in (OFFERS, COVERING, labelled, planned):
        for horizon in (10, 4_000):
            longer = instances.stretched(instance, horizon)
            assert longer.problem.pace == pytest.approx(instance.problem.pace)
            rate = bwk.benchmark(instance).value / instance.horizon
            assert bwk.benchmark(longer).value == pytest.approx(rate * horizon)


@pytest.mark.parametrize(
    ("policy", "claim", "options", "message"),
    [
        (zoo.Optimist, "no-regret", {"model": "context"}, "the models are"),
        (zoo.Optimist, "competitive", {"model": "soft"}, "classical model"),
        (zoo.Optimist, "budget-safe", {"instances": COVERING}, "classical model"),
        (bwk.LagrangeBwK(), "no-regret", {"model": "refills"}, "does not support 'refills'"),
        (zoo.Pacer, "no-regret", {}, "name the model preview"),
        (zoo.Pacer, "no-regret", {"instances": OFFERS.draw(0)}, "best of all plans"),
        (zoo.Optimist, "no-regret", {"instances": COVERING.draw(0), "model": "drift"}, "each phase's means"),
    ],
)
def test_a_claim_that_does_not_fit_the_model_is_refused(policy, claim, options, message):
    with pytest.raises(bwk.InputError, match=message):
        check(policy, claim, **options)


def test_the_docs_list_every_family():
    page = (Path(__file__).parents[3] / "docs/reference/gates.md").read_text(encoding="utf-8")
    assert [key for key in families.hard(families.MODELS) if f"`{key}`" not in page] == []
