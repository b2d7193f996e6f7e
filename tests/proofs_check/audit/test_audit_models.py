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


def write_table(header, rows):
    Path("t.csv").write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))


def two_markets(context):
    """In each market one arm pays in three rounds of four, and the other in the fourth."""
    pays = [(t, i, int((i == t % 2) != (t % 8 > 5))) for t in range(400) for i in (0, 1)]
    write_table("round,arm,reward,usd,z", [(t, i, r, 1, context(t)) for t, i, r in pays])
    wise = [(t, i, r, 1, context(t)) for t, i, r in pays if i == t % 2]
    return wise, [(t, i, r, 1, context(t)) for t, i, r in pays if i == 0]


WITH_Z = "--budget usd=400 --table t.csv --context z", "round,arm,reward,usd,z"


@pytest.mark.parametrize("context", [lambda t: "ab"[t % 2], lambda t: t % 2 - 0.5])
def test_with_contexts_the_benchmark_is_the_best_rule(context):
    (wise, blind), (words, header) = two_markets(context), WITH_Z
    status, results = audit(wise, f"{words} --bound 1", header)
    assert status == 0
    assert "ALG = 300, OPT_LP = 300," in results["audit.regret"]["detail"]
    assert audit(blind, f"{words} --bound 99", header)[0] == 1
    assert audit(wise, f"{words} --bound 99 --preview", header)[0] == 1


def test_a_rule_that_knows_features_by_heart_convicts_nobody():
    (wise, _), (words, header) = two_markets(lambda t: t % 2 + t / 1024), WITH_Z
    assert audit(wise, f"{words} --bound 101", header)[0] == 0
    assert audit(wise, f"{words} --bound 1", header)[1]["audit.regret"]["outcome"] == "inconclusive"
    idle = [(t, "null", 0, 0, z) for t, *_, z in wise]
    assert audit(idle, f"{words} --bound 150", header)[1]["audit.regret"]["outcome"] == "violated"


@pytest.mark.parametrize("words", ["--refill usd=1", "--budget usd=400 --at-least usd=100"])
def test_no_model_is_judged_against_a_preview_that_it_lacks(words):
    _, blind = two_markets(lambda t: "a")
    assert audit(blind, f"{words} --table t.csv --bound 1 --opt 200", WITH_Z[1])[0] == 0


@pytest.mark.parametrize(
    ("context", "logged"),
    [
        (lambda t: "ab"[t % 2], str),
        (lambda t: t % 2 == 0, lambda z: str(z).lower()),
        (lambda t: t % 3, float),
        (lambda t: np.sin(t), "{:.3f}".format),
    ],
)
def test_a_context_must_be_the_tables(context, logged):
    rows = [(*row[:4], logged(row[4])) for row in two_markets(context)[0]]
    assert audit(rows, *WITH_Z)[0] == 0
    assert audit([row[:4] for row in rows], WITH_Z[0])[0] == 0
    rows[50] = (*rows[50][:4], rows[49][4])
    status, results = audit(rows, *WITH_Z)
    assert (status, results["audit.outcomes"]["counterexample"]["case"]["line"]) == (1, 52)


def test_contexts_in_another_code_are_refused(capsys):
    assert audit(two_markets(lambda t: t % 2)[0], *WITH_Z)[0] == 0
    two_markets(lambda t: "ab"[t % 2])
    assert main(["audit", "log.csv", *WITH_Z[0].split()]) == 2
    assert "'0' is none of the table's 'a', 'b'" in capsys.readouterr().err


def test_a_vector_of_features_in_an_array():
    np.savez("t.npz", rewards=np.ones((2, 1)), usd=np.ones((2, 1)), x=[[0.5, 1.5], [2.5, 3.5]])
    for last, status in ((3.5, 0), (1.5, 1)):
        rows = [(0, 1, 0.5, 1.5), (0, 1, 2.5, last)]
        assert audit(rows, "--budget usd=2 --table t.npz --context x", "arm,usd,x_0,x_1")[0] == status


@pytest.mark.parametrize(("lag", "extra"), [(0, 0), (1, 0), (1, -1), (0, 1)])
@pytest.mark.parametrize(("kind", "form"), [(np.float64, ""), (np.float32, ".9g"), (np.float64, ".6f")])
def test_a_balance_follows_the_costs_and_the_refills(lag, extra, kind, form):
    rows = played()
    steps = np.ravel([(0.001, -row[3]) for row in rows]).astype(kind)
    balance = steps.cumsum()[1 - lag :: 2] + kind(0.001 * extra)

    def outcome(balance, rows=rows, words=""):
        logged = [
            (*row[:3], *(format(float(x), form) for x in (row[3], balance[row[0] - 1]))) for row in rows
        ]
        return audit(logged, f"{REFILL} {words}", "round,arm,reward,usd,remaining")[1]["audit.totals"][
            "outcome"
        ]

    assert outcome(balance) == "holds"
    assert outcome(balance, [row for row in rows if row[1] == 0]) == "holds"
    assert outcome(balance + kind(0.001) * (np.arange(T) > 700)) == "violated"  # a refill booked twice
    assert outcome(balance * 1.01, words="--remaining usd=remaining") == "violated"


def test_a_rounded_balance_of_whole_costs():
    rows = [
        (t, "a" if t % 7 == 0 else "null", 0, int(t % 7 == 0), f"{t / 7 - t // 7:.1f}") for t in range(1, 99)
    ]
    words = f"--refill usd={1 / 7} --remaining usd=purse"
    assert audit(rows, words, "round,arm,reward,usd,purse")[0] == 0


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
