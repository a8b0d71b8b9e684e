"""Dotted paths into a record, such as `properties.products[].sku` or `params[key=page].value`."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ...errors import WrongCallError

Getter = Callable[[dict[str, Any]], Any]
Step = Callable[[list[Any]], list[Any]]

_STEP = re.compile(r"\.?([^.\[\]]+)|\[(\d*|[^=\]]+=[^\]]*)\]")


def getter(paths: Sequence[str], blanks: Sequence[Any] = (None, "")) -> Getter:
    """A function that gives what the first filled path holds: a value, a list of several, or None."""
    routes = [(path, _steps(path)) for path in paths]
    blanks = (*blanks, [])

    def get(record: dict[str, Any]) -> Any:
        for path, steps in routes:
            # Flattened exports have keys with dots in them.
            value = record[path] if path in record else _follow(record, steps, blanks)
            if value not in blanks:
                return value
        return None

    return get


def line_getter(paths: Sequence[str], blanks: Sequence[Any] = (None, "")) -> Getter:
    """Like `getter`, for the lines of an order. A list keeps its gaps, so that it lines up with others.

    >>> line_getter(["lines[].id", "lines[].sku"])({"lines": [{"id": 1}, {}, {"sku": "c"}]})
    [1, None, 'c']
    """
    routes = [(path, _steps(path)) for path in paths]

    def get(record: dict[str, Any]) -> Any:
        lines = None
        for path, steps in routes:
            value = record[path] if path in record else _follow(record, steps, ())
            if not isinstance(value, list):
                if lines is None and value not in blanks:
                    return value
            elif lines is None or len(lines) == len(value):
                pairs = zip(lines or value, value, strict=True)
                merged = [other if one in blanks else one for one, other in pairs]
                merged = [None if one in blanks else one for one in merged]
                if merged and None not in merged:
                    return merged
                lines = merged if merged.count(None) < len(merged) else None
        return lines

    return get


def first_key(path: str) -> str:
    return _steps(path)[0][0] if path else ""


def _follow(value: Any, steps: list[tuple[str, Step]], blanks: Sequence[Any]) -> Any:
    taken = 0
    for key, _ in steps:  # most paths lead through objects alone, to one value
        if not key or type(value) is not dict:
            break
        if (value := value.get(key)) is None:
            return None
        taken += 1
    else:
        return value
    found = [value]
    for _, step in steps[taken:]:
        found = step(found)
    found = [one for one in found if one not in blanks]
    return found[0] if len(found) == 1 else found


def _steps(path: str) -> list[tuple[str, Step]]:
    """Each step, with its key if it is a plain member."""
    if _STEP.sub("", path):
        raise WrongCallError(f"The path {path!r} must look like a.b, a[].b, a[0].b or a[key=value].b")
    return [(key, _member(key) if key else _elements(choice)) for key, choice in _STEP.findall(path)]


def _spread(values: list[Any]) -> list[Any]:
    return [one for value in values for one in (value if isinstance(value, list) else (value,))]


def _member(key: str) -> Step:
    return lambda values: [one.get(key) if isinstance(one, dict) else None for one in _spread(values)]


def _elements(choice: str) -> Step:
    if not choice:
        return _spread
    if choice.isdigit():
        at = int(choice)
        return lambda values: [one[at] for one in values if isinstance(one, list) and at < len(one)]
    key, _, wanted = choice.partition("=")
    prefix = wanted.removesuffix("*")

    def matches(one: Any) -> bool:
        value = one.get(key) if isinstance(one, dict) else None
        return isinstance(value, str) and (value == wanted or (prefix != wanted and value.startswith(prefix)))

    return lambda values: list(filter(matches, _spread(values)))
