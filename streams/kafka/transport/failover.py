"""Makes aiokafka's group member and producer leave a lost broker as promptly as our own connections do.

The stock client asks a random broker for metadata and coordinators, and connects to one broker at a time.
So a frozen broker costs it several whole timeouts in a row.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable
from contextlib import nullcontext
from typing import Any

from aiokafka import AIOKafkaClient, errors
from aiokafka.client import ConnectionGroup
from aiokafka.protocol.coordination import FindCoordinatorRequest
from aiokafka.protocol.metadata import MetadataRequest

from ....schemas.errors import ClickwiseError
from ....schemas.settings import Settings
from .connections import Connections
from .error_codes import is_final


def with_failover(client: Any, settings: Settings) -> None:
    """Call it before the client starts. aiokafka offers no way to choose the class."""
    client.__class__ = _Client
    client.connections, client.connecting = Connections(settings), defaultdict(asyncio.Lock)


class _Client(AIOKafkaClient):
    connections: Connections
    connecting: defaultdict[Any, asyncio.Lock]
    _get_conn_lock: Any = nullcontext()

    async def bootstrap(self) -> None:
        self.cluster.update_metadata(await _as_aiokafka(self.connections.ask_any(MetadataRequest([]))))
        self._sync_task = self._sync_task or asyncio.create_task(self._md_synchronizer())

    async def close(self) -> None:
        self.connections.close()
        await super().close()

    async def send(self, node_id: Any, request: Any, *, group: Any = ConnectionGroup.DEFAULT) -> Any:
        return await self._on_broker(node_id, group, super().send(node_id, request, group=group))

    async def ready(self, node_id: Any, *, group: Any = ConnectionGroup.DEFAULT) -> bool:
        try:
            async with self.connecting[node_id, group]:
                return await self._on_broker(node_id, group, super().ready(node_id, group=group))
        except errors.KafkaConnectionError:
            return False

    async def coordinator_lookup(self, coordinator_type: Any, coordinator_key: Any) -> Any:
        request = FindCoordinatorRequest(coordinator_key, coordinator_type)
        response = await _as_aiokafka(self.connections.ask_any(request))
        if code := response.error_code:
            raise errors.for_code(code)() if is_final(code) else errors.CoordinatorNotAvailableError()
        return response.coordinator_id

    async def _metadata_update(self, cluster_metadata: Any, topics: Any) -> bool:
        try:
            metadata = await self.connections.ask_any(MetadataRequest(list(topics or ())))
        except ClickwiseError:
            cluster_metadata.failed_update(None)
            return False
        if metadata.brokers:
            cluster_metadata.update_metadata(metadata)
        return bool(metadata.brokers)

    async def _on_broker(self, node: int, group: Any, waiting: Awaitable[Any]) -> Any:
        connection, broker = self._conns.get((node, group)), self.cluster.broker_metadata(node)
        if peer := connection or broker:
            waiting = self.connections.unless_dropped((peer.host, peer.port), waiting)
        try:
            return await _as_aiokafka(waiting)
        except errors.KafkaConnectionError:
            if connection:
                connection.close()
            self.force_metadata_update()
            raise


async def _as_aiokafka(waiting: Awaitable[Any]) -> Any:
    """aiokafka retries this error. One that is final also reaches the worker's session, which stops."""
    try:
        return await waiting
    except ClickwiseError as error:
        raise errors.KafkaConnectionError(str(error)) from error
