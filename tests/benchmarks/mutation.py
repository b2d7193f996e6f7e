"""Mutation testing of bwk_ref, with the claims of `verify` as the only judge. POSIX only.

    python tests/benchmarks/mutation.py STATE.json {held-out,others,planted} [TEXT ...] [--seconds S]

A trial is one listed case of a claim, or its search, with the draws that `verify` gives it at seed 0. Each
mutant meets the trials that execute its line, likeliest killers first, for up to S CPU seconds, and survives
if none of those fails. So the kills are a lower bound on those of a whole `verify`.

STATE.json keeps what each trial executes and costs, and each mutant's fate. A later call tries only the
mutants that are not yet killed, and learns its order from those that are.
"""

import argparse
import contextlib
import functools
import gc
import hashlib
import importlib.machinery
import importlib.util
import json
import linecache
import math
import multiprocessing
import os
import re
import resource
import signal
import sys
import threading
import time
import tomllib
import warnings
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from types import FunctionType

from mutants import Mutant, mutants

PACKAGE = Path(importlib.util.find_spec("bwk_ref").origin).parent
KILLED = ("violated", "error", "not established")
"""The fates at which `verify` exits with 1 or 3. The others are "hung" and "survived"."""
LONG_RUN, LONG_TRIAL = 0.4, 3.0
"""Trials that need the compiler for speed are left out: the seconds of one run, and of all when traced."""
COMPILING, COLD_CACHE = 3.0, 20.0
TRACED_CALLS = 1_000


def table_of(name):
    return tomllib.loads(Path(__file__).with_name(name).read_text())


def forked(function, *args):
    """All that `function(send, *args)` sends from a child process, and whether its timer ran out."""
    (ours, theirs), sent = multiprocessing.Pipe(), []
    if not (child := os.fork()):
        try:
            resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
            signal.alarm(300)  # a deadlock takes no CPU time
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            function(theirs.send, *args)
        finally:
            os._exit(0)
    theirs.close()
    with contextlib.suppress(EOFError):
        while True:
            sent.append(ours.recv())
    return sent, -os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) in (signal.SIGPROF, signal.SIGALRM)


@contextlib.contextmanager
def traced():
    """Gives each (file, line) that is executed. The line 0 says that some calls were not traced."""
    seen, calls, prefix = set(), Counter(), str(PACKAGE)

    def line(frame, event, _):
        seen.add((frame.f_code.co_filename, frame.f_lineno))
        return line

    def call(frame, event, _):
        if (code := frame.f_code).co_filename.startswith(prefix):
            calls[id(code)] += 1
            if calls[id(code)] <= TRACED_CALLS:
                return line
            seen.add((code.co_filename, 0))

    threading.settrace(call)
    sys.settrace(call)
    yield seen
    sys.settrace(None)
    threading.settrace(None)


def path_of(file):
    return str(PACKAGE / f"{file}.py")


def key(path, number):
    """A line is known by its text, so that what a trial executes outlasts edits elsewhere."""
    return (
        f"{Path(path).relative_to(PACKAGE).with_suffix('')}: {linecache.getline(path, number or 0).strip()}"
    )


def all_trials():
    """(module, claim, index of the case) by a name that changes with the case. A search has no index.

    A name ends in the number of the draw, where cases differ only in that.
    """
    from proofs_check.claims import registry

    registry()
    found = {}
    for name, module in list(sys.modules.items()):
        for claim in getattr(module, "CLAIMS", ()) if name.startswith("proofs_check.claims.") else ():
            for k, case in enumerate(claim.cases):
                digest = hashlib.sha256(repr(case).encode()).hexdigest()[:8]
                found[f"{claim.id} {digest} {case.get('draw', 0)}"] = name, claim.id, k
            if claim.search or not claim.cases:
                found[f"{claim.id} search 0"] = name, claim.id, None
    return found


def outcome(end, module, id, index, whole=False):
    """As `verify` would have it. A sure failure calls `end(fate)` at once: nothing later can undo it."""
    from bwk_ref import PolicyError
    from proofs_check.framework import containment, falsifier
    from proofs_check.framework.claim import Inconclusive, Inequality

    claim = next(each for each in importlib.import_module(module).CLAIMS if each.id == id)

    def evaluate(*args, **case):
        try:
            found = claim.evaluate(*args, **case)
            for each in found if hasattr(found, "__iter__") else [found]:
                if isinstance(each, Inequality) and not (each.delta or each.holds):
                    end("violated")
                yield each
        except Inconclusive:
            raise
        except Exception as error:
            end("violated" if isinstance(error, PolicyError) else "error")

    part = {"cases": ()} if index is None else {"cases": [claim.cases[index]], "search": None}
    tried = replace(claim, evaluate=evaluate, shrink=None, **{} if whole else part)
    return containment.alone(falsifier.falsify, tried).outcome


def interpret_auto(compiles, too_long):
    """A mutant would have to compile its kernels anew. Both engines give the same numbers."""
    from bwk_ref.engine.driver import Driver

    start = Driver.__init__

    def interpreted(self, root, arguments, engine, seconds, *more, **options):
        if engine not in ("auto", "python"):
            compiles()
        elif engine == "auto" and seconds > LONG_RUN:
            too_long()
        start(self, root, arguments, "python" if engine == "auto" else engine, seconds, *more, **options)

    Driver.__init__ = interpreted


def profile(send, trial):
    def compiles():
        facts["compiles"] = True
        signal.setitimer(signal.ITIMER_PROF, 0)

    def end(fate):
        send({"outcome": fate})
        os._exit(0)

    facts, began, modules = {}, time.process_time(), set(sys.modules)
    interpret_auto(compiles, lambda: os._exit(0))
    signal.setitimer(signal.ITIMER_PROF, LONG_TRIAL * (1 if trial[2] is not None else 2))
    with traced() as seen:
        facts["outcome"] = outcome(end, *trial)
    facts["cost"] = min((time.process_time() - began) / 2, 0.3 if facts.get("compiles") else math.inf)
    libraries = [name for name in set(sys.modules) - modules if not name.startswith(("bwk_", "proofs_"))]
    send(facts | {"lines": sorted({key(*each) for each in seen}), "libraries": libraries})


def unchanged(send, trial):
    interpret_auto(lambda: None, lambda: None)
    send(outcome(send, *trial))


def install(mutant, functions):
    """Puts the mutant's code into the loaded functions; or, if there are none, imports everything again."""
    path = path_of(mutant.file)
    linecache.cache[path] = len(mutant.source), None, mutant.source.splitlines(True), path  # fusion reads it
    changed = compile(mutant.source, path, "exec", dont_inherit=True)
    loader, get_code = importlib.machinery.SourceFileLoader, importlib.machinery.SourceFileLoader.get_code
    loader.get_code = lambda self, name: changed if self.path == path else get_code(self, name)
    if functions is not None:
        from bwk_ref.engine.fusion import codes

        old, new = (
            list(codes(compile(Path(path).read_text(), path, "exec", dont_inherit=True))),
            [*codes(changed)],
        )
        with contextlib.suppress(ValueError):  # it has lost a nested function, or a free variable
            swap = dict(zip(old, new, strict=True))
            for function in functions:
                function.__code__ = swap.get(function.__code__, function.__code__)
            return
    for name in [name for name in sys.modules if name.startswith(("bwk_ref", "proofs_check"))]:
        del sys.modules[name]


def judge(send, mutant, functions, plan, seconds):
    """Sends (trial, the fate if the process ends there) before each trial, and then the fate."""

    def end(fate):
        send((name, fate))
        os._exit(0)

    def compiles():
        signal.setitimer(signal.ITIMER_PROF, COLD_CACHE)  # the trial's cost may be that of a cached kernel
        if mutant.file in ("engine/pointers", "engine/compiler"):  # or else a cached kernel would run
            importlib.import_module("bwk_ref.engine.compiler").ENGINE_SOURCE = mutant.source.encode()

    name, began, doubtful = "import", time.process_time(), {}
    install(mutant, functions)
    send((name, "error"))
    signal.setitimer(signal.ITIMER_PROF, 10)
    interpret_auto(compiles, lambda: None)
    for name, trial, usual, cost in plan:
        if time.process_time() - began + min(cost, 1) > seconds:
            continue
        send((name, "error"))
        signal.setitimer(signal.ITIMER_PROF, 2 + 5 * cost)
        found = outcome(end, *trial)
        if found in KILLED:
            end(found)
        if found not in ("holds", usual):
            doubtful.setdefault(trial[1], (name, trial))
    for name, trial in doubtful.values():  # the claim's other cases have a say
        send((name, "survived"))
        signal.setitimer(signal.ITIMER_PROF, seconds)
        if (found := outcome(end, *trial, whole=True)) != "holds":
            end(found if found in KILLED else "not established")
    signal.setitimer(signal.ITIMER_PROF, 10)
    name = "import"
    all_trials()
    end("survived")


class Planner:
    """Orders the trials for a mutant by their chance to kill it, over their cost."""

    def __init__(self, trials, profiles):
        self.trials, self.profiles = trials, profiles
        self.by_line, self.by_file = defaultdict(set), defaultdict(set)
        self.kills, self.tries = Counter(), Counter()
        for name in trials:
            for line in profiles[name].get("lines", ()):
                self.by_line[line].add(name)
                self.by_file[line.partition(":")[0]].add(name)

    def learn(self, id, record):
        file, function, _ = id.split(":", 2)
        for place in (file, (file, function), id.partition(" | ")[0]):
            self.tries.update((place, claim) for claim in record["claims"])
            if record["fate"] in KILLED:
                self.kills.update((place, each) for each in (record["trial"], record["trial"].split()[0]))

    def relevance(self, mutant):
        path, numbers = path_of(mutant.file), mutant.lines
        if mutant.name:
            lines = enumerate(linecache.getlines(path), 1)
            numbers = [k for k, line in lines if re.search(rf"\b{mutant.name}\b", line)]
        direct = {name: 1 for k in numbers if k for name in self.by_line[key(path, k)]}
        wide = mutant.name or mutant.file.startswith("engine/") or not direct
        weights = dict.fromkeys(self.by_file[mutant.file] if wide else self.by_line[key(path, 0)], 0.02)
        if mutant.name or mutant.file not in self.by_file or mutant.file == "engine/pointers":
            others = (name for name in self.trials if "lines" in self.profiles[name])
            weights = {n: 0.02 for n in others if mutant.name or "compiles" in self.profiles[n]} | weights
        return weights | direct

    def plan(self, mutant):
        places = mutant.file, (mutant.file, mutant.function), mutant.id.partition(" | ")[0]
        by_claim, scored = defaultdict(list), []
        for name, weight in self.relevance(mutant).items():
            facts = self.profiles[name]
            cost = facts["cost"] + COMPILING * ("compiles" in facts and mutant.file != "engine/memory")
            known = 1 + sum(3**k * min(self.kills[place, name], 2) for k, place in enumerate(places))
            claim, _, draw = name.split()
            by_claim[claim].append((weight * known / (1 + int(draw)) ** 0.5, cost, name))
        for claim, found in by_claim.items():
            chance = 0.2
            for place in places:
                chance = (self.kills[place, claim] + 2 * chance) / (self.tries[place, claim] + 2)
            found.sort(key=lambda each: (-each[0] / (each[1] + 0.05), each[2]))
            for k, (weight, cost, name) in enumerate(found):
                wait = cost / 4 if " search " in name else cost
                scored.append((chance * weight / (1 + k) / (wait + 0.01), name, cost))
        scored.sort(reverse=True)
        return [(name, self.trials[name], self.profiles[name]["outcome"], cost) for _, name, cost in scored]


def warm(libraries):
    """Children start with the libraries loaded and tried once."""
    for library in sorted(libraries):
        with contextlib.suppress(Exception):
            importlib.import_module(library)
    import cvxpy as cp
    import numba

    numba.njit(lambda: 0)()
    cp.Problem(cp.Minimize(x := cp.Variable()), [x >= 0]).solve("HIGHS")


def planted():
    for id, fault in table_of("planted_faults.toml").items():
        source = Path(path_of(fault["file"])).read_text()
        assert source.count(fault["old"]) == 1, id
        first = source[: source.index(fault["old"])].count("\n") + 1
        lines, changed = (
            range(first, first + fault["old"].count("\n") + 1),
            source.replace(fault["old"], fault["new"]),
        )
        yield Mutant(f"{fault['file']}:: {id}", fault["file"], "", lines, changed)


def report(chosen, fates):
    equivalent = {id for group in table_of("equivalent_mutants.toml").values() for id in group["mutants"]}
    table = defaultdict(Counter)
    for mutant in chosen:
        fate = fates[mutant.id]["fate"]
        for part in (mutant.file.partition("/")[0] if "/" in mutant.file else "top level", "~all"):
            table[part].update([fate, "mutants", *["killed"] * (fate in KILLED)])
            table[part]["equivalent"] += fate not in KILLED and mutant.id in equivalent
    columns = ("mutants", *KILLED, "hung", "survived", "equivalent")
    print(f"\n| Part | {' | '.join(columns)} | killed |\n|---|{'--:|' * (len(columns) + 1)}")
    for part, row in sorted(table.items()):
        cells = " | ".join(f"{row[column]:,}" for column in columns)
        print(f"| {part.strip('~')} | {cells} | {row['killed'] / row['mutants']:.1%} |")


def main(store, which, texts, seconds):
    warnings.simplefilter("ignore")
    state = json.loads(store.read_text()) if store.exists() else {"trials": {}, "libraries": [], "fates": {}}
    profiles, fates = state["trials"], state["fates"]
    warm({"hypothesis", "joblib", "scipy.stats", "sympy", *state["libraries"]})
    with traced() as at_import:
        trials = all_trials()
    functions = defaultdict(list)
    for each in gc.get_objects():
        if type(each) is FunctionType:
            functions[each.__code__.co_filename].append(each)
    gc.freeze()

    for name in (name for name in trials if name not in profiles):
        profiles[name] = facts = next(iter(forked(profile, trials[name])[0]), {})
        if facts.get("outcome", "holds") not in ("holds", "vacuous"):
            sys.exit(f"{name} is {facts['outcome']} with no mutant")
        if libraries := facts.pop("libraries", []):
            state["libraries"] += libraries
            warm(libraries)
    store.write_text(json.dumps(state))
    print(
        f"{sum('lines' in profiles[name] for name in trials):,} of {len(trials):,} trials judge", flush=True
    )
    planner = Planner(trials, profiles)
    for id, record in fates.items():
        planner.learn(id, record)

    chosen = (
        planted()
        if which == "planted"
        else (m for m in mutants(PACKAGE) if m.held_out == (which != "others"))
    )
    chosen = [mutant for mutant in chosen if not texts or any(text in mutant.id for text in texts)]

    @functools.cache
    def sound(name):
        """A stored profile may be older than a change that broke its trial, which would then kill all."""
        if forked(unchanged, trials[name])[0] not in (["holds"], ["vacuous"]):
            sys.exit(f"{name} fails with no mutant")

    try:
        for mutant in chosen:
            if fates.get(mutant.id, {}).get("fate") in KILLED:
                continue
            path, began = path_of(mutant.file), sum(os.times()[:4])
            early = mutant.name or which == "planted" or any((path, k) in at_import for k in mutant.lines)
            loaded = None if early else functions[path]
            sent, hung = forked(judge, mutant, loaded, planner.plan(mutant), seconds)
            trial, fate = sent[-1]
            if fate in KILLED and not hung and trial in trials:
                sound(trial)
            fates[mutant.id] = record = {
                "fate": "hung" if hung and fate != "survived" else fate,
                "trial": trial,
                "claims": sorted({name.split()[0] for name, _ in sent}),
                "seconds": round(sum(os.times()[:4]) - began, 2),
            }
            planner.learn(mutant.id, record)
            if record["fate"] not in KILLED or which == "planted":
                print(f"{record['fate']} ({trial}): {mutant.id}".replace(" (import)", ""), flush=True)
    finally:
        store.write_text(json.dumps(state))
    report(chosen, fates)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("store", type=Path)
    parser.add_argument("which", choices=["held-out", "others", "planted"])
    parser.add_argument("texts", nargs="*", help="only the mutants whose id has one of these")
    parser.add_argument(
        "--seconds", type=float, default=6.0, help="of CPU, after which a mutant has survived"
    )
    main(**vars(parser.parse_args()))
