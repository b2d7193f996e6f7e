"""The zoo, cheaply: these are the oracle's negative controls. tests/benchmarks/zoo.py is the campaign."""

import itertools
from dataclasses import replace
from pathlib import Path

import pytest
from zoo import FAULTY, RIGHT

import bwk_ref as bwk
import proofs_check
from proofs_check.certificate import closed_form
from proofs_check.framework.falsifier import evaluate
from proofs_check.framework.means import Undecided
from proofs_check.framework.rates import LEAST, SETTLED
from proofs_check.oracle import bounds
from proofs_check.oracle.checks import checks

LATE = {"UnscaledPrices", "Clipped", "Greedy", "RarelyQuits", "SometimesIdle", "WarmFloor"}
"""They need a million rounds, or the screening of seeds that comes with that plan."""


@pytest.mark.parametrize("name", [name for name in FAULTY if name != "ExplorationFloor"])
def test_each_faulty_policy_breaks_its_check(name):
    """One run of each case, with no confirmation. A short ladder must at least suspect the fault."""
    specimen, timeout = FAULTY[name], 0.5 if name in ("Spins", "Blocks") else 60
    found = checks(specimen.policy, *specimen.claims.split(), timeout=timeout)
    (claim,) = (c for c in found if c.id == specimen.caught_by)
    if "least" in claim.cases[0]:
        longest = SETTLED if name in LATE or name.startswith("rate") else LEAST
        claim = replace(claim, subject=replace(claim.subject, longest=longest))

    def broken(case):
        try:
            single = {key: value for key, value in case.items() if key != "in_mean"}
            return next((i for i in evaluate(claim, single, 0) if not i.holds), None)
        except Undecided as doubt:
            return doubt.suspicion

    failure = next(
        filter(None, map(broken, claim.thorough[::-1] if specimen.profile == "thorough" else claim.cases))
    )
    assert (failure.label == "the contract") == (claim.id in ("contract.edges", "contract.long-run"))


@pytest.mark.parametrize("name", RIGHT)
def test_each_right_policy_meets_the_edges_and_a_hard_case(name):
    specimen = RIGHT[name]
    found = {c.id: c for c in checks(specimen.policy, *specimen.claims.split())}
    ids = ("no-regret.negative-price", "augmented.cliff", "dual.switch", "primal.switch")
    (hard,) = (found[id] for id in ids if id in found)
    runs = [evaluate(hard, {key: value for key, value in hard.cases[0].items() if key != "in_mean"}, 0)]
    runs += [evaluate(found["contract.edges"], case, 0) for case in found["contract.edges"].cases]
    assert all(i.holds and not i.vacuous for run in runs for i in run)


@pytest.mark.parametrize(
    ("policy", "claims"),
    [
        (bwk.LagrangeBwK(), ["no-regret", "competitive"]),
        (
            lambda problem, rng, xi: bwk.AugmentedBandit(xi, 0.5)(problem, rng),
            ["augmented=0.5", "budget-safe"],
        ),
        (bwk.Hedge(), ["dual"]),
        (bwk.Exp3, ["primal"]),
    ],
    ids=["lagrange", "augmented", "hedge", "exp3"],
)
def test_the_reference_passes_in_full(policy, claims):
    verdict = proofs_check.check(policy, *claims, workers=1)
    assert verdict.ok, verdict


def test_the_default_covers_the_proven_bounds_of_the_textbook_learners():
    duals = (bwk.Hedge(), bwk.AdaHedge(), bwk.GradientDescent())
    pairs = [(bwk.Exp3P(), dual) for dual in duals[:2]]
    pairs += itertools.product((bwk.Exp3IX(), bwk.Hedge(), bwk.AdaHedge()), duals)
    for n, d, T, rho in itertools.product((2, 3, 4), (1, 2), (8_000, 4_096_000), (0.04, 0.5, 1)):
        allowance = bounds.lagrange(bwk.Problem(n, d, T, rho * T))
        assert all(closed_form(*pair, n, d, T, 1 / rho, bounds.DELTA) <= allowance for pair in pairs)


def test_the_docs_list_every_check():
    page = (Path(__file__).parents[3] / "docs/reference/oracle.md").read_text(encoding="utf-8")
    ids = {c.id for s in RIGHT.values() for c in checks(s.policy, *s.claims.split())}
    names = [id.replace("primal.", "dual.") for id in ids]
    assert [name for name in names if f"`{name}`" not in page] == []
