"""The bwk-ref command. A subcommand is a module with `add_arguments(parser)` and `main(args) -> status`."""

import argparse
import contextlib
import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence

from proofs_check.cli import process

COMMANDS = {
    "verify": "check the theorems, or the claims in your own file",
    "check": "look for a fault in your own policy or learner",
    "run": "compare algorithms on a table of rewards and costs",
    "audit": "check the log of a policy written in any language",
    "scoreboard": "compare every algorithm, and yours, on the frozen suite",
    "sweep": "vary the horizon, the budget or any parameter, for a paper's figures",
    "reproduce": "rerun the experiments of Bandits with Knapsacks and Predictions",
}
STATUSES = "exit status: 0 holds, 1 violated, 2 bad input, 3 not established"
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with (
        contextlib.redirect_stdout(process.Output(sys.stdout)),
        contextlib.redirect_stderr(process.Output(sys.stderr)),
    ):
        users_code = words[:1] in (["check"], ["verify"]) or any(".py" in word for word in words)
        if argv is None and users_code and hasattr(os, "fork"):
            return process.supervised(lambda: _status(words))
        return _status(words)


def _status(words: list[str]) -> int:
    try:
        return _dispatch(words)
    except KeyboardInterrupt:
        print("bwk-ref: interrupted", file=sys.stderr)
        return INTERRUPTED
    except Exception as error:
        from bwk_ref import InputError, PolicyError
        from proofs_check.report.terminal import printable

        if not isinstance(error, (InputError, PolicyError)):
            traceback.print_exc()
        print(f"bwk-ref: error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1 if isinstance(error, PolicyError) else 3


def _dispatch(words: list[str]) -> int:
    description = "Reference Bandits with Knapsacks algorithms, and checks of their theorems."
    parser = argparse.ArgumentParser(prog="bwk-ref", description=description, epilog=STATUSES)
    parser.add_argument("--version", action="store_true", help="print the version")
    subparsers = parser.add_subparsers(dest="subcommand", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, epilog=STATUSES)
        if words[:1] == [name]:  # only the chosen command is imported
            command = importlib.import_module(f"{__name__}.{name}")
            command.add_arguments(subparser)
    args = parser.parse_args(words)
    if args.version:
        print("bwk-ref", importlib.import_module("bwk_ref").__version__)
        return 0
    if args.subcommand is None:
        parser.error(f"choose a command: {', '.join(COMMANDS)}")
    from proofs_check.cli import options
    from proofs_check.report.terminal import command_line

    args.command_line = command_line(["bwk-ref", *words])
    options.check_outputs(args)
    with options.backend(args):
        try:
            status: int = command.main(args)
        except SystemExit as error:
            raise RuntimeError(f"exit({error.code!r}) was called before the report") from error
    return status
