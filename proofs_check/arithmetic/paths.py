"""Runs a proof on unknowns, once for each way in which its comparisons can turn out."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from proofs_check.arithmetic import shipped
from proofs_check.arithmetic.reals import (
    ANY,
    NEGATIVE,
    PATH,
    POSITIVE,
    RING,
    ZERO,
    Polynomial,
    Real,
    Signs,
    powers,
    product,
    quotient,
)
from proofs_check.arithmetic.solver import Fact, Solver, condition
from proofs_check.arithmetic.world import Excluded, Failure, World
from proofs_check.framework.claim import Inconclusive

MAX_PATHS, MAX_STEPS = 2_000, 500


class Unproved(Exception):
    """`values` may refute it. They surely do if `certain`: Z3 knows only some of the laws of exp and log."""

    def __init__(self, label: str, values: dict[str, Any], certain: bool) -> None:
        self.label, self.values, self.certain = label, values, certain


def explore(proof: Callable[[World], None]) -> set[str]:
    """The labels of the statements that were reached. Each holds on every path, or this raises Unproved."""
    solver, reached = Solver(), set[str]()
    pending: list[list[tuple[int, bool]]] = [[]]
    for _ in range(MAX_PATHS):
        token = PATH.set(path := Path(solver, pending.pop(), pending))
        try:
            proof(path)
        except Excluded:
            pass
        except Exception as error:
            if solver.possible(path.facts) is not False:  # or else no input takes this path
                raise path.unproved(error) from error
        finally:
            PATH.reset(token)
        reached |= path.labels
        if not pending:
            return reached
    raise Unproved(f"there are over {MAX_PATHS} paths", {}, certain=False)


class Path(World):
    """Repeats the decisions of `script`. At each new one it leaves the other outcomes in `pending`."""

    np, math = shipped.NUMPY, shipped.MATH

    def __init__(self, solver: Solver, script: list[tuple[int, bool]], pending: list[Any]) -> None:
        super().__init__()
        self.solver, self.script, self.pending = solver, script, pending
        self.taken: list[tuple[int, bool]] = []  # each outcome, and whether there was another
        self.facts: list[Fact] = []
        self.signs: dict[Polynomial, Signs] = {}  # what is known of some monic polynomials
        self.divisors: list[Polynomial] = []
        self.inputs: dict[int, str] = {}
        self.counts: set[int] = set()
        self.calls: dict[int, tuple[str | int, Real]] = {}  # exp, log or a root's order, and its argument
        self.rounds = 0

    # What a proof asks for

    def shipped(self, definition: Any) -> Any:
        return getattr(shipped.module(definition.__module__), definition.__name__)

    def unknown(self, name: str, low: Any, high: Any, whole: bool) -> Any:
        k, x = self.variable()
        self.inputs[k] = name
        self.counts |= {k} if whole else set()
        for slack in (x - low, high - x):
            if isinstance(slack, Real):
                self.learn(self.numerator(slack), POSITIVE | ZERO)
        if isinstance(low, int) and low > 0:
            self.learn(x.top, POSITIVE, implied=True)
        return x

    def positive(self, name: str, high: Any = float("inf")) -> Any:
        x = self.real(name, 0, high)
        self.learn(x.top, POSITIVE)
        return x

    def choose(self, name: str, options: int) -> int:
        return self.branch(lambda: range(options))[0]

    def check(self, a: Any, b: Any, label: str, equal: bool, hints: Any = ()) -> None:
        if not isinstance(gap := Real(b) - Real(a), Real):
            return self.true(gap > 0 and not equal, label)
        polynomial, signs = self.numerator(gap), ZERO if equal else POSITIVE | ZERO
        if len(self.taken) >= len(self.script):  # or else an earlier path has come this way
            parts = (
                [*(x for pair in hints for x in pair), gap - sum(x * y for x, y in hints)] if hints else []
            )
            hinted = bool(parts) and all(self.follows(self.numerator(Real(x)), signs) for x in parts)
            if not hinted and not self.follows(polynomial, signs):
                self.facts.append(condition(polynomial, ANY - signs))
                raise Failure(label)
        self.learn(polynomial, signs, implied=True)

    def follows(self, polynomial: Polynomial, signs: Signs) -> bool:
        if self.evident(polynomial) <= signs:
            return True
        denial, possible = condition(polynomial, ANY - signs), self.solver.possible
        return (
            possible(self.relevant(denial, near=True), 1) is False or possible(self.relevant(denial)) is False
        )

    def grant(self, slack: Any, label: str) -> None:
        self.learn(self.numerator(Real(slack)), POSITIVE | ZERO, implied=True)

    def unproved(self, error: Exception) -> Unproved:
        found = self.solver.example(self.facts)
        point = found or {}
        values = self.values | {name: point.get(k, Fraction(0)) for k, name in self.inputs.items()}
        certain = (
            found is not None
            and isinstance(error, (Failure, ZeroDivisionError))
            and not any(function in ("exp", "log") for function, _ in self.calls.values())
            and all(point.get(k, 0) % 1 == 0 for k in self.counts)
        )
        label = str(error) if isinstance(error, (Failure, Inconclusive)) else repr(error)
        return Unproved(label, values if found is not None else {}, certain)

    # What a number asks for

    def decide(self, x: Real, signs: Signs) -> bool:
        """Whether x has one of these signs. An outcome that Z3 cannot rule out is followed."""
        polynomial = self.numerator(x)
        if (possible := self.evident(polynomial)) <= signs or not possible & signs:
            return possible <= signs
        sides = possible - signs, possible & signs

        def outcomes() -> Sequence[int]:
            for side in (0, 1):
                if self.solver.possible(self.relevant(condition(polynomial, sides[side])), 2) is False:
                    return [1 - side]
            return [0, 1]

        side, forked = self.branch(outcomes)
        self.learn(polynomial, sides[side], implied=not forked)
        return bool(side)

    def factors(self, divisor: Polynomial) -> tuple[Any, Counter[Polynomial]]:
        """A constant and positive factors. Z3 never sees a division, which it would let be by zero."""
        found = Counter[Polynomial]()
        for factor in [*self.divisors, *(RING.gens[k] for k, _ in powers(max(divisor)))]:
            while (rest := quotient(divisor, factor)) is not None:
                divisor, found[factor] = rest, found[factor] + 1
        if not divisor.is_ground:
            found[divisor.monic()] += 1
        constant, positive = divisor.LC, Counter[Polynomial]()
        for factor, count in found.items():
            if not Real.of(factor).has(POSITIVE):
                if Real.of(factor).has(ZERO):
                    raise ZeroDivisionError("division by zero")
                factor, constant = -factor, constant * (-1) ** count
            positive[factor] += count
            self.divisors += [] if factor in self.divisors else [factor]
        return constant, positive

    def is_whole(self, x: Real) -> bool:
        return not x.bottom and all(
            c.denominator == 1 and all(k in self.counts for k, _ in powers(m)) for m, c in x.top.items()
        )

    def root(self, x: Real, order: int) -> Real:
        k, y, new = self.call(order, x)
        if new:
            self.learn(y.top, POSITIVE)
            self.facts.append(condition((y**order - x).top, ZERO)._replace(about=frozenset([k])))
        return y

    def log(self, x: Real) -> Real:
        """ln x has the sign of x − 1, and ln x − ln z that of x − z."""
        others = [(self.symbol(k), z) for k, (function, z) in self.calls.items() if function == "log"]
        k, y, new = self.call("log", x)
        for log_z, z in [(Real(0), Real(1)), *others] if new else ():
            self.same_sign(y - log_z, x - z, {k})
        return y

    def exp(self, x: Real) -> Any:
        """exp(a + b) = exp a · exp b > 0, exp(ln a) = a, and exp x − 1 has the sign of x."""
        y, (whole, rest) = Real(1), x.top.div(product(x.bottom))
        terms = [(term, bottom) for top, bottom in ((whole, None), (rest, x.bottom)) for term in top.terms()]
        for (monomial, c), bottom in terms:
            times = c.numerator if c.denominator == 1 else 1 if c > 0 else -1
            term = Real.of(RING({monomial: c / times}), bottom).cancelled()
            logs = [z for k, (f, z) in self.calls.items() if f == "log" and not (term - self.symbol(k)).top]
            if not logs:
                self.learn((power := self.call("exp", term)[1]).top, POSITIVE)
            y *= (logs[0] if logs else power) ** times
        self.same_sign(y - 1, x, condition((y - 1).top, ZERO).variables & self.calls.keys())
        return y

    def again(self, variables: dict[str, Any]) -> None:
        """A `while` loop is about to repeat."""
        if self.on_repeat:
            self.on_repeat(variables)
            raise Excluded
        self.rounds += 1
        if self.rounds > MAX_STEPS:
            raise Inconclusive("a loop does not end")

    # The bookkeeping

    def branch(self, outcomes: Callable[[], Sequence[int]]) -> tuple[int, bool]:
        if (step := len(self.taken)) > MAX_STEPS:
            raise Inconclusive(f"a path makes over {MAX_STEPS} comparisons")
        if step < len(self.script):
            self.taken.append(self.script[step])
        else:
            first, *others = outcomes()
            self.pending += [[*self.taken, (other, True)] for other in others]
            self.taken.append((first, bool(others)))
        return self.taken[-1]

    def symbol(self, k: int) -> Real:
        return Real.of(RING.gens[k])

    def variable(self) -> tuple[int, Real]:
        if (k := len(self.inputs) + len(self.calls)) == RING.ngens:
            raise Inconclusive(f"a path needs over {k} variables")
        return k, self.symbol(k)

    def call(self, function: str | int, x: Real) -> tuple[int, Real, bool]:
        """The variable that stands for function(x), and whether it is new."""
        for k, (other, z) in self.calls.items():
            if other == function and not self.numerator(x - z):
                return k, self.symbol(k), False
        k, y = self.variable()
        self.calls[k] = function, x
        return k, y, True

    def numerator(self, x: Real) -> Polynomial:
        """A polynomial with the sign of x, in which no root is raised to its order."""
        top: Polynomial = x.cancelled().top
        for k, (order, z) in reversed(self.calls.items()):
            if isinstance(order, int) and any(monomial[k] >= order for monomial in top):
                parts: dict[int, Polynomial] = {}
                for m, c in top.items():
                    part: Polynomial = parts.setdefault(m[k] // order, RING.zero)
                    part[(*m[:k], m[k] % order, *m[k + 1 :])] = c
                top = sum((Real.of(part) * z**e for e, part in parts.items()), Real(0)).cancelled().top
        if len(top) > 1:
            shared = powers(functools.reduce(RING.monomial_gcd, top))
            for k, e in shared:
                top = quotient(top, RING.gens[k] ** e) if self.signs.get(RING.gens[k]) == POSITIVE else top
        return top

    def evident(self, polynomial: Polynomial) -> Signs:
        """The signs that it can have, going by its terms and by what was learnt of it."""
        if not polynomial:
            return ZERO
        way, strict = 1 if polynomial.LC > 0 else -1, False
        learnt = frozenset(way * sign for sign in self.signs.get(polynomial.monic(), ANY))
        for monomial, c in polynomial.items():
            each = [self.signs.get(RING.gens[k], ANY) for k, _ in powers(monomial)]
            if c * way < 0 or any(signs & NEGATIVE for signs in each):
                return learnt
            strict |= all(signs == POSITIVE for signs in each)
        return learnt & frozenset([way] if strict else [way, 0])

    def learn(self, polynomial: Polynomial, signs: Signs, implied: bool = False) -> None:
        if not implied and (fact := condition(polynomial, signs)) not in self.facts:
            self.facts.append(fact)
        if polynomial:
            way, key = 1 if polynomial.LC > 0 else -1, polynomial.monic()
            self.signs[key] = self.signs.get(key, ANY) & {way * sign for sign in signs}

    def same_sign(self, a: Real, b: Real, about: Any) -> None:
        sides = [condition(self.numerator(x), signs) for signs in (POSITIVE, NEGATIVE) for x in (a, b)]
        text = "(and (= {} {}) (= {} {}))".format(*(side.text for side in sides))
        variables, large = sides[0].variables | sides[1].variables, sides[0].large or sides[1].large
        if (fact := Fact(text, variables, frozenset(about), large)) not in self.facts:
            self.facts.append(fact)

    def relevant(self, question: Fact, near: bool = False) -> list[Fact]:
        """It and the facts that are linked to it; if `near`, only by the definitions of its variables."""
        variables, size = set(question.variables), -1
        while size < (size := len(variables)):
            for fact in self.facts:
                if (fact.about if near else fact.about or fact.variables) & variables:
                    variables |= fact.variables
        return [*(fact for fact in self.facts if fact.variables <= variables), question]
