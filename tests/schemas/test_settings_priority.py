from clickwise.schemas import load_settings


def test_a_flag_beats_its_variable_only_when_given(monkeypatch):
    monkeypatch.setenv("CLICKWISE_PORT", "9001")
    assert load_settings(flags={"port": None}).port == 9001
    assert load_settings(flags={"port": 9002}).port == 9002
