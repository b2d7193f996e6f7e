"""share=S and no-worse=REFERENCE, and the worth of a run on which they rest."""

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import check
from proofs_check.cli import main
from proofs_check.oracle.models.worth import Appraiser, tally

DEFAULT = bwk.recommended.default
draws = np.random.default_rng(3).random
FREE = bwk.Bernoulli([0.8, 0.3], [0.2, 0.2], 2_500, 5_000)
SEQUENCE = bwk.Adversarial(draws((2_000, 2)) * [1, 0.4], draws((2_000, 2)) * 0.5, 900)
ROI = bwk.Stochastic([[1, 0.2]], [[3, -3]], 0, 4_000, soft=True, max_cost=10)
OFFERS = bwk.Stochastic(draws((50, 2)) * 7, draws((50, 2)), 600, 4_000, preview=True, max_reward=7)
FEATURES = bwk.Bernoulli(
    [[0.9, 0.1], [0.2, 0.7]], [[0.5, 0.5]] * 2, 1_500, 4_000, contexts=[[0.5, 1], [-1, 0]]
)
LABELS = bwk.Stochastic([[1, 0], [0.5, 0], [0, 1]], [[1, 1]] * 3, 2_000, 4_000, contexts=["b", "b", "a"])
REFILLS = bwk.Bernoulli([0.9, 0.1], [0.8, -0.4], 0, 4_000, refill=0.1)
PLANNED = bwk.instances.phases([2_000] * 2, [[0.3], [1]], [[1], [1]], 2_000, plan=[0.2, 0.8])
SAMPLED = bwk.Sampled(lambda rng, size: rng.random((2, size, 1)), 800, 4_000, preview=True)
NO_MEANS = bwk.Sampled(lambda rng, size: rng.random((2, size, 1)), 800, 4_000)
ALL = [FREE, SEQUENCE, ROI, OFFERS, FEATURES, LABELS, REFILLS, PLANNED, SAMPLED, NO_MEANS]


def gate(policy, claim, instance, **options):
    (result,) = check(policy, claim, instances=instance, select=claim.partition("=")[0], workers=1, **options)
    return result


def fixed(*mixture):
    return bwk.Fixed(mixture)


def sometimes(chance, otherwise):
    return lambda problem, rng: (fixed(0, 0, 1) if rng.random() < chance else otherwise)(problem, rng)


@pytest.mark.parametrize("instance", ALL, ids=repr)
def test_the_loss_has_the_regrets_mean_in_every_model(instance):
    appraiser, n = Appraiser(instance), instance.problem.n_arms
    traces = [bwk.run(fixed(*np.full(n, 1 / n)), instance, seed) for seed in range(40)]
    regrets = [
        appraiser.opt - t.reward / instance.max_reward + appraiser.q @ tally(t).violation for t in traces
    ]
    gaps = np.array([appraiser(trace).total for trace in traces]) - regrets
    sampling = 4 * instance.horizon / 2**9.5 * appraiser.estimated  # of the benchmark, from 2¹⁹ rounds
    assert abs(gaps.mean()) <= 4 * gaps.std() / 40**0.5 + sampling / 2 + 1e-3
    soft, found = instance.problem.soft, tally(traces[0])
    assert found.worst * instance.cost_unit == pytest.approx(traces[0].worst_violation * soft, abs=1e-6)


@pytest.mark.parametrize(
    "instance", [*ALL, lambda rng: bwk.Bernoulli(rng.random(2), [1, 1], 2_000, 4_000)], ids=repr
)
def test_a_share_is_decided_in_every_model(instance):
    policy = bwk.DualDescent() if "preview" in getattr(instance, "features", ()) else bwk.LagrangeCBwLC()
    assert gate(policy, "share=0.5", instance, violation=1e4).outcome == "holds"


def test_a_share_is_about_the_mean_and_names_the_cause():
    assert gate(fixed(0.98, 0, 0.02), "share=0.97", FREE).outcome == "holds"
    missed = gate(fixed(0.96, 0, 0.04), "share=0.97", FREE)
    assert missed.outcome == "violated"
    assert missed.counterexample.cause == "idle rounds"
    assert gate(sometimes(0.2, fixed(1, 0, 0)), "share=0.9", FREE).outcome == "violated"
    assert gate(sometimes(0.2, fixed(1, 0, 0)), "share=0.7", FREE).outcome == "holds"
    assert gate(fixed(0, 0, 1), "share=0", FREE).outcome == "vacuous"


@pytest.mark.parametrize("instance", [FREE, SEQUENCE], ids=repr)
def test_equal_passes_and_two_percent_worse_fails(instance):
    def against(mixture, **options):
        return gate(fixed(*mixture), "no-worse", instance, reference=fixed(0.5, 0.5, 0), **options).outcome

    assert against([0.5, 0.5, 0]) == "holds"
    assert against([0.49, 0.49, 0.02]) == "violated"
    assert against([0.49, 0.49, 0.02], margin=0.03) == "holds"


def test_an_equal_policy_with_other_luck_passes():
    def reseeded(problem, rng):
        return sometimes(0.02, fixed(1, 0, 0))(problem, rng.spawn(1)[0])

    short = bwk.Bernoulli([0.8, 0.3], [0.2, 0.2], 50, 100)
    assert (
        gate(reseeded, "no-worse", short, reference=sometimes(0.02, fixed(1, 0, 0)), margin=0.05).outcome
        == "holds"
    )


class Repays:
    """Spends first and saves later, so that nothing is violated at the end."""

    def __init__(self, problem, rng):
        self.left = problem.horizon // 2

    def act(self):
        return int(self.left <= 0)

    def observe(self, arm, reward, cost):
        self.left -= 1


@pytest.mark.parametrize(
    ("claim", "more"), [("share=0.5", {}), ("no-worse", {"reference": fixed(0.5, 0.5, 0)})]
)
def test_breaking_a_soft_constraint_does_not_win(claim, more):
    for policy in (fixed(0.65, 0.35, 0), Repays):
        assert "running violation" in gate(policy, claim, ROI, **more).counterexample.label
    assert gate(fixed(0.65, 0.35, 0), claim, ROI, violation=4_000, **more).outcome == "holds"


def test_a_failing_reference_is_not_the_policys_fault():
    result = gate(fixed(1, 0, 0), "no-worse", FREE, reference=lambda problem, rng: 1 / 0)
    assert result.outcome == "inconclusive"
    assert "the reference failed" in result.detail


@pytest.mark.parametrize(
    ("claim", "options", "message"),
    [
        ("share", {}, "share=0.9"),
        ("share=90", {}, "share=0.9"),
        ("share=0.9", {"margin": 0.1}, "belongs to the claim no-worse"),
        ("share=0.9", {"delta": 0.1}, "no delta"),
        ("share=0.9", {"violation": [1, 2]}, "violation"),
        ("no-worse", {}, "one reference"),
        ("no-worse=lagrang", {}, "one of: recommended-default"),
        ("no-worse=lagrange", {"margin": 2}, "margin"),
        ("no-worse=lagrange", {"instances": ROI}, "the reference cannot play"),
        ("no-worse=dual-descent", {}, "the reference cannot play"),
    ],
)
def test_a_bad_request_is_refused(claim, options, message):
    with pytest.raises(bwk.InputError, match=message):
        check(DEFAULT, claim, **{"instances": FREE, **options})


def test_the_command_line_saves_a_failure_that_replays(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.py").write_text(
        "import bwk_ref as bwk\nold, new = bwk.Fixed([1, 0]), bwk.Fixed([0.95, 0.05])\n"
        "one = bwk.Bernoulli([0.8], [0.2], 5_000, 10_000)\n"
    )
    command = [
        "check",
        "p.py:new",
        "--claim",
        "no-worse=p.py:old",
        "--instances",
        "p.py:one",
        "--workers",
        "1",
    ]
    assert main([*command, "--margin", "0.1"]) == 0
    assert main(command) == 1
    assert "against the reference's 8,000" in " ".join(capsys.readouterr().out.split())
    (saved,) = (tmp_path / "counterexamples").iterdir()
    assert main([*command, "--replay", str(saved)]) == 1
    assert main(["check", "p.py:old", *command[2:], "--replay", str(saved)]) == 0
