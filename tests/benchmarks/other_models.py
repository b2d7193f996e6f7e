"""The oracle against the zoo of the other models, and against the reference's own algorithms.

    python tests/benchmarks/other_models.py faulty|right|competitive [NAME ...] [--seeds N]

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
from zoo import other_models as zoo

TEXTBOOK = {"preview": bwk.DualDescent(), "drift": bwk.SlidingWindow()}
RIGHT = {
    f"{model}:{getattr(policy, '__name__', type(policy).__name__)}": (policy, model, "no-regret", "no-regret")
    for model, own in zoo.RIGHT.items()
    for policy in (*own, TEXTBOOK.get(model, bwk.LagrangeCBwLC()), bwk.recommended.default)
}
FAULTY = {
    name: (policy, key.split(".")[0], "no-regret", f"no-regret.{key}")
    for name, (policy, key) in zoo.FAULTY.items()
}
IN_MEAN = {
    name: (policy, None, "competitive", "competitive")
    for name, policy in {
        "exp3": bwk.LagrangeBwK(bwk.Exp3()),
        "tsallis": bwk.LagrangeBwK(bwk.TsallisINF()),
        "adversarial": bwk.recommended.adversarial,
    }.items()
}


def main():
    groups = {"faulty": FAULTY, "right": RIGHT, "competitive": IN_MEAN}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("group", choices=groups)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    args = parser.parse_args()
    group, status, wrong = groups[args.group], int(args.group == "faulty"), False
    for name in args.names or group:
        (policy, model, claim, select), began = group[name], time.process_time()
        options = {"model": model, "select": select, "engine": "numba", "longest": 16_384_000, "workers": 1}
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        verdicts = [proofs_check.check(policy, claim, seed=seed, **options) for seed in seeds]
        right = sum(verdict.status == status for verdict in verdicts)
        odd = [(v.seed, r) for v in verdicts if v.status != status for r in v if r.outcome != "holds"]
        print(
            f"{name}: {right}/{args.seeds} {'refuted' if status else 'passed'};",
            dict(Counter(f"{r.id} {r.outcome}" for _, r in odd)),
            f"{time.process_time() - began:.0f} CPU s",
            *(f"\n  seed {seed}: {r.detail[:300]}" for seed, r in odd[:2]),
            flush=True,
        )
        wrong |= right < args.seeds
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
