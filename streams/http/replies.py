"""JSON answers and errors."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp import HttpVersion11, web
from multidict import CIMultiDict

from ...schemas.errors import ClickwiseError, ConflictError, UnavailableError, WrongCallError

log = logging.getLogger(__name__)

JSON_HEADERS = CIMultiDict(
    {"Content-Type": "application/json", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
)


class HttpError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


class ReadyReply:
    """Just what aiohttp asks of a response. Its own class spends a tenth of a list's time on the headers."""

    __slots__ = ("_body", "_writer")
    status, keep_alive = 200, True
    _HEAD = "".join(
        ["HTTP/1.1 200 OK\r\n", *(f"{name}: {value}\r\n" for name, value in JSON_HEADERS.items())]
    ).encode()

    def __init__(self, body: bytes) -> None:
        self._body = body

    async def prepare(self, request: web.BaseRequest) -> None:
        self._writer = request.writer

    async def write_eof(self) -> None:
        await self._writer.write(
            b"%bContent-Length: %d\r\n\r\n%b" % (self._HEAD, len(self._body), self._body)
        )
        await self._writer.drain()


def quick_reply(request: web.BaseRequest, body: bytes) -> Any:
    """Status 200, for the busiest route. Any unusual request gets an ordinary response."""
    usual = request.method != "HEAD" and request.keep_alive and request.version == HttpVersion11
    return ReadyReply(body) if usual else encoded_reply(body)


def encoded_reply(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, headers=JSON_HEADERS)


def reply(value: Any, status: int = 200) -> web.Response:
    return encoded_reply(msgspec.json.encode(value), status)


def found[Value](value: Value | None, what: str, name: str) -> Value:
    if value is None:
        raise HttpError(404, f"No {what} {name!r} is known.")
    return value


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> web.Response:
    # A message may quote bytes of the request that are not text.
    response = reply({"error": message.encode(errors="replace").decode()}, status)
    response.headers.update(headers or {})
    return response


def explain(error: Exception, route: str) -> web.Response:
    if isinstance(error, HttpError):
        return error_reply(error.status, str(error), error.headers)
    if isinstance(error, WrongCallError):
        return error_reply(400, str(error))
    if isinstance(error, ConflictError):
        return error_reply(409, str(error))
    if isinstance(error, UnavailableError):
        return error_reply(503, str(error), {"Retry-After": "1"})
    if isinstance(error, ClickwiseError):
        log.error("A request failed: %s", error, extra={"route": route})
        return error_reply(500, str(error))
    log.error("A request failed", exc_info=error, extra={"route": route})
    return error_reply(500, "The request failed. The service's log has the cause.")
