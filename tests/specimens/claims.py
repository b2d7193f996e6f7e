"""A user's file with a true claim and a false one. The stored counterexample refutes the false one."""

import bwk_ref as bwk
from proofs_check import Claim, Inequality, halve


def spends(share, rng, horizon):
    instance = bwk.Bernoulli([1.0], [[0.9]], budget=horizon / 2, horizon=horizon)
    return Inequality(bwk.run(bwk.Fixed([1, 0]), instance, rng).spent[0], share * horizon)


options = {"cases": [{"horizon": 256}], "shrink": halve()}
CLAIMS = [
    Claim("true", "spend ≤ T/2", spends, subject=0.5, control=0.4, **options),
    Claim("false", "spend ≤ T/4", spends, subject=0.25, control=0.9, **options),
]
