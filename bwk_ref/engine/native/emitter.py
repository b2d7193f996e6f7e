"""Writes one LLVM function, in which every value is some 64-bit words.

A value may have several kinds, as a field that starts as None has. `split` then writes an operation once for
each. Whatever cannot be written, or would raise, returns the number of a reason instead.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, NamedTuple, TypeAlias

from bwk_ref.engine.native import heap
from bwk_ref.engine.native.kinds import UNSET, Constant, Kind, Kinds, Number, Site, Tuple, Unusable, width
from bwk_ref.engine.native.source import file_of

MAX_LINES = 200_000
JOURNAL = 2**21
"""The words after the arena, in pairs. The first is the address of the last pair."""

AnyFunction: TypeAlias = Callable[..., Any]
Word: TypeAlias = Any
"""A Register, or an int that is known now."""


class Ended(Exception):
    """No path leads on from here."""


class TooLarge(BaseException):
    """It ends the whole translation, where an Exception ends one path."""


class Register:
    """Python's operators on it write instructions. Comparisons give 0 or 1."""

    def __init__(self, code: Emitter, name: str) -> None:
        self.code, self.name = code, name

    def __repr__(self) -> str:
        return self.name

    def _with(self, other: Word, instruction: str, neutral: int | None, swapped: bool) -> Word:
        if other == neutral and not (swapped and instruction == "sub"):
            return self
        operands = (other, self) if swapped else (self, other)
        result = self.code.emit(instruction + " i64 {}, {}", *operands)
        return self.code.emit("zext i1 {} to i64", result) if "icmp" in instruction else result


for _name, _instruction, _neutral in (
    *[("add", "add", 0), ("sub", "sub", 0), ("mul", "mul", 1)],
    *[("and", "and", None), ("or", "or", 0), ("xor", "xor", 0)],
    *[(name, f"icmp s{name}", None) for name in ("lt", "le", "gt", "ge")],
):
    for _prefix in ("", "r"):
        _method = functools.partialmethod(
            Register._with, instruction=_instruction, neutral=_neutral, swapped=bool(_prefix)
        )
        setattr(Register, f"__{_prefix}{_name}__", _method)


class Value(NamedTuple):
    kinds: Kinds
    tag: Word
    words: Sequence[Word]

    @property
    def kind(self) -> Any:
        (kind,) = self.kinds
        return kind

    @property
    def word(self) -> Word:
        return self.words[0]

    @property
    def parts(self) -> list[Value]:
        found, at = [], 0
        for kinds in self.kind.parts:
            found.append(Value(kinds, self.words[at], self.words[at + 1 : at + 1 + width(kinds)]))
            at += 1 + width(kinds)
        return found

    @property
    def known(self) -> Any:
        """The Python value of a constant, or of an integer that is known now."""
        return self.kind.value if isinstance(self.kind, Constant) else range(self.word, 2**63).start


def single(kind: Kind, *words: Word) -> Value:
    return Value(frozenset([kind]), hash(kind), words)


def number(cls: type, word: Word, numpy: Word = 0) -> Value:
    return single(Number(cls), word, numpy)


def bundle(parts: Iterable[Value], cls: type = tuple) -> Value:
    parts = list(parts)
    words = [word for part in parts for word in (part.tag, *part.words)]
    return single(Tuple(tuple(part.kinds for part in parts), cls), *words)


def constant(value: Any) -> Value:
    if type(value) in heap.NUMBERS:
        kind, numpy = heap.NUMBERS[type(value)]
        if abs(heap.bits(value)) >= 2**63 and kind.cls is int:
            raise OverflowError("an integer of over 64 bits")
        return single(kind, heap.bits(value), numpy)
    return bundle(map(constant, value)) if type(value) is tuple else single(Constant(value))


NONE, NOTHING = constant(None), single(UNSET)
Variables: TypeAlias = dict[str, Value]


@dataclass(eq=False)
class Label:
    """A place at which paths meet. Each brings its block and its variables, with its result as ""."""

    name: str
    arrivals: list[tuple[str, Variables]] = field(default_factory=list)


@dataclass(eq=False)
class Frame:
    """A call. All are inlined. `path` names it by the calls that lead to it."""

    function: Any
    variables: Variables
    path: tuple[Any, ...] = ()
    caller: Frame | None = None
    outer: Frame | None = None  # the frame that defined a nested function
    node: Any = None
    library: bool = True
    loops: list[tuple[Label, Label]] = field(default_factory=list)
    local: frozenset[str] = frozenset()
    exit: Any = None
    scope: Value | None = None  # the function as a value, if it is a user's


class Reason(NamedTuple):
    """Why the interpreter takes a step. Without `what`, the construct is one that cannot be translated."""

    function: Any
    node: Any
    what: str

    def __str__(self) -> str:
        text = textwrap.shorten(ast.unparse(self.node).partition("\n")[0], 70, placeholder=" ...")
        what = f"{self.what}, in `{text}`" if self.what else f"`{text}` cannot be compiled"
        return f"{file_of(self.function)}:{self.node.lineno}: {what}"


class Emitter:
    def __init__(self, layout: heap.Layout, survey: Callable[[], Any], loops: dict[Any, Any]) -> None:
        self.layout, self.survey, self.loop_kinds = layout, survey, loops
        self.lines: list[str] = []
        self.declarations: set[str] = set()
        self.reasons: dict[Reason, int] = {}
        self.regions: dict[Any, int] = {}  # of memory, which do not overlap
        self.jumps: list[Label] = []
        self.count, self.block, self.frame = 0, "entry", Frame(None, {})

    def emit(self, text: str, *words: Word) -> Word:
        self.count += 1
        self.do(f"%v{self.count} = {text}", *words)
        return Register(self, f"%v{self.count}")

    def do(self, text: str, *words: Word) -> None:
        self.lines.append(text.format(*(int(w) if isinstance(w, int) else w for w in words)))
        if len(self.lines) > MAX_LINES or self.count > 10 * MAX_LINES:
            raise TooLarge

    def named(self, name: str) -> Word:
        return Register(self, name)

    def equal(self, a: Word, b: Word) -> Word:
        if a is b or (isinstance(a, int) and isinstance(b, int)):
            return a == b
        return self.emit("zext i1 {} to i64", self.emit("icmp eq i64 {}, {}", a, b))

    def select(self, test: Word, a: Word, b: Word) -> Word:
        if isinstance(test, int) or a == b:
            return a if test else b
        return self.emit("select i1 {}, i64 {}, i64 {}", self.emit("icmp ne i64 {}, 0", test), a, b)

    # Memory

    def changed(self) -> None:
        """The code uses more of the state than was known."""
        self.layout.version += 1
        self.survey()

    def use_items(self, site: Site) -> None:
        if not site.read:
            site.read = True
            self.changed()

    def _access(self, address: Word, region: Any, form: str) -> str:
        pointer = self.emit(f"inttoptr i64 {{}} to {form}*", address)
        return f"{form}* {pointer}, !tbaa !{2 * self.regions.setdefault(region, len(self.regions)) + 3}"

    def load(self, address: Word, region: Any, form: str = "i64") -> Word:
        word = self.emit(f"load {form}, {self._access(address, region, form)}")
        return word if form == "i64" else self.emit(f"zext {form} {word} to i64")

    def store(self, address: Word, word: Word, region: Any, form: str = "i64") -> None:
        word = word if form == "i64" else self.emit(f"trunc i64 {{}} to {form}", word)
        self.do(f"store {form} {{}}, {self._access(address, region, form)}", word)

    def advance(self, counter: str, step: Word) -> Word:
        """Add to %top, %noted or %turns, and return the sum."""
        total = self.emit(f"load i64, i64* {counter}") + step
        self.do(f"store i64 {{}}, i64* {counter}", total)
        return total

    def allocate(self, size: Word) -> Word:
        """Bytes from the arena. The gap before them holds their size, and keeps NumPy from seeing overlap."""
        size = (size + 15) & -16
        top = self.advance("%top", size + 16)
        self.require(top < self.named("%end"), "one round needs too much memory")
        self.store(top - size - 8, size, "sizes")
        return top - size

    def note(self, address: Word, region: Any) -> None:
        """Keep the word at this address in the journal."""
        entry = self.advance("%noted", 16)
        self.require(
            entry < self.named("%end") + (8 * JOURNAL - 16), "one round changes too much of an array"
        )
        self.store(entry, address & -8, "journal")
        self.store(entry + 8, self.load(address & -8, region), "journal")
        self.store(self.named("%end"), entry, "journal")

    def read(self, site: Site, address: Word) -> Value:
        if not site.kinds:
            self.refuse(f"{site.name} is missing")
        tag = self.load(address, site) if len(site.kinds) > 1 else hash(next(iter(site.kinds)))
        words = [self.load(address + 8 * k, site) for k in range(1, site.size)]
        kinds = {kind for kind in site.kinds if not isinstance(kind, Unusable)}
        for kind in site.kinds - kinds:
            self.require(self.equal(tag, hash(kind)) ^ 1, f"{site.name} is {kind[0]}")
        return Value(frozenset(kinds), tag if len(kinds) > 1 else hash(*kinds), words[: width(kinds)])

    def write(self, site: Site, address: Word, value: Value) -> None:
        if not all(map(_lasting, value.kinds)):
            self.refuse("it keeps a function or an iterator that a round has made")
        self.layout.admit(site, value.kinds)
        site.written = True
        for k, word in enumerate((value.tag, *value.words)):
            self.store(address + 8 * k, word, site)

    # Giving way to the interpreter

    def _reason(self, what: str) -> str:
        frames, frame = [], self.frame
        while frame.caller:
            frames += [frame] * (not frame.library)
            frame = frame.caller
        users = [each for each in frames if not (each.function.__module__ or "").startswith("bwk_ref.")]
        frame = (users or frames or [self.frame])[0]
        reason = Reason(frame.function, frame.node, what)
        return f"reason{self.reasons.setdefault(reason, len(self.reasons) + 1)}"

    def refuse(self, what: str) -> Any:
        self.do(f"br label %{self._reason(what)}")
        raise Ended

    def require(self, test: Word, what: str) -> None:
        if not isinstance(test, int):
            label, test = self.label(), self.emit("icmp ne i64 {}, 0", test)
            self.do(f"br i1 {test}, label %{label.name}, label %{self._reason(what)}, !prof !1")
            self._begin(label)
        elif not test:
            self.refuse(what)

    # Paths

    @contextlib.contextmanager
    def path(self) -> Iterator[None]:
        """Its end is not the end of the paths beside it."""
        with contextlib.suppress(Ended):
            try:
                yield
            except Ended:
                raise
            except Exception:  # no code has been written for these kinds of operand
                self.refuse("")

    def label(self) -> Label:
        self.count += 1
        return Label(f"b{self.count}")

    def _begin(self, label: Label) -> None:
        self.lines.append(f"{label.name}:")
        self.block = label.name

    def _arrive(self, label: Label, result: Value) -> None:
        label.arrivals.append((self.block, {**self.frame.variables, "": result}))
        self.jumps.append(label)

    def jump(self, label: Label, result: Value = NONE) -> Any:
        self._arrive(label, result)
        self.do(f"br label %{label.name}")
        raise Ended

    def leave_unless(self, test: Word, label: Label) -> None:
        if not isinstance(test, int):
            onward, test = self.label(), self.emit("icmp ne i64 {}, 0", test)
            self._arrive(label, NONE)
            self.do(f"br i1 {test}, label %{onward.name}, label %{label.name}")
            self._begin(onward)
        elif not test:
            self.jump(label)

    def land(self, label: Label) -> Value:
        """Go on from a label, with the variables that its paths have brought."""
        if not label.arrivals:
            raise Ended
        self._begin(label)
        merged = {}
        for name in {name: 0 for _, variables in label.arrivals for name in variables}:
            values = [variables.get(name, NOTHING) for _, variables in label.arrivals]
            if any(value is not values[0] for value in values):
                kinds = frozenset().union(*(value.kinds for value in values))
                tag, *words = (
                    column[0] if all(w == column[0] for w in column) else self.emit(_phi(label, column))
                    for column in _columns(values, kinds)
                )
                values = [Value(kinds, tag, words)]
            merged[name] = values[0]
        self.frame.variables = merged
        return merged.pop("")

    def fork(self, cases: Sequence[tuple[Callable[[], Word], Callable[[], Value | None]]]) -> Value:
        """The result of the first case whose test holds. The last must."""
        end = self.label()
        for test, then in cases:
            otherwise = self.label()
            with self.path():
                self.leave_unless(test(), otherwise)
                self.jump(end, then() or NONE)
            if not otherwise.arrivals:
                break
            self.land(otherwise)
        return self.land(end)

    def either(self, test: Word, yes: Callable[[], Value | None], no: Callable[[], Value | None]) -> Value:
        if isinstance(test, int):
            return (yes() if test else no()) or NONE
        return self.fork([(lambda: test, yes), (lambda: 1, no)])

    def split(self, values: Sequence[Value], then: Callable[..., Value | None]) -> Value:
        """`then(*values)`, where each has a single kind."""
        for k, value in enumerate(values):
            if len(value.kinds) > 1:

                def case(kind: Kind, last: bool, k: int = k, value: Value = value) -> Any:
                    narrowed = [*values[:k], single(kind, *value.words[: kind.width]), *values[k + 1 :]]
                    return lambda: last or self.equal(value.tag, hash(kind)), lambda: self.split(
                        narrowed, then
                    )

                return self.fork([case(kind, n == len(value.kinds)) for n, kind in enumerate(value.kinds, 1)])
        return then(*values) or NONE

    def loop(self, names: Iterable[str], turn: Callable[[Label], Any], key: Any = None) -> None:
        """Repeat `turn(again)`, which assigns `names`, until it jumps away. It is written anew until the
        kinds that it starts with include those that it ends with."""
        before, block, lines, jumps = self.frame.variables, self.block, len(self.lines), len(self.jumps)
        kinds = {name: before.get(name, NOTHING).kinds for name in names}
        if key:
            kinds = self.loop_kinds.setdefault((key, *(each.kinds for each in before.values())), kinds)
        for _ in range(20):
            again, self.block, self.frame.variables = self.label(), block, before
            with self.path():
                self.jump(again)
            self._begin(again)
            at, self.frame.variables, heads = len(self.lines), dict(before), {}
            self.lines.append("")
            for name, each in kinds.items():
                heads[name] = tag, *words = [
                    Register(self, f"%{self.label().name}") for _ in range(1 + width(each))
                ]
                self.frame.variables[name] = Value(each, tag if len(each) > 1 else hash(*each), words)
            with self.path():
                turn(again)
                self.jump(again)
            values = {name: [each.get(name, NOTHING) for _, each in again.arrivals] for name in kinds}
            found = {name: kinds[name].union(*(value.kinds for value in values[name])) for name in kinds}
            if found == kinds:
                self.lines[at] = "\n".join(
                    f"{head} = {_phi(again, column)}"
                    for name in kinds
                    for head, column in zip(heads[name], _columns(values[name], kinds[name]), strict=True)
                )
                return
            kinds.update(found)
            del self.lines[lines:]
            while len(self.jumps) > jumps:
                self.jumps.pop().arrivals.pop()
        raise TooLarge

    def repeat(self, count: Word, body: Callable[[Word], Any]) -> None:
        name, done = self.label().name, self.label()
        self.frame.variables[name] = number(int, 0)

        def turn(again: Label) -> None:
            self.leave_unless((k := self.frame.variables[name].word) < count, done)
            body(k)
            self.frame.variables[name] = number(int, k + 1)

        self.loop([name], turn)
        self.land(done)
        del self.frame.variables[name]

    def module(self) -> str:
        """It returns 0 or a reason's number. It allocates from `free`, and begins no step past `full`."""
        return "\n".join(
            [
                "define i64 @steps(i64 %heap, i64 %free, i64 %full, i64 %end) {\nentry:",
                "%top = alloca i64\nstore i64 %free, i64* %top",
                "%noted = alloca i64\nstore i64 %end, i64* %noted",
                "%turns = alloca i64\nstore i64 0, i64* %turns",
                "%space = alloca [64 x i64]\n%scratch = ptrtoint [64 x i64]* %space to i64",
                *self.lines,
                *(f"reason{k}:\nret i64 {k}" for k in self.reasons.values()),
                '}\n!0 = !{!"memory"}\n!1 = !{!"branch_weights", i32 9999, i32 1}',
                *(
                    f'!{k} = !{{!"{k}", !0, i64 0}}\n!{k + 1} = !{{!{k}, !{k}, i64 0}}'
                    for k in range(2, 2 + 2 * len(self.regions), 2)
                ),
                *self.declarations,
            ]
        )


def _columns(values: Sequence[Value], kinds: Kinds) -> Iterable[tuple[Word, ...]]:
    size = width(kinds)
    return zip(*([each.tag, *each.words, *[0] * (size - len(each.words))] for each in values), strict=True)


def _phi(label: Label, words: Sequence[Word]) -> str:
    pairs = zip(words, label.arrivals, strict=True)
    return "phi i64 " + ", ".join(
        f"[{int(w) if isinstance(w, int) else w}, %{block}]" for w, (block, _) in pairs
    )


class Nested(NamedTuple):
    """A function that a round defines. It reads the variables of its frame."""

    node: Any
    frame: Frame


def _lasting(kind: Kind) -> bool:
    if isinstance(kind, Tuple):
        plain = issubclass(kind.cls, (tuple, range, slice, MethodType))
        return plain and all(_lasting(each) for part in kind.parts for each in part)
    return kind.cls is not Nested


PRIMITIVES: dict[Any, Callable[..., Value | None]] = {}
"""For a function, one that takes the emitter and values of a single kind each, and writes its code."""

STAND_INS: dict[Any, Any] = {}
"""For a function of Python's or NumPy's, one that can be translated and gives the same bits."""


def primitive(*originals: Any) -> Callable[[AnyFunction], AnyFunction]:
    """Stand-ins call it by its own name, and without the emitter."""

    def register(function: AnyFunction) -> AnyFunction:
        PRIMITIVES.update(dict.fromkeys((function, *originals), function))
        return function

    return register


def stands_for(*originals: Any) -> Callable[[AnyFunction], AnyFunction]:
    def register(function: AnyFunction) -> AnyFunction:
        STAND_INS.update(dict.fromkeys(originals, function))
        return function

    return register
