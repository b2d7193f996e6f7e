"""Turns LLVM's text into a function for this processor."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any


def compiled(text: str, name: str, arguments: int, level: int) -> Callable[..., int]:
    """The function `name`, which takes and returns 64-bit words. No operation on floats is reordered.

    `level` is 1 to 3, as in -O1 to -O3.
    """
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), opt=level, jit=True
    )
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=level)
    options.loop_unrolling, options.loop_vectorization, options.loop_interleaving = level > 1, False, False
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    run: Any = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (1 + arguments))(engine.get_function_address(name))
    run.engine = engine  # which owns the code
    return run  # type: ignore[no-any-return]
