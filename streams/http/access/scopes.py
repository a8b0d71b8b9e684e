"""What a route can ask of its caller's key."""

from typing import get_args

from ....schemas.settings.http import Scope

Scopes = frozenset[Scope]

OPEN = Scopes()
"""No key. Such a route shows no user data, and answers before the service is ready."""
SIGNED_ID = OPEN
"""No key either. The handler takes a browser's signed id, and reaches that user only."""
EVENTS = Scopes({"events"})
LISTS = Scopes({"lists"})
MANAGE = Scopes({"manage"})
EXPORT = Scopes({"export"})
ERASE = Scopes({"erase"})
EVERY_SCOPE = Scopes(get_args(Scope))
