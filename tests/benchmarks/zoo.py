"""The oracle against the zoo: every faulty policy must be refuted, and no right one.

    python tests/benchmarks/zoo.py faulty|right|built-in [NAME ...] [--seeds N] [--claim CLAIM ...]
    python tests/benchmarks/zoo.py times [NAME ...] [--workers N]

It prints a line for each policy, and exits with 1 if a verdict is wrong. A policy keeps one process for all
its seeds, so it is compiled once. `times` runs the command on gross faults, right policies and 2% faults.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import bwk_ref as bwk
from proofs_check.framework import suite
from proofs_check.framework.rates import LONGEST
from proofs_check.oracle.checks import checks
from proofs_check.oracle.plan import planned

sys.path.insert(0, str(TESTS := Path(__file__).resolve().parents[1]))
from zoo import BOTH, FAULTY, RIGHT, Specimen


def advised(algorithm, pi, **options):
    def policy(problem, rng, prediction):
        return algorithm(prediction, pi, **options)(problem, rng)

    return Specimen(policy, f"augmented={pi}")


def named(name, claims):
    return Specimen(bwk.ALGORITHMS[name].build(None), claims)


BUILT_IN = {
    **{name: named(name, BOTH) for name in ("lagrange", "lagrange-ix", "lagrange-full")},
    **{
        name: named(name, BOTH)
        for name in ("recommended-default", "recommended-adversarial", "recommended-full")
    },
    **{
        name: named(name, "no-regret")
        for name in (
            "recommended-stochastic",
            "primal-dual",
            "ucb-bwk",
            "thompson",
            "thompson-updated",
            "lagrange-cbwlc",
            "sliding-window",
        )
    },
    "lagrange-exp3": Specimen(bwk.LagrangeBwK(bwk.Exp3(), bwk.AdaHedge()), BOTH),
    "lagrange-tsallis": Specimen(bwk.LagrangeBwK(bwk.TsallisINF(), bwk.GradientDescent()), BOTH),
    **{f"augmented-bandit-{pi}": advised(bwk.AugmentedBandit, pi) for pi in (0.1, 0.5, 0.9)},
    "augmented-full": advised(bwk.AugmentedFull, 0.5),
    "augmented-split": advised(bwk.AugmentedFull, 0.5, budgets="split"),
    **{
        f"{role}:{type(learner).__name__}": Specimen(learner, role)
        for role, learners in {
            "dual": (bwk.Hedge(), bwk.AdaHedge(), bwk.GradientDescent()),
            "primal": (bwk.Hedge(), bwk.Exp3(), bwk.Exp3IX(), bwk.Exp3P(), bwk.TsallisINF()),
        }.items()
        for learner in learners
    },
}


TIMED = [  # the policy, the exit status, and the seconds allowed on two cores
    ("f.FixedPenalty", 1, 20),
    ("f.CreditsNeighbour", 1, 20),
    ("pacers.Pacer", 0, 60),
    ("pacers.EpsilonGreedy", 0, 60),
    ("pacers.Exp3P1", 0, 60),
    ("small.SafetyMargin", 1, 180),
    ("small.Jitter", 1, 180),
]


def times(names, workers):
    wrong = False
    for name, status, allowed in (each for each in TIMED if each[0] in names or not names):
        with tempfile.TemporaryDirectory() as folder:
            source = f"import sys\nsys.path.insert(0, {str(TESTS)!r})\nimport zoo\npolicy = zoo.{name}\n"
            Path(folder, "mine.py").write_text(source)
            command = ["check", "mine.py:policy", "--claim", "no-regret", "--workers", str(workers)]
            before = os.times()
            done = subprocess.run(
                [sys.executable, "-m", "proofs_check", *command], cwd=folder, capture_output=True
            )
            *_, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))
        print(
            f"{name}: exit {done.returncode}, {wall:.0f} s of {allowed} allowed, {user + system:.0f} CPU s",
            flush=True,
        )
        wrong |= done.returncode != status
    return int(wrong)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("group", choices=["faulty", "right", "built-in", "times"])
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--claim", nargs="+", help="in place of the policy's own claims")
    parser.add_argument("--all-checks", action="store_true", help="not only the check known to catch a fault")
    parser.add_argument("--select", nargs="+", default=(), metavar="ID", help="only these checks")
    parser.add_argument("--workers", type=int, default=2, help="for times")
    args = parser.parse_args()
    if args.group == "times":
        return times(args.names, args.workers)
    group, wrong = {"faulty": FAULTY, "right": RIGHT, "built-in": BUILT_IN}[args.group], False
    for name in args.names or group:
        specimen, began = group[name], time.process_time()
        select = args.select or (() if args.all_checks else specimen.caught_by) or ()
        found = checks(specimen.policy, *(args.claim or specimen.claims.split()), timeout=5)
        found = planned(
            found, specimen.profile, 4 * LONGEST
        ).claims  # the whole plan, whatever the clock says
        if not specimen.caught_by:  # a glance only orders the checks, and all of them will run
            found = [replace(claim, glance=None) for claim in found]
        verdicts = [
            suite.verify(found, seed=seed, profile=specimen.profile, select=select, workers=1)
            for seed in range(args.first_seed, args.first_seed + args.seeds)
        ]
        results = [result for verdict in verdicts for result in verdict]
        as_expected = sum(v.status == (1 if specimen.caught_by else 0) for v in verdicts)
        others = Counter(f"{r.id} {r.outcome}" for r in results if r.outcome not in ("holds", "skipped"))
        expected, seconds = "refuted" if specimen.caught_by else "passed", time.process_time() - began
        print(
            f"{name}: {as_expected}/{args.seeds} {expected}; {dict(others)}; {seconds:.0f} CPU s",
            *{r.detail[:300] for r in results if r.outcome in ("error", "inconclusive")},
            flush=True,
        )
        wrong |= as_expected < args.seeds
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
