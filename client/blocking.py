"""The client for programs with threads. Its coroutines block where others would suspend, so need no loop."""

import atexit
import functools
import os
import threading
import time
from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from dataclasses import asdict
from typing import Any, Concatenate

from ..schemas import Event
from .calls import Answer, Calls, Options


def _finish[T](coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("a blocking call was suspended")


def _blocking[**P, T](
    call: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Client, P], T]:
    @functools.wraps(call)
    def run(self: Client, *arguments: P.args, **keywords: P.kwargs) -> T:
        return _finish(call(self._here(), *arguments, **keywords))

    return run


class Client(Options, AbstractContextManager["Client"]):
    """Threads can share one. With retries, a read has `timeout` seconds and a write `write_timeout`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._by_process: dict[int, _Process] = {}

    recommend = _blocking(Calls.recommend)
    page = _blocking(Calls.page)
    similar = _blocking(Calls.similar)
    trending = _blocking(Calls.trending)
    flush = _blocking(Calls.flush)
    send = _blocking(Calls.send)
    list_items = _blocking(Calls.list_items)
    patch_items = _blocking(Calls.patch_items)
    forget = _blocking(Calls.forget)

    def track(self, event: Event) -> None:
        """Return at once. The event is sent in a batch, and tried again until it is stored."""
        self._here().track(event)

    def close(self) -> None:
        self._here().close()

    def __exit__(self, *_: Any) -> None:
        self.close()

    def _here(self) -> _Process:
        """A forked worker shares neither its parent's connections nor its events."""
        process = os.getpid()
        return self._by_process.get(process) or self._by_process.setdefault(process, _Process(**asdict(self)))


class _Process(Calls):
    def __post_init__(self) -> None:
        from urllib3 import PoolManager

        super().__post_init__()
        self._pool, self._sending = PoolManager(maxsize=32, retries=False), threading.Lock()
        self._id, self._is_new = os.getpid(), threading.Lock()
        """Taken once, by whoever starts the sending thread."""

    def close(self) -> None:
        if self._id == os.getpid():  # a forked worker inherits its parent's exit handlers
            self._closed = True
            atexit.unregister(self.close)
            try:
                _finish(self.flush())
            finally:
                self._pool.clear()

    def _start_sender(self) -> None:
        if self._is_new.acquire(blocking=False):
            threading.Thread(target=self._keep_sending, name="clickwise", daemon=True).start()
            atexit.register(self.close)

    def _keep_sending(self) -> None:
        while not self._closed:
            _finish(self._send_in_background())

    async def _flush(self, seconds: float) -> None:
        with self._sending:
            await super()._flush(seconds)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)

    async def _request(self, method: str, url: str, body: bytes | None, seconds: float) -> Answer | Exception:
        from urllib3 import Timeout
        from urllib3.exceptions import HTTPError

        try:
            answer = self._pool.urlopen(
                method, url, False, body=body, headers=self._headers, timeout=Timeout(seconds)
            )
        except HTTPError as error:
            return error
        return answer.status, answer.headers, answer.data
