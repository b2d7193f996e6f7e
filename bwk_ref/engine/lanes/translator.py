"""Follows the syntax of a round once, inlining every call, and writes what all lanes do."""

from __future__ import annotations

import ast
import builtins
import contextlib
import copy
import functools
import inspect
import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from types import FunctionType, ModuleType
from typing import Any

from bwk_ref.engine import fusion
from bwk_ref.engine.lanes.layout import FEW, STATE, Arrays, Record, Stream, View
from bwk_ref.engine.lanes.vectors import COUNT, FLAG, REAL, WHOLE, Value, kind_of
from bwk_ref.engine.memory import Unfit
from bwk_ref.numerics import WHEN_COMPILED

OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}

FINAL, DONE, IDS = Value(f"{REAL}*", "%final"), Value(f"{REAL}*", "%done"), Value(f"{WHOLE}*", "%ids")


@dataclass
class Variable:
    """A local. `cell` has each lane's number, or the position of its array."""

    cell: Value
    value: Any = None
    stale: bool = False  # lanes may have taken different ways since `value` was assigned


@dataclass
class Frame:
    """One call. `exits` has a cell for the lanes that have not returned, and one for those in each loop."""

    scope: dict[str, Any]
    exits: list[Value]
    start: int  # the line at which its variables are cleared, so that no call depends on the one before
    everyone: Any  # the mask under which a local needs no care for other lanes
    variables: dict[str, Variable] = field(default_factory=dict)


def has(node: ast.AST, *kinds: type) -> bool:
    return any(isinstance(inner, kinds) for inner in ast.walk(node))


@dataclass
class _Finishing(ast.NodeTransformer):
    finish: Any

    def visit_Return(self, node: ast.Return) -> ast.Expr:
        return ast.Expr(ast.Call(ast.Constant(self.finish), [node.value or ast.Constant(0)], []))


class Translator(Arrays):
    """`words` are one lane's. A field that decides a shape or a branch is taken for a constant, and kept in
    `fixed`, unless it is known to be `written`. So the text is right only if those two end up disjoint.
    """

    frame: Frame

    def __init__(self, words: list[float], written: set[int]) -> None:
        super().__init__()
        self.words, self.fixed, self.written = words, dict[int, float](), written
        self.origins: dict[Value, int] = {}

    def module(self, root: Record, arguments: tuple[Any, ...]) -> str:
        """The text of `play`. It takes `%state` to `%final`, and returns whether any lane raised."""
        self.store(failed := self.cell(FLAG), False)
        self.failed, given = failed, []
        for k, kind in enumerate(arguments):
            ids = self.load(self.advanced(IDS, k), ", align 8")
            given.append(kind if isinstance(kind, Stream) else self.table(ids, *kind))
        self.call(root.cls.play, root, *given)  # type: ignore[attr-defined]
        self.lines += ["unreachable", "end:"]
        self.lines.append(f"ret {self.convert('zext', self.any(self.load(failed)), COUNT)}")
        buffers = ", ".join(f"{each.kind} noalias {each.name}" for each in (STATE, FINAL, DONE, IDS))
        start = f'define i64 @play({buffers}) nounwind "prefer-vector-width"="512" {{'
        return "\n".join([*sorted(self.declared), start, *self.head, *self.lines, "}"])

    def call(self, function: FunctionType, *args: Any, **keywords: Any) -> Any:
        if (tree := vars(function).get("fused_syntax") or fusion.definition(function)) is None:
            raise Unfit(f"{function.__qualname__} has no source")
        if "frame" not in vars(self):
            tree = _Finishing(self.finish).visit(copy.deepcopy(tree))
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        scope = vars(builtins) | function.__globals__ | {name: cell.cell_contents for name, cell in cells}
        caller, mask = vars(self).get("frame"), self.mask
        self.frame = frame = Frame(scope, [self.cell(FLAG)], len(self.lines), mask)
        self.store(frame.exits[0], mask)
        (given := inspect.signature(function).bind(*args, **keywords)).apply_defaults()
        for name, value in given.arguments.items():
            self.bind(name, value)
        self.block(tree.body)
        result = self.look_up("return") if "return" in frame.variables else None
        self.frame, self.mask = caller or frame, mask
        return result

    def finish(self, result: Any) -> None:
        """The outermost `return`. Its lanes are copied out and then play on, so that they need no mask."""
        playing, counter = self.frame.exits[0], self.cell(COUNT)
        with self.only_if(self.any(leaving := self.both(self.mask, self.load(playing)))):
            self.store(DONE, result, leaving)
            self.store(playing, False, leaving)
            self.store(counter, 0)
            head, k = self.label(), self.load(counter)
            with self.only_if(self.emit("i1", f"icmp slt {k}, {len(self.words)}"), then=head):
                self.store(self.advanced(FINAL, k), self.load(self.advanced(STATE, k)), leaving)
                self.store(counter, self.apply(operator.add, k, 1))
            with self.only_if(self.emit("i1", f"xor {self.any(self.load(playing))}, true"), then="%end"):
                pass

    def bind(self, name: str, value: Any) -> None:
        variables, mask = self.frame.variables, self.mask is self.frame.everyone or self.mask
        if name == "return" and name in variables:
            mask = self.mask
        old = variables.get(name)
        variable = variables[name] = Variable(old.cell if old else self.cell(REAL), value)
        if not old:
            self.lines[self.frame.start] += f"\nstore {REAL} zeroinitializer, {variable.cell}"
        if isinstance(value, (View, Value, int, float)):
            self.store(variable.cell, self.position(value) if isinstance(value, View) else value, mask)
        if old and (mask is not True) and (isinstance(old.value, View) or isinstance(value, View)):
            self.moved(old.value, variable.cell, value)
        variable.stale = name == "return" and old is not None

    def look_up(self, name: str) -> Any:
        if not (variable := self.frame.variables.get(name)):
            return self.frame.scope[name]
        if not variable.stale or variable.value is None:
            return variable.value
        if isinstance(view := variable.value, View):
            return self.moved(view, self.cast(self.load(variable.cell), WHOLE), view)
        return kind_of(variable.value) and self.load(variable.cell)

    def forget(self, node: ast.AST) -> None:
        """Lanes may or may not have made the assignments in `node`."""
        for inner in ast.walk(node):
            name = inner.id if isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store) else ""
            name = "return" if isinstance(inner, ast.Return) else name
            if name in self.frame.variables:
                self.frame.variables[name] = replace(self.frame.variables[name], stale=True)

    def block(self, statements: list[ast.stmt]) -> bool:
        """Whether no lane reaches its end."""
        return any(map(self.statement, statements))

    def statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Expr(ast.Constant()) | ast.Pass():
                pass
            case ast.Expr(value):
                self.value(value)
            case ast.Assign(targets, value):
                found = self.value(value)
                for target in targets:
                    self.assign(target, found)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.value(value))
            case ast.AugAssign(target, op, value):
                self.assign(target, self.value(ast.BinOp(target, op, value)))
            case ast.If(condition, body, orelse):
                if not isinstance(test := self.truth(*self.settled(self.value(condition))), Value):
                    return self.block(body if test else orelse)
                for lanes, part in ((test, body), (self.negated(test), orelse)):
                    module = ast.Module(part, [])
                    with self.branch(lanes, has(module, ast.Call, ast.For, ast.While, ast.Subscript)):
                        self.block(part)
                    self.forget(module)
                self.narrow(node, ast.Return, ast.Break)
            case ast.For(ast.Name(), ast.Call(ast.Name("range")), _, []) | ast.While(_, _, []):
                self.loop(node)
            case ast.Return(value):
                self.bind("return", value and self.value(value))
                return self.leave(self.frame.exits)
            case ast.Break():
                return self.leave(self.frame.exits[-1:])
            case ast.Raise():
                self.store(self.failed, True, self.mask)
                return self.leave(self.frame.exits)
            case _:
                raise Unfit(ast.unparse(node))
        return False

    def leave(self, exits: list[Value]) -> bool:
        for cell in exits:
            self.store(cell, False, self.mask)
        return True

    def narrow(self, node: ast.AST, *leaving: type) -> None:
        """Go on with the lanes that have not left."""
        if has(node, ast.Raise, *leaving):
            frame, mask = self.frame, self.mask
            self.mask = self.both(mask, self.load(frame.exits[-1]))
            frame.everyone = self.mask if mask is frame.everyone and len(frame.exits) == 1 else frame.everyone

    @contextlib.contextmanager
    def branch(self, lanes: Value, slow: bool) -> Iterator[None]:
        """Under a mask. What is slow is jumped over when no lane is in it."""
        outer, self.mask = self.mask, self.both(self.mask, lanes)
        with self.only_if(self.any(self.mask)) if slow else contextlib.nullcontext():
            yield
        self.mask = outer

    def loop(self, node: Any) -> None:
        outer, counter, going = self.mask, self.cell(COUNT), self.cell(FLAG)
        counted = hasattr(node, "iter")
        bounds = [self.value(bound) for bound in node.iter.args] if counted else [0]
        start, stop = [0, *bounds][-2:]
        if len(bounds) > 2 or isinstance(start, Value):
            raise Unfit("a range has a step, or a start that is not constant")
        self.store(counter, start)
        self.store(going, outer)
        self.frame.exits.append(going)
        self.forget(node)
        head, turn = self.label(), self.load(counter)
        if counted and kind_of(stop) == COUNT:
            more = self.emit("i1", f"icmp slt {turn}, {self.cast(stop, COUNT).name}")
            if has(node, ast.Break, ast.Return, ast.Raise):
                self.mask = self.load(going)
                if stop not in range(FEW + 1) or has(ast.Module(node.body, []), ast.Call, ast.For):
                    more = self.emit("i1", f"and {more}, {self.any(self.mask).name}")
        else:
            self.mask = self.load(going)
            test = self.apply(operator.lt, turn, stop) if counted else self.value(node.test)
            self.mask = self.both(self.mask, self.truth(test))
            self.store(going, self.mask)
            more = self.any(self.mask)
        with self.only_if(more, then=head):
            if counted:
                self.bind(node.target.id, turn)
            self.block(node.body)
            self.store(counter, self.apply(operator.add, turn, 1))
        self.frame.exits.pop()
        self.mask = outer
        self.forget(node)
        self.narrow(node, ast.Return)

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Tuple(targets):
                for each, part in zip(targets, value, strict=True):
                    self.assign(each, part)
            case _ if isinstance(place := self.place(target), View) and not place.shape:
                self.written.add(place.offset)
                self.write(place, value)
            case _:
                raise Unfit(ast.unparse(target))

    def place(self, node: ast.expr) -> Any:
        """What an attribute or a subscript refers to."""
        match node:
            case ast.Subscript(base, index):
                whole, cuts = self.value(base), self.value(index)
                if isinstance(whole, View):
                    return self.cut(whole, cuts if isinstance(cuts, tuple) else (cuts,))
                return self.draw(whole) if isinstance(whole, Stream) else whole[cuts]
            case ast.Attribute(base, name):
                match self.value(base), name:
                    case Record(cls, fields) as owner, _:
                        found = dict(fields).get(name)
                        return functools.partial(getattr(cls, name), owner) if found is None else found
                    case (View() as owner, "shape") | (ModuleType() as owner, _):
                        return getattr(owner, name)
                    case View() as view, "reshape":
                        return functools.partial(self.reshaped, view)
                    case Stream() as stream, "random":
                        return functools.partial(self.draw, stream)
        raise Unfit(ast.unparse(node))

    def known(self, x: Any) -> Any:
        """An integer that a shape depends on."""
        if isinstance(x := self.settled(x)[0], Value):
            raise Unfit("a shape is not constant")
        return int(x)

    def settled(self, *values: Any) -> tuple[Any, ...]:
        """As constants, if all are that or fields that do not change."""
        at = {x: self.origins.get(x) for x in values if isinstance(x, Value)}
        fields = {k: self.words[k] for k in at.values() if k is not None and k not in self.written}
        if len(fields) < len(at):
            return values
        self.fixed |= fields
        return tuple(fields[self.origins[x]] if x in at else x for x in values)

    def reshaped(self, view: View, *shape: Any) -> View:
        sizes, (length,) = [self.known(size) for size in shape], view.shape
        sizes = [size if size >= 0 else length // -math.prod(sizes) for size in sizes]
        packed = View.packed(view.offset, tuple(sizes), picks=view.picks, table=view.table)
        return replace(packed, strides=tuple(stride * view.strides[0] for stride in packed.strides))

    def bound(self, node: ast.expr | None) -> Any:
        if isinstance(node, ast.BinOp):
            return OPERATORS[type(node.op)](self.bound(node.left), self.bound(node.right))
        return node and self.known(self.value(node))

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(constant):
                return constant
            case ast.Name(name):
                return self.look_up(name)
            case ast.Tuple(parts):
                return tuple(map(self.value, parts))
            case ast.Slice(lower, upper, None):
                return slice(self.bound(lower), self.bound(upper))
            case ast.Attribute() | ast.Subscript():
                if not isinstance(place := self.place(node), View) or place.shape:
                    return place
                found = self.read(place)
                self.origins |= {found: place.offset} if isinstance(node, ast.Attribute) else {}
                return found
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self.apply(OPERATORS[type(op)], self.value(left), self.value(right))
            case ast.Compare(left, [how], [right]) if type(how) in OPERATORS:
                return self.apply(OPERATORS[type(how)], *self.settled(self.value(left), self.value(right)))
            case ast.UnaryOp(ast.USub(), operand):
                return self.apply(operator.mul, -1, self.value(operand))
            case ast.UnaryOp(ast.Not(), operand):
                return self.negated(self.value(operand))
            case ast.IfExp(test, first, second):
                return self.choice(self.value(test), first, second)
            case ast.BoolOp(op, [first, *rest]):
                left, right = self.value(first), ast.BoolOp(op, rest) if rest[1:] else rest[0]
                parts = [right, ast.Constant(left)]
                return self.choice(left, *(parts if isinstance(op, ast.And) else parts[::-1]))
            case ast.Call(callee, arguments, keywords):
                named = {str(each.arg): self.value(each.value) for each in keywords}
                return self.invoke(self.value(callee), *map(self.value, arguments), **named)
        raise Unfit(ast.unparse(node))

    def choice(self, test: Any, first: ast.expr, second: ast.expr) -> Any:
        if not isinstance(test := self.truth(*self.settled(test)), Value):
            return self.value(first if test else second)
        found = []
        for lanes, node in ((test, first), (self.negated(test), second)):
            calls = (inner.func for inner in ast.walk(node) if isinstance(inner, ast.Call))
            slow, cell = any(isinstance(callee, ast.Attribute) for callee in calls), self.cell(REAL)
            self.store(cell, 0.0)
            with self.branch(lanes, slow):
                value = self.value(node)
                if slow and isinstance(value, Value):
                    self.store(cell, value)
                elif slow and isinstance(value, View) and (value.picks or isinstance(value.offset, Value)):
                    raise Unfit(ast.unparse(node))
            found.append(self.load(cell) if slow and isinstance(value, Value) else value)
        return self.either(test, *found)

    def invoke(self, function: Any, *args: Any, **keywords: Any) -> Any:
        if isinstance(function, functools.partial):
            function, args = function.func, (*function.args, *args)
        if isinstance(function, FunctionType):
            return self.call(WHEN_COMPILED.get(function, function), *args, **keywords)
        if getattr(function, "__self__", None) is self:
            return function(*args, **keywords)
        library: dict[Any, Callable[..., Any]] = {
            len: lambda view: view.shape[0],
            isinstance: lambda x, kind: {int: not isinstance(x, View)}[kind],  # an arm, or a distribution
            float: lambda x: self.cast(x, REAL),
            int: lambda x: x if kind_of(x) in (COUNT, WHOLE) else self.intrinsic("trunc", x),
            max: functools.partial(self.extreme, operator.gt),
            min: functools.partial(self.extreme, operator.lt),
            abs: functools.partial(self.intrinsic, "fabs"),
            math.sqrt: functools.partial(self.intrinsic, "sqrt"),
            math.log: functools.partial(self.library, "log"),
            math.log1p: functools.partial(self.library, "log1p"),
            math.pow: functools.partial(self.library, "pow"),
            math.ldexp: self.scaled,
        }
        if function not in library:
            raise Unfit(f"it calls {function!r}")
        return library[function](*args, **keywords)
