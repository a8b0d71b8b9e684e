"""Reads ids, queries and bodies from a request, within limits."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, Literal, get_args, get_origin, get_type_hints
from urllib.parse import parse_qsl, unquote

import msgspec
from aiohttp import web

from ...schemas import Query
from ...schemas.errors import WrongCallError, checking
from ...schemas.event import MAX_ID_BYTES
from .replies import HttpError

BODY_SECONDS = 60

IN_URL = {"categories": "category", "filters": "filter"}
# A parameter of the URL, and the field of Query that it fills.
PARAMETERS = {IN_URL.get(field, field): field for field in Query.__struct_fields__}
ID_FIELDS = ("exclude", "context", "candidates")
PLAIN_QUERY = Query()


def read_id(segment: str, query_string: str) -> str:
    """The id in a path. Many clients rewrite the ids `.` and `..`, so `-` with `?id=` works too."""
    try:
        text = unquote(segment, errors="strict")
        if text == "-":
            text = dict(_pairs(query_string)).get("id", text)
        size = len(text.encode())
    except UnicodeError as error:
        raise WrongCallError("The id in the path is not UTF-8.") from error
    if not 0 < size <= MAX_ID_BYTES:
        raise WrongCallError(f"An id has 1 to {MAX_ID_BYTES} bytes, and the one in the path has {size}.")
    return text


def query_of_url(request: web.BaseRequest, is_item: Callable[[str], Any], beside: str = "id") -> Query:
    """Parameters repeat. Commas also separate ids, except in a value that is itself a known item."""
    if not (query_string := request.raw_path.partition("?")[2]):
        return PLAIN_QUERY
    fields: dict[str, Any] = {}
    for name, value in _pairs(query_string):
        field = PARAMETERS.get(name)
        if field is None:
            if name not in ("id", beside):
                raise WrongCallError(f"Unknown parameter {name!r}. Known: {', '.join(PARAMETERS)}.")
        elif field in ID_FIELDS:
            ids = [value] if "," in value and is_item(value) else filter(None, value.split(","))
            fields.setdefault(field, []).extend(ids)
        elif field == "fields":
            fields.setdefault(field, []).extend(filter(None, map(str.strip, value.split(","))))
        elif value and field in ("n", "placement", "purpose", "objective", "window"):
            fields[field] = value
        elif value:
            fields.setdefault(field, []).append(value)
    return _converted(fields, Query, "query")


def decoded[Value](body: bytes, kind: type[Value] | Any, what: str = "body") -> Value:
    with checking(what):
        return msgspec.json.decode(body, type=kind)


def query_of_fields(fields: dict[str, Any]) -> Query:
    for name, value in fields.items():
        if name not in Query.__struct_fields__:
            raise WrongCallError(f"Unknown field {name!r}. Known: {', '.join(Query.__struct_fields__)}.")
        if name in ID_FIELDS and isinstance(value, list):
            fields[name] = [str(one) if type(one) is int else one for one in value]
    return _converted(fields, Query, "query")


def parameters_of[Value](request: web.BaseRequest, kind: type[Value]) -> Value:
    """Only `filter` repeats. `id` belongs to the path."""
    pairs = _pairs(request.raw_path.partition("?")[2])
    filters = {"filter": [value for name, value in pairs if name == "filter" and value]}
    fields = {name: filters.get(name, value) for name, value in pairs if name != "id"}
    return _converted(fields, kind, "parameter")


async def read_body(request: web.BaseRequest, limit: str = "http.max_body_bytes") -> bytes:
    """The body, unpacked if it has a Content-Encoding."""
    async with _receiving(request, request.client_max_size, limit):
        return await request.read()


async def save_body(request: web.BaseRequest, write: Callable[[bytes], Any], most: int, setting: str) -> None:
    """For a body that may not fit in memory. It may take any time, while it keeps coming."""
    async with _receiving(request, most, setting) as timeout:
        size = 0
        async for part in request.content.iter_any():
            if (size := size + len(part)) > most:
                raise web.HTTPRequestEntityTooLarge(most, size)
            write(part)
            timeout.reschedule(asyncio.get_running_loop().time() + BODY_SECONDS)
            await asyncio.sleep(0)


@asynccontextmanager
async def _receiving(request: web.BaseRequest, most: int, setting: str) -> AsyncIterator[asyncio.Timeout]:
    too_large = HttpError(413, f"The body is over {most} bytes ({setting}).")
    if (request.content_length or 0) > most:
        raise too_large
    if request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    try:
        async with asyncio.timeout(BODY_SECONDS) as timeout:
            yield timeout
    except web.HTTPRequestEntityTooLarge as error:
        raise too_large from error
    except TimeoutError as error:
        raise HttpError(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from error
    except (web.RequestPayloadError, ConnectionError) as error:
        raise WrongCallError(f"The body cannot be read: {error}") from error


def _pairs(query_string: str) -> list[tuple[str, str]]:
    try:
        query_string.encode()
        return parse_qsl(query_string, keep_blank_values=True, errors="strict")
    except UnicodeError as error:
        raise WrongCallError("The URL's parameters are not UTF-8.") from error


def _converted[Value](fields: dict[str, Any], kind: type[Value], what: str) -> Value:
    with checking(what):
        try:
            return msgspec.convert(fields, kind, strict=False)
        except msgspec.ValidationError as error:
            name = str(error).rpartition("`$.")[2].removesuffix("`")
            choices = ", ".join(_choices(get_type_hints(kind).get(name)))
            raise ValueError(f"{error}. Choose from {choices}." if choices else error) from error


def _choices(hint: Any) -> list[str]:
    parts = get_args(hint)
    return [*parts] if get_origin(hint) is Literal else [one for part in parts for one in _choices(part)]
