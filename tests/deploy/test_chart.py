"""The Helm chart, as far as it can be tested without a cluster."""

import subprocess

import pytest
import yaml

from support.data import ROOT
from support.workers import Worker

CHART = ROOT / "deploy/helm/clickwise"
TOKEN = 'with "quotes", {{ braces }} and: colons'.replace(" ", "_")
EVERYTHING = {
    "broker": "kafka-0:9092,kafka-1:9092",
    "workers": 3,
    "settings": '  # "quoted"\n[lists]\nn = 3\n',
    "secrets": {
        "CLICKWISE_HTTP_TOKEN": TOKEN,
        "CLICKWISE_HTTP_KEYS": {"shop": {"secret": "s" * 16, "scopes": ["lists"]}},
    },
    "filesSecret": "certificates",
    "monitoring": {"serviceMonitor": True, "rules": True, "labels": {"release": "prometheus"}},
    "podAnnotations": {"team": "shop"},
}


def helm(*words, values):
    command = ["helm", *words, CHART, "--values", "-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


def render(values):
    result = helm("template", "shop", values=values)
    assert result.returncode == 0, result.stderr
    return {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(result.stdout)}


@pytest.mark.parametrize("values", [EVERYTHING, {"existingSecret": "keys"}])
def test_lint(values):
    result = helm("lint", "--strict", values=values)
    assert result.returncode == 0, result.stdout


def test_there_is_no_default_key_and_never_a_second_embedded_service():
    assert "needs a key" in helm("template", "shop", values={}).stderr
    made = render({"existingSecret": "keys", "workers": 5})
    assert made["StatefulSet", "shop-clickwise"]["spec"]["replicas"] == 1
    assert {kind for kind, _ in made} == {"StatefulSet", "Service", "ConfigMap"}


def test_the_parts_name_each_other():
    made, name = render(EVERYTHING), "shop-clickwise"
    workers = made["StatefulSet", name]["spec"]
    labels, pod = workers["template"]["metadata"]["labels"], workers["template"]["spec"]
    pods = made["Service", workers["serviceName"]]
    for selector in (
        workers["selector"]["matchLabels"],
        pods["spec"]["selector"],
        made["Service", name]["spec"]["selector"],
        made["PodDisruptionBudget", name]["spec"]["selector"]["matchLabels"],
    ):
        assert selector and selector.items() <= labels.items()
    scraped = made["ServiceMonitor", name]["spec"]["selector"]["matchLabels"].items()
    assert scraped <= pods["metadata"]["labels"].items()
    assert not scraped <= made["Service", name]["metadata"]["labels"].items()
    volumes = {one["name"] for one in pod["volumes"]} | {
        workers["volumeClaimTemplates"][0]["metadata"]["name"]
    }
    assert {one["name"] for one in pod["containers"][0]["volumeMounts"]} == volumes
    alerts = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())
    assert made["PrometheusRule", name]["spec"] == alerts
    changed = render(EVERYTHING | {"settings": ""})["StatefulSet", name]["spec"]["template"]
    assert changed["metadata"]["annotations"] != workers["template"]["metadata"]["annotations"]


def test_a_service_starts_on_the_rendered_settings_and_passes_the_probes(tmp_path, monkeypatch):
    made = render(EVERYTHING | {"broker": ""})
    (container,) = made["StatefulSet", "shop-clickwise"]["spec"]["template"]["spec"]["containers"]
    variables = {one["name"]: one.get("value", "") for one in container["env"]}
    for name, value in (variables | made["Secret", "shop-clickwise"]["stringData"]).items():
        monkeypatch.setenv(name, value)
    (config := tmp_path / "clickwise.toml").write_text(
        made["ConfigMap", "shop-clickwise"]["data"]["clickwise.toml"]
    )
    with Worker(tmp_path, settings={"config": str(config)}) as worker:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            assert worker.get(container[probe]["httpGet"]["path"])
        assert worker.request("GET", "/v1/trending")[0] == 401
        for secret in (TOKEN, "s" * 16):
            worker.settings["http.token"] = secret
            assert worker.request("GET", "/v1/trending")[0] == 200
