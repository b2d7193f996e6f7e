"""bwk-ref run"""

from __future__ import annotations

import argparse
import dataclasses
import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

import bwk_ref as bwk
from bwk_ref import InputError
from bwk_ref.catalog import Entry
from bwk_ref.model import Array, validation
from proofs_check import user_code
from proofs_check.cli import columns, options
from proofs_check.experiments.entries import own_entry, takes_pi
from proofs_check.report.terminal import printable

if TYPE_CHECKING:
    from proofs_check.tables import Outcomes

EXAMPLE_HORIZON = 100_000
EFFORT, USERS_EFFORT = 10**7, 10**5
"""By default each algorithm meets about this many rewards and costs; a user's policy, this many rounds."""
FEWEST, MOST = 5, 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "table", nargs="?", metavar="TABLE", help="CSV, JSON, Parquet, Excel, .npz or -; default an example"
    )
    columns.add_arguments(parser)
    parser.add_argument(
        "--horizon", type=options.whole, metavar="T", help="draw this many rounds; default the table in order"
    )
    parser.add_argument(
        "--algorithm",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"your FILE.py:NAME, or all, default, {', '.join(bwk.ALGORITHMS)}",
    )
    parser.add_argument(
        "--prediction",
        nargs="+",
        action="extend",
        metavar="ARM=P",
        help="the mixture given to the advised algorithms; default the benchmark's own",
    )
    parser.add_argument("--pi", type=float, help="their trust in it; default 0.5")
    parser.add_argument("--stop", choices=["strict", "overdraw"], default="strict", help="default strict")
    parser.add_argument("--norm", type=float, default=math.inf, metavar="P", help="for an ℓ_p budget")
    parser.add_argument(
        "--replicas",
        type=options.whole,
        metavar="N",
        help=f"default {FEWEST} to {MOST}, by the size of a run",
    )
    options.add_seed_and_workers(parser)
    options.add_outputs(parser)


def main(args: argparse.Namespace) -> int:
    from proofs_check.tables import report

    (entries, trusting), provenance = _entries(args), options.announce(args)
    table, horizon = _table(args)
    max_cost = columns.by_name(args.max_cost, "--max-cost")
    instance = table.instance(horizon, args.stop, args.max_reward, max_cost, args.norm, args.preview)
    prediction = args.prediction and _prediction(args.prediction, instance.arm_names)
    best = bwk.benchmark(instance)
    advice = dataclasses.replace(best, mixture=prediction) if args.prediction else best
    policies = {name: entry.build(advice) for name, entry in entries.items()}
    if args.pi is not None:
        _with_trust(policies, entries, trusting, args.pi)

    replicas = args.replicas or _replicas(instance, any(name not in bwk.ALGORITHMS for name in entries))
    rivals, left_out = {}, {}
    for k, (name, policy) in enumerate(policies.items(), 1):
        print(printable(f"[{k}/{len(policies)}] {name}"), file=sys.stderr, flush=True)
        try:
            runs = bwk.simulate(policy, instance, replicas, args.seed, points=50)
        except (InputError, bwk.PolicyError) as error:
            if name in (args.algorithm or ()) or isinstance(error, bwk.PolicyError):
                raise type(error)(f"{name}: {error}") from error
            left_out[name] = str(error)
        else:
            rivals[name] = report.Rival(entries[name], policy, runs)
    if not rivals:
        raise InputError("; ".join(f"{name}: {cause}" for name, cause in left_out.items()))
    trust = {name: args.pi for name in rivals if name in trusting and args.pi is not None}
    comparison = report.Comparison(table, bool(horizon), best, advice, rivals, left_out, trust)
    options.deliver(comparison.report(provenance, options.wants_figures(args)), args)
    return 0


def _table(args: argparse.Namespace) -> tuple[Outcomes, int | None]:
    from proofs_check.tables import names, outcomes, read_table

    if args.table is None:
        for option in ("round", "reward", "context", "refill", "at_least", "roi"):
            if getattr(args, option):
                raise InputError(f"--{option.replace('_', '-')} names columns, but no TABLE is given")
        table = outcomes.example(horizon := args.horizon or EXAMPLE_HORIZON)
        for name, total in columns.given(args).budget.items() if args.budget else ():
            table.budget[names.find(name, table.resources, "the built-in example", "cost")] = total
        return table, horizon
    return read_table(args.table, columns.given(args), sequence=not args.horizon), args.horizon


def _entries(args: argparse.Namespace) -> tuple[dict[str, Entry], set[str]]:
    """With advice and no names, the advised join the default ones. Also the user's own that take π."""
    if args.pi is not None:
        validation.between(args.pi, "--pi", 0, 1, closed=True)
    advice = bool(args.prediction) or args.pi is not None
    entries, trusting = {}, set()
    model = {"contexts": args.context, "preview": args.preview, "refills": args.refill}
    model["soft"] = args.at_least or args.roi
    for name in args.algorithm or ["default"]:
        if name in ("all", "default"):
            for known, entry in bwk.ALGORITHMS.items():
                usual = entry.default or any(model[feature] for feature in entry.made_for)
                if name == "all" or usual or (advice and entry.advised and not args.algorithm):
                    entries[known] = entry
        elif name in bwk.ALGORITHMS:
            entries[name] = bwk.ALGORITHMS[name]
        elif ":" in name or name.endswith(".py"):
            entries[name] = own_entry(factory := user_code.load_object(name), args.pi)
            trusting |= {name} if takes_pi(factory) else set()
        else:
            raise InputError(
                f"no algorithm is named {name!r}; give FILE.py:NAME or {', '.join(bwk.ALGORITHMS)}"
            )
    if args.prediction and not any(entry.advised for entry in entries.values()):
        advised = ", ".join(name for name, entry in bwk.ALGORITHMS.items() if entry.advised)
        raise InputError(f"none of these algorithms takes --prediction; those that do are {advised}")
    return entries, trusting


def _prediction(words: list[str], arms: tuple[str, ...]) -> Array:
    """ARM=P for the arms that it plays, or one probability for each arm in order, with or without null."""
    from proofs_check.tables import names

    named, p = "=" in words[0], np.zeros(len(arms))
    if not named or (len(words) == 1 and words[0].count("=") > 1):
        words = ",".join(words).split(",")
    if not named and len(words) not in (len(arms) - 1, len(arms)):
        raise InputError(f"--prediction has {len(words)} probabilities for the arms {names.listed(arms)}")
    for k, word in enumerate(words):
        arm, _, number = word.rpartition("=")
        try:
            chance = float(number)
        except ValueError:
            raise InputError(f"--prediction takes ARM=PROBABILITY, not {word!r}") from None
        if not 0 <= chance <= 1:
            raise InputError(f"--prediction is not a distribution: {word!r} is not between 0 and 1")
        p[names.find(arm, arms, "--prediction: the table", "arm") if named else k] += chance
    return validation.distribution(p, "--prediction (null is an arm too)")


def _with_trust(policies: dict[str, Any], entries: dict[str, Entry], given: set[str], pi: float) -> None:
    """Sets π in each configuration that has one. The names in `given` are those that have it by now."""
    for name, policy in policies.items():
        if dataclasses.is_dataclass(type(policy)) and hasattr(policy, "pi"):
            policies[name] = dataclasses.replace(policy, pi=pi)
            given.add(name)
        elif name not in {*bwk.ALGORITHMS, *given} and entries[name].advised:
            raise InputError(f"--pi cannot reach {name}: give it a parameter named pi, after the mixture")
    if not given:
        advised = "augmented-bandit, or your own with a parameter named pi"
        raise InputError(f"none of these algorithms takes --pi; try {advised}")


def _replicas(instance: bwk.Instance, interpreted: bool) -> int:
    problem = instance.problem
    rounds = USERS_EFFORT if interpreted else EFFORT / (problem.n_arms + problem.n_resources)
    return min(max(round(rounds / problem.horizon), FEWEST), MOST)
