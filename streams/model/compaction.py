"""Copies the arrays without the slots of dead items."""

import numpy as np
from numpy.typing import NDArray

from .arrays import BY_SLOT, Items, with_room


def compacted(items: Items, kept: NDArray[np.int32]) -> Items:
    """A copy with the `kept` slots alone, in their order. It knows nothing of the catalog."""
    kept = np.concatenate([np.zeros(1, np.int32), kept])
    places, renamed = items.places[kept], np.zeros(len(items.places), np.int32)
    renamed[kept] = places["product"] = np.arange(len(kept))
    owners, spans = _spans(places["first_neighbour"], places["neighbours"])
    neighbours = items.neighbours[spans]
    neighbours["slot"] = renamed[neighbours["slot"]]
    alive = neighbours["slot"] > 0
    places["neighbours"] = np.bincount(owners[alive], minlength=len(kept))
    places["first_neighbour"] = np.cumsum(places["neighbours"]) - places["neighbours"]
    names = items.names[_spans(places["name_start"], places["name_bytes"])[1]]
    places["name_start"] = np.cumsum(places["name_bytes"]) - places["name_bytes"]
    site = items.site.copy()
    site["slots"] = site["settled"] = len(kept)
    site["neighbours"], site["name_bytes"] = alive.sum(), len(names)
    copy = items._replace(site=site, places=places, neighbours=neighbours[alive], names=names)
    copy = copy._replace(**{name: getattr(items, name)[kept] for name in BY_SLOT if name != "places"})
    copy.item_features["room"] = places["neighbours"]
    return with_room(copy, 1, 0)


def _spans(starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For every index in the spans, the span's number and the index."""
    sizes = sizes.astype(np.int64)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners]
