"""Workers that are forked from a process with the kernels loaded, which saves seconds of CPU a start."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys

import kafka_common  # noqa: F401

from support.faulty_worker import install
from support.workers import CLICKWISE, Worker, environment

_WARM = "FORKED_WORKERS_WARM"


class ForkedWorker(Worker):
    def start(self) -> ForkedWorker:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "log").touch()
        fault = {} if self.command == CLICKWISE else json.loads(self.command[-1])
        os.environ.update({_WARM: "1", "PYTHONPATH": os.path.dirname(__file__), "OPENBLAS_NUM_THREADS": "1"})
        multiprocessing.set_forkserver_preload([__name__])
        arguments = environment(self.settings), fault, str(self.folder / "log")
        self.process = _Child(multiprocessing.get_context("forkserver").Process(target=_run, args=arguments))
        return self


class _Child:
    """What Worker uses of Popen."""

    def __init__(self, process: multiprocessing.process.BaseProcess) -> None:
        process.start()
        self._process, self.pid = process, process.pid

    def poll(self) -> int | None:
        return self._process.exitcode

    def wait(self, seconds: float | None = None) -> int:
        self._process.join(seconds)
        if self._process.exitcode is None:
            raise subprocess.TimeoutExpired("clickwise run", seconds or 0)
        return self._process.exitcode

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def _run(variables: dict[str, str], fault: dict, log: str) -> None:
    from clickwise.cli.main import main

    os.environ.update(variables)
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    install(fault)
    sys.argv[:] = ["clickwise", "run"]
    main()


if os.environ.get(_WARM):
    from clickwise.streams.kafka import worker

    worker.record_batches.warm_up()
    worker.warm_up()
