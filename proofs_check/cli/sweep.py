"""bwk-ref sweep"""

import argparse
import ast
import contextlib
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bwk_ref as bwk
from proofs_check import files
from proofs_check.cli import options, scoreboard
from proofs_check.experiments.sweep import REPLICAS, grid_of, sweep
from proofs_check.framework.verdict import HOLDS, VIOLATED
from proofs_check.report import terminal


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flag, metavar, text in (
        ("--policy", "FILE.py:NAME", "your own policies"),
        ("--instance", "ID|FILE.py:NAME", "ids of the scoreboard, ready-made instances, or your own"),
        ("--over", "NAME=V1,V2,...", "horizon, budget, rho, pi, error, or a parameter of yours"),
        ("--set", "NAME=VALUE", "another parameter: one value, or one for each of --over"),
    ):
        parser.add_argument(flag, metavar=metavar, help=text, **options.MANY)
    text = "built-in ones; by default recommended-default, or the augmented ones for pi and error"
    parser.add_argument("--algorithm", nargs="*", action="extend", metavar="NAME", help=text)
    scoreboard.add_comparison(parser, REPLICAS)


def _literal(text: str) -> Any:
    with contextlib.suppress(ValueError):
        return int(text) if text.strip().isdecimal() else float(text)
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError):
        return ast.literal_eval(text.strip())
    return text.strip()


def _values(name: str, text: str) -> list[Any]:
    """Numbers are integers if all are whole, as 1e4 is and 1.0 is not. A list is written in brackets."""
    if re.search(r"\d,0\d\d", text):
        raise bwk.InputError(f"{name}={text}: commas separate values, so write 10000 or 1e4")
    values = [_literal(part) for part in re.split(r",(?![^\[]*\])", text) if part.strip()]
    if not values:
        raise bwk.InputError(f"{name} has no value")
    if not all(type(x) in (int, float) for x in values):
        return values
    whole = all(x % 1 == 0 for x in values) and not re.search(r"\.0*\s*(,|$)", text)
    return list(map(int if whole else float, values))


def _parameters(args: argparse.Namespace) -> tuple[dict[str, list[Any]] | None, dict[str, Any]]:
    over, settings = (
        {name: _values(name, text) for name, text in options.pairs(flag, texts).items()}
        for flag, texts in (("--over", args.over), ("--set", args.set))
    )
    if len(over) > 1:
        raise bwk.InputError("--over varies one parameter; --set gives another one value, or one for each")
    _, grid = grid_of(over or None)

    def setting(name: str, values: list[Any]) -> Any:
        if len(values) == 1 or (name.endswith("prediction") and not isinstance(values[0], list)):
            return values[0] if len(values) == 1 else values
        if len(values) != len(grid):
            raise bwk.InputError(
                f"--set {name} takes one value, one for each of --over, or a list as in [1,2]"
            )
        return lambda x: values[grid.index(x)]

    return over or None, {name: setting(name, values) for name, values in settings.items()}


def _instances(references: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {
        text: text for text in references if ":" not in text and not text.endswith(".py")
    }
    for name, own in scoreboard.loaded([text for text in references if text not in found], found).items():
        if isinstance(own, list | tuple | Mapping):
            parts = own.items() if isinstance(own, Mapping) else enumerate(own)
            found |= {f"{name}.{key}": part for key, part in parts}
        else:
            found[name] = own
    return found


def _journal(args: argparse.Namespace) -> Path | None:
    """In the folder it stays. Beside a file, it lasts only until that is written."""
    if args.out:
        return Path(args.out, "finished-runs.txt")
    paths = (Path(text) for text in (args.json, args.html) if text and files.descriptor(text) is None)
    return next((Path(f"{path}.unfinished") for path in paths if path.is_file() or not path.exists()), None)


def main(args: argparse.Namespace) -> int:
    (over, settings), labels = _parameters(args), options.pairs("--label", args.label)
    policies, instances = scoreboard.loaded(args.policy, bwk.ALGORITHMS), _instances(args.instance)
    provenance, keep = options.announce(args), _journal(args)
    try:
        found = sweep(
            policies,
            instances,
            over,
            algorithms=args.algorithm,
            settings=settings,
            labels=labels,
            replicas=args.replicas,
            seed=args.seed,
            keep=keep,
        )
    except KeyboardInterrupt as interruption:
        if part := vars(interruption).get("sweep"):
            print(f"\n{terminal.render(part.report().blocks)}")
        kept = (
            f"{keep} has the finished runs: the same command resumes" if keep else "--out would let it resume"
        )
        print(f"bwk-ref: {kept}", file=sys.stderr)
        raise
    found.provenance = provenance
    options.deliver(found.report(), args)
    if keep and not args.out:
        keep.unlink(missing_ok=True)
    if "done" not in found["status"] and found.ok:
        raise bwk.InputError(f"every algorithm declines: {found['reason'][0]}")
    return HOLDS if found.ok else VIOLATED
