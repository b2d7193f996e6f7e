"""bwk-ref check"""

import argparse
from typing import Any

from proofs_check import user_code
from proofs_check.cli import claims, options
from proofs_check.framework import progress
from proofs_check.oracle.checks import NAMES, checks, reference_named
from proofs_check.oracle.models.families import MODELS
from proofs_check.oracle.plan import planned
from proofs_check.oracle.subject import TIMEOUT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("policy", metavar="FILE.py:NAME", help="a class or a function (problem, rng) -> policy; or a learner")
    add("--claim", help=f"beyond the contract, any of: {', '.join(NAMES)}", **options.MANY)
    add("--model", help=f"check in these models, and not the classical: {', '.join(MODELS)}", **options.MANY)
    add(
        "--margin",
        type=float,
        help="the share of the reference's reward that no-worse may lose; default 0.01",
    )
    add("--violation", type=float, metavar="AMOUNT", help="what share and no-worse allow a soft constraint")
    add("--bound", metavar="FILE.py:NAME", help="your allowance: a function of the problem, or a number")
    add("--instances", metavar="FILE.py:NAME", help="your instances, in place of the built-in ones")
    add("--delta", type=float, help="the share of runs that may break the bound")
    add(
        "--same-as",
        metavar="REFERENCE",
        help="compare with a built-in, such as lagrange or Hedge, or FILE.py:NAME",
    )
    add("--engine", choices=["auto", "python", "numba"], help="python never compiles your class")
    add(
        "--longest",
        type=options.whole,
        metavar="ROUNDS",
        help="of one run; by default less for a slow policy",
    )
    add("--timeout", type=float, metavar="SECONDS", help=f"for one call of your code; default {TIMEOUT:g}")
    claims.add_arguments(parser)


def _bound(text: str) -> Any:
    try:
        return float(text)
    except ValueError:
        return user_code.load_object(text)


def main(args: argparse.Namespace) -> int:
    policy = user_code.load_object(args.policy)
    command = ["bwk-ref", "check", args.policy, *(["--claim", *args.claim] if args.claim else [])]
    readers: dict[str, Any] = {
        "bound": _bound,
        "instances": user_code.load_object,
        "same_as": reference_named,
    }
    given: dict[str, Any] = {"model": args.model}
    command += ["--model", *args.model] if args.model else []
    for key in ("bound", "instances", "delta", "margin", "violation", "same_as", "engine", "timeout"):
        if (value := getattr(args, key)) is not None:
            given[key] = readers[key](value) if key in readers else value
            command += [f"--{key.replace('_', '-')}", str(value)]
    found = checks(policy, *args.claim, **given)
    note = ""
    if not (args.list or args.replay):
        with progress.ticking("timing the policy"):
            found, note, estimate = planned(found, args.profile, args.longest, args.select, args.skip)
        for line in filter(None, (note, estimate)):
            progress.say(line)
    return claims.judge(f"Check of {args.policy}", found, command, args, note=note)
