"""What HTTP needs of a driver."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from typing import Any, Protocol

from ...schemas import CleanEvent, Settings
from ...schemas.errors import UnavailableError
from ..catalog.changes import Change
from ..contracts.messages import RuleChange, Use
from ..serving.core import Core
from ..serving.queries import Queries
from ..state.store import Store


class State(Protocol):
    core: Core
    queries: Queries


class Service(ABC):
    """Called on the event loop, which is also the thread of the stages. The defaults suit a lone process.

    Each `submit_` returns once what it was given is durable, or raises UnavailableError.
    """

    settings: Settings
    _state: State

    @property
    def core(self) -> Core:
        """Read it, and `queries`, only while `ready()`."""
        return self._state.core

    @property
    def queries(self) -> Queries:
        return self._state.queries

    @abstractmethod
    def ready(self) -> bool: ...

    def check_ready(self) -> None:
        if not self.ready():
            raise UnavailableError("The service is starting, restoring its state or stopping.")

    @abstractmethod
    async def submit_events(self, events: list[CleanEvent]) -> None: ...

    @abstractmethod
    async def submit_items(self, items: Sequence[Change]) -> None: ...

    @abstractmethod
    async def submit_model(self, name: str, items: list[str], vectors: Any, use: Use) -> None: ...

    @abstractmethod
    async def submit_rules(self, change: RuleChange) -> None:
        """Whether or not the change wins."""

    async def submit_rejects(self, rejects: Iterable[bytes]) -> None:  # noqa: B027
        """To the rejects topic, if there is one."""

    async def settle_catalog(self) -> None:  # noqa: B027
        """Return once `queries` reflects every durable change to the catalog, or raise UnavailableError."""

    @abstractmethod
    def all_rows(self) -> Generator[tuple[bytes, bytes]]:
        """The whole state as of one moment, or WrongCallError if it is not on this disk."""

    @abstractmethod
    def user_store(self, partition: int) -> Store:
        """Of a partition that this worker holds."""

    def worker_urls(self) -> list[str]:
        """Of the deployment's other workers."""
        return []

    def partition_owner(self, partition: int) -> str | None:
        """The worker that holds these users, or None for this one. UnavailableError while they move."""
        return None

    def check_held(self, partition: int | None) -> None:
        """For long work, after each turn that it has given to others."""
        if not self.ready() or (partition is not None and self.partition_owner(partition)):
            raise UnavailableError("The state for this request has moved to another worker. Send it again.")

    def owner_url(self, user: str) -> str | None:
        return self.partition_owner(self.core.partition_of(user))
