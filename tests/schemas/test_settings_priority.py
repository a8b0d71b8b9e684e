from clickwise.schemas import load_settings


def test_a_flag_beats_its_variable_only_when_given(monkeypatch):
    monkeypatch.setenv("CLICKWISE_PORT", "9001")
    assert load_settings(flags={"port": None}).port == 9001
    assert load_settings(flags={"port": 9002}).port == 9002


def test_the_port_variable_that_kubernetes_sets_for_a_service_is_not_a_setting(monkeypatch):
    monkeypatch.setenv("CLICKWISE_PORT", "tcp://127.0.0.1:80")
    assert load_settings().port == 8080
