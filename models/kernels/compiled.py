"""Numba decorators whose cache is never stale.

Numba checks only the file of the cached function, although that function holds compiled copies of
all that it calls. Here the cache folder is named after the text of every project file that it can reach.
"""

import ast
import functools
import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numba.core.config
from numba.core import caching
from numba.core.types import unliteral

from .linking import WholeKernels

# Everything but "no NaN" and "no infinity", which would remove the checks for them.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, or that allocates arrays."""
    return _compile(function)


def leaf[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that allocates nothing and returns no array, so needs no reference counts."""
    return _compile(function, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """A small leaf that LLVM must inline."""
    return _compile(function, _nrt=False, forceinline=True)


def part[Function: Callable[..., Any]](function: Function) -> Function:
    """A leaf that only compiled code calls. Without an entry from Python it compiles much sooner."""
    return _compile(function, _nrt=False, no_cpython_wrapper=True)


def inline_part[Function: Callable[..., Any]](function: Function) -> Function:
    return _compile(function, _nrt=False, no_cpython_wrapper=True, forceinline=True)


@functools.cache
def source_digest(path: Path) -> str:
    """Of a file and of all that it imports from the project, however indirectly."""
    reached, waiting = {path}, [path]
    while waiting:
        imported = _read(waiting.pop())[1] - reached
        reached |= imported
        waiting += imported
    return hashlib.sha256(b"".join(sorted(_read(file)[0] for file in reached))).hexdigest()[:16]


@functools.cache
def _read(path: Path) -> tuple[bytes, set[Path]]:
    """A file's hash, and what it imports. A name that a package gives may come from any of its files."""
    source, files = path.read_bytes(), set[Path]()
    for statement in re.findall(rb"^ *(from \.[\w.]* import (?:\([^)]*\)|.*))", source, re.MULTILINE):
        node: Any = ast.parse(statement).body[0]
        base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
        for name in node.names:
            places = base / name.name, base
            home = next(one for one in places if one.is_dir() or one.with_suffix(".py").is_file())
            files.update(home.rglob("*.py") if home.is_dir() else [home.with_suffix(".py")])
    return hashlib.sha256(source).digest(), files


class _Locator(caching.UserProvidedCacheLocator):
    """Goes by the sources' text alone, so copies in other places or of other dates share one cache."""

    def __init__(self, function: Any, filename: str) -> None:
        super().__init__(function, filename)
        config: Any = numba.core.config
        self._digest = source_digest(Path(filename)) + "-checked" * bool(config.BOUNDSCHECK)

    def get_cache_path(self) -> str:
        home = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
        return str(Path(os.environ.get("NUMBA_CACHE_DIR") or home / "clickwise/numba", self._digest))

    def get_source_stamp(self) -> Any:
        return self._digest

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> Any:
        return cls(py_func, py_file)


class _Cache(caching.FunctionCache):
    """A folder that cannot be written is still read, and costs only the time to compile what it lacks."""

    class _impl_class(caching.CompileResultCacheImpl):  # pyright: ignore[reportIncompatibleVariableOverride]
        _locator_classes: Any = [_Locator]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


def _compile(function: Any, **options: Any) -> Any:
    options |= {"fastmath": FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(nogil=True, pipeline_class=WholeKernels, **options)(function)
    if not function.__closure__:  # Numba cannot tell closures apart between runs
        compiled._cache = _Cache(function)
    # Numba would compile the function anew for each constant that a caller passes.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda types, keywords: resolve(tuple(map(unliteral, types)), keywords)
    return compiled
