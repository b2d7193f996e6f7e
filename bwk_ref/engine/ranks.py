"""Infers how many axes each expression of a function has, from annotations and from the fields of `self`."""

from __future__ import annotations

import ast
import builtins
import math
from types import FunctionType
from typing import Any

import numpy as np

from bwk_ref import numerics

ANNOTATED = {"int": 0, "float": 0, "bool": 0, "Real": 0, "Array": 1, "Indices": 1, "Matrix": 2}
"""A function that returns `Real` works on numbers, and on arrays entry by entry."""

ENTRYWISE: dict[Any, Any] = {
    np.exp: numerics.exp,
    np.log: math.log,
    np.sqrt: math.sqrt,
    np.power: math.pow,
    np.abs: abs,
    np.maximum: max,
    np.minimum: min,
}
SCALAR = (len, int, float, min, max)


class Unknown(Exception):
    """An expression that is not understood. Its statement stays as it was written."""


def annotation(function: Any, name: str) -> str:
    hint = getattr(function, "__annotations__", {}).get(name, "")
    return str(getattr(hint, "__name__", hint)).rpartition(".")[2]


def axes(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


class Ranks:
    """`ranks(node)` is 0 for a number, 1 for a vector and 2 for a matrix. It raises Unknown otherwise."""

    def __init__(self, function: FunctionType, owner: object = None) -> None:
        code = function.__code__
        arguments = code.co_varnames[: code.co_argcount]
        self.scope = {**vars(builtins), **function.__globals__, **dict.fromkeys(code.co_varnames)}
        self.locals = {name: ANNOTATED.get(annotation(function, name)) for name in arguments}
        if owner is not None:
            self.scope[arguments[0]] = owner

    def value(self, node: ast.expr) -> Any:
        """The object that a dotted name stands for, or None."""
        if isinstance(node, ast.Attribute):
            return getattr(self.value(node.value), node.attr, None)
        return self.scope.get(node.id) if isinstance(node, ast.Name) else None

    def assign(self, name: str, node: ast.expr | None) -> None:
        try:
            rank = None if node is None else self(node)
        except Unknown:
            rank = None
        self.locals[name] = rank if self.locals.get(name, rank) == rank else None

    def entrywise(self, call: ast.Call) -> bool:
        function = self.value(call.func)
        drawn = isinstance(getattr(function, "__self__", None), np.random.Generator)
        return not call.keywords and (
            any(function is known for known in (*ENTRYWISE, np.where))
            or annotation(function, "return") == "Real"
            or (drawn and function.__name__ == "beta")
        )

    def __call__(self, node: ast.expr) -> int:
        match node:
            case ast.Constant(int() | float()):
                return 0
            case ast.Name(name) if (rank := self.locals.get(name)) is not None:
                return rank
            case ast.Name() | ast.Attribute():
                if isinstance(value := self.value(node), (int, float, np.number, np.ndarray)):
                    return np.ndim(value)
            case ast.Subscript(base):
                picked = [self(axis) for axis in axes(node) if not isinstance(axis, ast.Slice)]
                if not any(picked):
                    return self(base) - len(picked)
            case ast.BinOp(left, ast.MatMult(), right):
                return self(left) + self(right) - 2
            case ast.BinOp(left, _, right) | ast.Compare(left, [_], [right]):
                return max(self(left), self(right))
            case ast.UnaryOp(ast.USub(), operand):
                return self(operand)
            case ast.IfExp(_, first, second) if self(first) == self(second) == 0:
                return 0
            case ast.Call(_, arguments) if self.entrywise(node):
                return max(map(self, arguments))
            case ast.Call(ast.Attribute(operand, "sum" | "max" | "min" | "argmax" | "argmin"), []) if (
                self(operand) == 1
            ):
                return 0
            case ast.Call(ast.Attribute(source, "random"), size, []):
                if isinstance(self.value(source), np.random.Generator) and not any(map(self, size)):
                    return len(size)
            case ast.Call(callee):
                function = self.value(callee)
                if any(function is f for f in SCALAR) or getattr(function, "__module__", "") == "math":
                    return 0
                if (rank := ANNOTATED.get(annotation(function, "return"))) is not None:
                    return rank
        raise Unknown
