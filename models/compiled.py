"""Numba decorators whose cache is never stale.

Numba checks only the file of the cached function, although that function holds compiled copies of
all that it calls. Here the cache folder is named after every project file that the module imports.
"""

import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
import numba.core.config
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything but "no NaN" and "no infinity", which would remove the checks for them.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, or that allocates arrays."""
    return _compile(function)


def leaf(function: Function) -> Function:
    """Compile a function that allocates nothing and returns no array, so needs no reference counts."""
    return _compile(function, _nrt=False)


def inline(function: Function) -> Function:
    """A small leaf that LLVM must inline."""
    return _compile(function, _nrt=False, forceinline=True)


def part(function: Function) -> Function:
    """A leaf that only compiled code calls. Without an entry from Python it compiles much sooner."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline_part(function: Function) -> Function:
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


def _compile(function: Any, **options: Any) -> Any:
    config: Any = numba.core.config
    usual = config.CACHE_DIR
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    config.CACHE_DIR = str(Path(usual or home / "clickwise/numba", _digest(function.__code__.co_filename)))
    try:
        options |= {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
        compiled: Any = numba.njit(cache=True, nogil=True, **options)(function)
    finally:
        config.CACHE_DIR = usual
    # Numba would compile the function anew for each constant that a caller passes.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: resolve(tuple(map(unliteral, types)), keywords)
    return compiled


@functools.cache
def _digest(filename: str) -> str:
    path = Path(filename)
    source = path.read_text("utf-8")
    digest = hashlib.sha256(source.encode())
    for dots, module, first in re.findall(r"^from (\.+)([\w.]*) import (\w*)", source, re.MULTILINE):
        base = path.parents[len(dots) - 1].joinpath(*module.split("."))
        for imported in (base.with_suffix(".py"), base / f"{first}.py"):
            if imported.is_file():
                digest.update(_digest(str(imported)).encode())
    return digest.hexdigest()[:16]
