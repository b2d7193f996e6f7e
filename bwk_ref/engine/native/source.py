"""Finds the syntax of a function."""

from __future__ import annotations

import ast
import functools
from types import FunctionType
from typing import Any

from bwk_ref.engine import fusion


def file_of(function: Any) -> str:
    """A copy that cloudpickle has made knows its file only by its globals."""
    name: str = function.__code__.co_filename
    return str(function.__globals__.get("__file__", name)) if name == "<dynamic-code>" else name


@functools.lru_cache(maxsize=1024)
def syntax(function: Any) -> Any:
    """None if its file is missing or has been edited."""
    if hasattr(function, "fused_syntax"):
        return function.fused_syntax
    code = function.__code__.replace(co_filename=file_of(function))
    found = [
        node
        for node in fusion.definitions(FunctionType(code, function.__globals__, closure=function.__closure__))
        if getattr(node, "name", "<lambda>") == code.co_name
        and min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))) == code.co_firstlineno
    ]
    if len(found) > 1:  # lambdas on one line
        spans = set(code.co_positions())
        found = [
            n
            for n in found
            if (n.body.lineno, n.body.end_lineno, n.body.col_offset, n.body.end_col_offset) in spans
        ]
    return found[0] if len(found) == 1 else None


@functools.lru_cache(maxsize=4096)
def assigned(node: ast.AST) -> frozenset[str]:
    """The variables that this code assigns, apart from those of the scopes inside it."""
    names: set[str] = set()
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef):
            names.add(child.name)
        elif isinstance(child, ast.Name) and not isinstance(getattr(child, "ctx", ast.Load()), ast.Load):
            names.add(child.id)
        elif isinstance(child, ast.comprehension):
            names.update(*map(assigned, (ast.Expr(each) for each in child.ifs)))
        elif not isinstance(child, ast.Lambda):
            names |= assigned(child)
    return frozenset(names)
