import subprocess
import sys

import pytest

from support.broker import Broker
from support.data import ROOT
from support.waiting import wait_for
from support.workers import Worker


@pytest.fixture
def broker(tmp_path):
    """Its own, since the examples and the guides both use the default topics."""
    with Broker(tmp_path / "kafka") as running:
        yield running


def test_the_consumer_sees_the_lists_that_the_producer_causes(broker, tmp_path):
    def example(name, *arguments):
        return [sys.executable, ROOT / "examples" / name, broker.address, *arguments]

    def last_line(user):
        lines = [line.split() for line in printed.read_text().splitlines() if line.startswith(f"{user} ")]
        return lines[-1][1:] if lines else []

    printed = tmp_path / "printed"
    with Worker(tmp_path, broker.address) as worker, printed.open("w") as output:
        consumer = subprocess.Popen(example("consume.py"), stdout=output)
        try:
            subprocess.run(example("produce.py", "first", "teapot", "mug"), check=True)
            wait_for(lambda: worker.get("/v1/items/mug"))
            subprocess.run(example("produce.py", "second", "teapot"), check=True)
            wait_for(lambda: "mug" in last_line("second"))
            assert worker.get("/v1/users/first")["events"] == 2
            worker.request("DELETE", "/v1/users/second")
            wait_for(lambda: last_line("second") == ["has", "no", "list"])
        finally:
            consumer.kill()
            consumer.wait()
