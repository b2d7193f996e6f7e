"""A user's class gives the same result on both engines, or the same error, or is not compiled."""

import enum
import math
import pickle
import types
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
from zoo import everyday

import bwk_ref as bwk
from bwk_ref.engine import driver
from bwk_ref.engine.native import program, runner, translator
from bwk_ref.engine.state import state
from bwk_ref.model import Array

INSTANCE = bwk.Stochastic([[0.9, 0.1]], [[0.5, 0.25]], 2_000, 6_000)
LATE = 3_000  # after the rounds in which the engines are compared

settings = types.ModuleType("settings")
TABLE = (np.zeros(5_000),)


class Base:
    def __init__(self, problem, rng):
        self.t, self.x, self.rng, self.p = 0, 0, rng, np.array([0.5, 0.25, 0.25])

    def act(self):
        return 0 if self.x < 100 else 1

    def observe(self, arm, reward, cost):
        self.t += 1
        self.step(cost[0])

    def step(self, cost):
        pass


def policy(step):
    return type("Mine", (Base,), {"step": step})


def outcome(factory, engine):
    try:
        with np.errstate(all="ignore"):
            trace = bwk.run(factory, INSTANCE, 0, engine=engine)
    except bwk.PolicyError as error:
        return str(error)
    return trace.reward, trace.arms.tolist()


@pytest.fixture
def interpreted(monkeypatch):
    """The steps of each call that the interpreter took."""
    steps, interpret = [], driver.Driver._interpret

    def counting(self, tables, columns):
        steps.append(interpret(self, tables, columns))
        return steps[-1]

    monkeypatch.setattr(driver.Driver, "_interpret", counting)
    return steps


def total_from_zero(self, cost):
    self.x += cost


def late_total(self, cost):
    if self.t > LATE:
        self.x += cost


def draws(self, cost):
    self.x = 200 * self.rng.random() * math.exp(-self.p.sum() / self.t)


def in_place(self, cost):
    self.p *= 1.0001
    self.x = 200 * self.p[0] - 20


@pytest.mark.parametrize("step", [total_from_zero, late_total, draws, in_place])
def test_it_is_compiled_and_gives_the_same_run(step, interpreted):
    mine = policy(step)
    fast = outcome(mine, "numba")
    assert sum(interpreted) == runner.WARM_UP + runner.COMPARED
    assert fast == outcome(mine, "python") != outcome(Base, "python")


def instance_for(mine, arms=3, d=2, horizon=1_500):
    rng, shape = np.random.default_rng(arms), (3, arms) if mine in everyday.INFORMED else (arms,)
    options = {"contexts": [0, 1, 2], "preview": mine is everyday.Previews} if len(shape) > 1 else {}
    return bwk.Bernoulli(rng.random(shape), rng.random((*shape, d)), 0.6 * horizon, horizon, **options)


@pytest.fixture
def translations(monkeypatch):
    found, translate = [], program.Program.translate
    monkeypatch.setattr(program.Program, "translate", lambda *args: found.append(translate(*args)))
    return found


@pytest.mark.parametrize("mine", everyday.BLIND + everyday.INFORMED)
def test_everyday_code_compiles_once_for_every_size_and_seed(mine, translations):
    for seed, instance in enumerate([instance_for(mine), instance_for(mine, 11, 1, 1_000)]):
        fast = bwk.run(mine, instance, seed, engine=(attempt := driver.Attempt()))
        assert np.array_equal(fast.arms, bwk.run(mine, instance, seed, engine="python").arms)
        assert (attempt.obstacle, attempt.compiled + attempt.interpreted) == (None, fast.rounds)
    assert attempt.interpreted == runner.WARM_UP + runner.STEP
    assert len(translations) <= 1


def test_copies_of_a_class_and_of_its_closures_share_their_code(translations):
    class Closes(Base):
        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            rate = rng.random()
            self.schedule = lambda t: rate * t

        def step(self, cost):
            self.x = self.schedule(self.t)

    for seed in range(3):
        copy = pickle.loads(cloudpickle.dumps(Closes))
        fast = bwk.run(copy, INSTANCE, seed, engine=(attempt := driver.Attempt()))
        assert fast.reward == bwk.run(copy, INSTANCE, seed).reward
    assert (len(translations), attempt.obstacle, attempt.interpreted) == (
        1,
        None,
        runner.WARM_UP + runner.STEP,
    )


def test_a_class_that_each_run_makes_anew_is_translated_for_long_runs_only(translations):
    def factory(problem, rng):
        return type("Remade", (Base,), {"step": late_total})(problem, rng)

    for seed in range(runner.REMADE + 3):
        bwk.run(factory, INSTANCE, seed, engine="numba")
    assert len(translations) == runner.REMADE
    bwk.run(factory, bwk.Stochastic([[1, 1]], [[0, 0]], 1, 10**5), 0, engine=(attempt := driver.Attempt()))
    assert attempt.compiled == 10**5 - runner.BREAK_EVEN - runner.COMPARED


class Logs(Base):
    """Its list outgrows what is copied, its array is too large to copy, and now and then it prints."""

    def __init__(self, problem, rng):
        super().__init__(problem, rng)
        self.seen, self.visits, Logs.last = [], np.zeros(10**5), self

    def step(self, cost):
        self.seen.append((self.t, cost + self.rng.random()))
        self.visits[self.t :: 20_000] += 1
        self.x = 120 * self.seen[-1][1]
        if self.t % 1_000 == 0:
            print(self.t, len(self.seen), self.visits.sum())


def test_a_round_that_gives_way_is_undone_and_played_once(capsys):
    instance, found = bwk.Stochastic([[0.9, 0.1]], [[0.5, 0.25]], 10**5, 20_000), []
    for engine in ("python", attempt := driver.Attempt()):
        bwk.run(Logs, instance, 0, engine=engine)
        found.append((Logs.last.seen, Logs.last.visits.tolist(), capsys.readouterr().out))
    assert found[0] == found[1]
    assert (attempt.obstacle, attempt.interpreted) == (None, runner.WARM_UP + runner.COMPARED + 20)


def test_an_endless_loop_reaches_the_interpreter(monkeypatch):
    def step(self, cost):
        while self.t == LATE:
            self.x += 1

    def stop(self, tables, columns):
        if self.root.rounds > LATE / 2:
            raise KeyboardInterrupt
        return interpret(self, tables, columns)

    interpret = driver.Driver._interpret
    monkeypatch.setattr(driver.Driver, "_interpret", stop)
    monkeypatch.setattr(translator, "MAX_TURNS", 10**5)
    with pytest.raises(KeyboardInterrupt):
        outcome(policy(step), "numba")


def test_code_that_gives_other_bits_is_found_out(monkeypatch):
    def step(self, cost):
        self.x = math.sqrt(self.t) * 3

    monkeypatch.setitem(translator.STAND_INS, math.sqrt, translator.STAND_INS[math.log1p])
    assert outcome(policy(step), attempt := driver.Attempt()) == outcome(policy(step), "python")
    assert attempt.obstacle == "compiled, it does not give the interpreter's bits in x"


@pytest.mark.parametrize("part", [(program.machine, "compiled"), (runner.Image, "unpack")])
def test_a_failure_of_the_translator_is_not_the_policys(part, monkeypatch):
    monkeypatch.setattr(*part, lambda *args, **options: 1 / 0)
    assert outcome(policy(in_place), attempt := driver.Attempt()) == outcome(policy(in_place), "python")
    assert attempt.obstacle.startswith("the compiler failed")


def test_an_obstacle_names_its_line_and_its_cause():
    class Narrow(Base):
        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            self.counts = np.zeros(3, np.int32)

        def step(self, cost):
            self.counts[0] += 1

    outcome(Narrow, attempt := driver.Attempt())
    line = Narrow.step.__code__.co_firstlineno + 1
    assert attempt.obstacle.startswith(f"{__file__}:{line}: counts is an array of int32")


def divides(self, cost):
    self.x = 1 / (LATE - self.t)


def divides_as_numpy(self, cost):
    self.x = cost / (LATE - self.t) if self.t <= LATE else self.x


def logarithm(self, cost):
    self.x = math.log(LATE - self.t)


def overflows(self, cost):
    self.x = min(math.exp(self.t / 4), 1.0)


def wraps(self, cost):
    self.x = 200 * (3 ** max(self.t - LATE, 0) % 2**40 > 0) * ((2**40 * max(self.t - LATE, 0) ** 3) > 2**62)


def rounds_nan(self, cost):
    self.x = int(math.inf if self.t == LATE else 0.0)


def out_of_bounds(self, cost):
    self.x = self.p[self.t // 1_000]


def raises(self, cost):
    if self.t == LATE:
        raise KeyError("mine")


def catches(self, cost):
    try:
        self.x = 1 / (LATE - self.t) + 2**self.t % 7
    except Exception:
        self.x = 200.0 * (self.t == LATE)


def single_precision(self, cost):
    self.x = 200 * (self.t > LATE and np.full(1, 0.1, np.float32)[0] == 0.1)


def adds_truths(self, cost):
    both = self.p > 0
    self.x = 200 * (self.t > LATE and both[0] + both[1] == 1)


def decimals(self, cost):
    self.x = 200 * (self.t > LATE and round(2.675 + 0 * self.t, 2) == 2.67)


def overlaps(self, cost):
    if self.t == LATE:
        self.p[1:] += self.p[:-1]
        self.x = 200 * (self.p[2] == 0.5)


class Level(enum.IntEnum):
    LOW = 1


def compares_an_enum(self, cost):
    self.x = 200 * (self.t > LATE and Level.LOW == 1)


def options_by_place(self, cost):
    self.x = 200 * (self.t > LATE and np.eye(2, 3).size + np.vecdot(self.p, self.p) > 6)


def unset(self, cost):
    if self.t < LATE:
        level = 0
    self.x = level


@pytest.mark.parametrize(
    ("step", "error"),
    [
        (divides, "in round 3000, the policy raised ZeroDivisionError"),
        (logarithm, "in round 3000, the policy raised ValueError"),
        (overflows, "in round 2840, the policy raised OverflowError"),
        (rounds_nan, "in round 3000, the policy raised OverflowError"),
        (out_of_bounds, "in round 3000, the policy raised IndexError"),
        (raises, "in round 3000, the policy raised KeyError"),
        (divides_as_numpy, None),
        (wraps, None),
        (catches, None),
        (single_precision, None),
        (adds_truths, None),
        (decimals, None),
        (overlaps, None),
        (compares_an_enum, None),
        (options_by_place, None),
        (unset, "in round 3000, the policy raised UnboundLocalError"),
    ],
)
def test_where_machine_code_departs_from_python_python_decides(step, error):
    slow = outcome(policy(step), "python")
    assert slow.startswith(error) if error else slow != outcome(Base, "python")
    assert outcome(policy(step), "numba") == slow


def test_a_bad_answer_is_worded_as_the_interpreter_words_it():
    mine = type("Mine", (Base,), {"act": lambda self: 0 if self.t < LATE else 7})
    assert "round 3001, act() returned 7" in outcome(mine, "numba") == outcome(mine, "python")


def reads_module(self, cost):
    self.x = settings.LEVEL * (self.t > LATE)


def reads_table(self, cost):
    self.x = TABLE[0][2_500] * (self.t > LATE)


@pytest.mark.parametrize("step", [reads_module, reads_table])
def test_a_changed_setting_is_seen(step):
    mine, seen = policy(step), []
    for level in (0.0, 200.0):
        settings.LEVEL = TABLE[0][2_500] = level
        seen.append(outcome(mine, "numba"))
        assert seen[-1] == outcome(mine, "python")
    assert seen[0] != seen[1]


def test_a_late_draw_from_the_global_generator_is_the_same():
    def step(self, cost):
        self.x = 200 * np.random.random() if self.t > LATE else 0.0

    found = []
    for engine in ("python", "numba"):
        np.random.seed(1)
        found.append(outcome(policy(step), engine))
    assert found[0] == found[1]


def test_a_long_sum_is_compiled(interpreted):
    class Sums(Base):
        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            self.p = rng.random(500)

        def step(self, cost):
            self.p[self.t % 500] = self.p.sum() / 777  # NumPy adds pairwise

    rounds = bwk.run(Sums, INSTANCE, 0, engine="numba").rounds
    assert sum(interpreted) < rounds / 2


def test_a_part_that_is_held_twice_stays_one_part():
    class Counter:
        def __init__(self):
            self.n = 0

    class Shares(Base):
        def __init__(self, problem, rng):
            super().__init__(problem, rng)
            self.a = self.b = Counter()

        def step(self, cost):
            self.a.n += self.t > LATE
            self.x = self.b.n

    assert outcome(Shares, "numba") == outcome(Shares, "python") != outcome(Base, "python")


def test_what_cannot_compile_is_interpreted_and_one_line_says_why(caplog):
    @state
    class Sorts:
        t: int = 0

        def act(self):
            return len(repr(sorted({self.t: 1}.keys(), key=str))) % 2

        def observe(self, arm, reward, cost):
            self.t += 1

    assert outcome(lambda problem, rng: Sorts(), "numba") == outcome(lambda problem, rng: Sorts(), "python")
    (line,) = caplog.messages
    assert f"{__file__}:{Sorts.act.__code__.co_firstlineno + 1}: `sorted(" in line
    long = bwk.Stochastic([[1, 1]], [[1, 1]], 50, 10**6)
    assert bwk.run(lambda problem, rng: Sorts(), long, 0).reward == 50


@dataclass(frozen=True)
class Remembers(bwk.Algorithm):
    def begin(self, problem, rng):
        self.seen = []

    def act(self):
        return len(self.seen) % 2

    def observe(self, arm, reward, cost):
        self.seen.append(reward)


def test_an_algorithm_that_cannot_compile_says_why_before_round_one():
    assert bwk.run(Remembers(), INSTANCE, 0).arms[:3].tolist() == [0, 1, 0]
    built_in = type("BuiltIn", (Remembers,), {"__module__": "bwk_ref.algorithms.new"})
    with pytest.raises(RuntimeError, match=r"BuiltIn cannot be compiled: .*line \d+: self.seen is a list"):
        bwk.run(built_in(), bwk.Adversarial([[1]], [[1]], 1), 0)


def test_a_built_in_class_that_numba_refuses_is_not_the_policys_fault():
    def act(self):
        return len(repr(sorted({1: 1}.keys(), key=str))) % 2

    built_in = type("BuiltIn", (bwk.Fixed,), {"__module__": "bwk_ref.algorithms.new", "act": act})
    with pytest.raises(RuntimeError) as raised:
        bwk.run(built_in([1, 0]), bwk.Stochastic([[1]], [[1]], 10**6, 10**6), 0)
    assert not isinstance(raised.value, bwk.PolicyError)
    assert "round" not in str(raised.value).partition("\n")[0]


@dataclass(frozen=True, slots=True)
class Written(bwk.Algorithm):
    """Broadcasts, divides by a count of 0, and calls a parameter and a static method."""

    pick: object

    def begin(self, problem, rng):
        self.N, self.w = np.zeros(3), np.zeros(3)

    @staticmethod
    def bonus(N: Array) -> Array:
        return 1 / np.sqrt(N)

    def act(self) -> int:
        return int(self.pick(self.w + self.bonus(self.N)))

    def observe(self, arm: int, reward: float, cost: Array) -> None:
        self.N[arm] += 1
        self.w[:] = cost * self.N / 100


def test_a_users_algorithm_runs_as_it_was_written():
    first, second = (outcome(Written(pick), "auto")[1][:4] for pick in (np.argmax, np.argmin))
    assert (first, second) == ([0, 1, 2, 0], [0, 0, 0, 0])
