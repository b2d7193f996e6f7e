"""The frozen suite and the scoreboard."""

import json

import joblib
import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import scoreboard
from proofs_check.cli import main
from proofs_check.experiments.board.views import ranking
from proofs_check.experiments.sweep import rng_of
from proofs_check.frozen.instances import MODELS, SUITE

SMALL = {"algorithms": ["lagrange", "fixed"], "instances": ["stochastic.thrift", "*.cliff"], "replicas": 2}
POLICY = """
class First:
    def __init__(self, problem, rng): pass
    def act(self): return 0
    def observe(self, arm, reward, cost): pass

class Broken(First):
    def act(self): return 99

class Told(First):
    def __init__(self, problem, rng, mixture): self.mixture = mixture
    def act(self): return self.mixture

lagrange = First
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(POLICY)
    return tmp_path


def command(*words):
    return main(["scoreboard", "--workers", "1", "--replicas", "2", "--algorithm", "ucb1", "fixed", *words])


def test_the_suite_is_what_its_ids_say():
    assert len(SUITE) == 37
    for id, frozen in SUITE.items():
        instance, kind = frozen.build(), id.partition(".")[0]
        if kind in MODELS:
            assert {"drift": "plan"}.get(kind, kind) in instance.features
            assert instance.problem.soft.any() == (kind == "soft")
            continue
        assert not instance.features
        assert isinstance(instance, bwk.Stochastic if "stochastic" in id else bwk.Adversarial)
        assert (instance.problem.norm == 2) == id.startswith("norm.")


def test_a_users_policy_meets_the_same_outcomes():
    board = scoreboard({"copy": bwk.LagrangeBwK()}, workers=1, **SMALL)
    assert board.shares("copy").tolist() == board.shares("lagrange").tolist()
    id = "stochastic.thrift"
    alone = bwk.simulate(bwk.LagrangeBwK(), SUITE[id].build(), 2, rng_of(id, 0), workers=1)
    assert board.shares("copy", id) == pytest.approx(alone.totals / 10_000)


def test_a_number_depends_on_the_seed_and_not_on_the_workers_or_the_selection():
    def share(**changes):
        return scoreboard(**{**SMALL, **changes}).shares("lagrange", "stochastic.thrift").tolist()

    expected = share(workers=1)
    assert share(workers=2) == expected
    assert share(workers=1, algorithms="lagrange", instances="stochastic.thrift") == expected
    assert share(workers=1, seed=1) != expected


def test_an_active_joblib_configuration_is_honoured():
    built = []  # only threads share this list

    def policy(problem, rng):
        built.append(problem)
        return bwk.BudgetBlind()(problem, rng)

    with joblib.parallel_config(backend="threading", n_jobs=2):
        scoreboard(policy, algorithms=[], instances="adversarial", replicas=1)
    assert len(built) >= 8


def test_a_declined_instance_is_not_applicable_and_spoils_no_mean():
    def picky(problem, rng):
        if problem.n_resources > 1:
            raise bwk.InputError("one resource only")
        return bwk.BudgetBlind()(problem, rng)

    board = scoreboard(picky, algorithms="fixed", instances=["*.thrift", "*.disjoint", "*.cliff"], workers=1)
    assert board.refusals["picky"] == {"stochastic.disjoint": "one resource only"}
    assert np.isnan(board.shares("picky", "stochastic")).all()
    assert board.report().blocks[0].rows[0][:3] == ["picky", "bandit", "n/a"]
    for text in (repr(board), board._repr_html_()):
        assert "fixed †" in text
        assert "one resource only" in text
    with pytest.raises(bwk.InputError, match="declines every instance"):
        scoreboard(picky, algorithms=[], instances="*.disjoint", workers=1)


def test_the_summary_gives_the_worst_sequence():
    board = scoreboard(
        lambda p, rng: bwk.Fixed([1, 0])(p, rng), algorithms=[], instances="*.spend-*", workers=1
    )
    mean, worst = board.report().blocks[0].rows[0][2:]
    assert (mean.value, worst.value) == pytest.approx((5 / 6, 2 / 3), abs=1e-3)


def test_a_rival_has_no_advice_and_no_more_feedback():
    rivals = ["lagrange", "lagrange-full", "fixed"]
    own = {"b": bwk.BudgetBlind(), "f": bwk.LagrangeBwK(bwk.AdaHedge())}
    board = scoreboard(own, algorithms=rivals, instances="stochastic.thrift", replicas=2, workers=1)
    chosen = {
        b.name: b.rows[0][2] for b in board.report().blocks if getattr(b, "name", "").startswith("versus")
    }
    assert chosen == {"versus-b": "lagrange", "versus-f": "lagrange-full"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instances": "nope"}, "there is no instance 'nope'"),
        ({"algorithms": "nope"}, "there is no algorithm 'nope'"),
        ({"algorithms": []}, "at least one"),
        ({"replicas": 0}, "replicas"),
        ({"seed": -1}, "seed"),
        ({"workers": 0}, "workers"),
        ({"policies": {"ucb1": bwk.BudgetBlind()}}, "name of a built-in"),
        ({"policies": bwk.LagrangeBwK}, "pass a configuration"),
        ({"policies": 3}, "must be a callable"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(bwk.InputError, match=message):
        scoreboard(**arguments)


def test_one_command_takes_a_policy_to_a_figure_and_a_latex_table(folder, capsys):
    policies = ["--policy", "mine.py:First", "mine.py:lagrange"]
    assert command(*policies, "--instance", "adversarial.spend-late", "--out", "out", "--json", "s.json") == 0
    assert "First & bandit & 0.667" in (folder / "out/scoreboard.tex").read_text("utf-8")
    assert (folder / "out/scoreboard.pdf").read_bytes().startswith(b"%PDF")
    assert (folder / "out/adversarial-spend-late-regret.pdf").exists()
    data = json.loads((folder / "s.json").read_text("utf-8"))
    assert data["algorithms"]["First"]["rewards"] == {"adversarial.spend-late": [5000, 5000]}
    assert [name for name, entry in data["algorithms"].items() if entry["advised"]] == ["fixed"]
    assert "mine.py:lagrange" in capsys.readouterr().out


def test_an_advised_class_is_given_the_benchmarks_mixture(folder, capsys):
    assert command("--policy", "mine.py:Told", "--instance", "*.thrift", "--json", "s.json") == 0
    found = json.loads((folder / "s.json").read_text("utf-8"))["algorithms"]
    assert found["Told"] == found["fixed"]
    assert "Told †" in capsys.readouterr().out


def test_a_broken_policy_is_named_with_its_instance(folder, capsys):
    assert command("--policy", "mine.py:Broken", "--instance", "*.cliff") == 1
    assert "Broken, on adversarial.cliff: in round 1" in capsys.readouterr().err


def always(arm):
    return lambda problem, rng: bwk.Fixed(np.eye(problem.n_arms)[arm])(problem, rng)


def test_a_share_under_soft_constraints_has_its_violation_beside_it():
    board = scoreboard({"p": always(0)}, algorithms="lagrange", instances="soft.late-cost", workers=1)
    tables = {block.name: block for block in board.report().blocks if hasattr(block, "rows")}
    for name in ("scoreboard", "soft"):
        own, declined = tables[name].rows
        assert [cell.value for cell in own[-2:]] == pytest.approx([20 / 19, 1_000])
        assert declined[-2:] == ["n/a", "n/a"]
    assert ranking(board).categories == ["p (violation 1,000)"]
    assert board.report().data["algorithms"]["p"]["violations"]["soft.late-cost"] == pytest.approx(
        [1_000] * 5
    )


def test_a_rival_violates_no_more():
    own = {"greedy": always(0), "safe": always(1)}
    board = scoreboard(own, algorithms=["ucb1", "soft-uncapped"], instances="soft.roi", replicas=2, workers=1)
    rivals = [b.rows[0][3] for b in board.report().blocks if getattr(b, "name", "").startswith("soft-versus")]
    assert rivals == ["soft-uncapped", "ucb1"]  # the safe policy is ranked first


def test_a_classical_policy_that_fails_without_a_budget_still_gets_its_board():
    def classical(problem, rng):
        assert problem.horizon / problem.budget > 0
        return always(0)(problem, rng)

    board = scoreboard(classical, algorithms=[], replicas=1, workers=1)
    assert "ZeroDivisionError" in board.refusals["classical"]["refills.income"]
    assert {"scoreboard", "models"} <= {getattr(block, "name", "") for block in board.report().blocks}
    with pytest.raises(bwk.PolicyError, match=r"refills\.income"):
        scoreboard(classical, algorithms=[], instances="refills", workers=1)


def test_the_listing_names_everything(capsys):
    assert main(["scoreboard", "--list"]) == 0
    assert {*SUITE, *bwk.ALGORITHMS} <= set(capsys.readouterr().out.split())
