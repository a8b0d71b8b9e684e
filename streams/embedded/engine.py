"""Calls the three stages in turn, over one store."""

import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...schemas import CleanEvent, Item, Query, Recommendations, Rulebook, Settings
from ...schemas.event_batch import EventBatch
from ...schemas.readers.catalog import decode_patch
from ...schemas.readers.catalog.patch import WholeCatalog
from ..catalog.changes import Change
from ..catalog.feed import Difference, Feed
from ..catalog.feed_file import pack_items
from ..clock import wall_clock_ms
from ..contracts.effects import Effects
from ..contracts.messages import RuleChange, Use, pack, unpack_for_items
from ..intake.backfill import is_backfill
from ..intake.stage import Intake
from ..intake.vectors import published_messages
from ..items.stage import ItemStage
from ..model.applying import apply_rows
from ..serving.audience import Audience, Member
from ..serving.core import Core
from ..serving.queries import Queries
from ..serving.warm_up import warm_up
from ..state.memory import MemoryStore
from ..state.rocks import EMBEDDED, StateFolder
from ..state.store import Row, pages
from ..users.stage import UserStage
from .pacing import between_crossings, between_folds

MODEL, UNFOLDED = b"\0m", b"\0q"
"""Prefixes of the item stage's rows, and of the messages that it has yet to fold."""
REPLAYED_AT = b"\0r"
CATALOG_STEP = 5000


class Replaced(NamedTuple):
    items: int
    changed: int
    withdrawn: int


class Engine(AbstractContextManager["Engine"]):
    """Clickwise inside one process. State is in RocksDB if `settings.state` names a folder, else in memory.

    >>> with Engine(Settings()) as engine:
    ...     engine.feed([CleanEvent("ann", "mug", "view", time=1, arrival=1)])
    ...     engine.fold()
    ...     engine.recommend("bo", now_ms=2).items[0].item
    'mug'

    `on_effects` gets what each commit published, and `on_commit` also its stage and duration.
    With `only_requested`, lists are published for `request` events alone. With `keep_rules`, the rules
    in `settings` do not replace the stored ones.
    """

    def __init__(
        self,
        settings: Settings,
        on_effects: Callable[[Effects], None] | None = None,
        only_requested: bool = False,
        on_commit: Callable[[str, Effects, float], None] | None = None,
        keep_rules: bool = False,
    ) -> None:
        self.settings, self._on_effects, self._on_commit = settings, on_effects, on_commit
        self._only_requested, self._unfolded, self._now = only_requested, [], 0
        self._folder = StateFolder(settings.state, settings) if settings.state else None
        try:
            if self._folder:
                self._folder.expect(worker=False)
            self.store = self._folder.open(EMBEDDED) if self._folder else MemoryStore()
            self._open(keep_rules)
        except BaseException:
            self.close()
            raise

    def _open(self, keep_rules: bool) -> None:
        warm_up()
        self.core = core = Core(self.settings)
        core.runner.config["only_requested"] = self._only_requested
        core.kept_since = int(self.store.get_many([REPLAYED_AT])[0] or 0)
        for rows in pages(self.store, MODEL):
            apply_rows(core.model, [(key[len(MODEL) :], value) for key, value in rows])
        self._intake, self._users = Intake(core), UserStage(core.runner, 0, self.store, one_input=True)
        self._items = ItemStage(core, 0)
        self.queries = Queries(core, lambda _: self.store)
        for key, packed in self.store.scan(UNFOLDED):
            self._items.add(unpack_for_items(packed), 0)
            self._unfolded.append(key)
        if not keep_rules:
            self._items.add([core.rules_of_settings], 0)
        self.fold(core.model.folded_at)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._folder:
            self._folder.close()

    @property
    def user_count(self) -> int:
        return self._users.user_count

    def disk_bytes(self) -> int:
        return self._folder.disk_bytes() if self._folder else 0

    def feed(self, events: Sequence[CleanEvent]) -> None:
        """Apply live events. They are durable when this returns."""
        start, pace = 0, self._intake.pace
        while start < len(events):
            step = self.settings.learning.fold_events
            if backfilling := is_backfill([events[start].time], events[start].arrival):
                step = pace.step(self.core.model.site.events, step)
            batch, start = EventBatch.of(events[start : start + step]), start + step
            self._apply(batch, sync=start >= len(events))
            pace.took(batch.time)
            if self._items.due(self._now) or (backfilling and start < len(events)):
                self.fold()

    def replay(self, batches: Iterable[Sequence[CleanEvent]]) -> None:
        """Apply a log, in time order and on its own clock.

        For expiry afterwards, the log counts as having arrived now, however old it is.
        """
        now = wall_clock_ms()
        self.store.write([(REPLAYED_AT, b"%d" % now)])
        self.core.kept_since = 0
        self.core.plans.revocations()  # warns of a filter that leaves nothing
        while self._items.sentences.ready(wait=True):
            self.fold()
        for events, fold_at in between_folds(batches, self._items, self.settings.learning.fold_seconds):
            for run in between_crossings(events, self.core):
                self._apply(run, sync=False)
            if fold_at is not None:
                self.fold(fold_at)
                if not self._only_requested:
                    self._run_users(partial(self._users.refresh, fold_at), sync=False)
        self.core.kept_since = now

    def list_items(self, items: Sequence[Change], now_ms: int | None = None, sync: bool = True) -> None:
        """Enter or withdraw catalog items. They hold, and with `sync` are durable, when this returns."""
        self._fold_with(self._intake.route_items(items).to_items.get(0, []), now_ms, sync)

    def patch_items(self, patches: Iterable[Mapping[str, Any]], now_ms: int | None = None) -> None:
        """Change only the fields that each patch names beside its `item`. None removes one."""
        self.list_items([decode_patch(None, msgspec.json.encode(patch)) for patch in patches], now_ms)

    def replace_catalog(
        self, items: Iterable[Item], force: bool = False, now_ms: int | None = None
    ) -> Replaced:
        """Make these the whole catalog. Without `force`, refuse to withdraw over half of what is on sale."""
        with tempfile.TemporaryFile(dir=self.settings.state) as file:
            feed = Feed(file, pack_items(items, file))
            difference = Difference.between(self.core.model, feed, force)
            for step in difference.steps(CATALOG_STEP):
                self.list_items(step, now_ms)
            if not difference.was_whole:
                self.list_items([WholeCatalog()], now_ms)
            return Replaced(len(feed.keys), len(difference.changed), difference.withdrawn)

    def publish(self, name: str, items: list[str], vectors: np.ndarray, use: Use) -> None:
        self._fold_with(published_messages(1, name, items, vectors, use)[0], None)

    def rules(self) -> Rulebook:
        return self.queries.rules.latest.book()

    def put_rules(self, rules: Rulebook) -> Rulebook:
        """Replace the version that `rules` names, or raise ConflictError. Returns the new version."""
        self.offer_rules(self.queries.rules.propose(rules))
        return self.rules()

    def offer_rules(self, change: RuleChange) -> None:
        self._fold_with([change], None)

    def tick(self, now_ms: int) -> None:
        """Do what the clock has made due: a fold, refreshes, expiry. Call it a few times a second."""
        if self._folder:
            self._folder.check()
        self._now = now_ms
        if self._items.due(now_ms):
            self.fold()
        self._run_users(lambda: self._users.tick(now_ms), sync=False)

    def fold(self, now_ms: int | None = None, sync: bool = False) -> None:
        """Make all events so far count for every user."""
        started = time.perf_counter()
        effects = self._items.fold(self._now if now_ms is None else now_ms)
        if self._folder:
            rows: list[Row] = [(MODEL + key, value) for key, value in effects.state]
            self.store.write(rows + [(key, None) for key in self._unfolded], sync)
            self._unfolded = []
        if effects.state:
            apply_rows(self.core.model, effects.state)
        self._report("item", effects, started)

    def recommend(self, user: str, query: Query = Query(), now_ms: int | None = None) -> Recommendations:  # noqa: B008
        answer = self.queries.recommend(user, query, wall_clock_ms() if now_ms is None else now_ms)
        return msgspec.json.decode(answer, type=Recommendations)

    def page(
        self, user: str, queries: Sequence[Query], context: Sequence[str] = (), now_ms: int | None = None
    ) -> list[Recommendations]:
        """A list for each query, with no item twice."""
        lists = self.queries.page(user, queries, context, wall_clock_ms() if now_ms is None else now_ms)
        return [msgspec.json.decode(one, type=Recommendations) for one in lists]

    def audience(self, item: str, n: int = 100, now_ms: int | None = None) -> list[Member]:
        """The users who are most likely to want the item."""
        audience, after = Audience(self.core, item, n, wall_clock_ms() if now_ms is None else now_ms), b""
        while after is not None:
            after = audience.scan(self.store, after)
        return audience.members()

    def _fold_with(self, messages: Sequence[Any], now_ms: int | None, sync: bool = True) -> None:
        self._items.add(messages, self._now)
        self.fold(now_ms, sync)

    def _apply(self, events: EventBatch, sync: bool) -> None:
        if events:
            self._now = max(self._now, int(events.arrival[-1]))
            messages = self._intake.route(events).to_users.get(0, [])
            self._run_users(lambda: self._users.process(messages), sync)

    def _run_users(self, work: Callable[[], Effects], sync: bool) -> None:
        started = time.perf_counter()
        effects = work()
        rows, messages = effects.state, effects.to_items.get(0, [])
        if self._folder and messages:
            # One write holds the users' records and the facts that they gave, so a crash parts neither.
            for packed in pack(messages):
                self._unfolded.append(UNFOLDED + len(self._unfolded).to_bytes(8))
                rows = [*rows, (self._unfolded[-1], packed)]
        if rows or sync:
            self.store.write(rows, sync)
        self._items.add(messages, self._now)
        if effects or effects.tally:
            self._report("user", effects, started)

    def _report(self, stage: str, effects: Effects, started: float) -> None:
        if self._on_commit:
            self._on_commit(stage, effects, time.perf_counter() - started)
        if self._on_effects:
            self._on_effects(effects)
