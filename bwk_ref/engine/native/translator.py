"""Follows Python's statements and expressions, and inlines every call."""

from __future__ import annotations

import ast
import builtins
import numbers
from collections.abc import Callable, Sequence
from types import FunctionType, MappingProxyType, MethodType
from typing import Any

import numpy as np

from bwk_ref.engine.native import (
    arrays,
    draws,
    heap,
    lists,
    objects,
    of_numpy,
    of_python,
    old_draws,
    scalars,
    source,
)
from bwk_ref.engine.native.emitter import (
    NONE,
    NOTHING,
    PRIMITIVES,
    STAND_INS,
    Emitter,
    Ended,
    Frame,
    Label,
    Nested,
    Value,
    Word,
    bundle,
    constant,
    number,
)
from bwk_ref.engine.native.kinds import Array, Constant, Function, List, Number, Record, Tuple, Unset

MAX_TURNS = 10**8
"""Of users' loops in one call. An endless loop must reach the interpreter, where it can be stopped."""

LIBRARY = {module.__name__ for module in (of_python, of_numpy, draws, old_draws)}
OPERATORS: dict[type, Any] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Pow: np.power},
    **{ast.FloorDiv: np.floor_divide, ast.Mod: np.remainder, ast.MatMult: np.matmul},
    **{ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.BitXor: np.bitwise_xor},
    **{ast.LShift: np.left_shift, ast.RShift: np.right_shift},
    **{ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal},
    **{ast.Eq: np.equal, ast.NotEq: np.not_equal},
    **{ast.USub: np.negative, ast.UAdd: np.positive, ast.Invert: np.invert},
}
ITERATORS = {zip, enumerate, reversed, map}
NO_KEYWORDS = bundle([], MappingProxyType)
"""The ** of a decorator, which may only be empty and passed on."""
EAGER = {sum, min, max, list, tuple, sorted}
"""They read all of a generator expression, once, so it can be a list."""


class Translator(Emitter):
    """A method is named after the node that it translates."""

    def visit(self, node: Any) -> Any:
        frame, around = self.frame, self.frame.node
        frame.node = node
        try:
            return getattr(self, f"on_{type(node).__name__}")(node)
        except Ended:
            raise
        except Exception:  # no method has this construct, or these kinds of operand
            self.refuse("")
        finally:
            frame.node = around

    def run(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def use(self, function: Any, *args: Value) -> Value:
        return self.call(constant(function), list(args))

    # Calls

    def call(self, callee: Value, args: list[Value], keywords: dict[str, Value] | None = None) -> Value:
        if len(callee.kinds) > 1:
            return self.split([callee], lambda one: self.call(one, args, keywords))
        named = keywords or {}
        if callee.kind.cls is MethodType:
            return self.call(callee.parts[0], [callee.parts[1], *args], named)
        if isinstance(callee.kind, Record):
            return self.call(objects.find(self, callee, "__call__"), args, named)
        if isinstance(callee.kind, Function):
            return self.inline(self.layout.functions[callee.kind], args, named, scope=callee)
        function = callee.kind.value
        if isinstance(function, Nested):
            return self.inline(function.frame.function, args, named, function)
        module = getattr(function, "__module__", None) or "builtins"
        function = STAND_INS.get(function) or STAND_INS.get(
            (module, getattr(function, "__name__", "")), function
        )
        if isinstance(function, np.ufunc):
            function, args = of_numpy.apply, [callee, *args]
        if function in PRIMITIVES or getattr(function, "__module__", "") in LIBRARY:

            def with_single_kinds(*values: Value) -> Value | None:
                first, rest = list(values[: len(args)]), dict(zip(named, values[len(args) :], strict=True))
                if function in PRIMITIVES:
                    return PRIMITIVES[function](self, *first, **rest)
                return self.inline(function, first, rest)

            return self.split([*args, *named.values()], with_single_kinds)
        self.require(module.partition(".")[0] not in heap.FOREIGN, "")
        if isinstance(function, type):
            return objects.construct(self, function, args, named)
        self.require(isinstance(function, FunctionType), "")
        return self.inline(function, args, named)

    def inline(
        self,
        function: Any,
        args: list[Value],
        keywords: dict[str, Value],
        nested: Nested | None = None,
        scope: Value | None = None,
    ) -> Value:
        caller, library, end = self.frame, function.__module__ in LIBRARY, self.label()
        node, outer = nested or (source.syntax(function), None)
        self.require(
            node is not None, f"the source of {function.__qualname__} is not in a file, or was edited"
        )
        self.require(library or not any(ITERATORS & {kind.cls for kind in arg.kinds} for arg in args), "")
        self.require(sum(step is node for step in caller.path) < (4 if library else 3), "it is recursive")
        self.require(outer is None or outer.exit is not None, "a function outlives the call that defined it")
        frame = self.frame = Frame(
            function, {}, (*caller.path, caller.node, node), caller, outer, node, library, scope=scope
        )
        try:
            try:
                frame.variables = self._bound(node.args, args, dict(keywords))
            except (KeyError, ValueError):
                self.frame = caller
                self.refuse("")
            frame.local, frame.exit = source.assigned(node).union(frame.variables), end
            with self.path():
                if isinstance(node, ast.Lambda):
                    self._return(self.visit(node.body))
                self.run(node.body)
                self._return(NONE)
            return self.land(end)
        finally:
            self.frame, frame.exit = caller, None

    def _bound(self, spec: ast.arguments, args: list[Value], keywords: dict[str, Value]) -> dict[str, Value]:
        names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
        bound = dict(zip(names, args, strict=False))
        if spec.kwarg:
            bound[spec.kwarg.arg] = NO_KEYWORDS
        if spec.vararg:
            bound[spec.vararg.arg] = bundle(args[len(names) :])
        defaults: dict[str, Any] = dict(zip(names[::-1], spec.defaults[::-1], strict=False))
        defaults |= {
            each.arg: node for each, node in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if node
        }
        for name in (*names[len(args) :], *(each.arg for each in spec.kwonlyargs)):
            if name in keywords:
                bound[name] = keywords.pop(name)
            elif self.frame.outer:
                bound[name] = constant(ast.literal_eval(defaults[name]))
            elif name in defaults:
                k = names.index(name) - len(names) if name in names else name
                get = lambda f, k=k: (f.__kwdefaults__ if isinstance(k, str) else f.__defaults__)[k]  # noqa: E731
                bound[name] = objects.of_function(self, self.frame, ("default", name), name, get)
            else:
                raise KeyError(name)
        if keywords or (len(args) > len(names) and not spec.vararg):
            raise ValueError
        return bound

    def _return(self, value: Value) -> None:
        self.frame.variables = {}
        self.jump(self.frame.exit, value)

    def on_Call(self, node: ast.Call) -> Value:
        callee = self.visit(node.func)
        function = callee.kind.value if len(callee.kinds) == 1 and isinstance(callee.kind, Constant) else None
        if function is super:
            if node.args:
                return bundle(map(self.visit, node.args), super)
            owner = self.frame.variables[self.frame.function.__code__.co_varnames[0]]
            return bundle([self.on_Name(ast.Name("__class__")), owner], super)
        lazy = bool(node.args) and isinstance(node.args[0], ast.GeneratorExp)
        if lazy and function in (any, all, next):
            return self._search(function, *node.args)
        args = [self.on_ListComp(node.args[0])] if lazy and function in EAGER else []
        args += self._spread(node.args[len(args) :])
        keywords = {each.arg: self.visit(each.value) for each in node.keywords}
        self.require(keywords.get(None, NO_KEYWORDS).kinds == NO_KEYWORDS.kinds, "")
        return self.call(callee, args, {name: value for name, value in keywords.items() if name})

    def _spread(self, nodes: Sequence[ast.expr]) -> list[Value]:
        values = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                self.require((value := self.visit(node.value)).kind.cls is tuple, "")
                values += value.parts
            else:
                values.append(self.visit(node))
        return values

    def on_Lambda(self, node: Any) -> Value:
        return constant(Nested(node, self.frame))

    def on_FunctionDef(self, node: ast.FunctionDef) -> None:
        self.require(not node.decorator_list, "")
        self.frame.variables[node.name] = self.on_Lambda(node)

    # Names, attributes and items

    def on_Constant(self, node: ast.Constant) -> Value:
        return constant(node.value)

    def on_Name(self, node: ast.Name) -> Value:
        name, frame = node.id, self.frame
        while name not in frame.variables and name not in frame.local and frame.outer:
            frame = frame.outer
        if name in frame.variables or name in frame.local:
            value = frame.variables.get(name, NOTHING)
        elif name in (free := frame.function.__code__.co_freevars):
            k = free.index(name)
            value = objects.of_function(self, frame, name, name, lambda f: f.__closure__[k].cell_contents)
        else:
            default = getattr(builtins, name, Unset)
            value = objects.of_function(self, frame, name, name, lambda f: f.__globals__.get(name, default))
        return objects.unless_unset(self, value, lambda: self.refuse(f"{name} is not set"))

    def _mangled(self, name: str) -> str:
        if not name.startswith("__") or name.endswith("__"):
            return name
        return f"_{self.frame.function.__code__.co_qualname.split('.')[-2].lstrip('_')}{name}"

    def on_Attribute(self, node: ast.Attribute, owner: Value | None = None) -> Value:
        name = constant(self._mangled(node.attr))
        return self.split([owner or self.visit(node.value)], lambda one: objects.attribute(self, one, name))

    def on_Slice(self, node: ast.Slice) -> Value:
        return bundle(
            (self.visit(each) if each else NONE for each in (node.lower, node.upper, node.step)), slice
        )

    def on_Subscript(self, node: ast.Subscript) -> Value:
        return self.split([self.visit(node.value), self.visit(node.slice)], self.item)

    def item(self, owner: Value, key: Value) -> Value:
        kind = owner.kind
        if key.kind.cls is bool and kind.cls in (list, tuple):
            self.require(key.words[1] ^ 1, "")
            key = number(int, key.word)
        if isinstance(kind, Array) and arrays.is_basic(key):
            return arrays.get(self, owner, key)
        if isinstance(kind, Tuple) and issubclass(kind.cls, tuple):
            if key.kind.cls is slice:
                return bundle(owner.parts[slice(*(each.known for each in key.parts))])
            k = arrays.position(self, key, len(kind.parts))
            cases = [
                (lambda n=n: self.equal(k, n), lambda part=part: part) for n, part in enumerate(owner.parts)
            ]
            return (
                owner.parts[k] if isinstance(k, int) else self.fork([*cases[:-1], (lambda: 1, cases[-1][1])])
            )
        if isinstance(kind, List) and not issubclass(kind.cls, dict) and isinstance(key.kind, Number):
            return lists.get(self, owner, key)  # type: ignore[no-any-return]
        return self.use(of_numpy.gather if isinstance(kind, Array) else of_python.get_item, owner, key)

    def _set_item(self, owner: Value, key: Value, value: Value) -> Any:
        if isinstance(owner.kind, Array) and arrays.is_basic(key):
            value = value if isinstance(value.kind, (Number, Array)) else self.use(of_numpy.operand, value)
            return arrays.put(self, owner, key, value)
        if owner.kind.cls is list and isinstance(key.kind, Number):
            return lists.put(self, owner, key, value)
        return self.use(
            of_numpy.scatter if isinstance(owner.kind, Array) else of_python.set_item, owner, key, value
        )

    def assign(self, target: Any, value: Value, *place: Value) -> None:
        """`place` is the owner and the key, if they have been evaluated."""
        if isinstance(target, ast.Name):
            self.require(self.frame.library or not ITERATORS & {kind.cls for kind in value.kinds}, "")
            self.frame.variables[target.id] = value
        elif isinstance(target, ast.Attribute):
            name = self._mangled(target.attr)
            self.split(place or [self.visit(target.value)], lambda one: objects.store(self, one, name, value))
        elif isinstance(target, ast.Subscript):
            self.split([*(place or map(self.visit, (target.value, target.slice))), value], self._set_item)
        else:
            self.split([value], lambda one: self._unpack(target.elts, one))

    def _unpack(self, targets: list[ast.expr], value: Value) -> None:
        n, star = (
            len(targets),
            next((k for k, each in enumerate(targets) if isinstance(each, ast.Starred)), None),
        )
        if star is None and isinstance(value.kind, Tuple) and issubclass(value.kind.cls, tuple):
            values = value.parts
        else:
            items = self.use(of_python.unpacked, value, constant(n), constant(star is not None))
            keys = [constant(k if star is None or k < star else k - n) for k in range(n)]
            if star is not None:
                keys[star] = bundle([constant(star), constant(star + 1 - n or None), NONE], slice)
            values = [self.split([items, key], self.item) for key in keys]
        for target, each in zip(targets, values, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, each)

    def on_Assign(self, node: ast.Assign) -> None:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)

    def on_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value))

    def on_NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.assign(node.target, value := self.visit(node.value))
        return value  # type: ignore[no-any-return]

    def on_AugAssign(self, node: Any) -> None:
        target, op = node.target, OPERATORS[type(node.op)]
        if isinstance(target, ast.Subscript):
            place = [self.visit(target.value), self.visit(target.slice)]
            before = self.split(place, self.item)
        elif isinstance(target, ast.Attribute):
            place = [self.visit(target.value)]
            before = self.on_Attribute(target, *place)
        else:
            place, before = [], self.on_Name(target)

        def changed(a: Value, b: Value) -> Value:
            mutable = a.kind.cls in (np.ndarray, list)
            return self.use(of_python.in_place, constant(op), a, b) if mutable else self.binary(op, a, b)

        self.assign(target, self.split([before, self.visit(node.value)], changed), *place)

    # Operators and conditions

    def binary(self, op: Any, a: Value, b: Value) -> Value:
        if isinstance(a.kind, Number) and isinstance(b.kind, Number):
            return scalars.binary(self, op, a, b) or self.use(of_python.arithmetic, constant(op), a, b)
        if op in (np.equal, np.not_equal) and all(isinstance(x.kind, (Constant, Number)) for x in (a, b)):
            self.require(
                not any(isinstance(x.kind, Constant) and isinstance(x.known, numbers.Number) for x in (a, b))
                or a.kind.cls is b.kind.cls,
                "",
            )
            equal = isinstance(a.kind, Constant) and isinstance(b.kind, Constant) and a.known == b.known
            return constant(bool(equal) == (op is np.equal))
        if all(isinstance(x.kind, Tuple) and x.kind.cls is tuple for x in (a, b)):
            if op is np.add:
                return bundle([*a.parts, *b.parts])
            if op in (np.equal, np.not_equal):
                same = len(a.parts) == len(b.parts)
                for pair in zip(a.parts, b.parts, strict=True) if same else ():
                    same &= self.use(of_python.equal, *pair).word
                return number(bool, same ^ (op is np.not_equal))
        if op not in (np.power, np.matmul) and {a.kind.cls, b.kind.cls} <= {np.ndarray, bool, int, float}:
            return arrays.entrywise(self, constant(op), a, b)  # type: ignore[no-any-return]
        return self.use(of_python.operate, constant(op), a, b)

    def on_BinOp(self, node: ast.BinOp) -> Value:
        op = OPERATORS[type(node.op)]
        return self.split([self.visit(node.left), self.visit(node.right)], lambda a, b: self.binary(op, a, b))

    def on_UnaryOp(self, node: ast.UnaryOp) -> Value:
        if isinstance(node.op, ast.Not):
            return number(bool, self.truth(self.visit(node.operand)) ^ 1)
        if isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
            return constant(ast.literal_eval(node))
        return self.use(of_python.unary, constant(OPERATORS[type(node.op)]), self.visit(node.operand))

    def on_Compare(self, node: ast.Compare, left: Value | None = None, k: int = 0) -> Value:
        op, (a, b) = type(node.ops[k]), (left or self.visit(node.left), self.visit(node.comparators[k]))
        if op in OPERATORS:
            result = self.split([a, b], lambda a, b: self.binary(OPERATORS[op], a, b))
        else:
            identity = op in (ast.Is, ast.IsNot)
            found = self.split(
                [a, b], lambda *ab: objects.same(self, *ab) if identity else self.use(of_python.among, *ab)
            )
            result = number(bool, found.word ^ (op in (ast.IsNot, ast.NotIn)))
        if k + 1 == len(node.ops):
            return result
        return self.either(self.truth(result), lambda: self.on_Compare(node, b, k + 1), lambda: result)

    def truth(self, value: Value) -> Word:
        def of(one: Value) -> Value:
            if isinstance(one.kind, Number):
                return number(bool, scalars.converted(self, one, bool))
            return (
                constant(bool(one.known))
                if isinstance(one.kind, Constant)
                else self.use(of_python.truth, one)
            )

        return self.split([value], of).word

    def on_BoolOp(self, node: ast.BoolOp, k: int = 0) -> Value:
        value: Value = self.visit(node.values[k])
        if k + 1 == len(node.values):
            return value
        onward = self.truth(value) ^ isinstance(node.op, ast.Or)
        return self.either(onward, lambda: self.on_BoolOp(node, k + 1), lambda: value)

    def holds(self, test: Any, otherwise: Label) -> None:
        """Go on where the test holds. Past a test such as `x is None`, x has only the kinds that pass it."""
        if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And):
            for each in test.values:
                self.holds(each, otherwise)
            return
        inner = test.operand if isinstance(test, ast.UnaryOp) else test
        subject = (
            inner.args[0] if isinstance(inner, ast.Call) and inner.args else getattr(inner, "left", None)
        )
        name = getattr(subject, "id", "") if not isinstance(inner, ast.BinOp) else ""

        def narrowed(*value: Value) -> None:
            self.frame.variables.update(zip([name], value, strict=False))
            self.leave_unless(self.truth(self.visit(test)), otherwise)

        self.split([self.frame.variables[name]] if name in self.frame.variables else [], narrowed)

    def _branch(self, test: Any, yes: Callable[[], Any], no: Callable[[], Any]) -> Value:
        otherwise, end = self.label(), self.label()
        with self.path():
            self.holds(test, otherwise)
            result = yes() or NONE
            if not otherwise.arrivals:
                return result
            self.jump(end, result)
        with self.path():
            self.land(otherwise)
            self.jump(end, no() or NONE)
        return self.land(end)

    def on_IfExp(self, node: ast.IfExp) -> Value:
        return self._branch(node.test, lambda: self.visit(node.body), lambda: self.visit(node.orelse))

    def on_If(self, node: ast.If) -> None:
        self._branch(node.test, lambda: self.run(node.body), lambda: self.run(node.orelse))

    def on_Assert(self, node: Any) -> None:
        what = getattr(node.msg, "value", "") if self.frame.library else "an assertion fails"
        self.require(self.truth(self.visit(node.test)), what)

    # Loops

    def _turns(
        self, names: Any, test: Callable[[Label], Any], body: Callable[[], Any], orelse: Any = ()
    ) -> None:
        exhausted, end, frame = self.label(), self.label(), self.frame

        def turn(again: Label) -> None:
            test(exhausted)
            if not frame.library:
                self.require(self.advance("%turns", 1) < MAX_TURNS, "a loop does not end")
            self._turn(again, end, body)

        self.loop(names, turn, (frame.path, frame.node, len(frame.loops)))
        with self.path():
            self.land(exhausted)
            self.run(orelse)
            self.jump(end)
        self.land(end)

    def _turn(self, onward: Label, end: Label, body: Callable[[], Any]) -> None:
        self.frame.loops.append((onward, end))
        try:
            body()
            self.jump(onward)
        finally:
            self.frame.loops.pop()

    def each(self, node: Any, items: Value, body: Callable[[], Any], orelse: Any = ()) -> None:
        """`for node.target in items`. A tuple's turns are written out, since its parts differ in kind."""
        if len(items.kinds) == 1 and isinstance(items.kind, Tuple) and items.kind.cls is tuple:
            end = self.label()
            with self.path():
                for part in items.parts:
                    self.assign(node.target, part)
                    onward = self.label()
                    with self.path():
                        self._turn(onward, end, body)
                    self.land(onward)
                self.run(orelse)
                self.jump(end)
            self.land(end)
            return
        counter = f"turn {len(self.frame.loops)}"
        self.frame.variables[counter] = constant(0)

        def test(exhausted: Label) -> None:
            k = number(int, self.frame.variables[counter].word)
            self.leave_unless(self.use(of_python.has, items, k).word, exhausted)
            self.frame.variables[counter] = number(int, k.word + 1)
            self.assign(node.target, self.use(of_python.nth, items, k))

        self._turns({counter, *source.assigned(node), *source.assigned(self.frame.node)}, test, body, orelse)

    def on_For(self, node: ast.For) -> None:
        self.each(node, self.visit(node.iter), lambda: self.run(node.body), node.orelse)

    def on_While(self, node: ast.While) -> None:
        test = lambda exhausted: self.holds(node.test, exhausted)  # noqa: E731
        self._turns(source.assigned(node), test, lambda: self.run(node.body), node.orelse)

    def on_Break(self, node: ast.Break) -> None:
        self.jump(self.frame.loops[-1][1])

    def on_Continue(self, node: ast.Continue) -> None:
        self.jump(self.frame.loops[-1][0])

    def _comprehend(self, node: Any, leaf: Callable[[Label], Any], last: Callable[[], Value]) -> Value:
        """`leaf(end)` for each element, and then `last()`."""
        names, end = {name for each in node.generators for name in source.assigned(each)}, self.label()
        shadowed = {name: value for name, value in self.frame.variables.items() if name in names}

        def level(k: int) -> None:
            for test in node.generators[k - 1].ifs if k else ():
                self.holds(test, self.frame.loops[-1][0])
            if k == len(node.generators):
                leaf(end)
            else:
                self.each(node.generators[k], self.visit(node.generators[k].iter), lambda: level(k + 1))

        with self.path():
            level(0)
            self.jump(end, last())
        result = self.land(end)
        self.frame.variables = {k: v for k, v in self.frame.variables.items() if k not in names} | shadowed
        return result

    def on_ListComp(self, node: Any) -> Value:
        new = lists.fresh(self, constant(list))
        return self._comprehend(node, lambda _: lists.push(self, new, self.visit(node.elt)), lambda: new)

    def on_DictComp(self, node: ast.DictComp) -> Value:
        new = lists.fresh(self, constant(dict))
        leaf = lambda _: self.use(of_python.set_item, new, self.visit(node.key), self.visit(node.value))  # noqa: E731
        return self._comprehend(node, leaf, lambda: new)

    def _search(self, function: Any, node: Any, default: Any = None) -> Value:
        """any, all and next stop early."""

        def leaf(end: Label) -> None:
            value = self.visit(node.elt)
            if function is not next:
                self.leave_unless(self.truth(value) ^ (function is all), self.frame.loops[-1][0])
            self.jump(end, value if function is next else constant(function is any))

        last = self.visit(default) if default else None if function is next else constant(function is all)
        return self._comprehend(node, leaf, lambda: last or self.refuse("next() finds nothing"))

    # The rest

    def on_Tuple(self, node: ast.Tuple) -> Value:
        return bundle(self._spread(node.elts))

    def on_List(self, node: ast.List) -> Value:
        new = lists.fresh(self, constant(list))
        for each in node.elts:
            if isinstance(each, ast.Starred):
                self.use(list.extend, new, self.visit(each.value))
            else:
                lists.push(self, new, self.visit(each))
        return new  # type: ignore[no-any-return]

    def on_Dict(self, node: ast.Dict) -> Value:
        new = lists.fresh(self, constant(dict))
        for key, value in zip(node.keys, node.values, strict=True):
            self.use(of_python.set_item, new, self.visit(key), self.visit(value))
        return new  # type: ignore[no-any-return]

    def on_Return(self, node: ast.Return) -> None:
        self._return(self.visit(node.value) if node.value else NONE)

    def on_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def on_Pass(self, node: ast.Pass) -> None:
        pass

    def on_Try(self, node: ast.Try) -> None:
        """The handlers are the interpreter's, since whatever would raise gives way to it."""
        self.require(not node.finalbody, "")
        self.run([*node.body, *node.orelse])

    def on_With(self, node: Any) -> None:
        for each in node.items:
            self.require(
                self.visit(each.context_expr.func).known is np.errstate and not each.optional_vars, ""
            )
            self.require(
                all(mode.value.value in ("ignore", "warn") for mode in each.context_expr.keywords), ""
            )
        self.run(node.body)
