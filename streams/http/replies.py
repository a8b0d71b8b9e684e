"""JSON answers and errors."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp import web
from multidict import CIMultiDict

JSON_HEADERS = CIMultiDict(
    {"Content-Type": "application/json", "Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
)


class HttpError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.headers = status, headers


def encoded_reply(body: bytes, status: int = 200) -> web.Response:
    return web.Response(body=body, status=status, headers=JSON_HEADERS)


def reply(value: Any, status: int = 200) -> web.Response:
    return encoded_reply(msgspec.json.encode(value), status)


def error_reply(status: int, message: str, headers: Mapping[str, str] | None = None) -> web.Response:
    # A message may quote bytes of the request that are not text.
    response = reply({"error": message.encode(errors="replace").decode()}, status)
    response.headers.update(headers or {})
    return response


def now_ms() -> int:
    return time.time_ns() // 1_000_000
