import pytest

from clickwise.schemas import load_settings
from clickwise.schemas.errors import WrongCallError


def test_a_flag_beats_its_variable_only_when_given(monkeypatch):
    monkeypatch.setenv("CLICKWISE_PORT", "9001")
    assert load_settings(flags={"port": None}).port == 9001
    assert load_settings(flags={"port": 9002}).port == 9002


def test_the_port_variable_that_kubernetes_sets_for_a_service_is_not_a_setting(monkeypatch):
    monkeypatch.setenv("CLICKWISE_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8080


def test_a_flags_table_adds_to_the_files_and_a_value_in_a_tables_place_is_named(tmp_path):
    (config := tmp_path / "clickwise.toml").write_text('[input.aliases]\nsaw = "view"\ngot = "cart"')
    aliases = load_settings(config, {"input.aliases": {"got": "purchase"}}).input.aliases
    assert aliases == {"saw": "view", "got": "purchase"}
    config.write_text("input = 3")
    with pytest.raises(WrongCallError, match="at `input`"):
        load_settings(config, {"input.fields.user": "who"})
