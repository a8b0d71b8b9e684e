"""docker-compose.yml as plain processes: only hosts, ports, paths and waits differ."""

import json
import math
import os
import re
import shlex
import subprocess
import sys
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from llvmlite.binding import get_host_cpu_name
from numba.core.codegen import get_host_cpu_features

from support.broker import Broker
from support.data import ROOT
from support.waiting import free_port, wait_for
from support.web import call, metric
from support.workers import Worker

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
ALERTS = (ROOT / "deploy/prometheus/alerts.yml").read_text()
DASHBOARD = json.loads((ROOT / "deploy/grafana/dashboards/clickwise.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel.get("targets", [])]


def moved(text, places):
    return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)


@contextmanager
def running(command, log):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            yield process
        finally:
            process.kill()


def kafka(folder):
    host, inside, controller = free_port(), free_port(), free_port()
    places = {"kafka:19092": inside, ":19092": inside, "127.0.0.1:9092": host, ":9092": host}
    places |= {"kafka:19093": controller, ":19093": controller}
    places = {old: f"127.0.0.1:{port}" for old, port in places.items()} | {"/var/lib/kafka": folder}
    properties = {
        name.removeprefix("KAFKA_").lower().replace("_", "."): moved(value, places)
        for name, value in SERVICES["kafka"]["environment"].items()
        if name.startswith("KAFKA_")
    }
    return Broker(folder, properties, host, controller), places["kafka:19092"]


def container(service, folder, places, **variables):
    """The image's entrypoint with the service's command."""
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables["TOKEN_FILE"] = folder / "token"
    # The kernels that the other tests have compiled, in place of the image's.
    variables |= {"NUMBA_CPU_NAME": get_host_cpu_name(), "NUMBA_CPU_FEATURES": get_host_cpu_features()}
    arguments = [moved(argument, places) for argument in SERVICES[service]["command"]]
    return [
        "env",
        *(f"{name}={value}" for name, value in variables.items()),
        ROOT / "deploy/entrypoint",
        *arguments,
    ]


class ComposedWorker(Worker):
    def __init__(self, folder, name, broker):
        super().__init__(folder / name)
        places = {
            "kafka:19092": broker,
            "/state": self.state,
            "/etc/clickwise.toml": ROOT / "deploy/clickwise.toml",
        }
        command = container("worker", folder, places, CLICKWISE_HTTP_ADVERTISED_URL=self.url)
        # Worker appends `run`, which the shell takes as its own name.
        self.command = ["sh", "-c", f"exec {shlex.join(map(str, command))}"]


def prometheus(folder, workers):
    config = yaml.safe_load((ROOT / "deploy/prometheus/prometheus.yml").read_text())
    config["global"] = dict.fromkeys(config["global"], "1s")
    (job,) = config["scrape_configs"]
    assert job.pop("dns_sd_configs")[0]["names"] == ["worker"]
    job["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}" for worker in workers]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    (folder / "alerts.yml").write_text(ALERTS.replace("for: 30s", "for: 3s"))
    places = {"=/etc/prometheus": f"={folder}", "=/prometheus": f"={folder}/series"}
    address = f"127.0.0.1:{free_port()}"
    arguments = [moved(argument, places) for argument in SERVICES["prometheus"]["command"]]
    return ["prometheus", *arguments, f"--web.listen-address={address}"], address


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    with ExitStack() as started:
        broker, inside = kafka(folder / "kafka")
        started.enter_context(broker)
        workers = [
            ComposedWorker(folder, f"w{n}", inside) for n in range(SERVICES["worker"]["deploy"]["replicas"])
        ]
        for worker in workers:  # together, as compose starts them
            started.callback(worker.start().kill)
        for worker in workers:
            worker.wait_ready()
            worker.settings["http.token"] = (folder / "token").read_text().strip()
        shoppers = container(
            "demo", folder, {"http://worker:8080": workers[0].url}, CLICKWISE_HTTP_ADVERTISED_URL="-"
        )
        demo = started.enter_context(running(shoppers, folder / "demo.log"))
        command, address = prometheus(folder, workers)
        started.enter_context(running(command, folder / "prometheus.log"))

        def ask(expression):
            query = urllib.parse.urlencode({"query": expression.replace("$__rate_interval", "20s")})
            try:
                with urllib.request.urlopen(f"http://{address}/api/v1/query?{query}", timeout=60) as answer:
                    return json.load(answer)["data"]["result"]
            except OSError as error:
                assert getattr(error, "code", 503) == 503, expression
                return []

        yield SimpleNamespace(workers=workers, demo=demo, ask=ask, broker=broker, folder=folder)


def test_every_dashboard_query_returns_numbers(stack):
    empty = set(QUERIES)

    def all_answered():
        assert stack.demo.poll() is None, (stack.folder / "demo.log").read_text()
        stack.broker.produce("clickwise.events", [b"not JSON"])
        for query in list(empty):
            if any(math.isfinite(float(series["value"][1])) for series in stack.ask(query)):
                empty.remove(query)
        return not empty

    wait_for(all_answered, lambda: f"data for {empty}", every=1)
    wait_for(lambda: len(stack.ask("clickwise_users > 0")) == 2, "both workers to hold users")
    # These fall back to zero, which would hide a misspelt name.
    for query in QUERIES:
        if "or vector(0)" in query and "ALERTS" not in query:
            wait_for(lambda query=query: stack.ask(query.replace("or vector(0)", "")), query)


def test_the_metrics_are_well_formed_documented_and_cover_the_alerts(stack):
    wait_for(lambda: metric(stack.workers[0], "clickwise_list_entries_total"))
    text = call(stack.workers[0], "GET", "/metrics").body.decode()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    names = set(re.findall(r"^# TYPE (\w+)", text, re.MULTILINE))
    assert {
        name.removesuffix("_bucket") for name in re.findall(r"(?:clickwise|process)_\w+", ALERTS)
    } <= names
    documented = set(re.findall(r"`(clickwise_\w+)`", (ROOT / "docs/operations.md").read_text()))
    assert documented == {name for name in names if name.startswith("clickwise_")}
    assert "shopper-" not in text and "sku-" not in text


def test_the_workers_need_the_token_and_log_only_notices(stack):
    for worker in stack.workers:
        assert call(worker, "GET", "/v1/trending").status == 401
        wait_for(lambda worker=worker: worker.get("/console/status"))
        assert {json.loads(line)["level"] for line in worker.log().splitlines()} <= {"info"}, worker.log()


def test_stopping_a_worker_fires_its_alert_and_no_other(stack):
    def firing():
        return [series["metric"] for series in stack.ask('ALERTS{alertstate="firing"}')]

    wait_for(lambda: len(stack.ask("up == 1")) == 2 and not firing(), firing)
    survivor, stopped = stack.workers
    assert stopped.stop() == 0
    expected = [("ClickwiseWorkerDown", f"127.0.0.1:{stopped.port}")]
    wait_for(lambda: [(alert["alertname"], alert.get("instance")) for alert in firing()] == expected, firing)
    events = metric(survivor, "clickwise_events_total")
    wait_for(lambda: metric(survivor, "clickwise_events_total") > events + 50, "traffic to go on")
    assert stack.demo.poll() is None
