"""Draws the panel of visited items from which new items borrow, by priority sampling."""

import numpy as np

from ..model.model import Model
from ..state import item_record as record
from ..state.content_record import PANEL, PANEL_SIZE, Panel
from ..state.item_row import HALF_LIVES
from ..state.store import Row

MOST_EVENTS_BETWEEN_DRAWS = 10_000
HOURS, DAYS, WEEKS = 2, 4, 5
"""Places in HALF_LIVES."""


def panel_is_due(model: Model) -> bool:
    drawn_at = model.content.panel.events
    enough = model.site.events - drawn_at > min(drawn_at // 16, MOST_EVENTS_BETWEEN_DRAWS)
    return enough and len(model.catalog.entries) > 0


def panel_row(model: Model) -> Row:
    statistics = model.items.statistics[: model.slot_count]
    slots = np.flatnonzero(statistics["visits"])
    keys, idle = statistics["key"][slots], np.maximum(model.clock - statistics["time"][slots], 0)
    trends = statistics["trend"][slots] * 0.5 ** np.minimum(idle[:, None] / HALF_LIVES, 60)
    sizes = np.sqrt(trends.sum(axis=1)) + 0.5
    # An item's luck is fixed by its key, so that one panel is much like the last.
    priorities = sizes * 2.0**64 / (keys + 1.0)
    order = np.argpartition(-priorities, PANEL_SIZE) if len(slots) > PANEL_SIZE else np.arange(len(slots))
    bar, drawn = priorities[order[PANEL_SIZE:]].max(initial=0), order[:PANEL_SIZE]
    drawn = drawn[np.argsort(-priorities[drawn], kind="stable")]
    lately, lasting = trends[drawn, DAYS] + 4 * trends[drawn, HOURS], trends[drawn, WEEKS]
    weights = (np.maximum(bar / sizes[drawn], 1) * [np.ones(len(drawn)), lately, lasting]).astype(np.float32)
    return PANEL, record.encode(Panel(keys[drawn].tobytes(), weights.tobytes(), model.site.events))
