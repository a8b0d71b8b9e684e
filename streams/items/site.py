"""Folds what belongs to no one item: the site's rates and the probability table."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ...models.online.factors import fold_shared
from ...models.online.history_levels import SHAPE, prior_table
from ...models.online.shape_fit import fit_table
from ...models.online.standing import SITE_MEMORY
from ...schemas.durations import DAY
from ..contracts.messages import SiteFacts
from ..model.model import Model
from ..model.stream_time import SILENCE
from ..state.item_record import SHARED_FACTORS, Site, encode
from ..state.store import Row

PRIOR_PAIRS = 20
"""In each cell, at the prior table's rate."""
ENOUGH_PURCHASES = 300
MOST_EVENTS_BETWEEN_FITS = 200_000


def fold_site(model: Model, facts: Sequence[SiteFacts], time: int, beta_half_life: float) -> Site:
    site = replace(model.site, time=time, factors=b"", weights=b"", examples=0)
    kept = 2 ** -min(max(time - model.site.time, 0) / beta_half_life, 60)
    site.faded = tuple(kept * old + sum(one.faded[at] for one in facts) for at, old in enumerate(site.faded))
    elapsed = max(time - model.site.time, 0)
    site.daily_events *= math.exp(-(elapsed if elapsed <= SILENCE else 0) / DAY)
    site.daily_events += sum(one.events for one in facts)
    if not facts:
        return site
    site.events += sum(one.events for one in facts)
    visitors = np.sum([one.standings for one in facts], axis=0)
    site.standings = tuple(
        (np.multiply(site.standings, 2 ** -(visitors.sum() / SITE_MEMORY)) + visitors).tolist()
    )
    counts = site.cell_counts + _summed([one.table for one in facts]).reshape(3, *SHAPE)
    if site.events - site.table_events >= min(max(2 * site.table_events, 500), MOST_EVENTS_BETWEEN_FITS):
        site.table, site.table_events = _fit(counts, site.table).astype(np.float32).tobytes(), site.events
        # Old outcomes fade a little at each fit, which also keeps the sums within a float's precision.
        counts *= 0.9
    site.table_counts = counts.tobytes()
    for one in (one for one in facts if one.variant_counts):
        known = site.variants if one.experiment == site.experiment else {}
        summed = [
            old + new for old, new in zip(known.get(one.variant, [0] * 4), one.variant_counts, strict=True)
        ]
        site.experiment, site.variants = one.experiment, known | {one.variant: summed}
    return site


def fold_shared_factors(model: Model, facts: Sequence[SiteFacts]) -> list[Row]:
    shared, news = model.items.site[0]["factors"].copy(), [one.factors for one in facts if one.factors]
    if news:
        fold_shared(shared, _summed(news))
    return [(SHARED_FACTORS, encode(shared.tobytes()))] if news or model.site.factors else []


def chooses_by_purchase(counts: np.ndarray) -> bool:
    return bool(counts[2].sum() >= ENOUGH_PURCHASES)


def _fit(counts: np.ndarray, latest: bytes) -> np.ndarray:
    chosen = np.minimum(counts[2 if chooses_by_purchase(counts) else 1], counts[0])
    start = np.frombuffer(latest, np.float32).reshape(SHAPE) if latest else prior_table()
    return fit_table(counts[0] + PRIOR_PAIRS, chosen + PRIOR_PAIRS * prior_table(), "mcc", start)


def _summed(parts: list[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join(parts), np.float32).reshape(len(parts), -1).sum(0)
