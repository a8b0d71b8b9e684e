import re
import signal
import socket
import subprocess
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

from clickwise.cli.demo_screen import Screen
from clickwise.evaluation.shop import Shop
from clickwise.schemas import Entry, Recommendations
from support.waiting import free_port, wait_for
from support.workers import CLICKWISE, Worker, environment


@contextmanager
def demo(*flags, settings=None):
    options = {"env": environment(settings or {}), "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*CLICKWISE, "demo", *flags], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_click_rate_rises_and_the_console_is_served_though_the_port_is_taken(tmp_path):
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", 8080)))
        process = stack.enter_context(demo("--rate", "1000", settings={"state": str(tmp_path / "state")}))
        url = re.search(r"http://\S+", process.stdout.readline())[0]
        assert ":8080" not in url
        with urllib.request.urlopen(url) as console:
            assert b"Clickwise" in console.read()
        lists = set()
        for line in process.stdout:
            lists.add(line.partition("shopper-1")[2])
            if int(re.search(r"([\d,]+) pages", line)[1].replace(",", "")) > 3000:
                break
        process.send_signal(signal.SIGINT)
        first, last = map(int, re.findall(r"(\d+)% of the", process.communicate()[0]))
    assert process.returncode == 0
    assert last > first
    assert len(lists) > 1
    assert not (tmp_path / "state").exists()


def test_seconds_end_it():
    with demo("--seconds", "0.5", "--port", "0") as process:
        assert process.wait(300) == 0
        assert "A simulated shop is open" in process.stdout.read()


def test_traffic_waits_for_a_service_and_needs_its_token(tmp_path):
    token = {"http.token": "a-long-enough-secret"}
    worker = Worker(tmp_path, settings=token)
    with demo("--url", worker.url, settings=token) as process:
        assert "Waiting for" in process.stderr.readline()
        with worker:
            wait_for(lambda: worker.get("/v1/users/shopper-1"))
            assert worker.get("/v1/items/sku-1")["catalog"]["title"]
            process.terminate()
            assert process.wait(120) == 0
            with demo("--url", worker.url) as stranger:
                assert "CLICKWISE_KEY" in stranger.communicate()[1]
                assert stranger.returncode == 1


def test_a_service_that_never_answers_is_a_failure():
    for url, status in [(f"http://127.0.0.1:{free_port()}", 1), ("127.0.0.1", 2)]:
        with demo("--url", url, "--seconds", "1") as process:
            assert process.wait(120) == status


def test_a_terminal_shows_the_list_with_its_reasons(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    screen = Screen(shop := Shop())
    shown = Recommendations(
        "shopper-1", [Entry("sku-1", 1, "[bold]why", "sku-2")], "l", 1, 0, None, "default"
    )
    for _ in range(20):
        screen.add(shown, shop.show("shopper-1", shown))
    screen.close()
    output = capsys.readouterr().out
    assert all(
        text in output for text in (shop.products["sku-1"].entry.title, "[bold]why", "20 simulated pages")
    )
