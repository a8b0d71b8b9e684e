"""Takes a few made-up events through scratch stages, which compiles or loads every kernel."""

import functools
import logging
import threading

from ...schemas import CleanEvent, Settings
from ..state.memory import MemoryStore
from .core import Core
from .items import ItemStage
from .users import UserStage

_COMPILING = "Compiling for this processor. That takes under a minute, and happens once."


@functools.cache
def warm_up() -> None:
    message = threading.Timer(3, logging.getLogger("clickwise").warning, [_COMPILING])
    message.start()
    try:
        core = Core(Settings())
        users, items = UserStage(core, 0, MemoryStore()), ItemStage(core, 0)
        for time in range(1, 4):
            events = [
                CleanEvent(str(user), str((user + time) % 3), "view", time, time) for user in range(100)
            ]
            items.add(users.process(list(events)).to_items[0], time)
            core.model.apply(items.fold(time).state)
    finally:
        message.cancel()
