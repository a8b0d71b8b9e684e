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
    # In parts, since all the trends of a large catalog would take a tenth as much memory as the model.
    sums = [_trends(model, part).sum(axis=1) for part in np.array_split(slots, 1 + len(slots) // 20_000)]
    keys, sizes = statistics["key"][slots], np.sqrt(np.concatenate(sums)) + 0.5
    # An item's luck is fixed by its key, so that one panel is much like the last.
    priorities = sizes * 2.0**64 / (keys + 1.0)
    order = np.argpartition(-priorities, PANEL_SIZE) if len(slots) > PANEL_SIZE else np.arange(len(slots))
    bar, drawn = priorities[order[PANEL_SIZE:]].max(initial=0), order[:PANEL_SIZE]
    drawn = drawn[np.argsort(-priorities[drawn], kind="stable")]
    trends = _trends(model, slots[drawn])
    lately, lasting = trends[:, DAYS] + 4 * trends[:, HOURS], trends[:, WEEKS]
    weights = (np.maximum(bar / sizes[drawn], 1) * [np.ones(len(drawn)), lately, lasting]).astype(np.float32)
    return PANEL, record.encode(Panel(keys[drawn].tobytes(), weights.tobytes(), model.site.events))


def _trends(model: Model, slots: np.ndarray) -> np.ndarray:
    idle = np.maximum(model.clock - model.items.statistics["time"][slots], 0)
    return model.items.statistics["trend"][slots] * 0.5 ** np.minimum(idle[:, None] / HALF_LIVES, 60)
