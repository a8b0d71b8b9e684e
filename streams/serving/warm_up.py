"""Takes a few made-up events through scratch stages, which compiles or loads every kernel."""

import functools
import logging

from numba.core import event

from ...models.online.attribution import sort_key
from ...models.online.factors import fold_size
from ...schemas import CleanEvent, Item, Settings
from ..catalog import shortlist
from ..catalog.eligibility import Eligibility
from ..catalog.filters import Condition
from ..contracts.messages import Listing
from ..items.stage import ItemStage
from ..state.memory import MemoryStore
from ..users.stage import UserStage
from .audience import Audience
from .core import Core
from .queries import Queries

_COMPILING = "Compiling for this processor. That takes about a minute, and happens once."


class _Announcer(event.Listener):
    """Explains the wait. Numba reports a compilation only when its cache has missed."""

    def __init__(self) -> None:
        self._told = False

    def on_start(self, event: event.Event) -> None:
        if not self._told:
            self._told = True
            logging.getLogger("clickwise").warning(_COMPILING)

    def on_end(self, event: event.Event) -> None:
        pass


@functools.cache
def warm_up() -> None:
    """So that no event waits for a kernel."""
    with event.install_listener("numba:compile", _Announcer()):
        core = Core(Settings())
        users, items = UserStage(core.runner, 0, MemoryStore()), ItemStage(core, 0)
        # Few items give the ranker examples, and many make the factor index arrange itself.
        for time, count in enumerate((3, 3, 3, 400, 400, 400), 1):
            events = [
                CleanEvent(str(user), str((user + time) % count), "view", time, time) for user in range(400)
            ]
            items.add(users.process(list(events)).to_items[0], time)
            core.model.apply(items.fold(time).state)
        items.add([Listing(Item("0", attributes={"price": 1.0}))], 7)
        core.model.apply(items.fold(7).state)
        cheap, named = map(Condition.parse, ("price<2", "item=0"))
        eligible = core.plans.eligible.under(Eligibility((cheap,), boosts=((named, 2.0),)))
        shortlist.Shortlist(core.model).search(eligible.shown_as, eligible.boosts)
        queries = Queries(core, lambda _: MemoryStore())
        queries.item("0")
        queries.catalog("0")
        core.model.catalog.labels.close_gaps()
        Audience(core, "0", 1, 0).scan(MemoryStore())
        sort_key(0, 0)  # merging two users calls it from Python
        fold_size(0, 1)  # and the item stage this
