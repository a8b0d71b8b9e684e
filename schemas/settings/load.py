"""Reads settings from their three sources."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from ..errors import WrongCallError, checking
from .root import Settings


def load_settings(config: str | Path | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """Merge the file, the environment and `flags`, whose keys are dotted, as in `http.host`.

    A flag's table, such as `input.aliases`, adds to the one that is set.
    """
    config = config or os.environ.get("CLICKWISE_CONFIG")
    try:
        tree = tomllib.loads(Path(config).read_text("utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise WrongCallError(f"{config}: {error}") from error
    for path, value in _from_environment():
        _put(tree, path, value, adding=False)
    for path, value in (flags or {}).items():
        _put(tree, path, value, adding=True)
    with checking("setting"):
        return msgspec.convert(msgspec.to_builtins(tree), Settings, strict=False)  # TOML's dates become text


def _put(table: Any, path: str, value: Any, adding: bool) -> None:
    """What stands in a table's place is left for the check of the types."""
    key, _, rest = path.partition(".")
    if value is None or not isinstance(table, dict):
        return
    if rest:
        return _put(table.setdefault(key, {}), rest, value, adding)
    table[key] = table[key] | value if adding and type(table.get(key)) is type(value) is dict else value


def setting_fields(section: Any = None, prefix: str = "") -> Iterator[tuple[str, inspect.Field]]:
    """Every setting's dotted name and field."""
    described: Any = section or inspect.type_info(Settings)
    for field in described.fields:
        if isinstance(field.type, inspect.StructType):
            yield from setting_fields(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field


def _from_environment() -> Iterator[tuple[str, Any]]:
    for path, field in setting_fields():
        variable = "CLICKWISE_" + path.upper().replace(".", "_")
        text = os.environ.get(variable)
        # Kubernetes sets NAME_PORT=tcp://HOST:PORT in every pod, for each Service beside it.
        if text and not (variable.endswith("_PORT") and "://" in text):
            options = field.type.types if isinstance(field.type, inspect.UnionType) else (field.type,)
            nested = any(isinstance(one, inspect.CollectionType | inspect.DictType) for one in options)
            try:
                yield path, msgspec.json.decode(text) if nested else text
            except msgspec.DecodeError as error:
                raise WrongCallError(f"{variable} must be a JSON array or object: {error}") from error
