"""Every example in the docs runs. `python tests/test_docs.py` rewrites the table of claims."""

import doctest
import importlib
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import bwk_ref
import proofs_check
from proofs_check.claims import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text(page))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path):
    """A block that begins "# file: NAME" is that file. The other Python blocks are one script."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(command, status=0):
        env = os.environ | {"PATH": path, "MPLBACKEND": "agg"}
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == status, f"{command}\n{done.stdout}\n{done.stderr}"

    script = []
    for language, body in BLOCK.findall(text(page)):
        if language == "console":
            if script:  # it may write what the commands read
                (tmp_path / "page.py").write_text("\n".join(script), encoding="utf-8")
                run("python page.py")
            for command in re.findall(r"^\$ (.*)", body.replace("\\\n", ""), re.MULTILINE):
                expected = re.search(r"# exit (\d)$", command)
                run(command, int(expected[1]) if expected else 0)
        elif name := re.match(r"# file: (\S+)", body):
            (tmp_path / name[1]).write_text(body, encoding="utf-8")
        else:
            script.append(body)
    (tmp_path / "page.py").write_text("\n".join(script), encoding="utf-8")
    run("python page.py")


def test_docstring_examples_run():
    names = [found.name for found in pkgutil.walk_packages(bwk_ref.__path__, "bwk_ref.")]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0


@every_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]+\.\w+)(?:#([\w-]+))?\)", text(page)):
        assert (page.parent / target).exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(page.parent / target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_the_reference_names_everything_public():
    reference = text(ROOT / "docs/reference/api.md")
    names = [*bwk_ref.__all__, *bwk_ref.instances.__all__, *proofs_check.__all__]
    assert [name for name in names if not re.search(rf"\b{name}\b", reference)] == []


def test_the_citation_and_the_changelog_have_this_version():
    assert f"\nversion: {bwk_ref.__version__}\n" in text(ROOT / "CITATION.cff")
    assert f"\n## {bwk_ref.__version__}\n" in text(ROOT / "CHANGELOG.md")


def table_of_claims():
    ids = defaultdict(list)
    for claim in registry():
        statement = claim.statement.partition(" The control")[0].replace("|", "\\|")
        ids[statement, claim.source, claim.evidence].append(f"`{claim.id}`")
    return (
        "# Claims\n\nWhat `bwk-ref verify` checks; `--list` also prints each claim's near miss. "
        "[What that shows](verified.md) depends on the evidence.\n\n"
        "| Id | Statement | Source | Evidence |\n|---|---|---|---|\n"
    ) + "".join(f"| {', '.join(same)} | {' | '.join(row)} |\n" for row, same in ids.items())


def test_the_table_of_claims_is_current():
    assert text(ROOT / "docs/reference/claims.md") == table_of_claims()


if __name__ == "__main__":
    (ROOT / "docs/reference/claims.md").write_text(table_of_claims(), encoding="utf-8")
