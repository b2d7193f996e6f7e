"""Mutation testing of the learners and algorithms, with the claims of `verify` as the only judge.

    python tests/benchmarks/mutation.py STATE.json [FILE_STEM ...] [--every N]

A mutant is killed when a claim no longer holds, or hangs. Each meets the claims that execute its function,
likeliest killers first, for up to BUDGET seconds of their usual cost; so the kills are a lower bound on
those of a whole `verify`. STATE.json keeps each claim's cost and each mutant's killer, which speeds up the
next call. POSIX only.
"""

import argparse
import contextlib
import importlib.machinery
import importlib.util
import itertools
import json
import linecache
import multiprocessing
import os
import signal
import sys
import tempfile
import time
import tomllib
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from mutants import mutants

BUDGET, PATIENCE = 6.0, 15.0  # CPU seconds: of all claims once compiled, and of one claim with its compiling
PACKAGE = Path(importlib.util.find_spec("bwk_ref").origin).parent
EQUIVALENT = tomllib.loads(Path(__file__).with_name("equivalent_mutants.toml").read_text())


def forked(function, *args):
    """The last thing that `function(send, *args)` sends from a child process, and whether that hung."""
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(target=function, args=(theirs.send, *args))
    child.start()
    theirs.close()
    last = None
    with contextlib.suppress(EOFError):
        while True:
            last = ours.recv()
    child.join()
    return last, child.exitcode == -signal.SIGPROF


def claims():
    from proofs_check.claims import registry

    return {claim.id: claim for claim in registry()}


def profile(send, id):
    """The functions that a claim executes, and its cost once compiled."""
    from proofs_check.framework.falsifier import falsify

    claim, called = claims()[id], set()
    sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
    result = falsify(claim)
    sys.setprofile(None)
    assert result.outcome == "holds", result
    began = time.process_time()
    falsify(claim)
    ours = [code for code in called if Path(code.co_filename).is_relative_to(PACKAGE)]
    send([time.process_time() - began, [f"{Path(c.co_filename).stem}:{c.co_qualname}" for c in ours]])


def judge(send, path, source, ids):
    loader, unchanged = importlib.machinery.SourceFileLoader, importlib.machinery.SourceFileLoader.get_code
    loader.get_code = lambda self, name: (
        compile(source, self.path, "exec") if self.path == str(path) else unchanged(self, name)
    )
    linecache.cache[str(path)] = len(source), None, source.splitlines(True), str(path)  # the engine reads it
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    warnings.simplefilter("ignore")
    send("import")
    from proofs_check.framework import falsifier, search

    search.MAX_SHRINK_CALLS, registry = 0, claims()
    for id in ids:
        send(id)
        signal.setitimer(signal.ITIMER_PROF, PATIENCE)
        if falsifier.falsify(replace(registry[id], shrink=None)).outcome != "holds":
            return
    send(None)


def warm():
    """Children start with the libraries loaded, and with none of ours."""
    os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(tempfile.gettempdir(), "bwk-ref-mutants")))
    for library in ("cvxpy", "hypothesis", "joblib", "sympy"):
        importlib.import_module(library)
    importlib.import_module("numba").njit(lambda: 0)()


def main(store, stems, every):
    warm()
    store = Path(store)
    state = json.loads(store.read_text()) if store.exists() else {"claims": {}, "killers": {}}
    ids, _ = forked(lambda send: send(list(claims())))
    state["claims"] = {id: state["claims"].get(id) or forked(profile, id)[0] for id in ids}
    store.write_text(json.dumps(state))
    equivalent = {id for group in EQUIVALENT.values() for id in group["mutants"]}
    paths = sorted([*PACKAGE.glob("learners/*.py"), *PACKAGE.glob("algorithms/**/*.py")])
    paths = [path for path in paths if path.stem != "simplex"]
    table, killers = defaultdict(Counter), state["killers"]
    turn = itertools.count()
    for path in (path for path in paths if path.stem in stems or not stems):
        for mutant in (each for each in mutants(path, path.stem) if next(turn) % every == 0):
            where = f"{path.stem}:{mutant.function}"
            if mutant.id not in equivalent:
                record = Counter(killer for id, killer in killers.items() if id.startswith(f"{path.stem}:"))
                costs = {id: cost for id, (cost, called) in state["claims"].items() if where in called}
                order = sorted(costs, key=lambda id: (costs[id] + 0.1) / (record[id] + 0.1))
                if (known := killers.get(mutant.id)) in order:
                    order.insert(0, order.pop(order.index(known)))
                chosen = [id for k, id in enumerate(order) if sum(map(costs.get, order[:k])) < BUDGET]
                killers[mutant.id], hung = forked(judge, path, mutant.source, chosen)
                if hung:
                    print("hung:", mutant.id, flush=True)
                store.write_text(json.dumps(state))
            fate = "killed" if killers.get(mutant.id) else "survived"
            fate = "equivalent" if mutant.id in equivalent else fate
            table[f"{path.parent.name}/{path.name}"][fate] += 1
            if fate == "survived":
                print("survived:", mutant.id, flush=True)
    table["all"] = sum(table.values(), Counter())
    print("\n| File | Mutants | Equivalent | Killed | Survived |\n|---|--:|--:|--:|--:|")
    for name, fates in table.items():
        print(
            f"| {name} | {fates.total()} | {fates['equivalent']} | {fates['killed']} | {fates['survived']} |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("store")
    parser.add_argument("stems", nargs="*")
    parser.add_argument("--every", type=int, default=1, help="try only every N-th mutant")
    main(**vars(parser.parse_args()))
