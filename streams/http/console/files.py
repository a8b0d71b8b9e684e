"""The console's page, scripts and styles."""

from pathlib import Path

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
    folder = Path(__file__).with_name("static")
    handlers = {f"/console/{file.relative_to(folder)}": _serving(file) for file in folder.rglob("*.*")}
    return {"/": handlers.pop("/console/index.html"), **handlers}


def _serving(file: Path) -> Handler:
    content, media_type = file.read_bytes(), MEDIA_TYPES.get(file.suffix, "text/plain")

    async def serve(request: web.BaseRequest, _: str) -> web.Response:
        return web.Response(body=content, content_type=media_type, charset="utf-8", headers=HEADERS)

    return serve
