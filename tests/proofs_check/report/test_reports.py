"""The renderers, the files that they write, and the figures of a run."""

import base64
import csv
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser

import numpy as np
import pytest

import bwk_ref as bwk
import proofs_check
from proofs_check.claims import registry
from proofs_check.cli import main
from proofs_check.recording.taps import LearnerTap
from proofs_check.report import export, figures, page, plots, tables, terminal
from proofs_check.report.intervals import Mean
from proofs_check.report.model import (
    Figure,
    Formula,
    Heading,
    Number,
    Provenance,
    Report,
    Series,
    Table,
    Text,
)

NAMES = [
    "<script>x</script>",
    "R&D",
    "_low",
    "$a_1$ or $\\oops",
    "50%",
    "\\input{x}",
    "=1+1",
    "[red]x",
    "*#~^",
]
PROVENANCE = Provenance("bwk-ref run 'a\nb %.csv'", 7)
TABLE = Table("t", "=<i>", ["=name", "a_b"], [[name, Number(-1234.5678, 0.25, ",.1f")] for name in NAMES])
FIGURE = Figure("f", "$t", "$x$", "<y>", [Series(name, [0, 1], [k, k]) for k, name in enumerate(NAMES)])
IID = bwk.Bernoulli([9, 3], [[4, 0], [1, 1]], [1000, 900], 1000, max_reward=10, max_cost=[5, 2])


def report(*blocks):
    return Report("<T>", PROVENANCE, blocks)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def images(self, kind):
        sources = [a["src"] for tag, a in self.tags if tag == "img" and a["class"] == kind]
        return [base64.b64decode(source.partition(",")[2]).decode() for source in sources]


def test_the_page_loads_nothing_and_names_stay_text():
    words = [kind(NAMES[0]) for kind in (Heading, Text, Formula)]
    found = Page(page.render(report(*words, Formula("", NAMES[0], NAMES[0], NAMES[0]), TABLE, FIGURE)))
    assert not {"script", "link", "i", "t", "y"} & {tag for tag, _ in found.tags}
    assert all(a["src"].startswith("data:") for _, a in found.tags if "src" in a)
    assert set(NAMES) <= set(found.texts)
    assert set(NAMES) <= set(Page(found.images("plot")[0]).texts)


def test_names_stay_text_in_the_terminal():
    lines = terminal.render([TABLE]).splitlines()
    assert [line.rpartition("-1,234.6")[0].strip() for line in lines[3:]] == NAMES


def test_csv_has_full_numbers_and_no_formula():
    head, *rows = csv.reader(tables.spreadsheet(TABLE, PROVENANCE).decode("utf-8-sig").splitlines(True))
    assert head == ["'=name", "a_b", "a_b margin", "provenance"]
    assert [row[0] for row in rows] == [name.replace("=", "'=") for name in NAMES]
    assert {tuple(row[1:]) for row in rows} == {("-1234.5678", "0.25", PROVENANCE.record())}


def test_latex_escapes_names_and_comments_out_the_whole_command():
    text = tables.latex(TABLE, PROVENANCE)
    assert all(line.startswith("%") for line in text.partition("\\begin")[0].splitlines())
    assert "\\textbackslash{}input\\{x\\} & $-$1,234.6 {\\scriptsize$\\pm$ 0.2} \\\\" in text
    assert tables.escape("π_ρ --x Eliáš 中") == r"$\pi$\_$\rho$ -{}-x Eli\'{a}\v{s} {[}U+4E2D]"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX")
def test_pdflatex_compiles_any_name(tmp_path):
    codes = [*range(1, 0x250), *range(0x370, 0x400), *range(0x2000, 0x2300), 0x4E2D, 0x1F600]
    rows = [["".join(map(chr, codes[k : k + 100]))] for k in range(0, len(codes), 100)]
    export.write(report(TABLE, Table("all", "π", ["ρ"], rows)), folder=tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{t}\newpage\input{all}\end{document}"
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout[-2000:]
    text = subprocess.check_output(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, encoding="utf-8")
    assert all(name in text for name in ("<script>x</script>", "R&D", "50%", "\\input{x}", "[red]x"))


def test_a_formula_is_typeset_or_else_left_plain():
    good, bad = r"\left| a \right| \le \tfrac{1}{2} \bigl( \sqrt{T} \bigr)", r"\begin{align} a \end{align}"
    found = Page(page.render(report(Formula("first", good), Formula("second", bad))))
    assert len(found.images("maths")) == 1
    assert {"first", "second"} <= set(found.texts)


def test_every_claim_of_the_project_can_be_typeset():
    assert [claim.id for claim in registry() if claim.latex and not page.typeset(claim.latex)] == []


def test_every_file_records_its_provenance_and_is_the_same_next_time(tmp_path):
    whole = report(TABLE, FIGURE, Formula("", "x^2"), Table("empty", "", ["a"], []))
    export.write(whole, folder=tmp_path)
    first = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert set(first) == {"report.html", "t.tex", "t.csv", "f.pdf", "empty.tex", "empty.csv"}
    for content in first.values():
        assert all(
            part.encode() in content for part in ("seed 7", f"bwk-ref {bwk.__version__}", "bwk-ref run")
        )
    export.write(whole, folder=tmp_path)
    assert first == {path.name: path.read_bytes() for path in tmp_path.iterdir()}


def test_names_neither_collide_nor_leave_the_folder(tmp_path):
    blocks = [Table(name, "", ["k"], [[k]]) for k, name in enumerate(["a", "A", "a-2", "../a", ""])]
    export.write(report(*blocks), folder=tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    kept = sorted(path.read_text("utf-8").splitlines()[1][0] for path in tmp_path.glob("out/*.csv"))
    assert kept == list("01234")


def test_a_failure_to_render_replaces_nothing(tmp_path, monkeypatch):
    export.write(report(Table("t", "", ["old"], [])), folder=tmp_path)
    before, render = {path: path.read_bytes() for path in tmp_path.iterdir()}, plots.render
    monkeypatch.setattr(plots, "render", lambda f, kind, *rest: render(f, kind) if kind == "svg" else 1 / 0)
    with pytest.raises(ZeroDivisionError):
        export.write(report(TABLE, FIGURE), folder=tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_users_own_file_in_the_folder_is_never_replaced(tmp_path):
    (tmp_path / "t.csv").write_text("round,arm\n")
    with pytest.raises(bwk.InputError, match=r"t\.csv is in the way"):
        export.write(report(TABLE), folder=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["round,arm\n"]


def test_verify_writes_a_page_with_coloured_verdicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "from proofs_check import Claim, Inequality\n"
        "CLAIMS = [Claim(f'k{k}', 'small', lambda s, rng: Inequality(s, 1), subject=k, cases=[{}], latex='s',"
        " illustrate=lambda s, rng: 1 / 0) for k in (0, 2)]"
    )
    assert main(["verify", "mine.py", "--html", "page.html", "--workers", "1"]) == 1
    found = Page((tmp_path / "page.html").read_text("utf-8"))
    assert [a["class"] for tag, a in found.tags if tag == "span"] == ["outcome holds", "outcome violated"] * 2
    assert len(found.images("maths")) == 2
    assert "The figures of k0 failed: ZeroDivisionError: division by zero" in found.texts


def test_a_verdict_shows_in_a_notebook():
    claim = proofs_check.Claim("<a>", "", lambda s, rng: proofs_check.Inequality(0, 1), cases=[{}])
    assert {"<a>", "holds"} <= set(Page(proofs_check.verify(claim, workers=1)._repr_html_()).texts)


def test_the_figures_of_a_run_are_of_that_run_in_the_users_units():
    trace = bwk.run(bwk.LagrangeBwK(dual=(tap := LearnerTap(bwk.Hedge()))), IID, 3)
    regret, spend, prices = figures.run_figures(bwk.LagrangeBwK(), IID, 3, bound=123)
    assert regret.series[0].y[-1] == pytest.approx(bwk.lp_bound(IID).value - trace.reward)
    assert regret.series[1].y == [123, 123]
    assert [line.y[-1] for line in spend.series[:2]] == pytest.approx(trace.spent / IID.budget)
    # A budget, at its price, is worth T rounds of the largest reward times the dual's weight.
    expected = tap.p[1:6, :2].mean(axis=0) * 10 * 1000 / IID.budget
    assert [line.y[0] for line in prices.series[:2]] == pytest.approx(expected)


def test_figures_need_no_dual_no_budget_and_no_known_means():
    def names(policy, instance):
        return [figure.name for figure in figures.run_figures(policy, instance, 0)]

    unknown = bwk.Sampled(lambda rng, size: (rng.random((size, 1)), rng.random((size, 1))), 10, 50)
    assert names(bwk.BudgetBlind(), IID) == ["regret", "spend"]
    assert names(bwk.LagrangeBwK(), bwk.Bernoulli([1], [1], 0, 10)) == ["regret", "spend"]
    assert names(bwk.LagrangeBwK(), unknown) == ["regret", "spend", "prices"]


def test_the_figures_of_a_long_run_need_no_more_memory():
    def peak(horizon):
        tracemalloc.start()
        figures.run_figures(bwk.LagrangeBwK(), bwk.Bernoulli([1], [1], horizon / 2, horizon), 0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    figures.run_figures(bwk.LagrangeBwK(), bwk.Bernoulli([1], [1], 10**5, 10**6), 0)  # compiles
    assert peak(5 * 10**6) < peak(10**5) + 10**6


def test_the_frontier_joins_the_ends_of_theorem_3_1():
    line, points = figures.frontier_figure(0.25, {"mine": ([0.1], [0.6])}).series
    assert np.column_stack([line.x, line.y]).tolist() == [[0.25, 0.25], [0, 1]]
    assert (points.x, points.y) == ([0.1], [0.6])


def test_intervals_are_students_and_welchs():
    from scipy import stats

    a, b = [1.0, 2.0, 6.0], [3.0, 9.0, 4.0, 20.0]
    assert Mean.of(a).margin() == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval().high - 3)
    welch = stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    assert Mean.of(a).minus(Mean.of(b)).margin() == pytest.approx((welch.high - welch.low) / 2)
    assert Mean.of([1.0]).cell().margin is None
