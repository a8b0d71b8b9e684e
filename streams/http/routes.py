"""Finds the handler of a path. Paths are split before they are unquoted, so any text can be an id."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from inspect import get_annotations
from types import MethodType
from typing import Any

from aiohttp import web

from ..metrics.monitor import Monitor
from .access.gate import EVERY_SCOPE, Scopes
from .peers import Peers
from .replies import HttpError, ReadyReply, reply
from .requests import decoded, parameters_of, read_body
from .service import Service

type Answer[Shape] = Any
"""A response, or a value to send as JSON. OpenAPI describes it by `Shape`: a type, or a media type."""
Handler = Callable[[web.BaseRequest, str], Awaitable[Any]]
"""Takes the request and the id in its path."""


@dataclass
class Routes:
    """A group of handlers. A server has one of each."""

    _service: Service
    _monitor: Monitor
    _peers: Peers

    def __post_init__(self) -> None:
        """Makes what the group keeps between requests."""


@dataclass(frozen=True, slots=True)
class Route:
    methods: str
    """Separated by spaces."""
    path: str
    handler: Callable[..., Awaitable[Any]]
    """It is given what it names: `request`, the URL's parameters as `asked`, `body`, or the path's id."""
    needs: Scopes = EVERY_SCOPE
    summary: str = ""
    """Puts the route in OpenAPI, under its handler's name."""
    takes: Any = None
    """For OpenAPI, what a handler reads by itself: a GET's parameters, or else the body."""

    def bound(self, groups: Iterable[Routes]) -> Handler:
        owner = next((group for group in groups if self.handler in vars(type(group)).values()), None)
        handler = MethodType(self.handler, owner) if owner else self.handler
        wanted = {name: shape for name, shape in get_annotations(self.handler).items() if name != "return"}

        async def handle(request: web.BaseRequest, id: str) -> Any:
            given: dict[str, Any] = {name: request if name == "request" else id for name in wanted}
            if "asked" in wanted:
                given["asked"] = parameters_of(request, wanted["asked"])
            if "body" in wanted:
                given["body"] = decoded(await read_body(request), wanted["body"])
            answer = await handler(**given)
            return answer if isinstance(answer, (ReadyReply, web.StreamResponse)) else reply(answer)

        return handle


class Router:
    def __init__(self, routes: Iterable[Route], groups: list[Routes]) -> None:
        self._by_place: dict[str | tuple[str, ...], dict[str, tuple[Route, Handler]]] = {}
        for route in routes:
            place = _shape(route.path)[0] if "{" in route.path else route.path
            by_method = dict.fromkeys(route.methods.split(), (route, route.bound(groups)))
            self._by_place.setdefault(place, {}).update(by_method)

    def find(self, method: str, path: str) -> tuple[Route, Handler, str | None]:
        """The route, its handler, and the id as it stands in the path."""
        by_method, segment = self._by_place.get(path), None
        if by_method is None:
            shape, segment = _shape(path)
            by_method = self._by_place.get(shape)
        if by_method is None:
            raise HttpError(404, "No such route; /openapi.json lists them. Write a slash in an id as %2F.")
        if found := by_method.get("GET" if method == "HEAD" else method):
            return *found, segment
        allowed = ", ".join(by_method)
        raise HttpError(405, f"This route takes {allowed}.", {"Allow": allowed})


def _shape(path: str) -> tuple[tuple[str, ...], str]:
    """Every id is the third segment, as in /v1/users/ID/recommendations."""
    parts = path.split("/")
    segment = parts.pop(3) if len(parts) > 3 else ""
    return tuple(parts), segment
