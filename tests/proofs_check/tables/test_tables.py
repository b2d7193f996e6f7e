"""A table as people save it gives the clean table's result, or names the cause and the place."""

import gzip
import io
import json
import lzma
import random
import subprocess
import sys
import unicodedata
import zipfile

import numpy as np
import polars as pl
import pytest

import bwk_ref as bwk
from proofs_check.tables import Columns, arrays, formats, read, read_table

COLUMNS = Columns({"usd": 5.0, "api_seconds": 9000.0})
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
        monkeypatch.setattr(formats, "BLOCK", request.param)

    def load(content, columns=COLUMNS, **options):
        path = tmp_path / "t.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(str(path), columns, **options)

    return load


def assert_clean(table):
    assert table.arms == ARMS
    np.testing.assert_array_equal(table.rewards, REWARDS)
    np.testing.assert_array_equal(table.costs, COSTS)


def parquet():
    frame = pl.read_csv(text().encode()).with_columns(pl.col("round").cast(pl.Float64))
    frame.write_parquet(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    def row(cells):
        number, word = "<c><v>{}</v></c>", '<c t="inlineStr"><is><t>{}</t></is></c>'
        return "<row>" + "".join((number if c[0].isdigit() else word).format(c) for c in cells) + "</row>"

    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = f'<Relationship Id="{{0}}" Type="{kinds}/{{1}}" Target="{{2}}.xml"/>'
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        tabs = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kinds}"><sheets>{tabs}</sheets></workbook>')
        for part, links in {
            "_rels/.rels": [link.format("book", "officeDocument", "xl/workbook")],
            "xl/_rels/workbook.xml.rels": [link.format(n, "worksheet", f"worksheets/{n}") for n in sheets],
        }.items():
            book.writestr(part, f"<Relationships>{''.join(links)}</Relationships>")
        for name, rows in sheets.items():
            cells = "".join(map(row, rows))
            book.writestr(
                f"xl/worksheets/{name}.xml", f"<worksheet><sheetData>{cells}</sheetData></worksheet>"
            )
    return file.getvalue()


def wide(form, rounds=True):
    header = ["round"] + [form.format(arm, name) for arm in ARMS for name in HEADER[2:]]
    rows = [[str(t + 1)] + [cell for row in ROWS[3 * t : 3 * t + 3] for cell in row[2:]] for t in range(12)]
    return text([row[not rounds :] for row in rows], header[not rounds :])


def totals(label, arm=None):
    return [[label, arm or ARMS[i], *map(str, [REWARDS[:, i].sum(), *COSTS[:, i].sum(0)])] for i in range(3)]


RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
SUBTOTALS = [[str(t + 1), "Total", *map(str, [REWARDS[t].sum(), *COSTS[t].sum(0)])] for t in range(12)]
SAVED = {
    **{encoding: text().encode(encoding) for encoding in ("cp1252", "utf-16", "utf-16-be", "utf-32")},
    "gzip": gzip.compress(text().encode()),
    "xz of UTF-16": lzma.compress(text().encode("utf-16")),
    "Parquet": parquet(),
    "Excel": workbook(notes=[["About", "this"]], data=[["Title"], HEADER, *ROWS]),
    "JSON array": json.dumps(RECORDS),
    "JSON array under a key": json.dumps({"version": 1, "data": RECORDS}, indent=2),
    "JSON rows and their header": json.dumps({"columns": HEADER, "data": ROWS}),
    "JSON Lines under a comment": "# saved\n" + "\n".join(map(json.dumps, RECORDS)),
    "JSON columns": json.dumps({name: {k: r[name] for k, r in enumerate(RECORDS)} for name in HEADER}),
    "columns for each arm": wide("{}_{}"),
    "columns for each arm, and no rounds": wide("{1} ({0})", rounds=False),
    "currency": text(changed(3, "${}".format)),
    "thousands": text(changed(4, lambda cell: f'"{cell[0]},{cell[1:]}.00"')),
    "rows of totals": text(ROWS + totals("Total")),
    "rows of totals in German": text(ROWS + totals("Gesamt")),
    "a total in place of the arm": text(ROWS + totals("", "Grand total")[:1]),
    "a total for each round": text(ROWS + SUBTOTALS),
    "many trailing separators": text().replace("1030\n", "1030,,,,\n"),
    "inches": text([[*row, '5" wide'] for row in ROWS], [*HEADER, "note"]),
    "clean": text(),
    "in a code fence": f"```csv\n{text()}```\n",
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
    (with_cell(30, 2, "NaN"), "line 32, column 'reward': 'NaN' is not a finite number"),
    (with_cell(30, 3, "-0.5"), "line 32, column 'usd': '-0.5' is negative"),
    (with_cell(30, 3, "inf"), "line 32, column 'usd': 'inf' is not a finite number"),
    (with_cell(30, 3, "1 kg"), "line 32, column 'usd': '1 kg' is not a number"),
    (text(changed(3, "${}".format)).replace("$0.0,", "€0.0,"), r"line 35, column 'usd': '€0.0' is not in \$"),
    (text().replace("1030\n", "1030,,9\n"), "line 32: there are more cells"),
    ("round\tarm\treward\tusd\tapi_seconds\n1\ta\t1\t1\t2.500\n", "'2.500' may be a fraction"),
    ("round,arm,reward,usd,api_seconds\n1,a,1,1,870\n2,a,1,1,1.300\n", "'1.300' may be a fraction"),
    (text(shuffled(changed(0, lambda t: chr(96 + int(t))))), "the arms list them in different orders"),
    (with_cell(30, 3, ""), "line 32, column 'usd': the value is missing"),
    (with_cell(30, 1, ""), "line 32, column 'arm': the value is missing"),
    (with_cell(30, 3, "0,5"), "line 32: there are more cells"),
    (with_cell(30, 1, '"agent 2'), "line 32: a quotation mark"),
    (with_cell(30, 4, '"1,03"'), "line 32, column 'api_seconds': '1,03' .* --decimal"),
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
        text(changed(0, lambda t: f"{-int(t) % 4 + 1}/{int(t) // 4 + 1}/2024")),
        "order of the rounds is not clear",
    ),
    (text(changed(1, lambda arm: arm.replace("café", "null"))), "line 4: the arm 'null' must earn and cost"),
    (text().encode().replace(b"agent", b"\x81"), "is not text in the encoding tried.* --encoding"),
    (gzip.compress(text().encode())[:-20], "cannot read"),
    (b"PAR1 and no more", "cannot read"),
    (text().replace("café", "a\0"), "line 4 holds a NUL"),
    (SAVED["JSON Lines"] + '{"round": 13, \n', "line 37 is not JSON"),
    (text([]), "a header but no rows"),
    ("\n", "is empty"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_refusals_name_the_cause_and_the_place(load, content, message):
    with pytest.raises(bwk.InputError, match=message):
        load(content)


def test_options_settle_what_is_ambiguous(load):
    grouped = text(changed(4, lambda cell: f'"{cell[0]},{cell[1:]}"'))
    assert_clean(load(grouped, Columns(COLUMNS.budget, decimal="point")))
    german = grouped.replace('","', ";").translate(str.maketrans(".,", ",;")).replace('"1;', '"1.')
    assert_clean(load(german, Columns(COLUMNS.budget, decimal="comma")))
    with pytest.raises(bwk.InputError, match=r"line 2, .* not a number with the decimal mark ','"):
        load(text(), Columns(COLUMNS.budget, decimal="comma"))
    for encoding in ("cp1252", "utf-16"):
        assert_clean(load(text().encode(encoding), Columns(COLUMNS.budget, encoding=encoding)))


def test_rounds_named_by_two_columns_and_true_or_false_rewards(load):
    rows = [[str(run), str(task), "a", str(task == 10), "1"] for run in (1, 2) for task in (9, 10)]
    table = load(text(rows[::-1], ["run", "task", "arm", "reward", "c"]), Columns({"c": 1}, ["run", "task"]))
    assert table.rewards.ravel().tolist() == [0, 1, 0, 1]


def rounds_of(load, labels):
    """The rows in the order of play, and the notes."""
    rows = [[f'"{label}"', "a", str(k), "1"] for k, label in enumerate(labels)]
    table = load(text(rows, ["round", "arm", "reward", "c"]), Columns({"c": 1}))
    return table.rewards.ravel().tolist(), " ".join(table.notes)


@pytest.mark.parametrize(
    "labels",
    [
        ["2025-05-01T08:00:00Z", "2025-05-01T08:00:00.125Z", "2025-05-01T08:00:01Z"],
        ["2025-10-26T02:40:00+02:00", "2025-10-26T02:10:00+01:00", "2025-10-26 01:20Z"],
        ["30/12/2024", "31/12/2024", "01/01/2025"],
        ["12/31/2024 9:00", "12/31/2024 10:00", "1/1/2025 8:00"],
        ["28 Feb 2025", "1 Mar 2025", "1 April 2025"],
        ["2024-11", "2024-12", "2025-01"],
        ["9007199254740992", "9007199254740993", "9007199254740994"],
        ["1700000000.000000001", "1700000000.000000002", "1700000001"],
        ["9.0", "1.000e+01", "11"],
    ],
)
def test_labels_that_leave_no_doubt_give_the_order(load, labels):
    assert rounds_of(load, labels) == ([0, 1, 2], "")
    order, notes = rounds_of(load, labels[::-1])
    assert order == [2, 1, 0]
    assert "reordered" in notes


@pytest.mark.parametrize(
    "labels",
    [
        ["29.11", "30.11", "01.12"],
        ["11.2024", "12.2024", "01.2025"],
        ["100.8", "100.9", "100.10"],
        ["999", "1.000", "1.001"],
        ["23:00", "00:00", "01:00"],
        ["11/01/2025", "12/01/2025", "01/02/2025"],
        ["Thu", "Fri", "Sat"],
        ["sort", "sum", "mean"],
    ],
)
def test_other_labels_keep_the_files_order(load, labels):
    order, notes = rounds_of(load, labels)
    assert order == [0, 1, 2]
    assert "file's order" in notes


def test_arms_are_text(load):
    arms = ["3.1", "3.10", "230000000000000001", "230000000000000002"]
    assert load(text([["1", arm, "1", "1", "1"] for arm in arms])).arms == arms


def test_remedies_for_a_missing_arm(load):
    ragged = text(ROWS[:4] + ROWS[5:])
    with pytest.raises(bwk.InputError, match=r"--missing drop to keep the complete rounds \(11\)"):
        load(ragged)
    dropped, zeros = (load(ragged, Columns(COLUMNS.budget, missing=how)) for how in ("drop", "zero"))
    np.testing.assert_array_equal(dropped.costs, np.delete(COSTS, 1, 0))
    np.testing.assert_array_equal(zeros.rewards, np.where(REWARDS == 0.1, 0, REWARDS))
    holed = wide("{}.{}").replace(",1004,", ",,")
    np.testing.assert_array_equal(load(holed, Columns(COLUMNS.budget, missing="drop")).costs, dropped.costs)


def test_standard_input():
    script = "from proofs_check.tables import *; print(read_table('-', Columns({'usd': 1})).rewards.shape)"
    piped = subprocess.run([sys.executable, "-c", script], input=SAVED["gzip"], capture_output=True)
    assert piped.stdout.strip() == b"(12, 3)", piped.stderr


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
        (bwk.model.validation, "MAX_ARMS", "more arms"),
        (formats, "MAX_COLUMNS", "columns, and the limit"),
    ],
)
def test_limits(load, monkeypatch, module, limit, message):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(bwk.InputError, match=message):
        load(text())


def test_an_endless_line_is_refused(load):
    with pytest.raises(bwk.InputError, match="line 38 is longer than the limit"):
        load(text() + "x" * 3 * formats.BLOCK)


def from_npz(tmp_path, budget, **named):
    np.savez(tmp_path / "t.npz", **named)
    return read_table(str(tmp_path / "t.npz"), Columns(budget))


def test_npz_layouts(tmp_path):
    given = {"rewards": REWARDS, "arm_names": ARMS}
    assert_clean(from_npz(tmp_path, COLUMNS.budget, usd=COSTS[..., 0], api_seconds=COSTS[..., 1], **given))
    assert_clean(
        from_npz(tmp_path, COLUMNS.budget, costs=COSTS, resource_names=list(COLUMNS.budget), **given)
    )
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
        read_table(str(path), COLUMNS)
    path.write_bytes(path.read_bytes()[:50])
    with pytest.raises(bwk.InputError, match=r"cannot read .* as \.npz"):
        read_table(str(path), COLUMNS)
