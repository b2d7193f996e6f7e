"""The options with which `run` and `audit` name a file's columns and budgets."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from bwk_ref.model.errors import InputError

if TYPE_CHECKING:
    from proofs_check.tables import Columns


def positive(text: str) -> float:
    try:
        if 0 < (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a positive number, such as 5000 or 2.5, not {text!r}")


def amount(text: str) -> tuple[str, float]:
    """An argparse type: COL=NUMBER, or a number for the column `cost`."""
    name, _, number = text.rpartition("=")
    try:
        return name or "cost", positive(number)
    except argparse.ArgumentTypeError:
        message = f"expected COL=NUMBER with a positive number, such as usd=2.5, not {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def by_name(pairs: Iterable[tuple[str, float]], option: str) -> dict[str, float]:
    named: dict[str, float] = {}
    for name, value in pairs:
        if name in named:
            raise InputError(f"{option} names {name!r} twice")
        named[name] = value
    return named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for option, metavar, text in (
        ("--budget", "COL=TOTAL", "a cost's column and its budget over all rounds; one for each resource"),
        ("--max-cost", "COL=MOST", "the most that one round can cost; default the table's largest"),
    ):
        parser.add_argument(
            option, type=amount, nargs="+", action="extend", default=[], metavar=metavar, help=text
        )
    parser.add_argument(
        "--round",
        type=lambda text: text.split(","),
        metavar="COL[,COL]",
        help="the columns that name a round; default round",
    )
    parser.add_argument("--arm", default="arm", metavar="COL", help="default arm")
    parser.add_argument("--reward", metavar="COL", help="default reward")
    parser.add_argument("--max-reward", type=positive, metavar="MOST", help="default the table's largest")
    parser.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or cp1252")
    parser.add_argument(
        "--missing", choices=["drop", "zero"], help="where a round lacks an arm: drop the round, or count 0"
    )
    parser.add_argument(
        "--decimal",
        choices=["point", "comma"],
        help="the decimal mark, if numbers such as 1,234 leave a doubt",
    )


def given(args: argparse.Namespace) -> Columns:
    from proofs_check.tables import Columns

    if not args.budget:
        raise InputError("give each cost's column and its budget, as in --budget usd=5000")
    budget, rounds = by_name(args.budget, "--budget"), tuple(args.round or ["round"])
    return Columns(
        budget, rounds, args.arm, args.reward or "reward", args.encoding, args.decimal, args.missing
    )
