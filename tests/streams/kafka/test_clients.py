"""`send`, `tail`, `check --broker`, and input that needs a Schema Registry."""

import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.waiting import free_port, wait_for
from support.workers import CLICKWISE


def run(deployment, *arguments, broker=None):
    place = ["--broker", broker or deployment.broker.address, "--name", deployment.name]
    return subprocess.run(
        [*CLICKWISE, *map(str, arguments), *place], capture_output=True, text=True, timeout=120
    )


def test_a_backfill_is_sent_checked_served_and_tailed(deployment, tmp_path):
    log, catalog, long_ago = tmp_path / "log.csv", tmp_path / "items.csv", 1_262_304_000_000
    log.write_text("user,item,time\n" + "".join(f"u{n % 50},i{n % 23},{long_ago + n}\n" for n in range(1000)))
    catalog.write_text("item,title\ni1,Blue mug\n")
    before = time.time() * 1000 - 1
    assert (
        "Sent 1,000 events and 1 catalog items" in run(deployment, "send", log, "--catalog", catalog).stderr
    )

    messages = list(deployment.broker.read(deployment.topic("events")))
    assert sorted(json.loads(one.value())["time"] for one in messages) == [long_ago + n for n in range(1000)]
    assert all(one.key().decode() == json.loads(one.value())["user"] for one in messages)
    assert all(one.timestamp()[1] >= before for one in messages)
    assert len({(one.key(), one.partition()) for one in messages}) == 50
    assert "1,000" in run(deployment, "check").stdout
    assert not deployment.broker.partitions(deployment.topic("recommendations"))

    deployment.settings["format"] = "segment"  # what `send` wrote is in our own format all the same
    (worker,) = deployment.start()
    deployment.settle()
    worker.request(
        "POST",
        "/v1/events",
        {"type": "track", "event": "Product Viewed", "userId": "live", "properties": {"product_id": "i1"}},
    )
    worker.request("DELETE", "/v1/users/u7")
    deployment.settle()
    assert deployment.lists().keys() == {f"u{n}" for n in range(50)} - {"u7"} | {"live"}
    assert worker.get("/v1/users/u3")["events"] == 20
    assert worker.get("/v1/items/i1")["catalog"]["title"] == "Blue mug"

    count = sum(one.key() == b"u7" for one in deployment.broker.read(deployment.topic("recommendations")))
    lines = run(deployment, "tail", "--from-start", "--user", "u7", "--count", count).stdout.splitlines()
    assert json.loads(lines[0])["user"] == "u7"
    assert json.loads(lines[-1]) == {"user": "u7", "items": None}


def test_a_wrong_address_or_name_is_explained(deployment):
    nobody = f"127.0.0.1:{free_port()}"
    assert f"Error: Cannot reach Kafka at {nobody}" in run(deployment, "tail", broker=nobody).stderr
    assert f"{deployment.name}.recommendations does not exist" in run(deployment, "tail").stderr
    assert run(deployment, "tail", broker="127.0.0.1:port").returncode == 2


def test_a_registry_outage_delays_events_and_rejects_none(deployment):
    repaired = threading.Event()
    avro = {
        "type": "record",
        "name": "Click",
        "fields": [{"name": n, "type": "string"} for n in ("user", "item")],
    }

    class Registry(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if repaired.is_set() else 503)
            self.end_headers()
            self.wfile.write(json.dumps({"schema": json.dumps(avro)}).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Registry) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        deployment.settings["input.registry_url"] = f"http://127.0.0.1:{server.server_port}"
        (worker,) = deployment.start()
        deployment.broker.produce(deployment.topic("events"), [b"\0\0\0\0\1" + b"\2u\2i"] * 3)
        wait_for(lambda: "The intake stage is waiting" in worker.log(), worker.log)
        assert worker.get("/v1/trending") == {"items": []}
        repaired.set()
        deployment.settle()
        server.shutdown()
    assert worker.get("/v1/users/u")["events"] == 3
    assert not list(deployment.broker.read(deployment.topic("rejects")))
