"""Sends changes of the rules to the worker that puts them in order."""

import asyncio

from ..contracts.messages import RuleChange
from ..rules.versions import is_wanted
from ..state.rule_record import RULES, unpacked, version_in
from .clients import Publisher
from .local_state import LocalState
from .topics import Topics, find
from .transport.cluster import Cluster


async def send_change(publisher: Publisher, change: RuleChange) -> None:
    """Its topics come first: a cluster that refuses one must fail this change, not every worker."""
    if placements := unpacked(change.packed, 0).published():
        topics = Topics(publisher.settings)
        async with Cluster(publisher.settings) as cluster:
            await find(cluster, [topics.recommendations])
            for placement in placements:
                await topics.prepare_placed(cluster, placement)
    await publisher.send_to_items({0: [change]})


async def offer_settings(local: LocalState) -> None:
    """Make the settings' rules the next version if they have changed, and wait until it is back.

    Only once a process, or old and new workers would undo each other's rules at every rebalance.
    """
    stored, change = local.core.model.documents[RULES], local.core.rules_of_settings
    if not local.settings_offered and is_wanted(change, latest := version_in(stored)):
        async with Publisher(local.settings) as publisher:
            await send_change(publisher, change)
        number = latest.number + 1 if latest else 1
        while not (version := version_in(stored, number)) or version.settings != change.token:
            number += version is not None
            await asyncio.sleep(0.02)
    local.settings_offered = True
