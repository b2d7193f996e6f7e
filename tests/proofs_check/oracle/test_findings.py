"""What the report says: where a loss went, one finding for each cause, the plan, and progress."""

import json
import time

import pytest
from zoo import pacers

import bwk_ref as bwk
from proofs_check import Claim, Inequality, check, verify
from proofs_check.framework import progress
from proofs_check.framework.rates import LONGEST, SETTLED
from proofs_check.oracle import plan
from proofs_check.oracle.checks import checks
from proofs_check.recording.loss import loss_of
from proofs_check.report.model import Figure, Heading

SHOP = {"rewards": [[1.0, 0.6, 0.1]], "costs": [[[0.8], [0.2], [0.5]]], "budget": 5_000, "horizon": 10_000}


@pytest.mark.parametrize(
    ("mixture", "cause", "total"),
    [
        ([0.45, 0.45, 0.1, 0], "wrong arms", 700),
        ([0.6, 0.1, 0, 0.3], "idle rounds", 1_400),
        ([1, 0, 0, 0], "an early stop", 1_750),
        ([0, 1, 0, 0], "unspent budget", 2_000),
    ],
)
def test_each_cause_is_measured(mixture, cause, total):
    loss = loss_of(bwk.run(bwk.Fixed(mixture), bwk.Stochastic(**SHOP), 0))
    assert (loss.cause, loss.total) == (cause, pytest.approx(total, abs=90))
    assert loss.causes[cause] > 0.85 * loss.total
    assert "(50.0%)" in str(loss)


@pytest.mark.parametrize(
    "more", [{}, {"stop": "overdraw"}, {"norm": 2}, {"max_reward": 7, "max_cost": [2, 30]}]
)
def test_the_split_is_exact_in_any_units(more):
    instance = bwk.Bernoulli([0.9, 0.4, 0.2], [[0.8, 0.1], [0.2, 0.9], [0.5, 0.5]], [300, 450], 1_500, **more)
    trace = bwk.run(bwk.LagrangeBwK(), instance, 1)
    loss, earned = loss_of(trace), instance.means()[0][trace.arms].sum()
    assert loss.total == pytest.approx(bwk.lp_bound(instance).value / instance.max_reward - earned)
    assert sum(loss.causes.values()) == pytest.approx(loss.total)
    assert loss.arms.min() > -1e-4


class Cautious(pacers.Pacer):
    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.pace *= 0.85


def test_one_cause_is_one_finding_which_comes_first_and_replays_in_the_interpreter(tmp_path):
    select = ["no-regret.best-arm", "no-regret.mixing", "no-regret.dear"]
    verdict = check(Cautious, "no-regret", select=select, workers=1, longest=LONGEST, save=tmp_path)
    assert [result.outcome for result in verdict] == ["skipped", "skipped", "violated"]
    heading, _, figure, also, *rest = verdict.blocks()
    assert heading == Heading("Finding: unspent budget")
    assert not any(isinstance(block, (Heading, Figure)) for block in rest)
    assert figure.series[0].label == "unspent budget"
    assert "no-regret.mixing" in also.text
    found = verdict["no-regret.dear"]
    assert "resource 0: 85.1% (100.0%)" in found.detail

    (again,) = check(Cautious, "no-regret", replay=found.file, engine="python")
    assert again.counterexample == found.counterexample
    assert check(pacers.Pacer, "no-regret", replay=found.file).ok


def test_a_stored_run_against_the_allowance_replays(tmp_path):
    case = {"rewards": [1.0, 0.9], "costs": [[1.0], [0.35]], "coins": [], "rho": 0.4, "horizon": 64_000}
    (file := tmp_path / "old.json").write_text(
        json.dumps({"format": 1, "claim": "no-regret.pacing", "case": case, "seed": 5})
    )
    (result,) = check(bwk.Fixed([1, 0, 0]), "no-regret", replay=file)
    assert result.counterexample.label == "OPT_LP − ALG ≤ allowance"
    assert check(bwk.LagrangeBwK(), "no-regret", replay=file).ok


@pytest.mark.parametrize("options", [{"workers": 1}, {"workers": 2}, {"workers": 1, "xfail": "a.worst"}])
def test_the_most_suspect_goes_first_and_ends_its_group_unless_it_was_expected(options):
    def claim(id, suspicion, holds):
        def glance(*_):
            return [Inequality(suspicion, 1)]

        return Claim(id, id, lambda *_: Inequality.true(holds), glance=glance)

    claims = [claim("a.mild", 0.1, False), claim("a.worst", 0.5, False), claim("a.odd", 0.9, True)]
    outcomes = [result.outcome for result in verify([*claims, claim("b.other", 0, False)], **options)]
    first = ["violated", "skipped"] if "xfail" in options else ["skipped", "violated"]
    assert outcomes == [*first, "holds", "violated"]


def test_an_exception_names_its_own_line_and_is_one_finding(tmp_path, monkeypatch):
    (tmp_path / "their_agent.py").write_text("def choose(t):\n    return 0 // (5 - t)\n")
    monkeypatch.syspath_prepend(tmp_path)
    from their_agent import choose

    class Adapter(pacers.Pacer):
        def act(self):
            return choose(self.t)

    verdict = check(Adapter, select=["contract.replay", "contract.edges"], workers=1)
    (heading,) = (block.text for block in verdict.blocks() if isinstance(block, Heading))
    assert "ZeroDivisionError" in heading
    assert heading.index("their_agent.py, line 2, called from") < heading.index("test_findings.py")


def test_a_vacuous_check_says_what_was_earned_and_when_it_could_decide():
    instance = bwk.Stochastic(**{**SHOP, "budget": 500, "horizon": 1_000})
    options = {"instances": instance, "select": "no-regret", "workers": 1}
    (result,) = check(bwk.Fixed([0, 1, 0, 0]), "no-regret", bound=lambda p: 60 * p.horizon**0.5, **options)
    assert result.outcome == "vacuous"
    assert "earned 600, 75.0% of the target 800" in result.detail
    assert "from about T = 8,000" in result.detail


def test_a_policy_that_declines_the_first_instance_is_timed_on_another(monkeypatch):
    def picky(problem, rng):
        if problem.n_arms > 3:
            raise bwk.InputError("two arms at most")
        return pacers.Pacer(problem, rng)

    monkeypatch.setitem(plan.RUN_SECONDS, "quick", 0)
    monkeypatch.setattr(plan, "PROBE_ROUNDS", 1_000)
    assert "--longest 1000" in plan.planned(checks(picky, "no-regret"), "quick", None).note


def test_a_slow_policy_gets_a_named_plan_that_neither_convicts_nor_clears(monkeypatch):
    assert [plan._affordable(pace, "quick") for pace in (1e-6, 2e-5, 1e-3, 1)] == [
        LONGEST,
        SETTLED,
        16_000,
        1_000,
    ]
    monkeypatch.setitem(plan.RUN_SECONDS, "quick", 0)
    select = ["contract.long-run", "no-regret.best-arm", "no-regret.dear"]

    class Opaque(Cautious):
        def act(self):
            time.sleep(0)
            return 0 if self.n > 2 or self.t % 2 else 1

    monkeypatch.setattr(plan, "PROBE_ROUNDS", 1_000)
    verdict = check(Opaque, "no-regret", select=select, workers=1)
    assert {result.outcome for result in verdict} == {"inconclusive"}
    assert verdict.blocks()[0] == Heading("Suspected, not established: unspent budget")
    assert all(part in verdict.note for part in ("--longest 1000", "test_findings.py", "time.sleep"))
    assert check(Opaque, "no-regret", select=select, workers=1, longest=1_000) == verdict


def test_progress_speaks_during_confirmation(monkeypatch):
    lines, stages = [], []
    monkeypatch.setattr(progress, "say", lines.append)
    monkeypatch.setattr(progress, "FIRST_SECONDS", 0)
    monkeypatch.setattr(progress, "EVERY_SECONDS", 0.001)

    def evaluate(*_):
        stages.append(progress.now.stage)
        heard = len(lines)
        while len(lines) < heard + 2:
            time.sleep(0.001)
        return Inequality(2, 1, "loss", delta=0.0005)

    verify(Claim("c", "c", evaluate), workers=1, progress=lambda *_: None)
    assert len(stages) == 4
    assert any("c, after" in line and "fresh run 2 of 3" in line and "left" in line for line in lines)


def test_on_your_instance_the_loss_is_a_share_of_what_can_be_earned():
    poor = bwk.Bernoulli([0.0005], [[0.1]], 500, 1_000)
    options = {"instances": poor, "select": "no-regret", "workers": 1, "longest": 256_000}
    assert check(bwk.Fixed([0, 1]), "no-regret", **options).status == 3
    assert check(bwk.Fixed([1, 0]), "no-regret", **options).ok


def test_a_rate_may_be_a_fraction():
    assert any("T^0.666667" in claim.statement for claim in checks(pacers.Pacer, "rate=2/3"))
    with pytest.raises(bwk.InputError, match="as in rate"):
        checks(pacers.Pacer, "rate=1/0")


def test_a_benchmark_of_0_is_bad_input_unless_there_is_a_constraint_to_keep():
    idle, busy = bwk.Fixed([0, 1]), bwk.Fixed([1, 0])
    with pytest.raises(bwk.InputError, match="nothing can be earned"):
        checks(idle, "no-regret", instances=bwk.Stochastic([[0.0]], [[[0.5]]], 100, 1_000, preview=True))
    covering = bwk.Stochastic([[0.0]], [[[-0.5]]], -100, 1_000, soft=True)
    verdict = check(busy, "no-regret", instances=covering, select="no-regret", longest=256_000, workers=1)
    assert verdict.ok, verdict
