"""`bwk-ref run` takes the other models from a table's columns."""

import json
from pathlib import Path

import numpy as np
import pytest

from proofs_check.cli import main

# Arm a pays on even rounds and b on odd ones. In the second half, both pay half.
ROWS = [
    (t, "xy"[t % 2], t % 2 + 0.25, arm, (t % 2 == i) / (1 + t // 50), 2, 1 - i)
    for t in range(100)
    for i, arm in enumerate("ab")
]
HEADER = "round,kind,size,arm,reward,usd,fast"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(ROWS)


def write(rows, header=HEADER):
    Path("t.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def status(words, table="t.csv"):
    fixed = "--workers 1 --replicas 2 --json out.json --algorithm ucb1"
    return main(["run", table, *words.split(), *fixed.split()])


def run(words, table="t.csv"):
    assert status(words, table) == 0
    return json.loads(Path("out.json").read_text())


@pytest.mark.parametrize(
    ("words", "benchmark", "blind"),
    [
        ("--budget usd=100", 18.75, 18.75),
        ("--budget usd=100 --context kind", 37.5, 18.75),
        ("--budget usd=100 --context size", 37.5, 18.75),
        ("--budget usd=100 --context size,kind", 37.5, 18.75),
        ("--budget usd=100 --preview", 50, 18.75),
        ("--refill USD=1 --preview", 50, 18.75),
        ("--budget usd=0 --refill usd=1", 18.75, 18.75),
        ("--budget usd=200 --context kind --at-least fast=80", 52.5, 37.5),
        ("--roi reward/usd=0.4 --preview", 50 + 50 / 3, None),
    ],
)
def test_each_model_has_its_benchmark_beside_the_blind_one(words, benchmark, blind):
    found = run(f"{words} --horizon 100")
    assert found["benchmark"] == pytest.approx(benchmark)
    assert found["blind_lp"] == pytest.approx(blind or 0, abs=1e-9)


def test_the_report_shows_single_arms_and_violations(capsys):
    found = run("--budget usd=200 --at-least fast=80 --context kind")
    assert found["benchmark_kind"] == "best_dynamic"
    assert found["best_single_arm"] == {"arm": "a", "reward": 37.5}
    ucb = found["algorithms"]["ucb1"]
    assert ucb["violation_mean"] == {"usd": 0, "fast ≥ 80": 80 + ucb["spent_mean"]["fast ≥ 80"]}
    assert ucb["worst_violation_mean"]["fast ≥ 80"] >= ucb["violation_mean"]["fast ≥ 80"] > 20
    out = capsys.readouterr().out
    assert all(text in out for text in ("blind LP", "LP over contexts", "short by", "label, with 2 values"))


def test_wide_tables_and_arrays_give_the_same():
    words = "--budget usd=200 --context kind --at-least fast=80 --horizon 100"
    long = run(words)["algorithms"]
    pairs = zip(ROWS[::2], ROWS[1::2], strict=True)
    write([(a[1], *a[4:], *b[4:]) for a, b in pairs], "kind,a_reward,a_usd,a_fast,b_reward,b_usd,b_fast")
    assert run(words)["algorithms"] == long
    reward, usd, fast = np.array([row[4:] for row in ROWS], float).T.reshape(3, 100, 2)
    np.savez("t.npz", reward=reward, usd=usd, fast=fast, kind=[row[1] for row in ROWS[::2]])
    assert run(words, "t.npz")["algorithms"] == long


def test_an_outlying_cost_is_named_with_its_row():
    assert run("--budget usd=100")["cautions"] == []
    write([*ROWS[:7], (*ROWS[7][:5], 60, 0), *ROWS[8:]])
    (caution,) = run("--budget usd=100")["cautions"]
    assert all(text in caution for text in ("t.csv, line 9", "60%", "at most 2."))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--budget usd=100 --at-least fast=80", "fast ≥ 80"),
        ("--budget usd=100 --context fast", "line 2, column 'fast': '1' differs from that of another arm"),
        ("--budget usd=100 --context source", "no column 'source'"),
        ("--budget usd=0", "unless --refill"),
        ("--refill usd=1 --stop overdraw", "strict stopping rule"),
    ],
)
def test_bad_input_names_its_cause(words, cause, capsys):
    assert status(words) == 2
    assert cause in capsys.readouterr().err


def test_a_column_of_numbers_is_a_feature_unless_it_is_called_a_label(capsys):
    assert "numeric feature" in run("--budget usd=100 --context round")["notes"][0]
    assert "label, with 100 values" in run("--budget usd=100 --context round:label")["notes"][0]
    write([(*row[:2], "n/a" if row[0] == 7 else row[2], *row[3:]) for row in ROWS])
    assert status("--budget usd=100 --context size") == 2
    assert "line 16, column 'size': 'n/a' is not a number" in capsys.readouterr().err


def test_only_a_cost_that_refills_may_be_negative(capsys):
    write([(*row[:5], 2 - 3 * row[6], 0) for row in ROWS])
    assert run("--refill usd=0.5 --horizon 100")["benchmark"] == pytest.approx(37.5)
    assert status("--budget usd=50") == 2
    assert "is negative" in capsys.readouterr().err
