"""Makes the rules in a worker's settings the next version, if they have changed."""

import asyncio

from ...schemas import Settings
from ..rules.versions import is_wanted
from ..state.rule_record import RULES, version_in
from .clients import Publisher
from .local_state import LocalState


async def offer_settings(settings: Settings, local: LocalState) -> None:
    """Once a process, or old and new workers would undo each other's rules at every rebalance.

    Returns when the version has come back on the model topic, so that no list is made without it.
    """
    stored, change = local.core.model.documents[RULES], local.core.rules_of_settings
    if not local.settings_offered and is_wanted(change, latest := version_in(stored)):
        async with Publisher(settings) as publisher:
            await publisher.send_to_items({0: [change]})
        number = latest.number + 1 if latest else 1
        while not (version := version_in(stored, number)) or version.settings != change.token:
            number += version is not None
            await asyncio.sleep(0.02)
    local.settings_offered = True
