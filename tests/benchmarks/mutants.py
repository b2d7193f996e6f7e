"""Small changes to a source file, one at a time."""

import ast
import copy
from collections import Counter
from typing import NamedTuple

SWAPS = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.Pow: ast.Mult,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.GtE,
    ast.GtE: ast.Lt,
    ast.Gt: ast.LtE,
    ast.LtE: ast.Gt,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
}
NAMES = {"min": "max", "max": "min", "minimum": "maximum", "maximum": "minimum"}


class Mutant(NamedTuple):
    id: str  # "file:function: old -> new", which survives edits elsewhere
    function: str
    line: int
    source: str


def _variants(node):
    """What may stand in this node's place."""
    new = copy.deepcopy(node) if isinstance(node, (ast.expr, ast.AugAssign)) else None
    if isinstance(node, (ast.BinOp, ast.AugAssign, ast.BoolOp)) and type(node.op) in SWAPS:
        new.op = SWAPS[type(node.op)]()
        yield new
    elif isinstance(node, ast.Compare) and type(node.ops[0]) in SWAPS:
        new.ops[0] = SWAPS[type(node.ops[0])]()
        yield new
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, (ast.USub, ast.Not)):
        yield node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in NAMES:
        new.func.id = NAMES[node.func.id]
        yield new
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("sqrt", "log"):
        yield node.args[0]
    elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in NAMES:
        new.func.attr = NAMES[node.func.attr]
        yield new
    stores = isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Attribute, ast.Subscript))
    if (
        stores
        or isinstance(node, ast.AugAssign)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    ):
        yield ast.Pass()


def _validates(node):
    """Refusing bad arguments is the unit tests' business: no theorem speaks of it."""
    refuses = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise)
    checks = isinstance(node, ast.Expr) and ast.unparse(node).startswith("validation.")
    return refuses or checks or isinstance(node, ast.Raise) or getattr(node, "name", "") == "__post_init__"


def _places(node, function="", statement=None):
    """(function, statement, parent, field, index) for each node in a function's body."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list") or isinstance(value, ast.arguments):
            continue
        for index, child in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if not isinstance(child, ast.AST) or _validates(child):
                continue
            within = child if isinstance(child, ast.stmt) else statement
            if function.endswith("()"):
                yield function[:-2], within, node, field, index
            scope = function
            if isinstance(child, (ast.ClassDef, ast.FunctionDef)) and not function.endswith("()"):
                scope = f"{function}.{child.name}".lstrip(".") + "()" * isinstance(child, ast.FunctionDef)
            yield from _places(child, scope, within)


def mutants(path, name):
    tree, seen = ast.parse(path.read_text()), Counter()
    for function, statement, parent, field, index in list(_places(tree)):
        holder, key = (vars(parent), field) if index is None else (getattr(parent, field), index)
        node, before = holder[key], ast.unparse(statement).splitlines()[0]
        for variant in _variants(node):
            holder[key] = variant
            after = ast.unparse(variant if node is statement else statement).splitlines()[0]
            source = ast.unparse(ast.fix_missing_locations(tree))
            holder[key] = node
            id = f"{name}:{function}: {before} -> {after}"
            seen[id] += 1
            yield Mutant(id + (f" #{seen[id]}" if seen[id] > 1 else ""), function, node.lineno, source)
