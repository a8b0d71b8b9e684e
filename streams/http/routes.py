"""Finds the handler of a path. Paths are split before they are unquoted, so any text can be an id."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from aiohttp import web

from .replies import HttpError

Handler = Callable[[web.BaseRequest, str], Awaitable[web.Response]]
"""Takes the request and the id in its path."""


@dataclass(frozen=True, slots=True)
class Route:
    path: str
    handlers: dict[str, Handler]
    is_open: bool = False
    """It shows no user data, so it needs no token, and it answers before the service is ready."""


class Router:
    def __init__(self, routes: Iterable[Route]) -> None:
        self.routes = list(routes)
        self._fixed = {route.path: route for route in self.routes if "{" not in route.path}
        self._with_id = {_shape(route.path)[0]: route for route in self.routes if "{" in route.path}

    def find(self, path: str) -> tuple[Route, str | None]:
        """The route, and the id as it stands in the path."""
        if route := self._fixed.get(path):
            return route, None
        shape, segment = _shape(path)
        if route := self._with_id.get(shape):
            return route, segment
        raise HttpError(404, "No such route; /openapi.json lists them. Write a slash in an id as %2F.")


def _shape(path: str) -> tuple[tuple[str, ...], str]:
    """Every id is the third segment, as in /v1/users/ID/recommendations."""
    parts = path.split("/")
    segment = parts.pop(3) if len(parts) > 3 else ""
    return tuple(parts), segment
