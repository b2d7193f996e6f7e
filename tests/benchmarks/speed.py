"""The speed and memory benchmarks. Each section prints a Markdown table; ratios are measured side by side.

python tests/benchmarks/speed.py [SECTION ...] [--yardstick PROGRAM] [--batch SCRIPT]
"""

import argparse
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import plain

import bwk_ref as bwk
from bwk_ref.engine.lanes import batch

SECTIONS = {}
COMMAND = [sys.executable, "-m", "proofs_check"]
random = np.random.default_rng(2027).random


def section(*columns):
    def register(function):
        SECTIONS[function.__name__] = (function, columns)

    return register


def timed(function, repeats=3, clock=time.perf_counter):
    """The best time, by default of the wall clock, and the result."""
    best = np.inf
    for _ in range(repeats):
        began = clock()
        result = function()
        best = min(best, clock() - began)
    return best, result


def a_round(policy, instance, repeats=3, clock=time.perf_counter):
    """Nanoseconds a round through `run`, set-up included and compiling not."""
    seconds, trace = timed(lambda: bwk.run(policy, instance, 0), repeats, clock)
    return 1e9 * seconds / trace.rounds


def process(*command, repeats=1, **env):
    """Seconds, and the peak memory in MB of the largest process. A small launcher keeps ours out of it."""
    launcher = "import os, sys; _, s, u = os.wait4(os.spawnvp(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0); "
    launcher += "print('\\n', os.waitstatus_to_exitcode(s), u.ru_maxrss)"
    words = [sys.executable, "-IS", "-c", launcher, *map(str, command)]
    with tempfile.TemporaryDirectory() as folder:
        options = {"capture_output": True, "text": True, "cwd": folder, "env": os.environ | env}
        seconds, done = timed(lambda: subprocess.run(words, **options), repeats)
    status, kilobytes = map(int, done.stdout.split()[-2:])
    assert status == 0, done.stdout + done.stderr
    return seconds, kilobytes / 1024


def scenarios(n, d, horizon, share=0.25, **options):
    """The instance, and its table with the null arm."""
    rewards, costs = (
        random((64, n - 1)) * random(n - 1),
        random((64, n - 1, d)) * (0.3 + 0.7 * random((n - 1, 1))),
    )
    instance = bwk.Stochastic(rewards, costs, horizon * share, horizon, **options)
    return instance, np.pad(rewards, ((0, 0), (0, 1))), np.pad(costs, ((0, 0), (0, 1), (0, 0)))


@section("Arms, resources", "Outcomes", "ns a round", "C loop", "Ratio")
def yardstick(args):
    T = 10**6
    for n, d in ((5, 1), (50, 5)):
        table = random((1000, n - 1)), random((1000, n - 1, d))
        instances = {
            "a sequence": bwk.Adversarial(random((T, n - 1)), random((T, n - 1, d)), T / 4),
            "scenarios, drawn": bwk.Stochastic(*table, T / 4, T),
            "weighted scenarios, drawn": bwk.Stochastic(*table, T / 4, T, random(1000)),
            "Bernoulli, drawn": bwk.Bernoulli(table[0][0], table[1][0], T / 4, T),
            **({"log-normal, drawn": bwk.instances.lognormal(T / 4, T)} if n == 5 else {}),
        }
        c = (
            float(subprocess.check_output([args.yardstick, str(n), str(d)]).split()[0])
            if args.yardstick
            else np.nan
        )
        for name, instance in instances.items():
            ours = a_round(bwk.LagrangeBwK(), instance, 5)
            yield f"{n}, {d}", name, f"{ours:.0f}", f"{c:.0f}", f"{ours / c:.2f}"


def many(policy, instance, replicas, lanes=True):
    """CPU nanoseconds for a round of one replica through `simulate`, draws included and compiling not."""
    with mock.patch.object(batch, "pays", return_value=lanes):
        job = functools.partial(bwk.simulate, policy, instance, replicas, 0, engine="numba", workers=1)
        seconds, runs = timed(job, 4, time.process_time)
    return 1e9 * seconds / runs.rounds.sum()


def uniform(n, d, T, **options):
    """The instance of both yardsticks."""
    return bwk.Stochastic(random((1000, n - 1)), random((1000, n - 1, d)), T / 4, T, **options)


@section("Arms, resources", "Side by side, ns a round", "One by one", "JAX batch", "JAX over ours")
def replicas(args):
    T, count = 50_000, 128
    for n, d in ((5, 1), (20, 3)):
        ours, alone = (many(bwk.LagrangeBwK(), uniform(n, d, T), count, lanes) for lanes in (True, False))
        words = [sys.executable, args.batch, *map(str, (n, d, T, count))]
        jax = float(subprocess.check_output(words).split()[0]) if args.batch else np.nan
        yield f"{n}, {d}", f"{ours:.0f}", f"{alone:.0f}", f"{jax:.0f}", f"{jax / ours:.2f}"


@section("Algorithm", "ns a round", "Speed-up", "µs for 100 rounds, T = 100", "Speed-up")
def lanes(args):
    for name, entry in bwk.ALGORITHMS.items():
        cells = []
        for T, count, unit in ((50_000, 64, 1), (100, 2_000, 0.1)):
            instance = uniform(5, 1, T, preview=entry.preview)
            policy = entry.build(bwk.lp_bound(instance))
            ours, alone = many(policy, instance, count), many(policy, instance, count // 8, False)
            cells += f"{ours * unit:.0f}", f"{alone / ours:.1f}"
        yield name, *cells


def _plain_round(name, instance, rewards, costs, advice):
    began, rounds = time.perf_counter(), 0
    for rounds, _ in enumerate(plain.rounds(name, rewards, costs, instance.problem, advice), 1):
        if (
            rounds > 2 * instance.problem.n_arms * (name in ("ucb1", "primal-dual"))
            and time.perf_counter() - began > 0.3
        ):
            break
    return 1e9 * (time.perf_counter() - began) / rounds


SIZES = {
    "5, 2": (5, 2, 500_000),
    "5, 2, T = 100": (5, 2, 100),
    "50, 5": (50, 5, 20_000),
    "1,000, 20": (1000, 20, 3_000),
}


@section("Algorithm", "ns a round at 5, 2", *(f"Speed-up at {size}" for size in SIZES))
def algorithms(args):
    """Against the plain NumPy loop. Those that solve an LP a round call SciPy's linprog there."""
    cases = [scenarios(*size) for size in SIZES.values()]
    advice = [bwk.lp_bound(instance) for instance, *_ in cases]
    for name, entry in bwk.ALGORITHMS.items():
        if name in plain.ON_ONE_DUAL:
            continue
        ours = [a_round(entry.build(best), best.instance, 2) for best in advice]
        theirs = [_plain_round(name, *case, best) for case, best in zip(cases, advice, strict=True)]
        yield (
            name,
            f"{ours[0]:.0f}",
            *(f"{b / a:,.{int(b / a < 10)}f}" for a, b in zip(ours, theirs, strict=True)),
        )


LABELS, FEATURES = np.arange(64) % 8, np.sin(np.outer(np.arange(64), np.arange(1, 5))) * [1e-3, 1, 10, 1e4]
MODELS = [
    ("dual-descent", "a preview", {"preview": True}),
    ("lagrange-cbwlc", "8 labels", {"contexts": LABELS}),
    ("lagrange-cbwlc", "4 features", {"contexts": FEATURES}),
    ("refill-primal-dual", "refills", {"share": 0, "refill": 0.25}),
    ("soft-capped", "soft", {"soft": True}),
    ("soft-uncapped", "soft", {"soft": True}),
    ("sliding-window", "a plan", {"plan": [0.2, 0.3]}),
    ("recommended-default", "a preview", {"preview": True}),
    ("recommended-default", "8 labels", {"contexts": LABELS}),
    ("recommended-default", "4 features", {"contexts": FEATURES}),
]
LARGE = {size: SIZES[size] for size in ("5, 2", "50, 5", "1,000, 20")}


@section(
    "Algorithm", "Model", *(f"{what} at {size}" for size in LARGE for what in ("ns a round", "Speed-up"))
)
def models(args):
    """Each algorithm on the one dual, in its own model, against its plain NumPy loop. In CPU time."""
    for name, model, options in MODELS:
        z, cells = options.get("contexts"), []
        for size in LARGE.values():
            instance, *table = scenarios(*size, **options)
            advice = bwk.lp_bound(instance)
            ours = a_round(bwk.ALGORITHMS[name].build(advice), instance, 3, time.process_time)
            loop = plain.rounds(name, *table, instance.problem, advice, np.eye(8)[z] if z is LABELS else z)
            seconds, _ = timed(lambda loop=loop: list(itertools.islice(loop, 500)), 3, time.process_time)
            cells += f"{ours:,.0f}", f"{seconds * 2e6 / ours:,.1f}"
        yield name, model, *cells


@section(
    "Algorithm", "simulate: µs a replica, T = 100", "simulate: ns a round, T = 10⁶", "bwk-ref run, seconds"
)
def interfaces(args):
    short, long = (bwk.lp_bound(scenarios(5, 2, T)[0]) for T in (100, 10**6))
    for name, entry in bwk.ALGORITHMS.items():
        if entry.preview:
            continue
        few, _ = timed(lambda e=entry: bwk.simulate(e.build(long), long.instance, 4, 0), 2)
        brief, _ = timed(lambda e=entry: bwk.simulate(e.build(short), short.instance, 1000, 0), 1)
        command, _ = process(*COMMAND, "run", "--algorithm", name, "--horizon", 10**6, "--replicas", 4)
        yield name, f"{brief * 1e3:.0f}", f"{few * 250:.0f}", f"{command:.1f}"


@section("Exp3 at 5 arms", "ns a round")
def river(args):
    from river.bandit import Exp3

    instance, rewards, _ = scenarios(5, 1, 10**6)
    arms, table = list(range(5)), rewards.tolist()

    def theirs():
        learner = Exp3(gamma=0.01, seed=0)
        for row in itertools.islice(itertools.cycle(table), 20_000):
            arm = learner.pull(arms)
            learner.update(arm, row[arm])

    ours, other = a_round(bwk.BudgetBlind(bwk.Exp3()), instance), timed(theirs)[0] * 1e9 / 20_000
    yield from (("bwk-ref", f"{ours:.0f}"), ("River", f"{other:,.0f}"), ("ratio", f"{other / ours:.0f}"))


class Idle:
    def __init__(self, problem, rng):
        self.action = np.full(problem.n_arms, 1 / problem.n_arms)

    def act(self):
        return self.action

    def observe(self, arm, reward, cost):
        pass


class IdleArm(Idle):
    def act(self):
        return 4


@section("Arms, resources", "A policy that returns an arm, µs", "A distribution, µs", "In a Session, µs")
def overhead(args):
    """The whole round, around a user's policy that does nothing."""
    for d in (1, 2, 5):
        instance = scenarios(5, d, 100_000)[0]
        by_hand = timed(lambda d=d: in_a_session(d, 10_000))[0] * 1e5
        rounds = a_round(IdleArm, instance), a_round(Idle, instance), by_hand
        yield f"5, {d}", *(f"{each / 1e3:.1f}" for each in rounds)


def in_a_session(d, horizon):
    session, cost = bwk.Session(IdleArm, 4, np.full(d, horizon), horizon, 0), np.zeros(d)
    for _ in range(horizon):
        session.act()
        session.observe(0, cost)


@section("Replicas × rounds", "One core, seconds", "Two cores", "Speed-up", "In the first call")
def cores(args):
    for replicas, horizon in ((32, 10**7), (100_000, 100)):
        simulate = functools.partial(bwk.simulate, bwk.LagrangeBwK(), scenarios(5, 1, horizon)[0], rng=0)
        simulate(2, engine="numba")
        first, one, two = (
            timed(functools.partial(simulate, replicas, workers=workers), repeats)[0]
            for workers, repeats in ((2, 1), (1, 2), (2, 3))
        )
        speed_ups = (f"{one / seconds:.2f}" for seconds in (two, first))
        yield f"{replicas:,} × {horizon:,}", f"{one:.1f}", f"{two:.1f}", *speed_ups


@section("Call", "Seconds", "Peak MB")
def memory(args):
    start = "import bwk_ref as bwk; policy = bwk.LagrangeBwK(); coins = lambda T: "
    start += "bwk.Bernoulli([.9, .6, .4, .2], [.8, .4, .3, .1], T / 4, T); bwk."
    calls = [f"{call}(policy, coins(10**{k}), 1)" for call in ("run", "simulate") for k in (6, 8)]
    calls += [f"simulate(policy, coins(10**{k}), 16)" for k in (6, 7)]
    for call in [*calls, *(f"simulate(policy, coins(100), 10**{k}, workers=1)" for k in (5, 6))]:
        seconds, peak = process(sys.executable, "-c", start + call)
        yield f"`{call}`", f"{seconds:.1f}", f"{peak:.0f}"
    for horizon in ("1e6", "1e8"):
        words = ["run", "--algorithm", "lagrange", "--horizon", horizon, "--replicas", "2"]
        seconds, peak = process(*COMMAND, *words)
        yield f"`bwk-ref {' '.join(words)}`", f"{seconds:.1f}", f"{peak:.0f}"


@section("Benchmark", "Rounds, arms, resources", "Seconds")
def benchmarks(args):
    for T, n, d in ((10**6, 5, 1), (10**6, 50, 5), (10**4, 1000, 20)):
        rewards, costs = random((T, n - 1)), random((T, n - 1, d))
        for name, drift in (("steady", 1), ("drifting", np.linspace(random(n - 1), random(n - 1), T))):
            instance = bwk.Adversarial(rewards * drift, costs, T / 4)
            yield (
                f"best_fixed, {name}",
                f"{T:,}, {n}, {d}",
                f"{timed(lambda i=instance: bwk.best_fixed(i), 2)[0]:.2f}",
            )
    for T, n, d in ((10**6, 5, 2), (10**6, 20, 5), (3_000, 5, 30)):
        instance = bwk.Adversarial(random((T, n - 1)), random((T, n - 1, d)), T / 4)
        for name, plan in (("OPT_dyn", None), ("OPT_plan", [0.2, 0.3])):
            seconds, _ = timed(lambda i=instance, plan=plan: bwk.best_dynamic(i, plan), 1)
            yield f"best_dynamic, {name}", f"{T:,}, {n}, {d}", f"{seconds:.2f}"
    for n, d in ((5, 1), (1000, 20)):
        instance = scenarios(n, d, 10**6)[0]
        yield "lp_bound", f"any, {n}, {d}", f"{timed(lambda i=instance: bwk.lp_bound(i))[0]:.3f}"


@section("Command", "Seconds")
def start_up(args):
    first = "import bwk_ref as b; b.run(b.LagrangeBwK(), b.instances.lognormal(), 0, engine='numba')"
    for name, words in (
        ("`import numpy`", [sys.executable, "-c", "import numpy"]),
        ("`import bwk_ref`", [sys.executable, "-c", "import bwk_ref"]),
        ("`bwk-ref --help`", [*COMMAND, "--help"]),
        ("a first compiled run, cached", [sys.executable, "-c", first]),
    ):
        yield name, f"{process(*words, repeats=7)[0]:.3f}"
    with tempfile.TemporaryDirectory() as cold:
        yield (
            "a first compiled run, cold",
            f"{process(sys.executable, '-c', first, NUMBA_CACHE_DIR=cold)[0]:.1f}",
        )


SLOW_POLICY = """
import time, bwk_ref as bwk
class Slow:
    def __init__(self, problem, rng):
        self.inner = bwk.LagrangeBwK(bwk.Exp3IX())(problem, rng)
    def act(self):
        self.until = time.perf_counter() + 20e-6
        return self.inner.act()
    def observe(self, *outcome):
        self.inner.observe(*outcome)
        while time.perf_counter() < self.until + 2e-6:  # the loop runs between the two calls
            pass
"""


@section("Command", "Seconds", "Peak MB")
def commands(args):
    with tempfile.TemporaryDirectory() as folder:
        policy, cache = Path(folder, "slow.py"), {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))}
        policy.write_text(SLOW_POLICY)
        jobs = {
            "`verify`, cold": ["verify"],
            "`verify`": ["verify"],
            "`verify --controls`": ["verify", "--controls"],
        }
        jobs["`check --claim no-regret`, 20 µs a round"] = ["check", f"{policy}:Slow", "--claim", "no-regret"]
        jobs |= {"`reproduce`": ["reproduce"], "`scoreboard`": ["scoreboard"]}
        jobs["`sweep`, 2 algorithms × 3 horizons to 10⁶ × 64 replicas"] = [
            *["sweep", "--algorithm", "lagrange", "recommended-default", "--instance", "stochastic.thrift"],
            *["--over", "horizon=1e4,1e5,1e6", "--replicas", 64, "--out", "paper"],
        ]
        for rows in (300_000, 3_000_000):
            log, table = Path(folder, f"log-{rows}.csv"), Path(folder, f"table-{rows}.csv")
            columns = np.column_stack([np.arange(rows), np.arange(rows) % 4, random((rows, 2))])
            options = {"fmt": "%d,%d,%.6f,%.6f", "header": "round,arm,reward,cost", "comments": ""}
            np.savetxt(log, columns, **options)
            np.savetxt(table, np.column_stack([columns[:, 0] // 4, columns[:, 1:]]), **options)
            jobs[f"`audit`, {rows:,} rows"] = ["audit", log, "--budget", f"cost={rows}"]
            jobs[f"`run`, {rows:,} rows"] = ["run", table, "--round", "round", "--reward", "reward"]
            jobs[f"`run`, {rows:,} rows"] += ["--budget", f"cost={rows / 16}", "--replicas", 4]
        for name, words in jobs.items():
            seconds, peak = process(*COMMAND, *words, **cache)
            yield name, f"{seconds:.1f}", f"{peak:.0f}"


@section("policy", "interpreted, µs a round", "compiled", "ratio", "compiling, s")
def everyday(args):
    """Users' code as it stands, in CPU time, with 5 arms and 2 resources."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from zoo import everyday

    for policy in everyday.BLIND + everyday.INFORMED:
        informed = policy in everyday.INFORMED
        shape = (3, 4) if informed else (4,)
        options = {"contexts": [0, 1, 2], "preview": policy is everyday.Previews} if informed else {}
        means, seconds = (random(shape), random((*shape, 2)) / 2), []
        for engine, T in (("python", 10_000), ("numba", 1_000), ("numba", 10**6)):
            job = functools.partial(
                bwk.run, policy, bwk.Bernoulli(*means, T / 3, T, **options), 0, engine=engine
            )
            spent, trace = timed(job, 1, time.process_time)
            seconds.append(spent if T == 1_000 else spent / trace.rounds)
        slow, first, fast = seconds
        yield policy.__name__, f"{slow * 1e6:.0f}", f"{fast * 1e6:.2f}", f"{slow / fast:.0f}", f"{first:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"of: {', '.join(SECTIONS)}; default all"
    )
    parser.add_argument("--yardstick", metavar="PROGRAM", help="takes ARMS RESOURCES, and prints ns a round")
    parser.add_argument("--batch", metavar="SCRIPT", help="takes ARMS RESOURCES HORIZON REPLICAS; likewise")
    args = parser.parse_args()
    for name in args.sections or SECTIONS:
        function, columns = SECTIONS[name]
        print(f"\n{name}\n\n| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
        for row in function(args):
            print(f"| {' | '.join(row)} |", flush=True)
