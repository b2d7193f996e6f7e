"""Several controls, guarantees that must reject play that learns nothing, and verify's first screen."""

import json
from dataclasses import replace

import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check import Claim, Inequality, verify
from proofs_check.claims import registry
from proofs_check.claims.headlines import HEADLINES
from proofs_check.cli import main
from proofs_check.cli import verify as command
from proofs_check.faults import as_policy
from proofs_check.framework.suite import names


def earns(policy, rng, rewards):
    instance = bwk.Stochastic([rewards], [[0] * len(rewards)], 200, 200)
    return Inequality(180, bwk.run(policy, instance, rng).reward)


def controls(*tables, **more):
    cases = [{"rewards": rewards} for rewards in tables]
    null = bwk.Fixed(np.eye(len(tables[0]) + 1)[-1])
    claim = Claim("c", "", earns, control=null, with_policy=as_policy, cases=cases, **more)
    return verify(claim, controls=True, workers=1)["c"]


@pytest.mark.parametrize(
    ("tables", "passing"),
    [
        ([[0, 0, 0, 0, 1]], "always arm 4"),
        ([[1, 1]], "uniform play of all"),
        ([[1] * 30], "uniform play was"),
    ],
)
def test_a_guarantee_that_something_stubborn_meets_is_vacuous(tables, passing):
    result = controls(*tables)
    assert result.outcome == "vacuous"
    assert result.detail.startswith(passing)


def test_each_arm_needs_one_case_that_rejects_it():
    result = controls([1, 0], [0, 1])
    assert result.outcome == "holds"
    assert {"always arm 0", "always arm 1"} < set(result.rejected)


def test_every_named_fault_must_be_rejected():
    result = controls(
        [1, 0], faults={"the worse arm": bwk.Fixed([0, 1, 0]), "no fault": bwk.Fixed([1, 0, 0])}
    )
    assert (result.outcome, result.detail) == ("violated", "no fault was not rejected")


@pytest.mark.parametrize(("near_miss", "outcome"), [(1.01, "holds"), (1, "violated")])
def test_a_loose_bound_answers_with_its_rule(near_miss, outcome):
    rule = Claim("rule", "", lambda x, rng: Inequality.equal(x, 1), subject=1, control=near_miss)
    loose = Claim("loose", "x ≤ 9.", lambda x, rng: Inequality(x, 9), subject=1, paired=rule)
    assert "that of rule" in loose.statement
    assert verify(loose, controls=True, workers=1)["loose"].outcome == outcome


@pytest.mark.parametrize(
    ("evaluate", "why"),
    [
        (lambda _, rng: Inequality(rng.random(), 0.95, delta=0.05), "a rare miss, as δ allows"),
        (lambda _, rng: Inequality(1.13, 1, tolerance=0.2), "within its tolerance"),
        (lambda _, rng: Inequality(-5.7, 100), "every case beat its target"),
    ],
)
def test_a_surprising_share_is_explained(evaluate, why):
    verdict = verify(Claim("c", "", evaluate, repeats=200), workers=1)
    assert verdict.ok
    assert why in repr(verdict)


def test_every_pattern_of_the_first_screen_names_a_claim():
    ids = [claim.id for claim in registry()]
    assert [p for row in HEADLINES.values() for p in row if not any(names(p, id) for id in ids)] == []


@pytest.fixture
def quick_claims(monkeypatch, tmp_path):
    """The registry's ids and evidence, with evaluations that cost nothing."""
    cheap = {"evaluate": lambda x, rng: Inequality(x, 1), "subject": 0, "control": 2, "cases": [{}]}
    claims = [Claim(c.id, c.statement, evidence=c.evidence, **cheap) for c in registry()]
    monkeypatch.setattr(command, "registry", lambda: claims)
    monkeypatch.chdir(tmp_path)
    return claims


@pytest.mark.parametrize("words", [[], ["--controls"]])
def test_verify_fits_one_screen_and_keeps_every_claim_one_option_away(quick_claims, capsys, tmp_path, words):
    assert main(["verify", "--workers", "1", "--json", "all.json", "--html", "all.html", *words]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines[1:])) <= 80
    assert "Lemma 25.2" in lines[4]
    assert "holds" in lines[4]
    assert len(json.loads((tmp_path / "all.json").read_bytes())["results"]) == len(quick_claims)
    page = (tmp_path / "all.html").read_text(encoding="utf-8")
    assert page.index("Lemma 25.2") < page.index("<details>") < page.index("lemma-25.2")
    assert main(["verify", "--workers", "1", "--all", *words]) == 0
    printed = capsys.readouterr().out
    assert all(claim.id in printed for claim in quick_claims)


def test_failures_come_first_and_mark_their_theorem(quick_claims, capsys):
    faulty = {"theorem-25.3.enumerated": {"subject": 2}, "thompson.rule": {"evaluate": lambda *_: []}}
    quick_claims[:] = [replace(claim, **faulty.get(claim.id, {})) for claim in quick_claims]
    assert main(["verify", "--workers", "1"]) == 1
    failures, _, table = capsys.readouterr().out.partition("Kesselheim, Lemma 25.2")
    assert "--replay" in failures
    assert "thompson.rule: vacuous" in failures
    assert table.splitlines()[1].split()[-5:-2] == ["violated", "exact", "1"]
