"""Writes an embedded service's state to the topics of a new deployment."""

from collections import Counter
from collections.abc import Iterable

from ....schemas import Settings
from ....schemas.errors import ClickwiseError
from ...shared import partition_of
from ...state.store import Row
from ..clients import Publisher
from ..deployment_log import DeploymentLog, Relocation
from ..topics import Topics
from ..transport.cluster import EARLIEST, LATEST, Cluster
from ..transport.reader import read_between
from .placement import Write, is_user, model_row_partition, row_writer, user_count_row, user_row_partitions

COMMAND = "clickwise move"


async def move(
    settings: Settings, lists: Iterable[Row], users: Iterable[Row], model: Iterable[Row], kept_since: int
) -> None:
    """Workers refuse to start until this has finished, and it can be run again until then."""
    topics, kafka = Topics(settings), settings.kafka
    deployment = DeploymentLog(settings, topics)
    async with Cluster(settings) as cluster, Publisher(settings) as publisher:
        await topics.create(cluster, topics.all)
        await deployment.catch_up(cluster, settled=True)
        again = deployment.relocation.unfinished == COMMAND
        if deployment.origin(topics.users) and not again:
            raise ClickwiseError(
                f"Kafka already has a deployment called {settings.name}. Move to another --name."
            )
        await topics.check(cluster)
        await deployment.note(publisher, Relocation(unfinished=COMMAND))
        await deployment.register(cluster, publisher)
        async with row_writer(publisher) as write:
            if again:
                await _undo(cluster, write, [topics.users, topics.model, topics.recommendations])
            for row in lists:
                owner = partition_of(row[0].decode(), kafka.partitions)
                await write(*deployment.lists_of(owner), row)
            counts = Counter[int]()
            for row in users:
                for number in user_row_partitions(row[0], range(kafka.partitions)):
                    await write(topics.users, number, row)
                    counts[number] += is_user(row)
            for number, count in counts.items():
                await write(topics.users, number, user_count_row(count))
            for row in model:
                await write(topics.model, model_row_partition(row[0], kafka.item_partitions), row)
        await deployment.note(publisher, Relocation(kept_since=kept_since))


async def _undo(cluster: Cluster, write: Write, topics: list[str]) -> None:
    """The service may have run since the last try, and erased some of the users that this wrote."""
    partitions = [partition for topic in topics for partition in cluster.partitions(topic)]
    starts, ends = await cluster.offsets(partitions, EARLIEST), await cluster.offsets(partitions, LATEST)
    async for partition, records in read_between(cluster, starts, ends):
        for record in records:
            if record.value is not None:
                await write(*partition, (record.key, None))
