"""The command, and how a sweep resumes."""

import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from proofs_check.cli import main

SOURCE = """
import os
from pathlib import Path
import bwk_ref as bwk

shop = bwk.Bernoulli([0.9, 0.5], [0.9, 0.2], budget=30, horizon=100)
STEPS = {"a", "b", "c"}

class Mine:
    def __init__(self, problem, rng, bias=0.5):
        with open("built", "a") as log:
            log.write("x")
        if os.path.exists("fuse") and os.path.getsize("built") > 5:
            raise KeyboardInterrupt
        self.rng, self.bias, self.t = rng, bias * float(Path("scale").read_text()), len(STEPS)
    def act(self):
        self.t += 1
        return int(self.rng.random() < self.bias and self.t < 9999)
    def observe(self, arm, reward, cost): pass

class Dies(Mine):
    def act(self): os._exit(1)
"""
WORDS = ["sweep", "--instance", "mine.py:shop", "--over", "horizon=1e2,2e2", "--replicas", "4", "--algorithm"]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(SOURCE)
    Path("scale").write_text("1")


def run(*words, status=0):
    """The results, and how many runs were started."""
    Path("built").write_text("")
    assert main([*WORDS, "--policy", "mine.py:Mine", "--workers", "1", "--json", "r.json", *words]) == status
    return Path("r.json").exists() and json.loads(Path("r.json").read_text("utf-8"))["algorithms"], len(
        Path("built").read_text()
    )


def interrupt():
    Path("fuse").touch()
    run(status=130)
    Path("fuse").unlink()


def test_one_command_writes_the_figure_the_table_and_the_data():
    found, _ = run("--algorithm", "ucb1", "--label", "Mine=50% & $x_1$", "--out", "out")
    assert json.loads(Path("r.json").read_text("utf-8"))["values"] == [100, 200]
    assert isinstance(found["ucb1"]["slope"], float)
    frame = pd.read_csv("out/sweep-horizon.csv")
    assert frame.regret_mean.tolist() == pytest.approx(
        found["Mine"]["regret_mean"] + found["ucb1"]["regret_mean"]
    )
    assert run("--algorithm", "ucb1", "--out", "out")[1] == 2  # one of each cell, to compare
    run("--algorithm", "ucb1", "--label", f"Mine={'a long name ' * 4}", "--out", "out")
    if shutil.which("pdflatex"):
        inputs = "".join(
            rf"\centerline{{\input{{{path.as_posix()}}}\unskip}}" for path in Path("out").glob("*.tex")
        )
        inputs += r"\noindent\includegraphics[width=\linewidth]{out/regret-horizon}"
        body = rf"\begin{{document}}{inputs}\end{{document}}"
        Path("paper.tex").write_text(
            r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}" + body
        )
        subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], check=True, capture_output=True)
        assert b"Overfull" not in Path("paper.log").read_bytes()


def test_an_interrupted_sweep_shows_what_it_had_and_resumes(capsys):
    whole, runs = run()
    interrupt()
    assert "unfinished" in capsys.readouterr().out
    with open("r.json.unfinished", "a") as file:
        file.write('\n12345678 ["cut sho')
    assert (runs, run()) == (8, (whole, 5))
    assert not Path("r.json.unfinished").exists()


def test_another_process_resumes_too(python):
    interrupt()
    Path("built").write_text("")
    words = [*WORDS, "--policy", "mine.py:Mine", "--workers", "1", "--json", "r.json"]
    python(f"from proofs_check.cli import main; main({words})", PYTHONHASHSEED="1")
    assert len(Path("built").read_text()) == 5


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("mine.py", "9999", "9998", []),  # no run shows this one
        ("mine.py", "[0.9, 0.5]", "[0.9, 0.6]", []),
        ("scale", "1", "0.5", []),
        ("scale", "1", "1", ["--seed", "1"]),
        ("scale", "1", "1", ["--set", "bias=0.51"]),
    ],
)
def test_no_stale_run_is_used(file, old, new, words):
    interrupt()
    Path(file).write_text(Path(file).read_text().replace(old, new))
    found, runs = run(*words)
    assert runs >= 8
    assert found == run(*words)[0]


def test_a_users_file_is_never_taken_for_kept_runs(capsys):
    Path("r.json.unfinished").write_text("notes")
    run(status=2)
    assert Path("r.json.unfinished").read_text() == "notes"


def test_a_policy_that_kills_its_worker_fails_alone():
    from joblib.externals.loky import get_reusable_executor

    get_reusable_executor().shutdown()  # earlier workers are in another folder
    found, _ = run("--policy", "mine.py:Dies", "--workers", "2", status=1)
    assert (found["Mine"], found["Dies"]["status"]) == (run()[0]["Mine"], ["failed"] * 2)


def test_a_setting_can_follow_a_horizon_that_is_rounded():
    words = ["--over", "horizon=31.6,100", "--set", "budget=3,9", "--json", "r.json", "--replicas", "1"]
    assert main(["sweep", "--instance", "mine.py:shop", "--algorithm", "fixed", *words]) == 0
    found = json.loads(Path("r.json").read_text("utf-8"))
    assert (found["horizon"], found["budget"]) == ([32, 100], [3, 9])


def test_a_setting_can_follow_what_varies():
    run("--set", "budget=10,15")
    assert json.loads(Path("r.json").read_text("utf-8"))["budget"] == [10, 15]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--over", "budget=1,2"], "varies one parameter"),
        (["--set", "budget=10,000"], "commas separate values"),
        (["--set", "budget=1,2,3"], "one for each of --over"),
        (["--set", "budget"], "NAME=VALUE"),
        (["--set", "budget=lots"], "budget"),
        (["--instance", "nope"], "there is no instance 'nope'"),
    ],
)
def test_bad_options_are_named(words, message, capsys):
    run(*words, status=2)
    assert message in capsys.readouterr().err
