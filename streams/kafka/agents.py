"""The flow: three Faust agents. Each `process` runs a stage on a batch, and commits one transaction."""

from .topics import Topics
from .transport.faust_app import BatchApp, Deliveries


def add_agents(app: BatchApp, topics: Topics) -> None:
    # Events and catalog -> by-user, by-item and rejects.
    app.agent(app.batches_of(*topics.inputs), name="intake")(_process)
    # By-user -> the users' records, recommendations, and anonymous facts on by-item.
    app.agent(app.batches_of(topics.by_user), name="user")(_process)
    # By-item -> the model, which every worker copies, and the fallback lists.
    app.agent(app.batches_of(topics.by_item), name="item")(_process)


async def _process(deliveries: Deliveries) -> None:
    async for delivery in deliveries:
        with delivery as (processor, batch):
            await processor.process(batch)
