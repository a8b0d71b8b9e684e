import json

import jsonschema
import msgspec
import pytest

from clickwise.schemas import CleanEvent, Entry, Item, Recommendations
from clickwise.schemas.json_schemas import FOLDER, TYPES, schema_text
from clickwise.schemas.readers.catalog import encode_item
from clickwise.schemas.readers.decoder import encode_event


@pytest.mark.parametrize("name", TYPES)
def test_the_file_is_current(name):
    stored = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    assert stored == json.loads(schema_text(name)), "run python -m clickwise.schemas.json_schemas"


LIST = Recommendations("u", [Entry("i", 0.5, "trending")], "l-1", 1, 5, None, "default")


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("event", encode_event(CleanEvent("u", "i", "view", 5, 5, value=2.0)), {"item": "i"}),
        ("event", b'{"user": 7, "kind": "impression", "items": [1, "b"], "page": "/"}', {"user": []}),
        ("item", encode_item(Item("i", tags=("t",), attributes={"price": 2.0})), {"item": "i", "tags": 1}),
        ("list", msgspec.json.encode(LIST), {"user": "u", "items": []}),
        ("settings", b'{"name": "shop", "input": {"aliases": {"buy": "purchase"}}}', {"prot": 1}),
    ],
)
def test_an_independent_validator_agrees(name, good, bad):
    schema = json.loads(schema_text(name))
    jsonschema.validate(json.loads(good), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(bad, schema)
