"""The flow: three Faust agents. Each `process` runs a stage on a batch, and commits one transaction."""

from .topics import Topics
from .transport.faust_app import BatchApp, Deliveries


def add_agents(app: BatchApp, topics: Topics) -> None:
    @app.agent(app.batches_of(*topics.inputs), name="intake")
    async def intake(deliveries: Deliveries) -> None:
        """Events and catalog -> by-user, by-item and rejects."""
        async for delivery in deliveries:
            with delivery as (processor, batch):
                await processor.process(batch)

    @app.agent(app.batches_of(topics.by_user), name="user")
    async def users(deliveries: Deliveries) -> None:
        """By-user -> the users' records, recommendations, and anonymous facts on by-item."""
        async for delivery in deliveries:
            with delivery as (processor, batch):
                await processor.process(batch)

    @app.agent(app.batches_of(topics.by_item), name="item")
    async def items(deliveries: Deliveries) -> None:
        """By-item -> the model, which every worker copies, and the fallback lists."""
        async for delivery in deliveries:
            with delivery as (processor, batch):
                await processor.process(batch)
