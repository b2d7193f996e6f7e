"""A table as people save it gives the clean table's result, or names the cause and the place."""

import json
import random
import unicodedata
import zipfile

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check.tables import Layout, arrays, read, read_table, source

LAYOUT = Layout({"usd": 5.0, "api_seconds": 9000.0})
HEADER = ["round", "arm", "reward", "usd", "api_seconds"]
ARMS = ["agent 2", "agent 10", "café"]
REWARDS = np.arange(36).reshape(12, 3) / 40
COSTS = np.stack([REWARDS[::-1] / 4, 1000 + np.arange(36.0).reshape(12, 3)], axis=2)
ROWS = [
    [str(t + 1), arm, str(REWARDS[t, i]), str(COSTS[t, i, 0]), str(int(COSTS[t, i, 1]))]
    for t in range(12)
    for i, arm in enumerate(ARMS)
]


def text(rows=ROWS, header=HEADER, separator=","):
    return "".join(separator.join(row) + "\n" for row in [header, *rows])


def changed(column, change):
    return [[*row[:column], change(row[column]), *row[column + 1 :]] for row in ROWS]


def with_cell(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row][column] = value
    return text(rows)


def shuffled(rows):
    return random.Random(0).sample(rows, len(rows))


@pytest.fixture(params=[None, 200], ids=["one block", "many blocks"])
def load(request, tmp_path, monkeypatch):
    if request.param:
        monkeypatch.setattr(source, "BLOCK", request.param)

    def load(content, layout=LAYOUT, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), layout, **options)

    return load


def assert_clean(table):
    assert table.arms == ARMS
    np.testing.assert_array_equal(table.rewards, REWARDS)
    np.testing.assert_array_equal(table.costs, COSTS)


SAVED = {
    "clean": text(),
    "semicolons and decimal commas": text(separator=";").replace(".", ","),
    "semicolons and decimal points": text(separator=";"),
    "quoted decimal commas": text([[f'"{cell}"'.replace(".", ",") for cell in row] for row in ROWS]),
    "tabs": text(separator="\t"),
    "byte-order mark": "\ufeff" + text(),
    "CRLF": text().replace("\n", "\r\n"),
    "CR": text().replace("\n", "\r"),
    "no last line break": text().rstrip(),
    "title": 'Results, by "arm"\n\n' + text(),
    "Excel's separator line": "sep=;\n" + text(separator=";"),
    "empty rows": text().replace("\n2,", "\n\n,,,,\n  \n2,") + "\n\n",
    "trailing separators": text().replace("\n", ",\n"),
    "spaces": text(separator=" , "),
    "quotes after spaces": text([[f'"{cell}"' for cell in row] for row in ROWS], separator=", "),
    "index column": text([[str(k), *row] for k, row in enumerate(ROWS)], ["", *HEADER]),
    "headers": text(header=["Round", " ARM ", "Reward", "USD", "API Seconds"]),
    "decomposed accents": text(ROWS[:9]) + unicodedata.normalize("NFD", text(ROWS[10:], ROWS[9])),
    "shuffled": text(shuffled(ROWS)),
    "shuffled labels": text(shuffled(changed(0, "task/{}".format))),
    "shuffled dates": text(shuffled(changed(0, lambda t: f"2024-{int(t):02}-01"))),
    "shuffled fractions": text(shuffled(changed(0, lambda t: str(int(t) / 4 - 2)))),
    "letters in order": text(changed(0, lambda t: chr(96 + int(t)))),
    "spaces in thousands": text(changed(4, lambda cell: f"{cell[0]}\u00a0{cell[1:]}")),
    "notes over lines": text([[*row, '"a,\n""b""\nc"'] for row in ROWS], [*HEADER, "note"]),
    "a null arm": text(ROWS + [[str(t + 1), "null", "0", "0", "0"] for t in range(12)]),
    "JSON Lines": "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_clean_table(load, form):
    assert_clean(load(SAVED[form]))


REFUSED = [
    (with_cell(30, 2, "NaN"), "line 32, column 'reward': 'NaN' is not a number"),
    (with_cell(30, 3, "-0.5"), "line 32, column 'usd': '-0.5' is negative"),
    (with_cell(30, 3, "inf"), "line 32, column 'usd': 'inf' is not finite"),
    (with_cell(30, 3, "$1"), r"line 32, column 'usd': '\$1' is not a number"),
    (with_cell(30, 3, ""), "line 32, column 'usd': the value is missing"),
    (with_cell(30, 1, ""), "line 32, column 'arm': the value is missing"),
    (with_cell(30, 3, "0,5"), "line 32: there are more cells"),
    (with_cell(30, 1, '"agent 2'), "line 32: a quotation mark"),
    (with_cell(30, 4, '"1,030"'), "line 32, column 'api_seconds': '1,030' .* --decimal"),
    ("Title\n\n" + with_cell(30, 2, "x").replace("\n2,", "\n\n2,"), "line 37, column 'reward'"),
    (SAVED["notes over lines"].replace("0.75,", "x,"), "line 92, column 'reward'"),
    ("round;arm;reward;usd;api_seconds\n1;a;1;1;1.234\n", "line 2, .* may be a fraction or have a thousands"),
    ('round,arm,reward,usd,api_seconds\n1,a,1,1,"1,234"\n', "line 2, .* may be a fraction"),
    (text(ROWS[:4] + ROWS[5:]), "line 5: the round round=2 has no row for the arm 'agent 10'"),
    (text(ROWS[:-1]), "the round round=12 has no row for the arm 'café'"),
    (text([*ROWS, ROWS[4]]), "lines 6 and 38: the round round=2 has the arm 'agent 10' twice"),
    (text(header=[*HEADER[:4], "secs"]), "no column 'api_seconds'; it has 'round', .* 'secs'"),
    (text([[*row, "1"] for row in ROWS], [*HEADER, "usd"]), "more than one column 'usd': numbers 4 and 6"),
    (
        text(changed(0, lambda t: f"{int(t) % 4 + 1}/{int(t) // 4 + 1}/2024")),
        "order of the rounds is not clear",
    ),
    (text(changed(1, lambda arm: arm.replace("café", "null"))), "line 4: the arm 'null' must earn and cost"),
    (text().encode("cp1252"), "line 4: this is not text in the encoding utf-8.* --encoding"),
    (text().encode("utf-16"), "line 1: this is not text"),
    (text().replace("café", "a\0"), "line 4 holds a NUL"),
    (SAVED["JSON Lines"] + '{"round": 13, \n', "line 37: .* is not one JSON object"),
    (text([]), "a header but no rows"),
    ("\n", "is empty"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals_name_the_cause_and_the_place(load, content, message):
    with pytest.raises(bwk.InputError, match=message):
        load(content)


def test_options_settle_what_is_ambiguous(load):
    grouped = text(changed(4, lambda cell: f'"{cell[0]},{cell[1:]}"'))
    assert_clean(load(grouped, Layout(LAYOUT.budget, decimal="point")))
    german = grouped.replace('","', ";").translate(str.maketrans(".,", ",;")).replace('"1;', '"1.')
    assert_clean(load(german, Layout(LAYOUT.budget, decimal="comma")))
    with pytest.raises(bwk.InputError, match=r"line 2, .* not a number with the decimal mark ','"):
        load(text(), Layout(LAYOUT.budget, decimal="comma"))
    for encoding in ("cp1252", "utf-16"):
        assert_clean(load(text().encode(encoding), Layout(LAYOUT.budget, encoding=encoding)))


def test_rounds_named_by_two_columns_and_true_or_false_rewards(load):
    rows = [[str(run), str(task), "a", str(task == 10), "1"] for run in (1, 2) for task in (9, 10)]
    table = load(text(rows[::-1], ["run", "task", "arm", "reward", "c"]), Layout({"c": 1}, ["run", "task"]))
    assert table.rewards.ravel().tolist() == [0, 1, 0, 1]


def test_resampled_rounds_need_no_order(load):
    rows = changed(0, lambda t: "mon tue wed thu fri sat sun h i j k l".split()[int(t) - 1])  # noqa: SIM905
    one, other = (load(text(order), sequence=False) for order in (rows, shuffled(rows)))
    np.testing.assert_array_equal(one.costs, other.costs)


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (read, "MAX_BYTES", "bytes, and the limit"),
        (read, "MAX_ROWS", "more rows"),
        (arrays, "MAX_CELLS", "more rewards and costs"),
        (bwk.validation, "MAX_ARMS", "more arms"),
        (source, "MAX_COLUMNS", "columns, and the limit"),
    ],
)
def test_limits(load, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(bwk.InputError, match=message):
        load(text())


def test_an_endless_line_is_refused(load):
    with pytest.raises(bwk.InputError, match="line 38 is longer than the limit"):
        load(text() + "x" * 3 * source.BLOCK)


def from_npz(tmp_path, budget, **named):
    np.savez(tmp_path / "t.npz", **named)
    return read_table(str(tmp_path / "t.npz"), Layout(budget))


def test_npz_layouts(tmp_path):
    given = {"rewards": REWARDS, "arm_names": ARMS}
    assert_clean(from_npz(tmp_path, LAYOUT.budget, usd=COSTS[..., 0], api_seconds=COSTS[..., 1], **given))
    assert_clean(from_npz(tmp_path, LAYOUT.budget, costs=COSTS, resource_names=list(LAYOUT.budget), **given))
    assert_clean(from_npz(tmp_path, {"0": 1, "1": 2}, costs=COSTS, **given))
    assert from_npz(tmp_path, {"costs": 7}, costs=COSTS, **given).budget.tolist() == [7, 7]


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"costs": COSTS[1:]}, r"must have shape \(12, 3, resources\) like rewards, not \(11, 3, 2\)"),
        ({"costs": np.where(COSTS == 1004, np.nan, COSTS)}, r"costs\[1, 1, 1\] is nan"),
        ({"costs": -COSTS}, r"costs\[0, 0, 0\] .* negative"),
        ({"costs": np.array([print])}, "holds object, not real numbers"),
        ({"costs": COSTS, "arm_names": ["a", "a", "b"]}, "must be 3 different names"),
        ({"other": COSTS}, "no array 'cost'; it has 'rewards', 'other'"),
    ],
)
def test_bad_npz(tmp_path, named, message):
    with pytest.raises(bwk.InputError, match=message):
        from_npz(tmp_path, {"cost": 5}, rewards=REWARDS, **named)


def test_npz_is_refused_by_its_header_before_it_expands(tmp_path):
    path = tmp_path / "t.npz"
    with zipfile.ZipFile(path, "w") as zipped, zipped.open("rewards.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "|u1", "fortran_order": False, "shape": (10**9, 1)}
        )
    with pytest.raises(bwk.InputError, match="expands to 8,000,000,000 bytes"):
        read_table(str(path), LAYOUT)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(bwk.InputError, match=r"cannot read .* as \.npz"):
        read_table(str(path), LAYOUT)
