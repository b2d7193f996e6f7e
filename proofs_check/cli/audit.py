"""bwk-ref audit"""

from __future__ import annotations

import argparse
from dataclasses import asdict

from proofs_check import files
from proofs_check.cli import columns, junit, options
from proofs_check.framework.verdict import Verdict
from proofs_check.report.model import Block, Formula, Report, Table, Text


def _pair(text: str) -> tuple[str, str]:
    of, _, column = text.partition("=")
    if not of or not column:
        raise argparse.ArgumentTypeError(f"expected two columns, such as usd=usd_so_far, not {text!r}")
    return of, column


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("log", metavar="LOG", help="a file, or -, with one row for each round of one run")
    columns.add_arguments(parser)
    add("--horizon", type=options.whole, metavar="T", help="the rounds that the run should have lasted")
    add("--stop", choices=["strict", "overdraw"], help="the run's stopping rule; default never overspend")
    add("--null", default="null", metavar="ARM", help="the null arm's name; default null")
    for option, text in (
        ("--total", "a cost's or the reward's sum so far"),
        ("--remaining", "a budget's rest"),
    ):
        add(option, type=_pair, nargs="+", action="extend", default=[], metavar="COL=COL", help=text)
    add("--probabilities", metavar="PREFIX", help="of the columns PREFIX_ARM, or the played arm's column")
    add("--first-arm", type=int, default=0, metavar="N", help="the arm of a list's first entry; default 0")
    add(
        "--rounded-to",
        type=columns.not_negative,
        metavar="STEP",
        help="such as 0.01, or 0 if numbers are exact",
    )
    add("--table", metavar="TABLE", help="every arm's outcome in every round of this run")
    add("--claim", choices=["competitive", "no-regret"], help="judge the regret; no-regret with --bound")
    add("--bound", type=columns.not_negative, metavar="REWARD", help="your own allowance for that claim")
    add(
        "--opt",
        type=columns.not_negative,
        metavar="REWARD",
        help="the optimum that your code reports for the table",
    )
    add("--skip", nargs="+", action="extend", default=[], metavar="ID", help="leave out these checks")
    options.add_outputs(parser)
    add("--junit", metavar="FILE", help="write the results as JUnit XML")


def main(args: argparse.Namespace) -> int:
    from proofs_check.audit import Settings, audit

    provenance, title = options.announce(args), f"Audit of {args.log}"
    same = "stop horizon max_reward preview null probabilities first_arm rounded_to claim bound opt".split()  # noqa: SIM905
    settings = Settings(
        columns.given(args),
        max_cost=columns.by_name(args.max_cost, "--max-cost"),
        totals=dict(args.total),
        remaining=dict(args.remaining),
        **{name: getattr(args, name) for name in same},
    )
    verdict, notes = audit(args.log, settings, args.table, args.skip)
    if args.junit:
        files.write(args.junit, junit.render(verdict, title))
    data = {"ok": verdict.ok, "results": [asdict(result) for result in verdict], "notes": notes}
    blocks = [*(Text(note, verbatim=True) for note in notes), *_blocks(verdict)]
    options.deliver(Report(title, provenance, blocks, data), args)
    return verdict.status


def _blocks(verdict: Verdict) -> list[Block]:
    """What could not be checked is listed last, with what it needs."""
    made = tuple(result for result in verdict if result.outcome != "skipped")
    skipped = [[result.id, result.detail] for result in verdict if result.outcome == "skipped"]
    return [
        *Verdict(made, verdict.seed, verdict.profile).blocks(),
        *(
            Text(f"{r.id}: {r.statement}", verbatim=True)
            for r in made
            if r.id == "audit.regret" and r.outcome == "holds"
        ),
        *([Table("skipped", "", ["not checked", "why"], skipped)] if skipped else []),
        *(Formula(result.statement, title=result.id, outcome=result.outcome) for result in made),
    ]
