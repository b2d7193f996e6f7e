"""Loads the source of bwk_ref a second time, so that it computes with `Real` and never rounds.

`float`, `math`, `np` and `array` are rebound, a decimal literal is the rational that it spells, and `/` is
exact between whole numbers too. Methods run as they are written, without fusion. bwk_ref itself is untouched.
"""

import ast
import builtins
import functools
import importlib
import linecache
import math
import sys
import threading
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from bwk_ref.engine import running, state
from proofs_check.arithmetic.reals import PATH, Real

each = functools.partial(np.frompyfunc, nin=1, nout=1)


def exact(value: Any) -> Any:
    """A number as a Real, or an array as an array of them."""
    return each(Real)(value) if isinstance(value, np.ndarray) else Real(value)


class _Library(SimpleNamespace):
    """Has the attributes of `module` that it is not given. Arrays of floats become arrays of Reals."""

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.module, name)
        if not callable(found) or isinstance(found, type) or self.module is math:
            return found

        def call(*args: Any, **options: Any) -> Any:
            floats = any(arg is Real for arg in (*args, *options.values()))
            options = {key: object if value is Real else value for key, value in options.items()}
            result = found(*(object if arg is Real else arg for arg in args), **options)
            return exact(result) if floats or getattr(result, "dtype", None) == np.float64 else result

        return call


_FUNCTIONS: dict[str, Any] = {
    "sqrt": lambda x: Real(x).sqrt(),
    "cbrt": lambda x: Real(x).root(3),
    "exp": lambda x: Real(x).exp(),
    "log": lambda x: Real(x).log(),
    "expm1": lambda x: Real(x).exp() - 1,
    "log1p": lambda x: (1 + Real(x)).log(),
    "isfinite": lambda x: isinstance(Real(x), Real),
}
MATH: Any = _Library(module=math, pow=lambda x, y: Real(x) ** y, **_FUNCTIONS)
NUMPY: Any = _Library(
    module=np,
    float64=Real,
    power=lambda x, y: exact(x) ** y,
    linalg=SimpleNamespace(norm=lambda x, p=2: (abs(x) ** p).sum() ** (1 / Real(p))),
    **{name: each(function) for name, function in _FUNCTIONS.items()},
)


def _ready(copy: Any, entries: tuple[str, ...], hidden: tuple[str, ...] = ()) -> Any:
    copy.__class__ = _unfused(copy.__class__, hidden)
    return copy


@functools.cache
def _unfused(cls: type, hidden: tuple[str, ...]) -> type:
    members = {"__module__": cls.__module__, **dict.fromkeys(hidden, property())}
    state.mark(unfused := type(cls.__name__, (cls,), members))
    return unfused


_REBOUND = {
    "math": MATH,
    "numpy": NUMPY,
    "sys": _Library(module=sys, float_info=SimpleNamespace(epsilon=Real(sys.float_info.epsilon))),
    "array": SimpleNamespace(array=lambda code, values: [Real(value) for value in values]),
    "bwk_ref.engine": SimpleNamespace(running=SimpleNamespace(thawed=running.thawed, ready=_ready)),
}


class _Exact(ast.NodeTransformer):
    def visit_Constant(self, node: ast.Constant) -> ast.expr:
        finite = isinstance(node.value, float) and math.isfinite(node.value)
        return (
            ast.Call(ast.Name("float", ast.Load()), [ast.Constant(repr(node.value))], []) if finite else node
        )

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div):
            node.left = ast.Call(ast.Name("__exact__", ast.Load()), [node.left], [])
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        self.generic_visit(node)
        again = ast.parse("__again__(locals())").body[0]
        node.body.append(ast.increment_lineno(again, node.lineno - 1))
        return node


def _import(name: str, scope: Any = None, local: Any = None, names: Any = (), level: int = 0) -> Any:
    if name in _REBOUND:
        return _REBOUND[name]
    if not name.startswith("bwk_ref.") or name.startswith(("bwk_ref.engine", "bwk_ref.model.errors")):
        return builtins.__import__(name, scope, local, names, level)
    found = module(name)
    return SimpleNamespace(
        **{n: getattr(found, n) if n in vars(found) else module(f"{name}.{n}") for n in names}
    )


_BUILTINS = vars(builtins) | {
    "float": Real,
    "__import__": _import,
    "__exact__": exact,
    "__again__": lambda variables: PATH.get().again(variables),
}
_modules: dict[str, ModuleType] = {}
_loading = threading.RLock()


def module(name: str) -> ModuleType:
    """The module of this name, from the source that Python loaded."""
    with _loading:
        if name not in _modules:
            original, twin = importlib.import_module(name), ModuleType(name)
            source = "".join(linecache.getlines(file := str(original.__file__), vars(original)))
            tree = ast.fix_missing_locations(_Exact().visit(ast.parse(source)))
            vars(twin)["__builtins__"] = _BUILTINS
            exec(compile(tree, file, "exec", dont_inherit=True), vars(twin))
            if name == "bwk_ref.numerics":  # its `exp` stands for the true one, as `math.exp` does
                vars(twin)["exp"] = MATH.exp
            _modules[name] = twin
        return _modules[name]
