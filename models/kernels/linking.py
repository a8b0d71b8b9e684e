"""Has each kernel optimised once, whole, with private copies of all that it calls.

Numba would make machine code of every function on the way, and let kernels share whichever copy came first.
That takes longer, and the process that compiled would round differently from those that read the cache.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core import codegen, compiler

_PYTHON_ENTRY, _MANGLED = "_ZN7cpython", "_ZN"


class _Library(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        _set_linkage(self._shared_module, Linkage.linkonce_odr)
        # Of a function that Python cannot call, this leaves nothing to optimise.
        _set_linkage(self._final_module, Linkage.internal)
        super()._optimize_final_module()


def _set_linkage(module: Any, linkage: Linkage) -> None:
    for function in module.functions:
        if not function.is_declaration and function.name.startswith(_MANGLED):
            entry = function.name.startswith(_PYTHON_ENTRY) and linkage == Linkage.internal
            function.linkage = function.linkage if entry else linkage


class WholeKernels(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _Library(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(func)
