"""The published experiments, rerun with fewer draws."""

import json
import math
from dataclasses import replace

import joblib
import numpy as np
import pytest

import bwk_ref as bwk
from proofs_check.cli import main
from proofs_check.experiments.frontier import EPSILON
from proofs_check.report.intervals import Mean
from proofs_check.reproduction import experiment, frontier, published, table
from proofs_check.reproduction.experiment import Setting
from proofs_check.reproduction.rules import AuthorsSettings, RepositoryRules

LEVEL = 0.9999


@pytest.fixture(scope="module")
def found():
    with joblib.parallel_config(n_jobs=1):
        return experiment.measure(table.settings(), runs=12, seed=0)


def test_the_paper_is_reproduced(found):
    assert list(table.criteria(found).values()) == [True] * 3


def test_the_criteria_reject_near_misses(found):
    assert list(table.criteria(replace(found, whole=found.whole * 1.02)).values()) == [False, True, True]
    better = {setting: rewards * 1.06 for setting, rewards in found.rewards.items()}
    assert list(table.criteria(replace(found, rewards=better)).values()) == [True, False, False]


@pytest.mark.parametrize("row", published.TABLE, ids=lambda row: f"{row.feedback}-{row.pi}-{row.mu}")
def test_the_repositorys_rules_give_the_published_row(found, row):
    ours = found[Setting(row.feedback, RepositoryRules(row.feedback), row.pi, row.mu)]
    assert ours.agrees_with(Mean.summarising(row.mean, row.deviation, published.RUNS), LEVEL)


def test_each_explanation_is_borne_out(found):
    def gain(feedback, before, after, pi=None):
        change = found[Setting(feedback, after, pi)].minus(found[Setting(feedback, before, pi)])
        return int(math.copysign(abs(change.value) > change.margin(0.99), change.value))

    full, bandit = RepositoryRules("full"), RepositoryRules("bandit")
    assert gain("full", full, replace(full, price=False)) == -1
    assert gain("full", full, replace(full, primal=False)) == 1
    assert gain("full", AuthorsSettings("full"), AuthorsSettings("full", 0)) == 1
    assert gain("bandit", bandit, replace(bandit, pace=False), 0.5) == -1
    gains, losses = (found.rewards[Setting("bandit", replace(bandit, primal=p))].std() for p in (True, False))
    assert gains > 3 * losses


def test_with_every_switch_off_the_rules_are_lagrange_bwk():
    instance = bwk.instances.lognormal(200, 2000)
    textbook = RepositoryRules("bandit", price=False, primal=False, pace=False)
    ours, theirs = (bwk.run(policy, instance, 0).arms for policy in (AuthorsSettings("bandit"), textbook))
    assert ours[:300].tolist() == theirs[:300].tolist()


def test_one_round_of_the_repositorys_rules():
    problem = bwk.Problem(n_arms=2, n_resources=1, horizon=100, budget=10)
    full, bandit = (RepositoryRules(feedback)(problem, None) for feedback in ("full", "bandit"))
    full.act(), bandit.act()
    full.observe_all(0, np.array([1.0, 0]), np.array([[0.6], [0]]))
    bandit.observe(0, 1.0, np.array([0.6]))
    assert (full.G[0], full.lam) == pytest.approx((0.5 * (1 - 3), 5 + 0.1 * 5 * (0.3 - 0.1)))
    assert (bandit.G[0], bandit.lam) == pytest.approx(((1 - 3) / 0.5, 5 + 0.1 * 5 * (0.6 - 0.1)))


def test_the_two_readings_of_the_noise():
    setting, best = Setting("full", None, sigma=0.1), np.array([0.2, 0.8])
    noise = np.tile([1.0, -1.0], (len(published.SIGMAS), 1))
    assert setting.prediction(best, noise) == pytest.approx([0.25, 0.75])
    assert setting._replace(fold="sum").prediction(best, noise) == pytest.approx([0.3, 0.7])


def test_the_measured_frontier_closes_on_the_proven_one_and_never_passes_the_limit():
    with joblib.parallel_config(n_jobs=1):
        short, long = frontier.measure(2_000, 0), frontier.measure(100_000, 0)
    assert (frontier.shortfall(long) < frontier.shortfall(short)).all()
    right, wrong = long  # one seed plays the first halves alike, so the limit holds on every run
    assert ((1 - EPSILON) * right + wrong).max() <= 1 + 1e-9


def test_the_command_writes_its_tables_whatever_the_workers(tmp_path, capsys):
    def tables(*words):
        small = ["--runs", "2", "--frontier-horizon", "1000", "--json", str(tmp_path / "r.json")]
        assert main(["reproduce", *small, *words]) == 0
        return json.loads((tmp_path / "r.json").read_text("utf-8"))["tables"]

    everything = tables("--workers", "1", "--out", str(tmp_path))
    assert everything["published"][0]["published"] == 6111.29
    assert [row["p_W"] for row in everything["skip-rules"]].count("negative") == 2
    assert {"published.tex", "frontier-1000.pdf", "report.html"} <= {path.name for path in tmp_path.iterdir()}
    assert tables("--workers", "2", "--select", "table")["published"] == everything["published"]


def test_a_size_past_the_limit_is_refused(capsys):
    assert main(["reproduce", "--frontier-horizon", "1e12"]) == 2
    assert "--frontier-horizon" in capsys.readouterr().err
