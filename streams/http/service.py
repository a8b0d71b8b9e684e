"""What HTTP needs of a driver."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, Protocol

from ...schemas import CleanEvent, Settings
from ..catalog.changes import Change
from ..contracts.messages import RuleChange
from ..serving.core import Core
from ..serving.queries import Queries
from ..state.store import Store
from .model_route import Use


class Service(Protocol):
    """Called on the event loop, which is also the thread of the stages."""

    @property
    def settings(self) -> Settings: ...

    @property
    def queries(self) -> Queries:
        """Read only while `ready()`."""
        ...

    def ready(self) -> bool: ...

    async def submit_events(self, events: list[CleanEvent]) -> None:
        """Return once the events are durable, or raise UnavailableError."""
        ...

    async def submit_items(self, items: Sequence[Change]) -> None:
        """Return once the items are durable, or raise UnavailableError."""
        ...

    async def settle_catalog(self) -> None:
        """Return once `queries` reflects every durable change to the catalog, or raise UnavailableError."""
        ...

    async def submit_rejects(self, rejects: Iterable[bytes]) -> None:
        """Return once the rejects topic has them, if there is one, or raise UnavailableError."""
        ...

    async def submit_model(self, name: str, items: list[str], vectors: Any, use: Use) -> None:
        """Return once a fitted model's item vectors are durable, or raise UnavailableError."""
        ...

    def all_rows(self) -> Generator[tuple[bytes, bytes]]:
        """The whole state as of one moment, or WrongCallError if it is not on this disk."""
        ...

    def worker_urls(self) -> list[str]:
        """Of the deployment's other workers."""
        ...

    async def submit_rules(self, change: RuleChange) -> None:
        """Return once the change is durable, whether or not it wins, or raise UnavailableError."""
        ...

    @property
    def core(self) -> Core:
        """Read only while `ready()`."""
        ...

    def partition_owner(self, partition: int) -> str | None:
        """As `owner_url`, for a partition of users."""
        ...

    def user_store(self, partition: int) -> Store:
        """Of a partition that this worker holds."""
        ...

    def owner_url(self, user: str) -> str | None:
        """The worker that holds `user`, or None for this one. UnavailableError while the user moves."""
        ...
