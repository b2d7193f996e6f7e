"""`bwk-ref run`, as a user calls it."""

import json
from pathlib import Path

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check.cli import main

ROUNDS = 200
TABLE = "round,arm,clicks,usd,free\n" + "".join(
    f"{t},dear,{10 * (t < 100)},4,0\n{t},<cheap>,{3 * (t < 100)},0,0\n" for t in range(ROUNDS)
)
BASE = ["t.csv", "--reward", "clicks", "--budget", "usd=200"]
POLICIES = """
class Cheap:
    def __init__(self, problem, rng): pass
    def act(self): return 0
    def observe_all(self, arm, rewards, costs): pass

class Trusting(Cheap):
    def __init__(self, problem, rng, mixture): self.mixture = mixture
    def act(self): return self.mixture

class Wary(Cheap):
    def __init__(self, problem, rng, mixture, pi=0.0): self.p = pi * mixture + (1 - pi) * (mixture == 0) / 2
    def act(self): return self.p

class Broken(Cheap):
    def act(self): return 7
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(TABLE)
    Path("mine.py").write_text(POLICIES)


def status(*words):
    try:
        return main(["run", "--workers", "1", "--replicas", "2", "--json", "out.json", *words])
    except SystemExit as error:
        return error.code


def run(*words):
    assert status(*words) == 0
    return json.loads(Path("out.json").read_text())


def test_a_sequence_is_held_to_the_best_fixed_mixture(capsys):
    found = run(*BASE)
    dear = 196 / (99 * 4)  # the most that leaves one round's cost for round 100
    assert found["format"] == 1
    assert found["benchmark"] == pytest.approx(100 * (10 * dear + 3 * (1 - dear)))
    assert found["mixture"] == pytest.approx({"<cheap>": 1 - dear, "dear": dear, "null": 0}, abs=1e-7)
    assert set(found["algorithms"]) == {name for name, entry in bwk.ALGORITHMS.items() if entry.default}
    printed = capsys.readouterr().out
    for part in (
        "B = 50",
        "ρ = 0.25",
        "λ = 4",
        "max reward 10",
        "3.2323 a round",
        "<cheap>",
        "usd spent",
        "±",
    ):
        assert part in printed


def test_a_resampled_table_gives_what_the_library_gives():
    found = run(*BASE, "--horizon", "400", "--seed", "3", "--algorithm", "lagrange")
    assert found["benchmark"] == pytest.approx(400 * (5 / 8 + 1.5 * 7 / 8))
    rewards, costs = np.outer(np.arange(ROUNDS) < 100, [3, 10]), np.tile([0, 4], (ROUNDS, 1))
    instance = bwk.Stochastic(rewards, costs, 200, 400, max_reward=10, max_cost=4)
    runs, lagrange = bwk.simulate(bwk.LagrangeBwK(), instance, 2, 3), found["algorithms"]["lagrange"]
    assert lagrange["reward_mean"] == runs.mean
    assert lagrange["reward_margin"] == pytest.approx(12.7062 * runs.standard_error, rel=1e-4)
    assert lagrange["spent_mean"] == {"usd": runs.spent.mean()}


def test_the_order_of_rows_changes_nothing():
    clean = run(*BASE)
    header, *rows = TABLE.splitlines()
    Path("t.csv").write_text("\n".join([header, *rows[::-1]]))
    found = run(*BASE)
    assert found.pop("notes") == ["The rounds are reordered by label, from round=0 to round=199."]
    assert found | {"notes": []} == clean


def test_columns_of_zeros():
    found = run(*BASE, "--budget", "free=0.001")
    assert (found["benchmark"], found["model"]["B"]) == pytest.approx((run(*BASE)["benchmark"], 50))
    nothing = run("t.csv", "--reward", "free", "--budget", "free=0.5", "--algorithm", "lagrange")
    assert (nothing["benchmark"], nothing["algorithms"]["lagrange"]["rounds_mean"]) == (0, ROUNDS)


def test_units_and_the_stopping_rule_can_be_given():
    found = run(*BASE, "--max-cost", "usd=8", "--max-reward", "20", "--stop", "overdraw")
    assert (found["model"]["B"], found["max_reward"], found["model"]["stop"]) == (25, 20, "overdraw")


def test_the_example_runs_every_algorithm_and_writes_a_report(capsys):
    found = run("--horizon", "300", "--algorithm", "all", "--out", "report")
    assert found["algorithms"].keys() | found["left_out"].keys() == bwk.ALGORITHMS.keys()
    assert found["algorithms"]["fixed"]["advice"] == "benchmark"
    assert "benchmark's own mixture as advice" in capsys.readouterr().out
    written = {path.name for path in Path("report").iterdir()}
    assert {"report.html", "algorithms.tex", "regret.pdf", "spend.pdf", "prices.pdf"} <= written


@pytest.mark.parametrize("prediction", ["<cheap>=1", "1,0", "1,0,0", "<cheap>=1,dear=0"])
def test_a_prediction_reaches_the_advised(prediction):
    found = run(*BASE, "--prediction", prediction, "--algorithm", "fixed", "mine.py:Trusting")["algorithms"]
    assert [(a["reward_mean"], a["advice"]) for a in found.values()] == [
        (pytest.approx(300), "prediction")
    ] * 2


def test_pi_is_the_trust():
    words = [*BASE, "--prediction", "null=1", "--algorithm", "augmented-bandit", "--pi"]
    trusting, wary = (run(*words, pi)["algorithms"]["augmented-bandit"]["reward_mean"] for pi in "10")
    assert trusting == 0 < wary


def test_pi_reaches_a_users_policy_too():
    words = [*BASE, "--prediction", "null=1", "--pi", "1", "--algorithm", "mine.py:Wary", "augmented-bandit"]
    assert [(a["reward_mean"], a["pi"]) for a in run(*words)["algorithms"].values()] == [(0, 1)] * 2


def test_a_users_policy(capsys):
    mine = run(*BASE, "--algorithm", "mine.py:Cheap")["algorithms"]["mine.py:Cheap"]
    assert (mine["reward_mean"], mine["feedback"], mine["advice"]) == (pytest.approx(300), "full", None)
    assert status(*BASE, "--algorithm", "mine.py:Broken") == 1
    assert "mine.py:Broken: in round 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["t.csv"], "--budget usd=5000"),
        (["absent.csv", *BASE[1:]], "cannot read absent.csv"),
        ([".", *BASE[1:]], "cannot read ."),
        ([*BASE[:-1], "usd=3"], "budget of 3 for 'usd' is too small for one round, which can cost 4"),
        ([*BASE[:-1], "usd=-3"], "positive number"),
        ([*BASE[:-1], "usd=nan"], "positive number"),
        ([*BASE, "--budget", "usd=3"], "names 'usd' twice"),
        ([*BASE, "--budget", "USD=3"], "different columns"),
        ([*BASE, "--max-cost", "usd=2"], "line 2: 'usd' is 4, above --max-cost 2"),
        ([*BASE, "--max-reward", "2"], "line 2: 'clicks' is 10, above --max-reward 2"),
        ([*BASE, "--prediction", "dear=0.7"], "not a distribution: it sums to 0.7"),
        ([*BASE, "--prediction", "1.5,-0.5"], "not a distribution: '1.5'"),
        ([*BASE, "--prediction", "1"], "1 probabilities for the arms"),
        ([*BASE, "--prediction", "other=1"], "no arm 'other'"),
        ([*BASE, "--pi", "2"], "--pi must be a number in [0, 1]"),
        ([*BASE, "--pi", "0.5", "--algorithm", "lagrange"], "none of these algorithms takes"),
        ([*BASE, "--pi", "1", "--algorithm", "mine.py:Trusting", "augmented-bandit"], "--pi cannot reach"),
        ([*BASE, "--algorithm", "best"], "no algorithm is named 'best'"),
        ([*BASE, "--algorithm", "mine.py:Absent"], "has no Absent"),
        ([*BASE, "--horizon", "1e15"], "horizon must be"),
        ([*BASE, "--encoding", "none"], "unknown encoding"),
        ([*BASE, "--html", "t.csv"], "would overwrite"),
    ],
)
def test_bad_input_is_named_and_destroys_nothing(capsys, words, message):
    Path("out.json").write_text("earlier")
    assert status(*words) == 2
    error = capsys.readouterr().err
    assert message in error
    assert "Traceback" not in error
    assert (Path("out.json").read_text(), Path("t.csv").read_text()) == ("earlier", TABLE)
