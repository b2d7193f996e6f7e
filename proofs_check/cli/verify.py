"""bwk-ref verify"""

import argparse
import functools

from bwk_ref.model.errors import InputError
from proofs_check import user_code
from proofs_check.claims import registry
from proofs_check.cli import claims, overview
from proofs_check.framework.claim import Claim


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", metavar="FILE.py", help="check its claims in place of the project's"
    )
    parser.add_argument("--controls", action="store_true", help="check that each claim rejects its controls")
    parser.add_argument("--all", action="store_true", help="print one row a claim, not one a theorem")
    claims.add_arguments(parser)


def claims_in(path: str) -> list[Claim]:
    """The claims at the file's top level, alone or in lists."""
    values = vars(user_code.load_module(path)).values()
    items = (item for value in values for item in (value if isinstance(value, (list, tuple)) else [value]))
    found = {id(item): item for item in items if isinstance(item, Claim)}
    if not found:
        raise InputError(f"{path} defines no Claim, and no list of them")
    return list(found.values())


def main(args: argparse.Namespace) -> int:
    command = ["bwk-ref", "verify", *([args.file] if args.file else [])]
    title = "Negative controls" if args.controls else "Verification"
    if args.file or args.all or args.select or args.replay:
        return claims.judge(title, claims_in(args.file) if args.file else registry(), command, args)
    opening = functools.partial(overview.blocks, controls=args.controls)
    return claims.judge(title, registry(), command, args, opening=opening)
