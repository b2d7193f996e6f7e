"""Small changes to bwk_ref, one at a time: what is changed, what is left alone, and which are held out."""

import ast
import copy
import hashlib
from collections import Counter
from fnmatch import fnmatchcase
from typing import NamedTuple

PAIRS = [
    (ast.Add, ast.Sub),
    (ast.Mult, ast.Div),
    (ast.BitAnd, ast.BitOr),
    (ast.LShift, ast.RShift),
    (ast.And, ast.Or),
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
    (ast.Eq, ast.NotEq),
    (ast.In, ast.NotIn),
    (ast.Is, ast.IsNot),
    ("min", "max"),
    ("minimum", "maximum"),
    ("argmin", "argmax"),
    ("any", "all"),
]
SWAPS = {ast.Pow: ast.Mult, ast.FloorDiv: ast.Mult, ast.Mod: ast.FloorDiv}
SWAPS |= dict(PAIRS) | {b: a for a, b in PAIRS}
DROPPED = ("sqrt", "log", "exp", "abs")

ENGINE = ("fusion", "ranks", "running", "memory", "pointers", "lanes")
"""These rewrite our rounds and lay out their state. The rest picks an engine, or translates users' code."""
LEFT_ALONE = {
    "display": ["display", "running/plots", "*:__repr__", "*:_facts", "*:*plot", "*:_spending"],
    "scheduling": [
        "running/workers",
        *(f"running/simulation:{name}" for name in ("plan", "seconds", "useful", "tasks", "raised")),
        "running/simulation:TASK_SECONDS",
        *(f"engine/lanes/batch:{name}" for name in ("pays", "COMPILE_SECONDS", "forgone", "refused")),
        "running/runs:seconds",
    ],
    "only refuses, or gives up": [
        *(
            f"*:{name}"
            for name in ("MAX_*", "check_*", "_check", "require_*", "blamed", "_obstacles", "unmet")
        ),
        *(f"model/validation:{name}" for name in ("between", "positive_or_none", "within")),
    ],
}
"""Files, and within them the names of functions and of variables."""
NO_VALUE = ("annotation", "returns", "decorator_list", "bases")


class Mutant(NamedTuple):
    id: str  # "file:function: old -> new", which survives edits elsewhere
    file: str
    function: str
    lines: range  # of its statement, unless that has a body
    source: str
    name: str = ""  # of the constant, field or argument, if that is what changes

    @property
    def held_out(self):
        """A third, by chance. Claims are never strengthened against these."""
        return int.from_bytes(hashlib.sha256(self.id.encode()).digest()) % 3 == 0


def _name(node):
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _variants(node):
    """What may stand in this node's place."""
    new = copy.copy(node)
    if isinstance(node, (ast.BinOp, ast.AugAssign, ast.BoolOp)) and type(node.op) in SWAPS:
        new.op = SWAPS[type(node.op)]()
        yield new
    elif isinstance(node, ast.Compare):
        for k, op in enumerate(node.ops):
            yield ast.Compare(
                node.left, [*node.ops[:k], SWAPS[type(op)](), *node.ops[k + 1 :]], node.comparators
            )
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Constant) and isinstance(node.value, (int, float)):
        yield ast.Constant(not node.value if isinstance(node.value, bool) else node.value + 1)
    elif isinstance(node, ast.Call) and _name(node.func) in DROPPED:
        yield node.args[0]
    elif isinstance(node, ast.Call) and (other := SWAPS.get(_name(node.func))):
        new.func = (
            ast.Name(other) if isinstance(node.func, ast.Name) else ast.Attribute(node.func.value, other)
        )
        yield new
    stores = isinstance(node, ast.Assign) and isinstance(node.targets[0], (ast.Attribute, ast.Subscript))
    calls = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    if stores or calls or isinstance(node, ast.AugAssign):
        yield ast.Pass()


def _left_alone(name):
    return any(fnmatchcase(name, pattern) for patterns in LEFT_ALONE.values() for pattern in patterns)


def _assigned(node):
    targets = getattr(
        node, "targets", [node.target] if isinstance(node, (ast.AnnAssign, ast.AugAssign)) else []
    )
    return [_name(each) for target in targets for each in getattr(target, "elts", [target])]


def _idle(node, file):
    """Whether this gives no result: it is a type, a message, a check that raises, or in LEFT_ALONE."""
    match node:
        case ast.Raise() | ast.Assert() | ast.JoinedStr() | ast.keyword("strict" | "repr"):
            return True
        case ast.AnnAssign(_, ast.Name("TypeAlias")):
            return True
        case ast.If(_, [*_, ast.Raise(error)], []) if error:
            returns = any(isinstance(each, ast.Return) for each in ast.walk(node))
            return ast.unparse(error).partition("(")[0].endswith("Error") and not returns
        case ast.If(_, body, []) | ast.For(_, _, body, []):
            return all(_idle(each, file) for each in body)
        case ast.Expr(ast.Call(callee)):
            return ast.unparse(callee).startswith("validation.") or _left_alone(f"{file}:{_name(callee)}")
        case ast.FunctionDef(name):
            return _left_alone(f"{file}:{name}")
    return any(_left_alone(f"{file}:{name}") for name in _assigned(node))


def _children(node, skip):
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            if field not in NO_VALUE and isinstance(child, ast.AST) and not skip(child):
                yield child


def _walk(node, skip):
    for child in _children(node, skip):
        yield child
        yield from _walk(child, skip)


def _skipper(tree, file):
    """Skips what is idle, and the local variables that only idle code reads."""
    skipped = {node for node in ast.walk(tree) if _idle(node, file)}
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        while True:
            live = list(_walk(function, skipped.__contains__))
            read = {node.id for node in live if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
            unread = {
                node
                for node in live
                if isinstance(node, ast.Assign)
                and all(
                    isinstance(each, ast.Name) and each.id not in read
                    for target in node.targets
                    for each in getattr(target, "elts", [target])
                )
            }
            if not unread:
                break
            skipped |= unread
    return skipped.__contains__


def _places(node, skip, scope="", statement=None, name=""):
    """Each node, with its function, its statement, and the name of which it is the value or the default."""
    for child in _children(node, skip):
        within, named = child if isinstance(child, ast.stmt) else statement, name
        if isinstance(node, (ast.Module, ast.ClassDef)):
            named = "".join(_assigned(child)[:1])
        elif isinstance(node, ast.arguments):
            defaults = [*node.defaults, *node.kw_defaults][::-1]
            named = dict(zip(defaults, [*node.args, *node.kwonlyargs][::-1], strict=False)).get(child)
            named = named.arg if named else ""
        yield child, scope, within, named
        inner = f"{scope}.{child.name}" if isinstance(child, (ast.ClassDef, ast.FunctionDef)) else scope
        yield from _places(child, skip, inner.lstrip("."), within, named)


def _spliced(lines, node, variant):
    """The source with the variant in the node's place. Every other line keeps its number."""
    first, last = lines[node.lineno - 1].encode(), lines[node.end_lineno - 1].encode()
    text = ast.unparse(variant) + "\n" * (node.end_lineno - node.lineno)
    text = f"({text})" if isinstance(node, ast.expr) else text
    changed = first[: node.col_offset].decode() + text + last[node.end_col_offset :].decode()
    return "".join([*lines[: node.lineno - 1], changed, *lines[node.end_lineno :]])


def mutants(package):
    for path in sorted(package.rglob("*.py")):
        file = path.relative_to(package).with_suffix("").as_posix()
        if _left_alone(file) or (file.startswith("engine/") and file.split("/")[1] not in ENGINE):
            continue
        lines, seen = (source := path.read_text()).splitlines(True), Counter()
        for node, function, statement, name in _places(tree := ast.parse(source), _skipper(tree, file)):
            for variant in _variants(node):
                before, old, new = (ast.unparse(each).splitlines()[0] for each in (statement, node, variant))
                before = name or before
                id = f"{file}:{function}: {before} | {'' if old == before else old} -> {new}"
                seen[id] += 1
                id += f" #{seen[id]}" if seen[id] > 1 else ""
                whole = node if hasattr(statement, "body") or hasattr(statement, "cases") else statement
                span = range(whole.lineno, whole.end_lineno + 1)
                yield Mutant(id, file, function, span, _spliced(lines, node, variant), name)
