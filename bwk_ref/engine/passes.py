"""Two passes added to Numba's compiler: one settles each Switch, and one finds fields that are too narrow."""

from __future__ import annotations

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.typed_passes import NopythonTypeInference
from numba.core.untyped_passes import IRProcessing

from bwk_ref.engine.memory import NUMBERS, ArrayKind
from bwk_ref.engine.pointers import Node


class Widen(Exception):
    """Its arguments are a class, one of its fields, and the kind of number that is stored there."""


@register_pass(mutates_CFG=False, analysis_only=False)
class _Prepare(FunctionPass):  # type: ignore[misc]
    _name = "bwk_prepare"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        owner = state.args[0] if state.args else None
        fields = dict(owner.shape.fields) if isinstance(owner, Node) else {}
        for block in function.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                value = getattr(statement, "value", None)
                if (
                    isinstance(value, ir.Expr)
                    and value.op == "getattr"
                    and value.value.name == function.arg_names[0]
                    and isinstance(fields.get(value.attr), bool)
                ):
                    statement.value = ir.Const(fields[value.attr], value.loc)
                if (
                    isinstance(statement, ir.SetAttr)
                    and isinstance(fields.get(statement.attr), ArrayKind)
                    and _in_place(statement, function)
                ):
                    continue  # self.G += x stores the array that it has changed
                block.body.append(statement)
        function._definitions = build_definitions(function.blocks)
        return True


def _in_place(store: Any, function: Any) -> bool:
    found = function.get_definition(store.value)
    if getattr(found, "op", "") != "inplace_binop":
        return False
    return bool(getattr(function.get_definition(found.lhs), "attr", "") == store.attr)


@register_pass(mutates_CFG=False, analysis_only=True)
class _Typed(FunctionPass):  # type: ignore[misc]
    _name = "bwk_typed"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        kinds = list(NUMBERS)
        for block in state.func_ir.blocks.values():
            for store in block.find_insts(ir.SetAttr):
                owner, value = state.typemap[store.target.name], state.typemap[store.value.name]
                field = dict(owner.shape.fields).get(store.attr) if isinstance(owner, Node) else None
                kind = kinds[2 if isinstance(value, types.Float) else int(isinstance(value, types.Integer))]
                if field in kinds and kinds.index(kind) > kinds.index(field):
                    raise Widen(owner.shape.cls, store.attr, kind)
        return False


class Pipeline(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_Prepare, IRProcessing)
        passes.add_pass_after(_Typed, NopythonTypeInference)
        passes.finalize()
        return [passes]
