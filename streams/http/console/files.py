"""The console's page, scripts and styles."""

from collections.abc import Iterator
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePath

from aiohttp import web

from ..routes import Handler

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    # Products' pictures are wherever the shop keeps them.
    "Content-Security-Policy": "default-src 'self'; img-src *; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def console_files() -> dict[str, Handler]:
    """By path."""
    handlers = dict(_walk(files(__package__ or "") / "static", "/console"))
    return {"/": handlers.pop("/console/index.html"), **handlers}


def _walk(folder: Traversable, path: str) -> Iterator[tuple[str, Handler]]:
    for file in folder.iterdir():
        if file.is_dir():
            yield from _walk(file, f"{path}/{file.name}")
        else:
            yield f"{path}/{file.name}", _serving(file)


def _serving(file: Traversable) -> Handler:
    content, media_type = file.read_bytes(), MEDIA_TYPES.get(PurePath(file.name).suffix, "text/plain")

    async def serve(request: web.BaseRequest, _: str) -> web.Response:
        return web.Response(body=content, content_type=media_type, charset="utf-8", headers=HEADERS)

    return serve
