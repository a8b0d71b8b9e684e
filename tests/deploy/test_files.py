import json
import os
import re
import runpy
import shutil
import subprocess
import sys

import yaml

from support.data import ROOT

PROMETHEUS = ROOT / "deploy/prometheus"
CASES = sorted(PROMETHEUS.glob("*.test.yml"))
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_promtool_accepts_the_configuration_and_the_rules_pass_their_tests():
    subprocess.run(["promtool", "check", "config", "prometheus.yml"], cwd=PROMETHEUS, check=True)
    subprocess.run(["promtool", "test", "rules", *CASES], cwd=PROMETHEUS, check=True)


def test_every_alert_has_a_test_and_a_runbook_entry():
    rules = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]
    tests = [test for file in CASES for test in yaml.safe_load(file.read_text())["tests"]]
    cases = {
        (case["alertname"], bool(case["exp_alerts"])) for test in tests for case in test["alert_rule_test"]
    }
    runbook = (ROOT / "docs/operations.md").read_text()
    for rule in rules:
        name = rule["alert"]
        assert {(name, True), (name, False)} <= cases
        assert rule["annotations"]["runbook"] == f"docs/operations.md#{name.lower()}"
        assert f"### {name}\n" in runbook


def test_the_dashboard_is_current_and_provisioned_with_its_data_source():
    builder = runpy.run_path(str(ROOT / "deploy/grafana/build_dashboard.py"))
    assert builder["TARGET"].read_text() == builder["build"]()
    provisioning = ROOT / "deploy/grafana/provisioning"
    (source,) = yaml.safe_load((provisioning / "datasources/prometheus.yml").read_text())["datasources"]
    (provider,) = yaml.safe_load((provisioning / "dashboards/clickwise.yml").read_text())["providers"]
    panels = [panel for panel in json.loads(builder["build"]())["panels"] if panel["type"] != "row"]
    assert {panel["datasource"]["uid"] for panel in panels} == {source["uid"]}
    assert f"./deploy/grafana/dashboards:{provider['options']['path']}:ro" in SERVICES["grafana"]["volumes"]


def test_compose_accepts_its_file():
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    subprocess.run([*compose, "config", "-q"], cwd=ROOT, check=True)


def test_images_are_pinned_ports_are_on_loopback_and_mounted_files_exist():
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    for image in images + re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE):
        assert re.search(r":v?\d+\.\d+\.\d+", image), image
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert all((ROOT / one.split(":")[0]).exists() for one in service["volumes"] if one.startswith("."))


def test_containers_that_start_at_once_share_one_random_token(tmp_path):
    (reporter := tmp_path / "clickwise").write_text('#!/bin/sh\necho "$CLICKWISE_HTTP_TOKEN"')
    reporter.chmod(0o755)

    def start(file, **more):
        path = os.pathsep.join([str(tmp_path), os.path.dirname(sys.executable), os.environ["PATH"]])
        variables = {"PATH": path, "TOKEN_FILE": str(tmp_path / file), "CLICKWISE_HTTP_ADVERTISED_URL": "-"}
        return subprocess.Popen(
            ROOT / "deploy/entrypoint", env=variables | more, stdout=subprocess.PIPE, text=True
        )

    (token,) = {process.communicate()[0] for process in [start("shared") for _ in range(6)]}
    assert len(token) > 40 and (tmp_path / "shared").stat().st_mode & 0o077 == 0
    assert start("another").communicate()[0] != token
    assert start("shared", CLICKWISE_HTTP_TOKEN="mine").communicate()[0] == "mine\n"
