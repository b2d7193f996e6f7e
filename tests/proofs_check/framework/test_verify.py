"""The falsifier, and `bwk-ref verify` on a user's file."""

import json
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import strategies as st

import bwk_ref as bwk
from proofs_check import Claim, Inequality, files, halve, stats, verify
from proofs_check.cli import main

SPECIMENS = Path(__file__).parents[2] / "specimens"


def result(evaluate, **options):
    return verify(Claim("c", "a statement", evaluate, **options), workers=1)["c"]


def fail(error):
    raise error


@pytest.mark.parametrize(
    ("evaluate", "outcome"),
    [
        (lambda _, rng: Inequality(1, 2), "holds"),
        (lambda _, rng: Inequality(2, 1), "violated"),
        (lambda _, rng: Inequality(np.nan, 1), "violated"),
        (lambda _, rng: Inequality.equal(np.array([0, np.nan]), 0), "violated"),
        (lambda _, rng: Inequality(1, 2, vacuous=True), "vacuous"),
        (lambda _, rng: [Inequality(1, 2, "a"), Inequality(1, 2, "b", vacuous=True)], "vacuous"),
        (lambda _, rng: [], "vacuous"),
        (lambda _, rng: True, "error"),
        (lambda _, rng: fail(bwk.SolverError("stalled")), "error"),
        (lambda _, rng: fail(bwk.PolicyError("in round 3")), "violated"),
    ],
)
def test_outcomes(evaluate, outcome):
    assert result(evaluate).outcome == outcome


@pytest.mark.parametrize(("rate", "outcome"), [(0.05, "holds"), (0.7, "violated")])
def test_a_failure_with_a_delta_needs_confirming(rate, outcome):
    found = result(lambda _, rng: Inequality(rng.random(), 1 - rate, delta=0.05), repeats=200)
    assert found.outcome == outcome


def test_the_confirmation_keeps_its_error_rate(monkeypatch):
    monkeypatch.setattr(stats, "ALPHA", 0.02)
    rng = np.random.default_rng(0)
    alarms = sum(stats.confirmed(lambda _: rng.random() < 0.1, 0.1) for _ in range(20_000))
    assert 0 < alarms / 20_000 <= 0.02


def test_search_finds_and_shrinks():
    found = result(
        lambda _, rng, x: Inequality(x, 700), search=lambda: st.fixed_dictionaries({"x": st.integers(0, 999)})
    )
    assert found.counterexample.case == {"x": 701}


def test_listed_cases_shrink():
    found = result(
        lambda _, rng, horizon: Inequality(horizon, 100), cases=[{"horizon": 1024}], shrink=halve()
    )
    assert found.counterexample.case == {"horizon": 128}


def test_a_seed_fixes_the_result_on_any_workers():
    options = {"select": ["lemma-25.2", "model", "learner.hedge"], "seed": 3}
    assert verify(workers=1, **options) == verify(workers=2, **options)


@pytest.fixture
def claims(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my claims.py").write_text((SPECIMENS / "claims.py").read_text())
    return "my claims.py"


def test_a_violation_is_saved_and_its_line_replays_it(claims, capsys):
    assert main(["verify", claims, "--json", "out.json", "--junit", "out.xml"]) == 1
    saved = files.read_json("out.json")
    assert [(r["id"], r["outcome"]) for r in saved["results"]] == [("true", "holds"), ("false", "violated")]
    assert ElementTree.parse("out.xml").find("testsuite").get("failures") == "1"
    line = saved["results"][1]["replay"]
    assert line in capsys.readouterr().out
    assert main(shlex.split(line)[1:]) == 1
    Path(claims).write_text(Path(claims).read_text().replace("subject=0.25", "subject=1.00"))
    assert main(shlex.split(line)[1:]) == 0


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["--select", "true"], 0),
        (["--skip", "false"], 0),
        (["--xfail", "false"], 0),
        (["--select", "true", "--xfail", "true"], 3),
        (["--skip", "true", "false"], 3),
        (["--select", "typo"], 2),
        (["--controls", "--select", "true"], 0),
        (["--controls"], 1),
        (["--replay", "missing.json"], 2),
        (["--json", "my claims.py"], 2),
    ],
)
def test_exit_statuses(claims, words, status):
    assert main(["verify", claims, "--workers", "1", *words]) == status


def test_a_broken_file_is_bad_input(claims, capsys):
    Path(claims).write_text("x = 1\nx / 0\n")
    assert main(["verify", claims]) == 2
    assert "line 2: ZeroDivisionError" in capsys.readouterr().err


def test_the_stored_counterexample_replays(claims, capsys):
    stored = SPECIMENS / "counterexample-1.json"
    assert main(["verify", claims, "--replay", str(stored)]) == 1
    assert f"{files.read_json(stored)['lhs']:.6g} >" in capsys.readouterr().out


def test_the_stored_counterexample_of_a_check_replays(capsys):
    words = ["check", f"{SPECIMENS / 'policy.py'}:lecture", "--claim", "budget-safe"]
    assert main([*words, "--replay", str(SPECIMENS / "check-counterexample-1.json")]) == 1
    assert "13.3 > 10" in capsys.readouterr().out


@pytest.mark.parametrize("path", sorted(SPECIMENS.glob("*.json")), ids=lambda path: path.name)
def test_stored_files_open_whole(path):
    assert files.read_json(path) == json.loads(path.read_bytes())


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "new.json").write_text('{"format": 99}')
    with pytest.raises(bwk.InputError, match="format 99"):
        files.read_json(tmp_path / "new.json")


def test_an_interrupted_write_keeps_the_earlier_file(tmp_path, monkeypatch):
    files.write(tmp_path / "result", "earlier")
    monkeypatch.setattr(Path, "replace", lambda *_: fail(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        files.write(tmp_path / "result", "later")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
