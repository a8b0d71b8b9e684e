import pytest

from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("aliases", {"buy": "purchse"}, "must lead to"),
        ("kinds", {"Share": {}}, "lower-case"),
        ("kinds", {"forget": {"weight": 2}}, "not a kind of interest"),
        ("kinds", {"view": {"acts_as": "cart"}}, "use an alias"),
        ("kinds", {"share": {"weight": float("nan")}}, "weight"),
        ("default_kind", "forget", "not a kind of event about an item"),
        ("encoding", "utf-9", "no encoding"),
        ("catalog_encoding", "hex", "no encoding"),
        ("timezone", "Paris", "no time zone"),
        ("registry_url", "file:///schemas", "registry_url"),
    ],
)
def test_a_wrong_setting_is_named(name, value, message):
    with pytest.raises(WrongCallError, match=message):
        load_settings(flags={f"input.{name}": value})
