"""Turns a function that writes LLVM instructions into one that compiled code can call."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba import extending


class Code:
    """One call, while it is compiled: Numba's context, LLVM's builder, and the arguments' Numba types."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.types = context, builder, signature.args


def operation(result: Any, **casts: Any) -> Callable[[Callable[..., Any]], Any]:
    """The function takes a Code, and the arguments as LLVM values. `casts` has the Numba type of any."""

    def decorate(write: Callable[..., Any]) -> Any:
        names = list(inspect.signature(write).parameters)[1:]

        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return write(Code(context, builder, signature), *arguments)

        @functools.wraps(write)
        def typed(_: Any, *given: Any) -> Any:
            return result(*(casts.get(name, kind) for name, kind in zip(names, given, strict=True))), emit

        return extending.intrinsic(typed)

    return decorate
