"""bwk-ref scoreboard"""

import argparse
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bwk_ref as bwk
from proofs_check import user_code
from proofs_check.cli import options
from proofs_check.experiments.board import views
from proofs_check.experiments.board.scoreboard import REPLICAS, scoreboard
from proofs_check.framework.verdict import HOLDS
from proofs_check.frozen.instances import SUITE, select
from proofs_check.report.model import Report, Table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, text in (
        ("--policy", "FILE.py:NAME", "add your own policy"),
        ("--algorithm", "NAME", "only these built-in algorithms: names or wildcards"),
        ("--instance", "ID", "only these instances: ids, their prefixes or wildcards"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text, **options.MANY)
    parser.add_argument("--list", action="store_true", help="describe the instances and algorithms, and stop")
    add_comparison(parser, REPLICAS)


def add_comparison(parser: argparse.ArgumentParser, replicas: int) -> None:
    parser.add_argument(
        "--replicas", type=options.whole, default=replicas, metavar="N", help="default %(default)s"
    )
    parser.add_argument("--label", metavar="NAME=TEXT", help="a name for figures and LaTeX", **options.MANY)
    options.add_seed_and_workers(parser)
    options.add_outputs(parser)


def loaded(references: list[str], taken: Iterable[str]) -> dict[str, Any]:
    """Each goes by its NAME, or by FILE.py:NAME if that is taken."""
    names = {reference: reference.rpartition(":")[2] for reference in references}
    uses = Counter([*names.values(), *taken])
    return {name if uses[name] == 1 else ref: user_code.load_object(ref) for ref, name in names.items()}


def _listing(ids: list[str]) -> list[Table]:
    entries = bwk.ALGORITHMS.items()
    rows = [
        [name, entry.feedback, "yes" if entry.advised else "no", entry.summary] for name, entry in entries
    ]
    return [
        views.suite_table({id: bwk.benchmark(SUITE[id].build()) for id in ids}),
        Table("algorithms", "The algorithms", ["algorithm", "feedback", "advised", "what it is"], rows),
    ]


def main(args: argparse.Namespace) -> int:
    policies, ids = loaded(args.policy, bwk.ALGORITHMS), select(args.instance or "*", SUITE, "instance")
    provenance = options.announce(args)
    if args.list:
        options.deliver(Report("The frozen suite", provenance, _listing(ids), {"instances": ids}), args)
        return HOLDS
    found = scoreboard(
        policies,
        algorithms=args.algorithm or "*",
        instances=ids,
        replicas=args.replicas,
        seed=args.seed,
        labels=options.pairs("--label", args.label),
    )
    options.deliver(replace(found, provenance=provenance).report(), args)
    return HOLDS
