"""`clickwise run` as a child process."""

import json
import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from .waiting import free_port, wait_for

CLICKWISE = [str(Path(sys.executable).with_name("clickwise"))]


def environment(settings):
    """The variables for settings with dotted names."""
    return os.environ | {
        "CLICKWISE_" + name.upper().replace(".", "_"): value if isinstance(value, str) else json.dumps(value)
        for name, value in settings.items()
        if value is not None
    }


class Worker:
    """Runs inside `with`, which waits until it is ready. Without a broker it is the embedded service.

    with Worker(tmp_path / "a", broker.address, unique_name(), {"kafka.partitions": 2}) as worker: ...
    """

    def __init__(self, folder, broker=None, name="clickwise", settings=None, command=CLICKWISE):
        self.folder, self.command, self.port = Path(folder), command, free_port()
        self.state, self.url = self.folder / "state", f"http://127.0.0.1:{self.port}"
        self.settings = {"broker": broker, "name": name, "state": str(self.state), "port": self.port}
        self.settings |= settings or {}
        self.process = None

    def __enter__(self):
        try:
            return self.start().wait_ready()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "run"], env=environment(self.settings), stdout=log, stderr=log
            )
        return self

    def wait_ready(self):
        def ready():
            assert self.running(), self.log()[-4000:]
            return self.request("GET", "/readyz")[0] == 200

        wait_for(ready, lambda: f"the worker to be ready:\n{self.log()[-4000:]}", seconds=300)
        return self

    def running(self):
        return self.process is not None and self.process.poll() is None

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(120)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def request(self, method, path, body=None):
        """The status and the body, parsed if it is JSON. The status is 0 when nothing answers."""
        headers = {"Content-Type": "application/json"}
        if token := self.settings.get("http.token"):
            headers["Authorization"] = f"Bearer {token}"
        data = None if body is None else json.dumps(body).encode()
        try:
            answer = urllib.request.urlopen(
                urllib.request.Request(self.url + path, data, headers, method=method), timeout=60
            )
        except urllib.error.HTTPError as error:
            answer = error
        except OSError:
            return 0, None
        with answer:
            text = answer.read().decode()
            return answer.status, json.loads(
                text
            ) if text and "json" in answer.headers.get_content_type() else text

    def get(self, path):
        """The body of a 200 answer, or None."""
        status, body = self.request("GET", path)
        return body if status == 200 else None
