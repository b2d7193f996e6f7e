"""`bwk-ref audit` passes right logs, however they are printed, and each check rejects a faulty one."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check.audit import IDS
from proofs_check.cli import main
from proofs_check.tables import formats

T, BUDGET = 3000, 1000.0
_rng = np.random.default_rng(0)
REWARDS, COSTS = _rng.random((T, 2)) * [1, 0.3], _rng.random((T, 2)) * [1, 0.6]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(formats, "BLOCK", 50_000)  # every sum is carried over several blocks


def play(fault="", seed=1):
    """The rows of a policy whose probabilities change every round. Arm 2 is null."""
    rng, rows, spent, earned = np.random.default_rng(seed), [], 0.0, 0.0
    stale = np.full(3, 1 / 3)
    for t in range(1000 if fault == "cap" else T):
        p = rng.dirichlet([3, 1, 0.5])
        arm = int(rng.choice(3, p=np.roll(p, 1) if fault == "shifted" else p))
        if not (spent < BUDGET if fault == "anything left" else spent <= BUDGET - 1):
            arm = 2
        reward, cost = (REWARDS[t, arm], COSTS[t, arm]) if arm < 2 else (0.0, 0.0)
        spent += {"uncharged": cost * (t != 700), "wrong quantity": reward}.get(fault, cost)
        earned += reward
        row = {"round": t, "arm": arm, "reward": reward, "cost": cost, "spent": spent, "total_reward": earned}
        rows.append(row | {f"p_{i}": x for i, x in enumerate(stale if fault == "stale" else p)})
        stale = p
    return rows


def write(rows, form="", name="log.csv", separator=","):
    def cell(value):
        return format(float(value), form) if isinstance(value, float) else str(value)

    lines = [rows[0].keys(), *(map(cell, row.values()) for row in rows)]
    Path(name).write_text("".join(separator.join(line) + "\n" for line in lines))


def write_table(rewards=REWARDS, costs=COSTS):
    cells = np.ndindex(rewards.shape)
    write(
        [{"round": t, "arm": i, "reward": rewards[t, i], "cost": costs[t, i]} for t, i in cells], name="t.csv"
    )


def audit(*words, budget=BUDGET, log="log.csv"):
    """The exit status, and each check's result."""
    status = main(["audit", log, "--budget", f"cost={budget}", "--json", "out.json", *words])
    results = json.loads(Path("out.json").read_text())["results"] if status != 2 else []
    return status, {result["id"].removeprefix("audit."): result for result in results}


def having(outcome, results):
    return {id for id, result in results.items() if result["outcome"] == outcome}


def violated(*words, **options):
    status, results = audit(*words, **options)
    assert status == bool(having("violated", results))
    return having("violated", results)


def costs_log(costs, arm="a"):
    write([{"arm": arm, "cost": cost} for cost in costs])


@pytest.mark.parametrize("form", ["", ".17g", ".6f", "g", ".4g", ".3g", ".6e", ".4f", ".3f", ".2f"])
def test_a_right_log_passes_however_it_is_printed(form):
    write(play(), form)
    write_table()
    status, results = audit("--table", "t.csv", "--null", "2", "--bound", "500", "--junit", "j.xml")
    assert (status, having("skipped", results)) == (0, {"benchmark", "soft"})
    assert [case.get("name") for case in ElementTree.parse("j.xml").iter("testcase")] == IDS


@pytest.mark.parametrize("seed", range(2, 8))
def test_right_draws_raise_no_alarm(seed):
    write(play(seed=seed))
    assert audit("--stop", "strict", "--max-cost", "1")[1]["draws"]["outcome"] == "holds"


def test_a_stop_that_rounded_costs_hide_raises_no_alarm():
    rows = play(seed=89)
    write(rows, ".2f")
    assert sum(round(row["cost"], 2) for row in rows) < BUDGET - 1 < rows[-1]["spent"]
    assert not violated("--horizon", str(T + 1))


def test_other_forms_of_the_same_log():
    rows = play("stale")
    write(rows)
    expected = audit()[1]
    write(rows, separator=";")
    Path("log.csv").write_text(
        Path("log.csv").read_text().replace(".", ","), encoding="utf-8-sig", newline="\r\n"
    )
    assert audit()[1] == expected
    nested = [{**row, "arm": row["arm"] + 1, "p": [row.pop(f"p_{i}") for i in range(3)]} for row in rows]
    nested = [{key: value for key, value in row.items() if key[:2] != "p_"} for row in nested]
    Path("log.jsonl").write_text("\n" + "".join(json.dumps(row) + "\n" for row in nested))
    results = audit("--first-arm", "1", log="log.jsonl")[1]
    assert [r["outcome"] for r in results.values()] == [r["outcome"] for r in expected.values()]
    assert results["draws"]["tightest"]["lhs"] == pytest.approx(expected["draws"]["tightest"]["lhs"])


@pytest.mark.parametrize(
    ("fault", "caught"),
    [
        ("anything left", {"budget"}),
        ("uncharged", {"totals"}),
        ("wrong quantity", {"totals"}),
        ("cap", {"horizon"}),
        ("stale", {"draws"}),
        ("shifted", {"draws"}),
    ],
)
@pytest.mark.parametrize("form", ["", ".4f"])
def test_faults(fault, caught, form):
    write(play(fault), form)
    found = violated("--horizon", str(T))
    assert caught <= found <= caught | ({"budget", "stopping"} if "totals" in caught else set())


def test_a_violation_names_its_line():
    write(play("uncharged"))
    assert audit()[1]["totals"]["counterexample"]["case"]["line"] == 702


def test_the_budget_is_exact_up_to_round_off():
    costs_log([0.1] * 30)
    assert not violated(budget=3)
    assert violated(budget=2.9999999) == {"budget"}
    costs_log([0.3] * 34)
    assert violated(budget=10) == {"budget"}
    assert not violated("--stop", "overdraw", budget=10)
    assert violated("--stop", "overdraw", budget=9.5) == {"budget", "stopping"}


def test_an_excess_that_printing_could_explain_is_not_guessed_at():
    costs_log([0.666667] * 30)
    status, results = audit(budget=20)
    assert (status, having("inconclusive", results)) == (3, {"budget"})
    assert not violated("--rounded-to", "1e-6", budget=20)
    assert violated("--rounded-to", "0", budget=20) == {"budget"}


def test_stopping():
    rows = [{"arm": "a", "reward": 1, "cost": cost} for cost in (1, 1, 0)]
    write(rows)
    assert violated(budget=2) == {"stopping"}
    assert not violated(budget=2.5)
    assert violated("--stop", "strict", "--max-cost", "1", budget=2.5) == {"stopping"}


def test_the_horizon():
    costs_log([1] * 5)
    assert not violated("--horizon", "9", budget=5.5)
    assert violated("--horizon", "4", budget=5.5) == {"horizon"}
    write([{"round": t, "arm": "a", "cost": 0} for t in (1, 2, 9)])
    assert not violated("--horizon", "9")
    assert violated("--horizon", "10") == {"horizon"}


@pytest.mark.parametrize("unit", [1e-9, 1e-4, 1, 1e3, 1e7])
def test_no_verdict_depends_on_the_units(unit):
    costs_log([float(f"{2 * unit:g}")] * 10)
    assert violated("--horizon", "500", budget=1000 * unit) == {"horizon"}
    assert not violated("--horizon", "500", budget=21 * unit)
    assert violated(budget=19 * unit) == {"budget"}
    status, results = audit("--horizon", "500", budget=25 * unit)
    assert (status, having("inconclusive", results)) == (3, {"horizon"})
    assert not violated("--horizon", "500", "--max-cost", str(6 * unit), budget=25 * unit)


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e-2, 1, 1e2, 1e6])
def test_nor_does_what_counts_as_rounded(unit):
    def ledger(costs, spent):
        write(
            [{"arm": "a", "cost": c * unit, "cum_cost": s * unit} for c, s in zip(costs, spent, strict=True)]
        )
        return violated(budget=1e4 * unit)

    prices, exact = np.tile([1.0, 2.0, 12.0], 50), 9 * COSTS[:150, 0]
    assert not ledger(prices, prices.cumsum())
    assert ledger(prices, (prices * (np.arange(150) != 60)).cumsum()) == {"totals"}
    assert ledger(prices, (prices * (prices > 1)).cumsum()) == {"totals"}
    for decimals in range(4):
        assert not ledger(exact.round(decimals), exact.cumsum().round(decimals))
    low = np.tile([1.4, 4.4], 75)  # rounding hides that the budget is spent
    assert not ledger(low.round(), low.cumsum().round())
    assert not violated("--horizon", "900", "--max-cost", str(5 * unit), budget=436 * unit)
    costs_log(np.tile([1.0, 2.0], 500) * unit)
    assert audit("--horizon", "2000", "--max-cost", str(2 * unit), budget=1503 * unit)[0] == 1
    costs_log([666667.0 * unit] * 30)
    assert having("inconclusive", audit(budget=2e7 * unit)[1]) == {"budget"}


def test_rounds_numbered_past_the_horizon():
    write([{"round": t, "second": t, "arm": "a", "cost": 1} for t in (2, 3, 70)])
    assert violated("--horizon", "20") == {"horizon"}
    assert not violated("--horizon", "3", "--round", "second")


@pytest.mark.parametrize("scale", [1e-5, 1, 300, 9000])
@pytest.mark.parametrize("show", [str, "{:.4g}".format, "{:f}".format, lambda x: repr(float(x))])
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_ledgers_in_single_precision_or_with_four_digits(kind, show, scale):
    costs, budget = ((0.4 + COSTS[:, 0] * 0.6) * scale).astype(kind), 4000 * scale
    spent, left = costs.cumsum(), np.append(kind(budget), -costs).cumsum()[1:]

    def check(spent):
        rows = zip(costs, spent, left, strict=True)
        write([{"arm": "a", "cost": show(c), "spent": show(s), "remaining": show(r)} for c, s, r in rows])
        return violated("--total", "cost=spent", "--remaining", "cost=remaining", budget=budget)

    assert not check(spent)
    assert check(spent - 3 * costs[20] * (np.arange(T) >= 20)) == {"totals"}


@pytest.mark.parametrize("name", ["total_cost", "cost_spent", "remaining"])
@pytest.mark.parametrize("other", [[40, 47, 52], [3, 4, 5], ["yes", "no", "no"]])
def test_a_guessed_total_never_convicts(name, other):
    write([{"arm": "a", "cost": cost, name: x} for cost, x in zip([3, 4, 5], other, strict=True)])
    status, results = audit()
    assert (status, results["totals"]["outcome"]) == (0, "skipped")
    assert audit("--total", f"cost={name}")[0] in (1, 2)


@pytest.mark.parametrize(("name", "sums"), [("spent", [1, 1, 3, 7]), ("cum_cost", [2, 6, 10, 18])])
def test_a_column_that_is_surely_a_ledger_convicts(name, sums):
    write([{"arm": "a", "cost": cost, name: x} for cost, x in zip([1, 2, 2, 4], sums, strict=True)])
    assert violated() == {"totals"}


def test_guessed_probabilities_never_convict():
    write([{"arm": arm, "cost": 0, "p_a": 3, "p_b": 8} for arm in "abab"])
    assert audit()[0] == 3
    assert violated("--probabilities", "p") == {"distribution"}


@pytest.mark.parametrize(("p", "caught"), [(0.25, False), (1, False), (1.2, True), (0, True), ("nan", True)])
def test_only_the_played_arms_probability(p, caught):
    write([{"arm": "a", "cost": 1, "propensity": x} for x in (0.5, p)])
    assert violated() == ({"distribution"} if caught else set())


@pytest.mark.parametrize(("name", "words"), [("remaining", []), ("purse", ["--remaining", "cost=purse"])])
def test_only_the_stock(name, words):
    write([{"arm": "a", name: left} for left in (6, 2.5, 0.5)])
    assert audit(*words, budget=8)[1]["budget"]["detail"] == "spent 7.5 of 8 cost"
    assert audit(*words, budget=5)[0] == 2
    write([{"arm": "a", name: left} for left in (6, 2.5, -0.5)])
    assert violated(*words, budget=8) == {"budget"}
    write([{"arm": arm, name: left} for arm, left in [("a", 8), ("null", 5), ("a", 5)]])  # before each round
    assert not violated(*words, budget=8)


def test_times_may_tie_and_cross_a_clock_change():
    times = ["2025-11-02T01:50:00-04:00", "2025-11-02T01:10:00-05:00", "2025-11-02T01:10:00-05:00"]
    write([{"round": time, "arm": "a", "cost": 1} for time in times])
    assert not violated()
    write([{"round": time, "arm": "a", "cost": 1} for time in times[::-1]])
    assert audit()[0] == 2


def test_long_ids_are_told_apart():
    arms = ["770000000000000001", "770000000000000002"]
    write([{"round": 1, "arm": arm, "reward": 1, "cost": k + 1} for k, arm in enumerate(arms)], name="t.csv")
    for cost, caught in ((1, set()), (2, {"outcomes"})):
        write([{"round": "1.0", "arm": arms[0], "cost": cost}])
        assert violated("--table", "t.csv") == caught


@pytest.mark.parametrize("footer", ["Total,,4", "Total,3,4", ",Total,4"])
def test_a_row_of_totals_is_no_round(footer, capsys):
    Path("log.csv").write_text(f"arm,round,cost\na,1,2\na,2,2\n{footer}\n")
    assert not violated(budget=5)
    assert "Rows of totals are left out, the first in line 4" in capsys.readouterr().out


def test_the_null_arm():
    costs_log([0, 1], arm="null")
    assert violated() == {"null"}


@pytest.mark.parametrize(("left", "caught"), [([9, 7, 4], False), ([10, 9, 7], False), ([10, 7, 4], True)])
def test_a_total_comes_before_its_round_or_after_it_throughout(left, caught):
    write([{"arm": "a", "cost": cost, "purse": rest} for cost, rest in zip([1, 2, 3], left, strict=True)])
    assert violated("--remaining", "cost=purse", budget=10) == ({"totals"} if caught else set())


@pytest.mark.parametrize("p", [(0.5, 0.6), (1.25, -0.25), (float("nan"), 1.0), (float("inf"), 1.0)])
def test_distributions(p):
    write([{"arm": 0, "cost": 0, "p_0": p[0], "p_1": p[1]}])
    assert violated() == {"distribution"}


def test_an_arm_of_probability_0():
    write([{"arm": "b", "cost": 0, "p_a": 1, "p_b": 0}])
    assert violated() == {"draws"}


def test_columns_that_only_look_like_probabilities():
    write([{"arm": "a", "cost": 0, "p50": 3, "p99": 7}])
    assert audit()[1]["distribution"]["outcome"] == "skipped"


@pytest.mark.parametrize("change", [{"reward": 0.999}, {"arm": 1}, {"arm": 2}])
def test_outcomes_that_are_not_the_tables(change):
    rows = [{key: row[key] for key in ("round", "arm", "reward", "cost")} for row in play()]
    t = next(t for t in range(500, T) if rows[t]["arm"] == 0)
    rows[t] |= change
    write(rows)
    write_table()
    status, results = audit("--table", "t.csv")
    assert (status, having("violated", results)) == (1, {"outcomes"})
    assert results["outcomes"]["counterexample"]["case"]["line"] == t + 2


def test_a_bound_that_nothing_could_break_is_no_pass():
    write(play())
    write_table()
    status, results = audit("--table", "t.csv", "--claim", "competitive")
    assert (status, having("vacuous", results)) == (3, {"regret"})
    status, results = audit("--table", "t.csv")
    assert status == 0
    assert f"ALG = {play()[-1]['total_reward']:.6g}, OPT_FD" in results["regret"]["detail"]
    assert violated("--table", "t.csv", "--bound", "100") == {"regret"}


@pytest.mark.parametrize("claim", ["competitive", "no-regret"])
def test_the_default_bounds_tell_a_learner_from_a_policy_that_does_not_learn(claim, monkeypatch):
    monkeypatch.setattr(formats, "BLOCK", 2**20)
    horizon = 200_000
    rewards, costs = np.tile([0, 1], (horizon, 1)), np.ones((horizon, 2), int)
    np.savez("t.npz", rewards=rewards, costs=costs)
    instance = bwk.Adversarial(rewards, costs, 0.9 * horizon)
    for policy, caught in ((bwk.LagrangeBwK(), set()), (bwk.Fixed([0.6, 0.3, 0.1]), {"regret"})):
        arms = bwk.run(policy, instance, 0).arms.tolist()
        Path("log.csv").write_text("arm,cost\n" + "".join(f"{arm},{int(arm < 2)}\n" for arm in arms))
        assert violated("--table", "t.npz", "--claim", claim, budget=0.9 * horizon) == caught


def test_an_optimum_that_spreads_the_budget_over_all_rounds():
    write_table((np.arange(100) < 20)[:, None] * 1.0, np.ones((100, 1)))
    write([{"round": t, "arm": 0, "cost": 1} for t in range(20)])
    words = ["--table", "t.csv", "--bound", "1", "--opt"]
    assert violated(*words, "4", budget=20) == {"benchmark"}
    assert not violated(*words, "20", budget=20)


@pytest.mark.parametrize(
    ("log", "words", "message"),
    [
        ("round,arm,cost\n2,a,1\n1,a,1\n", [], "line 3, column 'round': '1' does not come after"),
        ("round,arm,cost\n1,a,1\n1,b,1\n", [], "one row a round"),
        ("arm,cost\na,1\n,1\n", [], "line 3, column 'arm': the value is missing"),
        ("arm,cost\na,-1\n", [], "line 2, column 'cost': '-1' is negative"),
        ("arm,usd\na,1\n", [], "no column 'cost'"),
        ("arm,cost\na,2\n", ["--max-cost", "1"], "line 2, column 'cost': '2' is above --max-cost 1"),
        ("arm,cost\na,1\n", ["--reward", "gain"], "no column 'gain'"),
        ("arm,cost\na,1\n", ["--stop", "strict"], "needs --max-cost"),
        ("arm,cost\na,1\n", ["--bound", "1"], "give --table"),
        ("arm,cost\na,1\n", ["--skip", "other"], "no check has the id 'other'"),
        ("arm,cost,p0,p1\n1,1,0,1\n2,1,0,1\n", [], "line 3, column 'arm': '2' has no probability"),
        ("arm,cost\nfirst,1\n", ["--table", "t.csv"], "'first' is none of the table's '0'"),
        ("round,arm,cost\n7,0,1\n", ["--table", "t.csv"], "line 2, column 'round': '7' is not a round of"),
        ('[{"arm": "a", "cost": 1}, {"Arm": "a"}]', [], "record 2, column 'cost': the value is missing"),
        ('{"arm": "a", "cost": 1}\n{"arm": "a"}\n', [], "line 2, column 'cost': the value is missing"),
    ],
)
def test_bad_input(capsys, log, words, message):
    Path("log.csv").write_text(log)
    write_table(np.ones((2, 1)), np.ones((2, 1)))
    assert audit(*words)[0] == 2
    assert message in capsys.readouterr().err
