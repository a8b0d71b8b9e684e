"""Connections to the brokers, none of which waits long on a broker that has gone silent."""

import asyncio
import ssl
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts

from ....schemas.errors import ClickwiseError, UnavailableError, WrongCallError
from ....schemas.settings import Settings
from .error_codes import InterruptionError
from .security import Connection, connection_options, login_settings
from .wire import Metadata

REQUEST_MS = 20_000
SLOW_SECONDS = 1.0
"""After this long without an answer, other brokers are asked."""

Address = tuple[str, int]

_BAD_LOGIN = (
    errors.SaslAuthenticationFailed,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
_CLOSED = "The connections to Kafka are closed."
_learned: dict[str, list[Address]] = {}
"""By `broker` setting: the brokers that its cluster last named, the latest to answer first."""


class Connections:
    def __init__(self, settings: Settings) -> None:
        self._name, self._kafka = settings.broker or "", settings.kafka
        try:
            self._seeds = [(host, port) for host, port, _ in collect_hosts(self._name)]
        except ValueError, TypeError:
            raise WrongCallError("--broker takes HOST:PORT, or several with commas between them.") from None
        self._options = connection_options(settings.kafka)
        self._connections: dict[tuple[Address, str], Any] = {}
        self._connecting: defaultdict[tuple[Address, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._closed = False

    def close(self) -> None:
        """Requests under way, and later ones, raise InterruptionError."""
        self._closed = True
        for connection in self._connections.values():
            connection.close()

    async def send(self, address: Address, request: Any, line: str = "") -> Any:
        """A broker answers one connection in order, so work that must not queue takes its own `line`."""
        return await self.unless_dropped(address, self._send(address, request, line))

    async def ask_any(self, request: Any) -> Any:
        """The first answer to a request that any broker takes. A slow broker is not waited for."""
        untried = list(dict.fromkeys([*_learned.get(self._name, ()), *self._seeds]))
        asking: dict[asyncio.Task[Any], Address] = {}
        failure = None
        try:
            while untried or asking:
                if untried:
                    address = untried.pop(0)
                    asking[asyncio.create_task(self._send(address, request, "any"))] = address
                patience = SLOW_SECONDS if untried else None
                done, _ = await asyncio.wait(asking, timeout=patience, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    address = asking.pop(task)
                    if not isinstance(failure := task.exception(), InterruptionError):
                        return self._learn(address, task.result())
        finally:
            for task in asking:
                abandon(task)
        assert failure
        raise failure

    async def unless_dropped[Value](self, address: Address, waiting: Awaitable[Value]) -> Value:
        """Stop waiting once the cluster has dropped the broker. A timeout would be too late or too eager."""
        inquiries: list[asyncio.Task[None]] = []
        try:
            async with asyncio.timeout(None) as deadline:
                timer = asyncio.get_running_loop().call_later(
                    SLOW_SECONDS,
                    lambda: inquiries.append(asyncio.create_task(self._end_if_dropped(address, deadline))),
                )
                try:
                    return await waiting
                finally:
                    for one in (timer, *inquiries):
                        one.cancel()
        except TimeoutError:
            raise InterruptionError(f"The cluster has dropped {_where(address)}.") from None

    async def _end_if_dropped(self, address: Address, deadline: asyncio.Timeout) -> None:
        while True:
            with suppress(ClickwiseError):
                listed = _brokers(await self.ask_any(Metadata([], False, False, False)))
                if listed and address not in listed:
                    return deadline.reschedule(0)
            await asyncio.sleep(SLOW_SECONDS)

    def _learn(self, answered: Address, response: Any) -> Any:
        brokers = _brokers(response) or _learned.get(self._name, [])
        _learned[self._name] = list(dict.fromkeys([answered, *brokers]))
        return response

    async def _send(self, address: Address, request: Any, line: str) -> Any:
        connection = self._connections.get((address, line))
        if not (connection and connection.connected()):  # brokers close idle connections
            connection = await self._connect(address, line)
        try:
            return await connection.send(request)
        except (errors.KafkaConnectionError, OSError) as error:
            connection.close()
            cause = _CLOSED if self._closed else f"Lost the connection to {_where(address)}."
            raise InterruptionError(cause) from error

    async def _connect(self, address: Address, line: str) -> Any:
        async with self._connecting[address, line]:
            present = self._connections.get((address, line))
            if not (present and present.connected()) and not self._closed:
                self._connections[address, line] = await self._open(address)
            if self._closed:
                self.close()
                raise InterruptionError(_CLOSED)
            return self._connections[address, line]

    async def _open(self, address: Address) -> Any:
        where = _where(address)
        connection = Connection(*address, request_timeout_ms=REQUEST_MS, **self._options)
        try:
            await connection.connect()
            return connection
        except _BAD_LOGIN as error:
            raise ClickwiseError(
                f"{where} refused the login ({error.message}). Check {login_settings(self._kafka)}."
            ) from None
        except UnavailableError as error:
            raise InterruptionError(str(error)) from error
        except (errors.KafkaConnectionError, OSError) as error:
            cause = error.__cause__ or error
            if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
                raise ClickwiseError(
                    f"TLS to {where} failed: {cause}. Check kafka.ca_file and kafka.certificate_file."
                ) from None
            hung_up = isinstance(error, errors.KafkaConnectionError | ConnectionResetError)
            reason = "it hung up, as it does if kafka.tls or the login does not suit it" if hung_up else error
            raise InterruptionError(f"Cannot reach {where}: {str(reason) or 'no answer'}.") from error


def abandon(task: asyncio.Task[Any]) -> None:
    if not task.cancel() and not task.cancelled():
        task.exception()  # or asyncio would log it


def _brokers(response: Any) -> list[Address]:
    return [(host, port) for _, host, port, *_ in getattr(response, "brokers", ())]


def _where(address: Address) -> str:
    return f"Kafka at {address[0]}:{address[1]}"
