"""The catalog's prices, for events that do not say what each item cost."""

from dataclasses import replace

import numpy as np

from ...schemas.event_batch import EventBatch
from ..model.model import Model


def price_of(model: Model, slot: int) -> float | None:
    for item in map(model.catalog.entries.get, (slot, int(model.items.places["product"][slot]))):
        if item and isinstance(price := item.attributes.get("price"), int | float):
            return price
    return None


def with_amounts(model: Model, events: EventBatch) -> EventBatch:
    """Prices the lines of each order that has a total, which would otherwise be shared evenly."""
    if not events.optional.keys() >= {"items", "value"}:
        return events
    orders = np.flatnonzero(events.optional["items"].astype(bool) & ~np.isnan(events.numbers("value")))
    column = events.column("amounts").copy()
    for at, order in zip(orders.tolist(), events[orders], strict=True):
        amounts = [*order.amounts] or [None] * len(order.items)
        if None in amounts:
            quantities = order.quantities or (order.quantity,) * len(amounts)
            for line, (slot, units) in enumerate(
                zip(model.find(order.items).tolist(), quantities, strict=True)
            ):
                if amounts[line] is None and (price := price_of(model, slot)) is not None:
                    amounts[line] = price * (1.0 if units is None else units)
            column[at] = tuple(amounts)
    return replace(events, optional=events.optional | {"amounts": column})
