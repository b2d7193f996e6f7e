"""The prover proves only what is true, and a fault in the source violates a proof."""

import json
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import pytest

import bwk_ref as bwk
from bwk_ref.numerics import dot
from proofs_check.arithmetic import lemmas, solver
from proofs_check.arithmetic.proof import proof
from proofs_check.claims import registry
from proofs_check.framework.falsifier import falsify, replay


def result(body):
    return falsify(proof("test", "", lambda w, subject: body(w), control=None))


def excluded(w):
    w.assume((x := w.real("x")) > 1 and x < 0)
    w.equal(0, 1, "anything")


def unreached(w):
    if w.real("x") ** 2 < 0:
        w.equal(0, 1, "anything")


def excluded_by_the_true_exp(w):
    w.assume(w.math.exp(x := w.real("x")) < x)
    w.at_most(0, x, "x is positive")


def false_at_one_point(w):
    w.true(8 * w.real("x") != 3, "never 3/8")


def false_by_less_than_round_off(w):
    w.at_most((x := w.real("x", 0, 1)) + Fraction(1, 10**30), x, "no larger")


def divides_by_zero(w):
    w.equal((x := w.real("x")) / x, 1, "x/x")


def has_a_wrong_hint(w):
    w.at_most(1, x := w.real("x", 0), "at least 1", because=[(1, x - 1)])


def has_a_needless_wrong_hint(w):
    w.at_most(0, x := w.real("x", 0), "at least 0", because=[(1, x - 1)])


def cites_a_lemma_outside_its_domain(w):
    w.at_most(0, w.lemma(lemmas.GAIN, w.real("x", 0, 2)), "the lemma")


@pytest.mark.parametrize(
    ("body", "outcome"),
    [
        (excluded, "vacuous"),
        (unreached, "vacuous"),
        (excluded_by_the_true_exp, "vacuous"),
        (false_at_one_point, "violated"),
        (false_by_less_than_round_off, "violated"),
        (divides_by_zero, "violated"),
        (has_a_wrong_hint, "violated"),
        (has_a_needless_wrong_hint, "holds"),
        (cites_a_lemma_outside_its_domain, "violated"),
        (lambda w: w.at_most(0, w.math.sqrt(w.real("x", -1, 10**9)), "a root"), "violated"),
        (lambda w: w.at_most(0, 1 / -w.positive("x"), "a negative divisor"), "violated"),
        (lambda w: w.equal(w.math.sqrt((x := w.real("x")) * x), abs(x), "a root of a square"), "holds"),
        (lambda w: w.at_most(x := w.real("x"), w.math.exp(x), "true, but not by the axioms"), "inconclusive"),
        (lambda w: w.equal(w.real("x") * 0.1 * 0, 0, "a rounded number"), "inconclusive"),
        (lambda w: w.shipped(bwk.Hedge)().renamed, "error"),
    ],
)
def test_only_a_true_statement_that_says_something_holds(body, outcome):
    assert result(body).outcome == outcome


def test_the_shipped_code_does_not_round():
    def exact(w):
        third = w.array([1]) / 3
        w.equal(w.shipped(dot)(third, third) * 9, 1, "a sum")
        w.equal(w.shipped(bwk.Problem)(2, 1, 3, 1).rho * 3, 1, "a quotient of whole numbers")
        eta, gamma, _ = w.shipped(bwk.Exp3P)().rates(2, 7)
        w.equal(eta * 2 * 105, gamma * 95, "a literal")

    assert result(exact).outcome == "holds"


def test_unknown_is_inconclusive(monkeypatch):
    monkeypatch.setattr(solver, "ATTEMPTS", (("qfnra-nlsat", 1),) * 3)
    found = result(
        lambda w: w.at_most(2 * (x := w.real("x")) * (y := w.real("y")), x * x + y * y, "a square")
    )
    assert found.outcome == "inconclusive"


def test_a_verdict_depends_on_no_seed_order_or_thread():
    claims = [claim for claim in registry() if claim.id.startswith(("proof.gradient-descent", "proof.hedge"))]

    def control(claim, seed=0):
        return replay(type(claim)(**vars(claim) | {"subject": claim.control}), claim.cases[0], seed)

    alone = [control(claim).counterexample.note for claim in claims]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda claim: control(claim, 7).counterexample.note, claims[::-1] * 2))
    assert together == alone[::-1] * 2
    assert all("on floats, at" in note for note in alone)


PLANTED = """
import importlib.machinery, json, linecache
faults = {faults!r}
def get_code(self, name, get_code=importlib.machinery.SourceFileLoader.get_code):
    if name not in faults:
        return get_code(self, name)
    source = self.get_source(name)
    assert faults[name][0] in source, name
    source = source.replace(*faults[name][:2])
    linecache.cache[self.path] = len(source), None, source.splitlines(True), self.path
    return compile(source, self.path, "exec")
importlib.machinery.SourceFileLoader.get_code = get_code
from proofs_check import verify
print(json.dumps({{r.id: r.outcome for r in verify(select=[f[2] for f in faults.values()], workers=1)}}))
"""


def test_a_fault_in_the_source_violates_a_proof(python):
    faults = {
        "bwk_ref.model.constraints": ("if after >= limit[j]", "if after > limit[j]", "proof.budget.hard"),
        "bwk_ref.learners.exp3": ("+ self.gamma)", "+ self.eta)", "proof.exp3.update"),
        "bwk_ref.learners.tsallis": ("x + mass", "x - mass", "proof.tsallis-inf.update"),
        "bwk_ref.learners.ucb1": ("return self.p", "pass", "proof.ucb1.update"),
        "bwk_ref.learners.scale_free": ("if self.G[j] > 0", "if True", "proof.scale-free.update"),
        "bwk_ref.algorithms.lagrange": ("c[:-1] = cost\n", "c[:-1] = cost[0]\n", "proof.lagrange.payoffs"),
    }
    outcomes = json.loads(python(PLANTED.format(faults=faults)))
    assert outcomes == {id: "violated" for _, _, id in faults.values()}
