"""Writes the JSON Schema files in `json/` from the types: `python -m clickwise.schemas.json_schemas`."""

import json
from pathlib import Path

import msgspec

from . import Event, Item, Recommendations, Settings

FOLDER = Path(__file__).with_name("json")
TYPES = {"event": Event, "item": Item, "list": Recommendations, "settings": Settings}


def schema_text(name: str) -> str:
    schema = msgspec.json.schema(TYPES[name])
    # Code generators want the root type at the top, not behind a reference.
    definitions = schema["$defs"]
    root = definitions.pop(TYPES[name].__name__)
    whole = {"$schema": "https://json-schema.org/draft/2020-12/schema", **root}
    if definitions:
        whole["$defs"] = definitions
    return for_javascript(whole, indent=2) + "\n"


def for_javascript(schema: object, indent: int | None = None) -> str:
    """JSON Schema's patterns are JavaScript's, which has no `\\Z` for the end of the text."""
    return json.dumps(schema, indent=indent, default=msgspec.to_builtins).replace(r"\\Z", "$")


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name in TYPES:
        (FOLDER / f"{name}.json").write_text(schema_text(name), "utf-8")
