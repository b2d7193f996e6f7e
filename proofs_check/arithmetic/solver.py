"""Asks Z3 whether some real numbers meet a list of conditions on polynomials.

Its limits count work, never time. Each Solver has a context of its own, so no earlier question sways it.
"""

from __future__ import annotations

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import z3

from proofs_check.arithmetic.reals import NEGATIVE, POSITIVE, ZERO, Polynomial, Signs, powers

ATTEMPTS = (("qfnra-nlsat", 20_000), ("smt", 100_000), ("qfnra-nlsat", 1_000_000))
"""Tactics and their `rlimit`. Z3's default tactic for these questions would switch methods by the clock."""
MAX_DEGREE, MAX_TERMS = 8, 60
"""Z3 is not shown a larger polynomial: it does not count all the work that one can take."""
GUESSES = ("2", "0.5", "1", "0")
RELATIONS = {NEGATIVE: "<", ZERO: "=", POSITIVE: ">", NEGATIVE | ZERO: "<=", POSITIVE | ZERO: ">="}


class Fact(NamedTuple):
    """A condition in SMT-LIB. One that is `about` some roots, exps or logs matters only where they occur."""

    text: str
    variables: frozenset[int]
    about: frozenset[int] = frozenset()
    large: bool = False


def condition(polynomial: Polynomial, signs: Signs) -> Fact:
    terms, variables = [], set[int]()
    for monomial, c in sorted(polynomial.items()):
        size = f"(/ {abs(c.numerator)} {c.denominator})"
        factors = "".join(f" x{k}" * exponent for k, exponent in powers(monomial))
        terms.append(f"(* {size if c > 0 else f'(- {size})'}{factors})")
        variables.update(k for k, _ in powers(monomial))
    large = len(terms) > MAX_TERMS or any(sum(monomial) > MAX_DEGREE for monomial in polynomial)
    text = f"({RELATIONS.get(signs, 'distinct')} (+ 0 {' '.join(terms)}) 0)"
    return Fact(text, frozenset(variables), large=large)


class Solver:
    def __init__(self) -> None:
        self.context = z3.Context()
        self.answers: dict[str, bool | None] = {}

    def possible(self, facts: Sequence[Fact], attempts: int = len(ATTEMPTS)) -> bool | None:
        """False only if no numbers meet them. None is Z3's "unknown"."""
        facts = [fact for fact in facts if not fact.large]
        if (key := f"{attempts}{''.join(fact.text for fact in facts)}") not in self.answers:
            self.answers[key] = self._ask(facts, attempts)[0]
        return self.answers[key]

    def example(self, facts: Sequence[Fact]) -> dict[int, Fraction] | None:
        """A value for each variable, to 30 digits if it is irrational."""
        if any(fact.large for fact in facts):
            return None
        variables = sorted({k for fact in facts for k in fact.variables})
        possible, solver = self._ask(facts, 2)
        for k in variables:  # a question that is too hard gets easier with each variable that is fixed
            for value in GUESSES if possible is None else ():
                narrowed = [*facts, Fact(f"(= x{k} {value})", frozenset([k]))]
                if (found := self._ask(narrowed, 1))[0] is not False:
                    facts, (possible, solver) = narrowed, found
                    break
        if not possible:
            return None
        model, values = solver.model(), {}
        for k in variables:
            value = model.eval(z3.Real(f"x{k}", self.context), model_completion=True)
            values[k] = (value.approx(30) if z3.is_algebraic_value(value) else value).as_fraction()
        return values

    def _ask(self, facts: Sequence[Fact], attempts: int) -> tuple[bool | None, z3.Solver]:
        variables = sorted({k for fact in facts for k in fact.variables})
        script = [f"(declare-const x{k} Real)" for k in variables] + [f"(assert {f.text})" for f in facts]
        for tactic, rlimit in ATTEMPTS[:attempts]:
            solver = z3.Tactic(tactic, self.context).solver()
            solver.set("rlimit", rlimit)
            solver.from_string("".join(script))
            if (answer := solver.check()) != z3.unknown:
                return answer == z3.sat, solver
        return None, solver
