"""`bwk-ref audit` on logs with refills, soft constraints, contexts and previews."""

import json
from pathlib import Path

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check.cli import main

T = 2_000
RNG = np.random.default_rng(0)
REWARDS, COSTS = RNG.random((T, 1)), RNG.uniform(-0.002, 0.01, (T, 1))
REFILL = "--refill usd=0.001"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def played(refill=0.001):
    """It plays its one arm in nine free rounds of ten."""
    instance = bwk.Adversarial(REWARDS, COSTS, 0, refill=refill, max_cost=0.01)
    arms = bwk.run(bwk.Fixed([0.9, 0.1]), instance, 0).arms
    return [(t + 1, "null", 0, 0) if arms[t] else (t + 1, 0, REWARDS[t, 0], COSTS[t, 0]) for t in range(T)]


def audit(rows, words, header="round,arm,reward,usd"):
    Path("log.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    status = main(["audit", "log.csv", "--json", "out.json", *words.split()])
    return status, {r["id"]: r for r in json.loads(Path("out.json").read_text())["results"]}


def test_a_right_run_with_refills_holds_however_it_is_logged():
    rows, words = played(), f"{REFILL} --stop strict --max-cost usd=0.01 --horizon {T}"
    assert audit(rows, words)[0] == 0
    assert audit([row for row in rows if row[1] == 0] + rows[-1:] * (rows[-1][1] != 0), words)[0] == 0
    spent = np.cumsum([row[3] for row in rows])
    rich = [(*row, total, 0.001 * row[0] - total, 0.9, 0.1) for row, total in zip(rows, spent, strict=True)]
    status, results = audit(rich, words, "round,arm,reward,usd,spent,remaining,p_0,p_null")
    assert (status, results["audit.totals"]["outcome"], results["audit.draws"]["outcome"]) == (
        0,
        "holds",
        "holds",
    )


def test_spending_ahead_of_the_income_is_violated_although_the_total_fits():
    rows = [(1, "a", 1, 3), (2, "null", 0, 0), (3, "null", 0, 0), (4, "null", 0, 0)]
    status, results = audit(rows, "--refill usd=1")
    assert status == 1
    assert "usd reaches 3 of 1" in results["audit.budget"]["counterexample"]["note"]
    assert audit(rows, "--refill usd=1 --budget usd=2")[0] == 0
    assert audit([(t + 100, *rest) for t, *rest in rows], "--refill usd=1")[0] == 1
    assert audit(played(0.00101), REFILL)[0] == 1


def test_stopping_for_good_is_violated_while_refills_are_to_come():
    assert audit(played()[:50], f"{REFILL} --horizon {T} --max-cost usd=0.01")[0] == 1


@pytest.mark.parametrize("label", [lambda t: t, lambda t: t + 1, lambda t: f"2024-01-{t + 1:02}"])
def test_a_log_without_its_null_rounds_is_placed_by_its_labels_or_its_table(label):
    Path("t.csv").write_text("round,arm,reward,usd\n" + "".join(f"{label(t)},a,1,1\n" for t in range(20)))
    right = [(label(t), "a", 1, 1) for t in range(3, 20, 4)]
    assert audit(right, "--refill usd=0.25")[0] == 3 * isinstance(label(0), str)
    assert audit(right, "--refill usd=0.25 --table t.csv")[0] == 0
    assert audit([(label(2), "a", 1, 1), *right[1:]], "--refill usd=0.25 --table t.csv")[0] == 1


def test_null_brings_no_soft_amount():
    _, results = audit([(1, "null", 5)], "--at-least fast=5", "round,arm,fast")
    assert results["audit.null"]["outcome"] == "violated"


def test_a_soft_amount_must_be_the_tables():
    Path("t.csv").write_text("round,arm,reward,fast\n1,a,1,0\n2,a,1,5\n")
    for first, status in ((0, 0), (5, 1)):
        rows = [(1, "a", 1, first), (2, "a", 1, 5)]
        assert audit(rows, "--at-least fast=5 --table t.csv", "round,arm,reward,fast")[0] == status


def test_missing_rounds_without_numbers_do_not_convict():
    rows = [row[1:] for row in played() if row[1] == 0]
    assert audit(rows, f"{REFILL} --horizon {T}", "arm,reward,usd")[0] == 3


@pytest.mark.parametrize(
    ("words", "status", "detail"),
    [
        ("--at-least reward=100 --horizon 200", 0, "met, and at worst 50 behind"),
        ("--at-least reward=101", 3, "short by 1"),
        ("--at-least reward=150", 1, "short by 50"),
        ("--roi reward/usd=5 --budget usd=20", 0, "met, and at worst 50 behind"),
        ("--roi reward/usd=8", 1, "short by 60"),
    ],
)
def test_a_soft_constraint_is_judged_at_the_end_and_reported_at_its_worst(words, status, detail):
    found, results = audit([(t, "a", int(t >= 100), 0.1) for t in range(200)], words)
    assert found == status
    assert detail in results["audit.soft"]["detail"]


def test_with_a_preview_the_benchmark_chooses_in_each_round():
    rows = [(t, "a", t % 2, 1) for t in range(20)]
    Path("t.csv").write_text("round,arm,reward,usd\n" + "".join("{},{},{},{}\n".format(*row) for row in rows))
    words = "--budget usd=10 --table t.csv --bound 1 --preview"
    wise = [row if row[2] else (row[0], "null", 0, 0) for row in rows]
    assert audit(wise, words)[0] == 0
    status, results = audit(rows[:10], words)
    assert status == 1
    assert "ALG = 5, OPT_dyn = 10" in results["audit.regret"]["detail"]
    assert audit(wise, "--budget usd=10 --table t.csv --preview --claim competitive")[0] == 2
