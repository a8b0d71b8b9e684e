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
        for function in _compiled_functions(self._shared_module):
            function.linkage = Linkage.linkonce_odr
        # Of a function that Python cannot call, this leaves nothing to optimise.
        for function in _compiled_functions(self._final_module):
            if not function.name.startswith(_PYTHON_ENTRY):
                # Its arguments may be optimised away, and the loader finds even a private copy by name.
                function.linkage, function.name = Linkage.internal, function.name + ".private"
        super()._optimize_final_module()


def _compiled_functions(module: Any) -> list[Any]:
    return [one for one in module.functions if not one.is_declaration and one.name.startswith(_MANGLED)]


class WholeKernels(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        state: Any = self.state
        state.library = _Library(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(func)
