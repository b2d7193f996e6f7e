"""The options with which `run` and `audit` name a file's columns and budgets."""

from __future__ import annotations

import argparse
import functools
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


def not_negative(text: str) -> float:
    return 0.0 if text and not text.strip("0.") else positive(text)


def amount(text: str, zero: bool = False) -> tuple[str, float]:
    """An argparse type: COL=NUMBER, or a number for the column `cost`."""
    name, _, number = text.rpartition("=")
    try:
        return name or "cost", not_negative(number) if zero else positive(number)
    except argparse.ArgumentTypeError:
        message = f"expected COL=NUMBER with a positive number, such as usd=2.5, not {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def _roi(text: str) -> tuple[str, str, float]:
    name, kappa = amount(text)
    value, _, cost = name.partition("/")
    if not value or not cost:
        raise argparse.ArgumentTypeError(f"expected VALUE/COST=KAPPA, such as sales/usd=2, not {text!r}")
    return value, cost, kappa


def by_name(pairs: Iterable[tuple[str, float]], option: str) -> dict[str, float]:
    named: dict[str, float] = {}
    for name, value in pairs:
        if name in named:
            raise InputError(f"{option} names {name!r} twice")
        named[name] = value
    return named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    total = functools.partial(amount, zero=True)
    for option, kind, metavar, text in (
        (
            "--budget",
            total,
            "COL=TOTAL",
            "a cost's column and its budget over all rounds; one for each resource",
        ),
        ("--max-cost", amount, "COL=MOST", "the most that one round can cost; default the table's largest"),
        ("--refill", amount, "COL=RATE", "a cost's income in every round; its budget is 0 by default"),
        ("--at-least", amount, "COL=TOTAL", "a soft constraint: the column sums to this or more"),
        (
            "--roi",
            _roi,
            "VALUE/COST=KAPPA",
            "a soft constraint: the values sum to KAPPA times the costs or more",
        ),
    ):
        parser.add_argument(
            option, type=kind, nargs="+", action="extend", default=[], metavar=metavar, help=text
        )
    parser.add_argument(
        "--context",
        type=lambda text: text.split(","),
        action="extend",
        default=[],
        metavar="COL[,COL]",
        help="the labels or features that a policy sees before it acts",
    )
    parser.add_argument(
        "--preview", action="store_true", help="a policy sees every arm's outcome before it acts"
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
    from proofs_check.tables import Columns, Soft, names

    budget, rounds = by_name(args.budget, "--budget"), tuple(args.round or ["round"])
    hard = list(budget)
    refill = by_name(
        ((hard[k[0]] if (k := names.matches(n, hard)) else n, a) for n, a in args.refill), "--refill"
    )
    for name in budget.keys() - refill.keys():
        if not budget[name]:
            raise InputError(
                f"--budget needs a positive number for {name!r}, unless --refill gives it an income"
            )
    budget |= {name: 0.0 for name in refill if name not in budget}
    soft = [Soft.at_least(*pair) for pair in by_name(args.at_least, "--at-least").items()]
    soft += dict.fromkeys(Soft.roi(*target) for target in args.roi)
    if not budget and not soft:
        raise InputError("give each cost's column and its budget, as in --budget usd=5000")
    reading = args.encoding, args.decimal, args.missing
    return Columns(budget, rounds, args.arm, args.reward or "reward", *reading, refill, soft, args.context)
