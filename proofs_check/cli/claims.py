"""What `verify` and `check` share: choosing claims, progress, saving and replaying counterexamples."""

import argparse
import itertools
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

from proofs_check import files
from proofs_check.cli import junit, options, verdicts
from proofs_check.framework import counterexamples, suite
from proofs_check.framework.claim import Claim
from proofs_check.framework.verdict import Result, Verdict
from proofs_check.report import terminal
from proofs_check.report.model import Block

BRIEF = 20
"""Brief progress has a line for each failure, and one for so many claims."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--profile", choices=["quick", "thorough"], default="quick")
    for name, text in (("select", "run only"), ("skip", "leave out"), ("xfail", "expect to fail")):
        add(f"--{name}", metavar="ID", help=f"{text}: ids or their prefixes", **options.MANY)
    add("--list", action="store_true", help="print the ids and statements, and run nothing")
    add("--replay", metavar="FILE", help="evaluate a saved counterexample again")
    add(
        "--save", default="counterexamples", metavar="FOLDER", help="for counterexamples; default %(default)s"
    )
    options.add_seed_and_workers(parser)
    options.add_outputs(parser)
    add("--junit", metavar="FILE", help="write the results as JUnit XML")


def judge(
    title: str,
    claims: Sequence[Claim],
    command: list[str],
    args: argparse.Namespace,
    note: str = "",
    opening: Callable[[Verdict], list[Block]] | None = None,
) -> int:
    """Check the claims and report. `command` is what rebuilds them, for the line that replays.

    `opening` gives a summary to print in place of one row a claim. Progress is then brief too.
    """
    if args.list:
        chosen = suite.matching(claims, args.select or "*")
        print(terminal.printable("\n".join(f"{c.id}: {c.statement}" for c in claims if c.id in chosen)))
        return 0
    controls = getattr(args, "controls", False)
    provenance, done = options.announce(args), itertools.count(1)

    def progress(result: Result, total: int) -> None:
        count = next(done)
        if not opening or result.outcome != "holds" or count % BRIEF == 0:
            line = f"[{count}/{total}] {result.id}: {result.outcome} ({result.seconds:.1f} s)"
            print(terminal.printable(line), file=sys.stderr, flush=True)

    if args.replay:
        verdict = counterexamples.replay(args.replay, claims)
    else:
        asked = {key: getattr(args, key) for key in ("seed", "profile", "select", "skip", "xfail")}
        verdict = suite.verify(claims, controls=controls, progress=progress, contain=True, **asked)
        verdict = counterexamples.save(replace(verdict, note=note), args.save, command)
    if args.junit:
        files.write(args.junit, junit.render(verdict, title))
    figures = options.wants_figures(args) and not controls
    summary = opening(verdict) if opening else []
    options.deliver(verdicts.report(title, verdict, claims, provenance, figures, summary), args)
    return verdict.status
