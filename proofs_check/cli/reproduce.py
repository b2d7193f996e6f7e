"""bwk-ref reproduce"""

import argparse
import functools

from bwk_ref.model import validation
from proofs_check.cli import options
from proofs_check.framework.verdict import HOLDS, NOT_ESTABLISHED
from proofs_check.report.model import Block, Heading, Report, Table, Text
from proofs_check.reproduction import experiment, frontier, published, sweeps, table

PARTS = ("table", "sweeps", "frontier")
MAX_RUNS, MAX_HORIZON = 100_000, 4 * 10**6


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--select", choices=PARTS, help="run only these parts", **options.MANY)
    for flag, metavar, least, default, text in (
        ("--runs", "N", 2, 40, "draws of the published instance"),
        ("--frontier-horizon", "T", 1000, 10**6, "of the adversarial sequences"),
    ):
        whole, text = functools.partial(options.whole, least=least), f"{text}; default {default}"
        parser.add_argument(flag, type=whole, default=default, metavar=metavar, help=text)
    options.add_seed_and_workers(parser)
    options.add_outputs(parser)


def main(args: argparse.Namespace) -> int:
    validation.count(args.runs, "--runs", MAX_RUNS)
    validation.count(args.frontier_horizon, "--frontier-horizon", MAX_HORIZON)
    provenance, chosen = options.announce(args), args.select or PARTS
    blocks: list[Block] = []
    criteria: dict[str, bool] = {}
    if parts := [part for name, part in (("table", table), ("sweeps", sweeps)) if name in chosen]:
        found = experiment.measure((s for part in parts for s in part.settings()), args.runs, args.seed)
        blocks.append(
            Text(
                f"Drago, Celli and Eliáš, UAI 2024, §5: T = {published.T:,}, B = {published.B:,}, four "
                f"log-normal arms. A published figure is the mean of {published.RUNS} runs, from the paper "
                f"or from the authors' repository ({published.REPOSITORY}). A measured one is the mean of "
                f"{args.runs:,} fresh draws. ± is Student's 95% interval."
            )
        )
        blocks += [block for part in parts for block in part.blocks(found)]
        criteria = table.criteria(found) if "table" in chosen else {}
    if "frontier" in chosen:
        blocks += frontier.blocks(args.frontier_horizon, args.seed)
    if criteria:
        rows = [[text, "holds" if met else "inconclusive"] for text, met in criteria.items()]
        blocks += [Heading("Is it reproduced?"), Table("criteria", "", ["criterion", "outcome"], rows)]
    ok = all(criteria.values())
    plain = {block.name: block.plain() for block in blocks if isinstance(block, Table)}
    tables = {
        name: [dict(zip(head, row, strict=True)) for row in body] for name, (head, *body) in plain.items()
    }
    title = "Bandits with Knapsacks and Predictions, rerun"
    options.deliver(Report(title, provenance, blocks, {"ok": ok, "tables": tables}), args)
    return HOLDS if ok else NOT_ESTABLISHED
