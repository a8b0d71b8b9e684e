"""Finds the handler of a path. Paths are split before they are unquoted, so any text can be an id."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from aiohttp import web

from .access.scopes import EVERY_SCOPE, Scopes
from .replies import HttpError

Handler = Callable[[web.BaseRequest, str], Awaitable[web.StreamResponse]]
"""Takes the request and the id in its path."""


@dataclass(frozen=True, slots=True)
class Route:
    methods: str
    """Separated by spaces."""
    path: str
    handler: Handler
    needs: Scopes = EVERY_SCOPE


class Router:
    def __init__(self, routes: Iterable[Route]) -> None:
        self._by_place: dict[str | tuple[str, ...], dict[str, Route]] = {}
        for route in routes:
            place = _shape(route.path)[0] if "{" in route.path else route.path
            self._by_place.setdefault(place, {}).update(dict.fromkeys(route.methods.split(), route))

    def find(self, method: str, path: str) -> tuple[Route, str | None]:
        """The route, and the id as it stands in the path."""
        by_method, segment = self._by_place.get(path), None
        if by_method is None:
            shape, segment = _shape(path)
            by_method = self._by_place.get(shape)
        if by_method is None:
            raise HttpError(404, "No such route; /openapi.json lists them. Write a slash in an id as %2F.")
        if route := by_method.get("GET" if method == "HEAD" else method):
            return route, segment
        allowed = ", ".join(by_method)
        raise HttpError(405, f"This route takes {allowed}.", {"Allow": allowed})


def _shape(path: str) -> tuple[tuple[str, ...], str]:
    """Every id is the third segment, as in /v1/users/ID/recommendations."""
    parts = path.split("/")
    segment = parts.pop(3) if len(parts) > 3 else ""
    return tuple(parts), segment
