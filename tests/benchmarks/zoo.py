"""The oracle against the zoo: every faulty policy must be refuted, and no right one.

    python tests/benchmarks/zoo.py faulty [NAME ...] [--seeds N] [--all-checks]
    python tests/benchmarks/zoo.py right [NAME ...] [--seeds N]
    python tests/benchmarks/zoo.py built-in [NAME ...] [--seeds N]

It prints a line for each policy, and exits with 1 if a verdict is wrong.
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

import bwk_ref as bwk
import proofs_check

sys.path.insert(0, str(Path(__file__).parents[1]))
from zoo import BOTH, FAULTY, RIGHT, Specimen


def advised(algorithm, pi, **options):
    def policy(problem, rng, prediction):
        return algorithm(prediction, pi, **options)(problem, rng)

    return Specimen(policy, f"augmented={pi}", compiles=False)


def named(name, claims):
    return Specimen(bwk.ALGORITHMS[name].build(None), claims, compiles=False)


BUILT_IN = {
    **{name: named(name, BOTH) for name in ("lagrange", "lagrange-ix", "lagrange-full")},
    **{name: named(name, BOTH) for name in ("recommended-adversarial", "recommended-full")},
    **{
        name: named(name, "no-regret")
        for name in ("recommended-stochastic", "primal-dual", "ucb-bwk", "thompson")
    },
    "lagrange-exp3": Specimen(bwk.LagrangeBwK(bwk.Exp3(), bwk.AdaHedge()), BOTH, compiles=False),
    "lagrange-tsallis": Specimen(
        bwk.LagrangeBwK(bwk.TsallisINF(), bwk.GradientDescent()), BOTH, compiles=False
    ),
    **{f"augmented-bandit-{pi}": advised(bwk.AugmentedBandit, pi) for pi in (0.1, 0.5, 0.9)},
    "augmented-full": advised(bwk.AugmentedFull, 0.5),
    "augmented-split": advised(bwk.AugmentedFull, 0.5, budgets="split"),
    **{
        f"{role}:{type(learner).__name__}": Specimen(learner, role, compiles=False)
        for role, learners in {
            "dual": (bwk.Hedge(), bwk.AdaHedge(), bwk.GradientDescent()),
            "primal": (bwk.Hedge(), bwk.Exp3(), bwk.Exp3IX(), bwk.Exp3P(), bwk.TsallisINF()),
        }.items()
        for learner in learners
    },
}


def verdict(specimen, seed, select=()):
    options = {"engine": "numba" if specimen.compiles else "auto", "timeout": 5, "workers": 1}
    return proofs_check.check(
        specimen.policy,
        *specimen.claims.split(),
        seed=seed,
        profile=specimen.profile,
        select=select,
        **options,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("group", choices=["faulty", "right", "built-in"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--all-checks", action="store_true", help="not only the check known to catch a fault")
    parser.add_argument("--select", nargs="+", default=(), metavar="ID", help="only these checks")
    args = parser.parse_args()
    group, wrong = {"faulty": FAULTY, "right": RIGHT, "built-in": BUILT_IN}[args.group], False
    for name in args.names or group:
        specimen, began = group[name], time.process_time()
        select = args.select or (() if args.all_checks else specimen.caught_by) or ()
        verdicts = [verdict(specimen, args.first_seed + k, select) for k in range(args.seeds)]
        results = [result for verdict in verdicts for result in verdict]
        as_expected = sum(v.status == (1 if specimen.caught_by else 0) for v in verdicts)
        others = Counter(f"{r.id} {r.outcome}" for r in results if r.outcome != "holds")
        tightest = max((r for r in results if r.tightest), key=lambda r: r.tightest.closeness, default=None)
        expected = "refuted" if specimen.caught_by else "passed"
        print(
            f"{name}: {as_expected}/{args.seeds} {expected}; {dict(others)};",
            f"tightest {tightest.tightest.closeness:.0%} in {tightest.id};" if tightest else "",
            f"{time.process_time() - began:.0f} CPU s",
            *{r.detail[:300] for r in results if r.outcome == "error"},
            flush=True,
        )
        wrong |= as_expected < args.seeds
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
