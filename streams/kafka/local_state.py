"""What a worker holds from one session to the next: its copies of state, and the model."""

from functools import partial

from aiokafka import TopicPartition

from ...schemas.settings import Settings
from ..metrics.monitor import Monitor
from ..model.applying import apply_rows
from ..serving.core import Core
from ..serving.queries import Queries
from ..state.rocks import MODEL_COPY, USERS_COPY, StateFolder
from ..state.store import Store
from .changelogs import ChangelogStore
from .topics import Topics
from .transport.cluster import Cluster


class LocalState:
    def __init__(self, settings: Settings, topics: Topics, folder: StateFolder, monitor: Monitor) -> None:
        self.users: dict[int, ChangelogStore] = {}
        self.model: dict[int, ChangelogStore] = {}
        self.assigned: set[int] | None = None
        self.peers: list[tuple[str, list[int]]] = []
        """Each other worker's URL and user partitions."""
        self.serving: set[int] = set()
        """User partitions that are restored and ours. They go on answering through an outage."""
        self.model_restored = self.settings_offered = False
        self.settings, self.topics, self.folder, self.monitor = settings, topics, folder, monitor
        self.reset_model()

    def reset_model(self) -> None:
        kafka = self.settings.kafka
        self.core = Core(self.settings, kafka.partitions, kafka.item_partitions)
        self.queries = Queries(self.core, self._store_of)
        self.monitor.watch(self.core, self.queries, self.folder.disk_bytes)
        self.model_restored = False
        for store in self.model.values():
            store.on_rows = None

    def users_on_disk(self) -> list[int]:
        numbers = (
            name.removeprefix(USERS_COPY) for name in self.folder.names() if name.startswith(USERS_COPY)
        )
        return [number for number in map(int, numbers) if number < self.settings.kafka.partitions]

    def hold(self, cluster: Cluster, partitions: set[int]) -> None:
        """Open the model and these user partitions. Other copies go: nothing would erase users in them."""
        wanted = (
            (self.model, MODEL_COPY, self.topics.model, range(self.settings.kafka.item_partitions)),
            (self.users, USERS_COPY, self.topics.users, partitions),
        )
        for held, prefix, topic, numbers in wanted:
            for number in set(numbers) - held.keys():
                changelog, topic_id = TopicPartition(topic, number), cluster.topics[topic].id
                held[number] = ChangelogStore(self.folder, f"{prefix}{number}", changelog, topic_id)
        for number in set(self.users_on_disk()) - partitions:
            self.users.pop(number, None)
            self.folder.remove(f"{USERS_COPY}{number}")

    async def load_model(self) -> None:
        for store in self.model.values():
            if not store.on_rows:
                await store.replay(partial(apply_rows, self.core.model))

    def stores(self) -> list[ChangelogStore]:
        return [*self.model.values(), *self.users.values()]

    def _store_of(self, user: str) -> Store:
        return self.users[self.core.partition_of(user)]
