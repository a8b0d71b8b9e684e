"""Calls a running Clickwise from your own program. It loads none of the engine."""

from ..schemas import Entry, Event, Item, Query, Recommendations
from ..schemas.tokens import sign_user, visitor_id
from .asynchronous import AsyncClient
from .blocking import Client
from .calls import ClientError, Receipt, Rejected

__all__ = [
    "AsyncClient",
    "Client",
    "ClientError",
    "Entry",
    "Event",
    "Item",
    "Query",
    "Receipt",
    "Recommendations",
    "Rejected",
    "sign_user",
    "visitor_id",
]
