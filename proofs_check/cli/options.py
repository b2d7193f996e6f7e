"""The options that several commands share: the seed, the workers and the outputs."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bwk_ref.model.errors import InputError
from proofs_check import files
from proofs_check.report import terminal
from proofs_check.report.model import Provenance, Report

MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}
"""Of an option that takes several values, and may be repeated."""


def whole(text: str, least: int = 1) -> int:
    """An argparse type: 1000000, 1_000_000 or 1e6."""
    with contextlib.suppress(ValueError, OverflowError):
        value = int(text) if text.isdecimal() else float(text)
        if value == int(value) and value >= least:
            return int(value)
    raise argparse.ArgumentTypeError(f"expected a whole number of at least {least}, not {text!r}")


def pairs(flag: str, texts: list[str]) -> dict[str, str]:
    found: dict[str, str] = {}
    for name, equals, value in (text.partition("=") for text in texts):
        if not equals or not name or name in found:
            raise InputError(f"{flag} takes NAME=VALUE, once for each name, not {name + equals + value!r}")
        found[name] = value
    return found


def add_seed_and_workers(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--seed", type=lambda text: whole(text, 0), default=0, metavar="N", help="default 0")
    add("--workers", type=whole, metavar="N", help="default all cores; the result is the same")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_outputs(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", metavar="FILE", help="write the results as JSON")
    add("--html", metavar="FILE", help="write one self-contained page")
    add("--out", metavar="FOLDER", help="write that page, figures as PDF, tables as LaTeX and CSV")


def check_outputs(args: argparse.Namespace) -> None:
    """Refuse, before any work is done, an output that cannot be written or that would overwrite an input."""
    given = {key: value for key, value in vars(args).items() if value and key != "subcommand"}
    outputs = {key: Path(given.pop(key)).resolve() for key in ("json", "html", "junit") if key in given}
    texts = [v for value in given.values() for v in (value if isinstance(value, list) else [value])]
    inputs = {Path(p).resolve() for t in texts if isinstance(t, str) for p in (t, t.rpartition(":")[0])}
    for key, path in outputs.items():
        if path.is_dir():
            raise InputError(f"--{key} needs a file, and {getattr(args, key)} is a folder")
        files.check_writable(getattr(args, key))
        if files.descriptor(getattr(args, key)) is not None or (path.exists() and not path.is_file()):
            continue  # a stream is added to
        used = path.is_file() and any(os.path.isfile(other) and path.samefile(other) for other in inputs)
        if used or list(outputs.values()).count(path) > 1:
            raise InputError(f"--{key} would overwrite {getattr(args, key)}, which this command also uses")
    if "out" in given and Path(args.out).is_file():
        raise InputError(f"--out needs a folder, and {args.out} is a file")
    if "out" in given:
        files.check_writable(Path(args.out, "report.html"))
    if given.get("save", "counterexamples") != "counterexamples":  # by default it may never be needed
        files.check_writable(Path(args.save, "counterexample.json"))


@contextlib.contextmanager
def backend(args: argparse.Namespace) -> Iterator[None]:
    """Choose joblib's back end for the whole command."""
    workers, address = getattr(args, "workers", None), getattr(args, "scheduler", None)
    if not workers and not address:
        yield
        return
    import joblib

    if not address:
        with joblib.parallel_config(n_jobs=workers):
            yield
        return
    try:
        from distributed import Client

        client = Client(address, timeout=10)
    except ImportError as error:
        raise InputError('--scheduler needs Dask: run pip install ".[dask]" in the checkout') from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with client, joblib.parallel_config(backend="dask", n_jobs=workers or -1):
        yield


def announce(args: argparse.Namespace) -> Provenance:
    """Print the seed and the versions, before any work."""
    provenance = Provenance(args.command_line, getattr(args, "seed", None))
    print(provenance, flush=True)
    return provenance


def wants_figures(args: argparse.Namespace) -> bool:
    return bool(args.html or args.out)


def deliver(report: Report, args: argparse.Namespace) -> None:
    """Print the report, and write the files that were asked for."""
    try:
        print(f"\n{terminal.render(report.blocks)}", flush=True)
    finally:
        if args.json:
            files.write_json(args.json, {**asdict(report.provenance), **report.data})
        if wants_figures(args):
            from proofs_check.report import export

            export.write(report, html=args.html, folder=args.out)
