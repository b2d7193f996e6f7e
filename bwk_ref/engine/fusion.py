"""Rewrites whole-array statements as loops that allocate nothing and add from left to right.

    G += beta / p          for i in range(len(G)): G[i] += beta / p[i]
    R = r - y @ c          total = 0.0
                           for j in range(len(y)): total += y[j] * c[j]
                           R = r - total

Both engines run the loops, so they give the same bits. A statement that is not understood stays NumPy.
"""

from __future__ import annotations

import ast
import copy
import functools
import itertools
import linecache
import textwrap
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np

from bwk_ref.engine.ranks import ENTRYWISE, Ranks, Unknown, annotation, axes

LOOPS = {
    "sum": "{a} = {initial}\nfor {k} in range({size}):\n{body}    {a} += {entry}\n",
    "max": "{a} = -1e999\nfor {k} in range({size}):\n{body}    {a}x = {entry}\n"
    "    {a} = {a}x if {a}x > {a} else {a}\n",
    "argmax": "{a}, {a}top = 0, -1e999\nfor {k} in range({size}):\n{body}    {a}x = {entry}\n"
    "    if {a}x > {a}top: {a}, {a}top = {k}, {a}x\n",
}
LOOPS |= {
    name.replace("max", "min"): LOOPS[name].replace("-1e999", "1e999").replace(">", "<")
    for name in ("max", "argmax")
}
CONDITIONAL = (ast.IfExp, ast.BoolOp, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
"""Their parts may not be evaluated, so no loop is moved out of them."""


def codes(code: CodeType) -> Iterator[CodeType]:
    """This code and all that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def names(code: CodeType) -> list[str]:
    """The globals and attributes that this code mentions."""
    return [name for inner in codes(code) for name in inner.co_names]


@functools.lru_cache(maxsize=64)
def _module(source: str) -> tuple[list[Any], list[CodeType]]:
    try:
        tree = ast.parse(source)
        compiled = list(codes(compile(tree, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return [], []
    return [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.Lambda))], compiled


def definitions(function: FunctionType) -> list[Any]:
    """The syntax of all functions in its file, unless that is missing or has been edited."""
    code = function.__code__
    functions, compiled = _module("".join(linecache.getlines(code.co_filename, function.__globals__)))
    return functions if code in compiled else []


def definition(function: FunctionType) -> ast.FunctionDef | None:
    """Its own syntax, unless it is decorated or a closure."""
    code = function.__code__
    found = (node for node in definitions(function) if node.lineno == code.co_firstlineno)
    return None if code.co_freevars else next((n for n in found if isinstance(n, ast.FunctionDef)), None)


def fused(function: FunctionType, owner: object = None) -> FunctionType:
    """`function` with loops. A method is given an `owner`, whose fields show which of them are arrays."""
    if (tree := definition(function)) is None:
        return function
    fuser, written, tree = _Fuser(Ranks(function, owner), function), ast.dump(tree), copy.deepcopy(tree)
    tree.body = fuser.block(tree.body)
    if ast.dump(tree) == written:
        return function
    builder: Any = ast.parse(f"def build({', '.join(fuser.helpers)}): return {tree.name}")
    builder.body[0].body.insert(0, tree)
    code = next(
        inner.replace(co_qualname=function.__code__.co_qualname)
        for inner in codes(compile(builder, function.__code__.co_filename, "exec", dont_inherit=True))
        if inner.co_name == tree.name
    )
    closure = tuple(CellType(fuser.helpers.get(name, function)) for name in code.co_freevars)
    loops = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    loops.__annotations__, loops.__kwdefaults__ = function.__annotations__, function.__kwdefaults__
    vars(loops)["fused_syntax"] = tree
    return loops


class _Fuser(ast.NodeTransformer):
    """Works on one statement at a time. `before` collects the lines that run first, once."""

    def __init__(self, ranks: Ranks, function: FunctionType) -> None:
        self.rank, self.function, self.fresh = ranks, function, (f"_{k}" for k in itertools.count())
        self.helpers: dict[str, Any] = {}  # the scalar functions that the loops call
        self.aliases: dict[str, str] = {}  # the array that each local may be a view of
        self.sizes: dict[str, str] = {}  # of each loop
        self.before: list[str] = []
        self.read: list[tuple[str, str]] = []  # the array and the entry of each reference in a loop

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        return [line for statement in statements for line in self.statement(statement)]

    def statement(self, node: Any) -> list[ast.stmt]:
        self.before, self.read, original = [], [], copy.deepcopy(node)
        try:
            node = self.rewrite(node)
            lines = ast.parse("".join(self.before)).body
        except Unknown:
            node, lines = original, []
        for inner in (inner for line in lines for inner in ast.walk(line)):
            ast.copy_location(inner, original)
        self.record(original)
        for part in ("body", "orelse"):
            if isinstance(node, (ast.If, ast.For, ast.While)):
                setattr(node, part, self.block(getattr(node, part)))
        return [*lines, ast.fix_missing_locations(node)] if node else lines

    def record(self, node: Any) -> None:
        """Note the rank of each local that this statement assigns."""
        values: dict[Any, Any] = {}
        match node:
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(parts)):
                values = dict(zip(targets, parts, strict=False))
            case ast.Assign(targets, value):
                values = dict.fromkeys(targets, value)
            case ast.AugAssign(target, op, value):
                values = {target: ast.BinOp(target, op, value)}
            case ast.AnnAssign(target, _, value):
                values = {target: value}
            case ast.For(target, ast.Call(ast.Name("range"))):
                values, node = {target: ast.Constant(0)}, target
            case ast.For(head) | ast.If(head) | ast.While(head):
                node = head
        for name in ast.walk(node):
            if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Store):
                self.rank.assign(name.id, value := values.get(name))
                if isinstance(value, (ast.Name, ast.Attribute, ast.Subscript)):
                    self.aliases[name.id] = self.root(value)

    def root(self, node: ast.expr) -> str:
        text = self.root(node.value) if isinstance(node, ast.Subscript) else ast.unparse(node)
        return self.aliases.get(text, text)

    def rewrite(self, node: Any) -> Any:
        """The statement with its reductions taken out, or None if loops replace it."""
        match node:
            case ast.Assign([ast.Subscript() as target]) | ast.AugAssign(target) if self.rank(target):
                index = [next(self.fresh) for _ in range(self.rank(target))]
                body, stored = list[str](), ast.Name(self.reference(target, index))
                value = ast.Name(self.entry(node.value, index, body))
                store = ast.AugAssign(stored, node.op, value) if isinstance(node, ast.AugAssign) else None
                if any(array == self.read[0][0] and at != self.read[0][1] for array, at in self.read):
                    raise Unknown  # it would read an entry that it has already written
                text = "".join([*body, ast.unparse(store) if store else f"{stored.id} = {value.id}", "\n"])
                for k in reversed(index):
                    text = f"for {k} in range({self.sizes[k]}):\n{textwrap.indent(text, '    ')}"
                self.before.append(text)
                return None
            case ast.If():
                node.test = self.visit(node.test)
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Expr() | ast.Return() if node.value:
                node.value = self.visit(node.value)
        return node

    def visit(self, node: Any) -> Any:
        """An expression outside any loop, with each reduction replaced by the name of its result."""
        match node:
            case ast.BinOp(_, ast.MatMult()) if not self.rank(node):
                return ast.Name(self.product(node, [], self.before), ast.Load())
            case ast.Call(ast.Attribute(operand, kind), [], options) if kind in LOOPS and not self.rank(node):
                k, body, initial = next(self.fresh), list[str](), "0.0"
                for option in options:
                    if (kind, option.arg) != ("sum", "initial"):
                        raise Unknown
                    initial = self.once(option.value)
                entry = self.entry(operand, [k], body)
                return ast.Name(self.reduce(kind, k, body, entry, self.before, initial), ast.Load())
            case ast.IfExp(test, first, second):
                return ast.IfExp(self.visit(test), first, second)
            case ast.Call(ast.Name() | ast.Attribute()) if not (
                self.rank.entrywise(node) and self.rank(node)
            ):
                return ast.Call(
                    self.callee(node.func), *([*map(self.visit, a)] for a in (node.args, node.keywords))
                )
        return node if isinstance(node, CONDITIONAL) else self.generic_visit(node)

    def callee(self, node: ast.expr) -> ast.expr:
        """The scalar form of a NumPy function, or the fused form of a helper."""
        function = written = self.rank.value(node)
        if isinstance(function, np.ufunc) and function in ENTRYWISE:
            function = ENTRYWISE[function]
        elif (
            isinstance(function, FunctionType)
            and annotation(function, "return")
            and function != self.function
        ):
            function = _helper(function)
        if function is written:
            return node
        self.helpers[name := f"_{function.__name__}{next(self.fresh)}"] = function
        return ast.Name(name, ast.Load())

    def once(self, node: ast.expr) -> str:
        """A name for a value that is the same in every turn of the loop."""
        in_loop, self.read = self.read, []
        node, self.read = self.visit(copy.deepcopy(node)), in_loop
        if isinstance(node, (ast.Name, ast.Constant)):
            return ast.unparse(node)
        self.before.append(f"{(name := next(self.fresh))} = {ast.unparse(node)}\n")
        return name

    def entry(self, node: Any, index: list[str], body: list[str]) -> str:
        """One entry of `node`. The lines that must precede it, inside the loop, are added to `body`."""
        if not 0 <= (rank := self.rank(node)) <= len(index):
            raise Unknown
        index = index[len(index) - rank :]
        match node:
            case _ if not rank:
                return self.once(node)
            case ast.BinOp(_, ast.MatMult()):
                return self.product(node, index, body)
            case ast.Call(ast.Attribute(_, "random")):
                self.sizes.setdefault(index[0], self.once(node.args[0]))
                return f"{ast.unparse(node.func)}()"
            case ast.Call(function, arguments) if self.rank.entrywise(node):
                parts = [self.entry(argument, index, body) for argument in arguments]
                if self.rank.value(function) is np.where:
                    return "({1} if {0} else {2})".format(*parts)
                return f"{ast.unparse(self.callee(function))}({', '.join(parts)})"
            case ast.BinOp() | ast.Compare() | ast.UnaryOp():
                node = copy.copy(node)
                for field, child in ast.iter_fields(node):
                    if isinstance(child, ast.expr):
                        setattr(node, field, ast.Name(self.entry(child, index, body)))
                if isinstance(node, ast.Compare):
                    node.comparators = [ast.Name(self.entry(node.comparators[0], index, body))]
                return f"({ast.unparse(node)})"
        line = f" = {self.reference(node, index)}\n"  # each entry is read once, which spares the interpreter
        if not any(earlier.endswith(line) for earlier in body):
            body.append(next(self.fresh) + line)
        return next(earlier for earlier in body if earlier.endswith(line)).removesuffix(line)

    def reference(self, node: ast.expr, index: list[str]) -> str:
        """An entry of an array or of a slice of one, without making the view."""
        base, cuts = (node.value, axes(node)) if isinstance(node, ast.Subscript) else (node, [])
        cuts = [*cuts, *[ast.Slice()] * (self.rank(base) - len(cuts))]
        array, free, place = self.once(base), iter(index), []
        for axis, cut in enumerate(cuts):
            size = f"{array}.shape[{axis}]" if axis else f"len({array})"
            match cut:
                case ast.Slice(None, ast.UnaryOp(ast.USub(), ast.Constant(last)), None):
                    size += f" - {last!r}"
                case ast.Slice(None, None, None):
                    pass
                case ast.Slice():  # any other slice needs its view
                    return self.reference(ast.Subscript(node, ast.Slice()), index)
                case _:
                    place.append(self.once(cut))
                    continue
            place.append(k := next(free))
            self.sizes.setdefault(k, size)
        picked = [ast.unparse(cut) for cut in cuts if not isinstance(cut, ast.Slice)]
        self.read.append((self.root(node), f"{ast.unparse(base)}{picked}{index}"))
        return f"{array}[{', '.join(place)}]"

    def product(self, node: ast.BinOp, index: list[str], lines: list[str]) -> str:
        k, body, rows = next(self.fresh), list[str](), self.rank(node.left) - 1
        left = self.entry(node.left, [*index[:rows], k], body)
        right = self.entry(node.right, [k, *index[rows:]], body)
        return self.reduce("sum", k, body, f"{left} * {right}", lines)

    def reduce(
        self, kind: str, k: str, body: list[str], entry: str, lines: list[str], initial: str = "0.0"
    ) -> str:
        parts = {
            "k": k,
            "size": self.sizes[k],
            "body": textwrap.indent("".join(body), "    "),
            "entry": entry,
        }
        lines.append(LOOPS[kind].format(a=(result := next(self.fresh)), initial=initial, **parts))
        return result


_helper = functools.cache(fused)
