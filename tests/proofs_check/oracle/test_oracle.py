"""The oracle's three entry points, its findings about the contract, and its options."""

import json
import random
import shlex
import subprocess
import sys
import threading
from xml.etree import ElementTree

import joblib
import numpy as np
import pytest
from zoo import faulty, learners, right

import bwk_ref as bwk
from proofs_check import check, compare
from proofs_check.cli import main
from proofs_check.oracle import growth
from proofs_check.oracle.checks import checks

POLICIES = """
import time

class Greedy:
    def __init__(self, problem, rng):
        self.t = 0
    def act(self):
        return 0
    def observe(self, arm, reward, cost):
        self.t += 1

class Raises(Greedy):
    def act(self):
        return 0 // (3 - self.t)

class Spins(Greedy):
    def act(self):
        while self.t == 2:
            pass
        return 0

class Sleeps(Greedy):
    def __init__(self, problem, rng):
        time.sleep(600)
"""
SMALL = bwk.Bernoulli([0.9, 0.1], [[0.3], [0.3]], budget=10_000, horizon=20_000)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(POLICIES)
    return tmp_path


def run_pytest(body):
    with open("test_mine.py", "w") as file:
        file.write(f"import proofs_check\nfrom mine import *\n{body}\ndef test_it(check):\n    check()\n")
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "-p", "no:cacheprovider", "test_mine.py"]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_command_reports_saves_and_replays(here, capsys):
    outputs = ["--json", "r.json", "--junit", "r.xml", "--html", "r.html", "--workers", "1"]
    select = ["--select", "budget-safe.fractional", "contract.replay"]
    assert main(["check", "mine.py:Greedy", "--claim", "budget-safe", *select, *outputs]) == 1
    passed, failed = json.loads((here / "r.json").read_text())["results"]
    assert (passed["outcome"], failed["outcome"]) == ("holds", "violated")
    assert len(failed["counterexample"]["case"]["rewards"]) == 1
    assert failed["counterexample"]["case"]["horizon"] < 30
    assert ElementTree.parse("r.xml").find("testsuite").get("failures") == "1"
    assert "<svg" in (here / "r.html").read_text() or "<img" in (here / "r.html").read_text()
    assert "first in round" in capsys.readouterr().out
    assert main(shlex.split(failed["replay"])[1:]) == 1
    assert check(right.Guarded, "budget-safe", replay=failed["file"]).ok
    (here / "cut.json").write_text('{"format": 1, "claim": "contract.edges", "case": {}, "seed": 1}')
    assert main(["check", "mine.py:Greedy", "--replay", "cut.json"]) == 2


def test_pytest_gives_one_test_a_check_and_its_file_replays_everywhere(here):
    done = run_pytest(
        "@proofs_check.parametrize(Greedy, 'budget-safe', "
        "select=['contract.edges', '*.fractional', '*.booking', '*.start-up'], "
        "skip={'budget-safe.booking': 'why'}, xfail='budget-safe.start-up')"
    )
    assert "1 failed, 1 passed, 1 skipped, 1 xfailed" in done.stdout, done.stdout
    assert "FAILED test_mine.py::test_it[budget-safe.fractional]" in done.stdout
    (saved,) = (here / "counterexamples").iterdir()
    line = next(line for line in done.stdout.splitlines() if "replay: " in line)
    assert main(shlex.split(line.partition("replay: ")[2])[1:]) == 1
    assert (
        "1 failed in"
        in run_pytest(f"@proofs_check.parametrize(Greedy, 'budget-safe', replay={str(saved)!r})").stdout
    )


def test_python_writes_nothing_unless_asked(here):
    options = {"select": "budget-safe.fractional", "workers": 1}
    assert check(bwk.LagrangeBwK(), "budget-safe", **options).status == 1
    assert [path.name for path in here.iterdir()] == ["mine.py"]
    (result,) = check(bwk.LagrangeBwK(), "budget-safe", save="kept", **options)
    assert result.file in result.replay
    (again,) = check(bwk.LagrangeBwK(), "budget-safe", replay=result.file)
    assert again.counterexample == result.counterexample


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("Raises", ["in round 4, the policy raised ZeroDivisionError", "line 14"]),
        ("Spins", ["in round 3, act() did not return in 0.5 s"]),
        ("Sleeps", ["before round 1, the constructor did not return in 0.5 s", "line 24"]),
    ],
)
def test_a_crash_or_a_hang_in_a_worker_names_the_round_and_the_instance(here, capsys, name, finding):
    select = ["--select", "contract.edges", "contract.search"]
    assert main(["check", f"mine.py:{name}", *select, "--timeout", "0.5", "--workers", "2"]) == 1
    printed = capsys.readouterr().out
    assert all(part in printed for part in [*finding, "mine.py", "arms and null, horizon=", "2 violated"]), (
        printed
    )


def test_a_hang_is_reported_by_pytest_and_off_the_main_thread(here):
    assert (
        "in round 3, act() did not return"
        in run_pytest("@proofs_check.parametrize(Spins, select='contract.edges', timeout=0.5)").stdout
    )
    before = threading.active_count()
    with joblib.parallel_config("threading", n_jobs=2):
        verdict = check(faulty.Spins, select=["contract.edges", "contract.replay"], timeout=0.5)
    assert all("in round 7, act() did not return" in result.counterexample.note for result in verdict)
    for thread in threading.enumerate()[before:]:
        thread.join(5)
    assert not any(thread.name.endswith("(work)") for thread in threading.enumerate())


def test_workers_do_not_change_the_verdict():
    options = {"select": ["budget-safe.fractional", "budget-safe.search", "contract.isolation"], "seed": 3}
    assert check(faulty.AnythingLeft, "budget-safe", workers=2, **options) == check(
        faulty.AnythingLeft, "budget-safe", workers=1, **options
    )


def test_code_that_cannot_be_copied_to_a_worker_is_checked_here():
    lock = threading.Lock()

    def policy(problem, rng):
        with lock:
            return right.PrimalDual(problem, rng)

    assert check(policy, select=["contract.replay", "contract.isolation"], workers=2).ok


@pytest.mark.parametrize("policy", [right.GlobalNumPy, right.GlobalStdlib])
def test_a_global_generator_is_seeded_and_given_back(policy):
    np.random.seed(1)
    random.seed(1)
    expected = np.random.rand(), random.random()
    np.random.seed(1)
    random.seed(1)
    assert check(policy, select=["contract.replay", "contract.isolation"], workers=1).ok
    assert (np.random.rand(), random.random()) == expected


OWN_GENERATOR = np.random.default_rng(0)


class ModuleGenerator(right.Unseeded):
    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.uniform = lambda: OWN_GENERATOR.random()


@pytest.mark.parametrize("policy", [right.Unseeded, ModuleGenerator])
def test_cannot_be_replayed_is_not_a_violation(policy):
    verdict = check(policy, select=["contract.replay", "contract.isolation"], workers=1)
    assert (verdict.status, verdict["contract.isolation"].outcome) == (3, "holds")
    assert verdict["contract.replay"].detail.startswith("cannot be replayed")


def test_a_leak_names_the_variable_and_a_harmless_counter_is_not_one():
    (leak,) = check(faulty.SharedClock, select="contract.isolation", workers=1)
    assert "SharedClock.rounds" in leak.counterexample.note
    built = []

    def counted(problem, rng):
        built.append(1)
        return right.Priced(problem, rng)

    assert check(counted, select="contract.isolation", workers=1).ok
    one = {}

    def reused(problem, rng):
        return one.setdefault(problem, right.PrimalDual(problem, None))

    assert check(reused, select="contract.isolation", workers=1).status == 1


def test_a_bound_that_is_too_tight_convicts_by_itself_and_says_that_the_loss_falls():
    (constant,) = check(
        bwk.LagrangeBwK(), "no-regret", bound=lambda p: p.horizon**0.5, select="no-regret.best-arm", workers=1
    )
    assert constant.outcome == "violated"
    assert "large constant" in constant.detail
    assert constant.counterexample.cause == "wrong arms"
    assert constant.counterexample.case["horizon"] < 100


@pytest.mark.parametrize(
    ("loss", "horizons", "holds"),
    [
        (lambda T: 5 * T**0.5, [125, 1_000], True),
        (lambda T: 0.5 * T, [125, 1_000], False),
        (lambda T: 0.1 * T + T**0.5, [125, 1_000, 4_000, 16_000], False),
        (lambda T: 0.01 * T, [125, 1_000], True),
    ],
)
def test_only_a_loss_that_gains_on_a_bound_and_could_break_it_is_followed(loss, horizons, holds):
    seen = []

    def measure(T):
        seen.append(T)
        return growth.Point(T, loss(T), 10 * T**0.5, T)

    case = {"horizon": 1_000, "longest": 64_000}
    found = list(growth.climb(measure, lambda T: 10 * T**0.5, case, "label", 0.01, "cause"))
    assert (seen, all(i.holds for i in found)) == (horizons, holds)


def test_own_bounds_and_instances():
    def allowance(problem):
        """a quarter of T"""
        return problem.horizon / 4

    instances = [SMALL, lambda rng: bwk.Bernoulli(rng.uniform(0.5, 1, 2), [0.3, 0.3], 10_000, 20_000)]
    verdict = check(bwk.LagrangeBwK(), "no-regret", bound=allowance, instances=instances, workers=1)
    assert verdict.ok, verdict
    assert verdict["no-regret.instances"].statement.endswith("OPT_LP − ALG ≤ a quarter of T")
    assert check(bwk.LagrangeBwK(), "no-regret", bound=10, instances=SMALL, workers=1).status == 1
    assert check(bwk.LagrangeBwK(), "no-regret", bound=1e9, instances=SMALL, workers=1).status == 3


def test_units_do_not_change_the_verdict():
    dollars = bwk.Bernoulli([90, 10], [[3], [3]], 100_000, 20_000, max_reward=100, max_cost=10)
    a, b = (
        check(bwk.LagrangeBwK(), "competitive", bound=99, instances=i, select="competitive", workers=1)
        .results[0]
        .tightest
        for i in (SMALL, dollars)
    )
    assert (a.lhs, a.rhs) == pytest.approx((b.lhs, b.rhs))


def test_a_declined_instance_is_neither_a_pass_nor_a_violation():
    def one_resource(problem, rng):
        if problem.n_resources > 1:
            raise bwk.InputError("one resource only")
        return bwk.LagrangeBwK()(problem, rng)

    edges, slack = check(one_resource, "no-regret", select=["contract.edges", "no-regret.slack"], workers=1)
    assert (edges.outcome, slack.outcome) == ("holds", "vacuous")
    assert "one resource only" in edges.detail


def test_a_learner_is_held_to_the_bound_that_it_states():
    class Boastful(bwk.Hedge):
        def bound(self, n, T, delta=0.0, m=None):
            return 0.9 * super().bound(n, T)

    assert check(Boastful(), "dual", select="dual.alternation", workers=1).status == 1
    assert check(bwk.Hedge(), "dual", select="dual.alternation", workers=1).ok
    frozen = bwk.Hedge(rate=1e-6)
    (inside,) = check(frozen, "dual", bound=lambda g: g.horizon**0.5, select="dual.certificate", workers=1)
    assert inside.counterexample.label == "Reg_D"


def test_a_vacuous_check_is_named_as_not_run():
    def policy(problem, rng, prediction):
        return bwk.AugmentedBandit(prediction, 0.9)(problem, rng)

    (result,) = check(policy, "augmented=0.9", select="augmented.worthless", workers=1)
    assert result.detail.startswith("augmented.robustness: not run")


def test_prices_out_of_range_break_the_contract():
    (result,) = check(faulty.NegativePrices, "dual", select="contract.edges", workers=1)
    assert "must be ≥ 0" in result.counterexample.note


def test_same_as_the_reference():
    assert compare(right.Lecture, bwk.LagrangeBwK()).outcome == "holds"
    assert compare(learners.PriceDescent, bwk.GradientDescent(), "dual").outcome == "holds"

    class Late(right.Lecture):
        def observe(self, arm, reward, cost):
            super().observe(arm, reward + (self.primal.t == 20) * 0.01, cost)

    assert "first in round 21" in compare(Late, bwk.LagrangeBwK()).counterexample.note


def test_same_as_for_a_policy_that_draws_its_own_arms():
    class Draws(right.Lecture):
        def act(self):
            return right.draw(super().act(), random.random())

    class DrawsBadly(right.Lecture):
        def act(self):
            return right.draw(super().act(), random.random() ** 1.5)

    assert "frequencies" in compare(Draws, bwk.LagrangeBwK()).detail
    assert compare(DrawsBadly, bwk.LagrangeBwK()).outcome == "violated"
    assert compare(bwk.LagrangeBwK(), right.Priced).outcome == "inconclusive"


def test_the_figure_shows_the_run_that_was_judged():
    (claim,) = (c for c in checks(bwk.LagrangeBwK(), "no-regret", bound=1e5) if c.id == "no-regret.pacing")
    (judged,) = claim.evaluate(claim.subject, np.random.default_rng(1), **claim.cases[0])
    run, bound = claim.illustrate(claim.subject, np.random.default_rng(1), **claim.cases[0])[0].series
    assert (run.y[-1], bound.y[-1]) == pytest.approx((judged.lhs, judged.rhs))


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((right.Lecture, "noregret"), {}, "the claims are no-regret"),
        ((right.Lecture, "rate=fast"), {}, "rate=0.5"),
        ((right.Lecture, "rate=1"), {}, "must be a number in"),
        ((right.Lecture, "rate=0.5"), {"bound": 1}, "needs no constant"),
        ((right.Lecture, "no-regret"), {"longest": 0}, "longest"),
        ((right.Lecture, "augmented"), {}, "augmented=0.5"),
        ((right.Augmented, "augmented=2"), {}, "must be a number in"),
        ((right.Lecture, "augmented=0.5"), {}, "problem, rng, prediction"),
        ((right.Augmented, "no-regret"), {}, "needs the claim augmented=PI"),
        ((bwk.LagrangeBwK,), {}, "pass a configuration"),
        ((3,), {}, "class or a function"),
        ((bwk.Hedge(),), {}, "primal or dual"),
        ((learners.PriceDescent,), {}, "name the claim dual"),
        ((learners.Exp3, "dual"), {}, "observe_all"),
        ((bwk.Exp3(), "dual"), {}, "observe_all"),
        ((bwk.Hedge(), "primal", "dual"), {}, "one at a time"),
        ((right.Lecture, "no-regret", "competitive"), {"bound": 1}, "belongs to one claim"),
        ((right.Lecture, "no-regret"), {"bound": lambda p: p.T}, "AttributeError"),
        ((right.Lecture, "no-regret"), {"bound": float("nan")}, "must be a number"),
        ((right.Lecture,), {"instances": []}, "one or more"),
        ((right.Lecture,), {"instances": [lambda rng: 1]}, "not an instance"),
        ((right.Lecture,), {"select": "nothing"}, "no claim has the id"),
        ((right.Lecture,), {"bounds": 1}, "unknown option"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, options, message):
    with pytest.raises(bwk.InputError, match=message):
        check(*arguments, **options)
