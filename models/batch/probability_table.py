"""Ratings from clicks: how often pairs of the same recency and frequency were chosen next.

At the start of each of the log's last periods, every pair seen so far falls in a cell of the table, and
counts as chosen if it is bought within that period. `shape_fit` turns the counts into probabilities.
"""

from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from scipy import sparse

from ...schemas.durations import DAY
from ..online.shape_fit import Shape, fit_table
from .base import Count, Model, Positive, Seed, unit_rows
from .interactions import PURCHASE
from .pair_levels import PairLevels, Unit

Levels = Annotated[int, msgspec.Meta(ge=1, le=64)]


class ProbabilityTable(Model):
    """Ranks a user's own items by their probability of being chosen. All other items score 0.

    `table`, `pairs` and `chosen` are [recency, frequency]. Row 0 is the most recent and column 0 is a
    frequency of 1; the last row and column also hold everything beyond them.
    """

    stored: ClassVar[tuple[str, ...]] = ("table", "pairs", "chosen")

    shape: Shape = "mcc"
    recency: Unit = "day"
    frequency: Unit = "view"
    recency_levels: Levels = 24
    frequency_levels: Levels = 16
    choice: Literal["auto", "purchase", "return"] = "auto"
    period_days: Positive = 1.0
    periods: Count = 28
    session_minutes: Positive = 30.0
    sample: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1.0
    seed: Seed = 0

    @cached_property
    def ratings(self) -> Any:
        """The rating matrix, sparse [users, items]. With no choice to learn from, every pair rates 1."""
        data = self.data
        last, cells = self._cells(data.now + 1)
        # The floor keeps a user's own items above the rest, even from a cell where none was chosen.
        table = np.maximum(self.table, 1e-6 * self.table.max() or 1)
        entries = table.ravel()[cells].astype(np.float32), (data.user[last], data.item[last])
        return sparse.csr_array(entries, shape=self.seen.shape)

    @cached_property
    def _levels(self) -> PairLevels:
        return PairLevels(self.data, self.recency, self.frequency, self.session_minutes)

    def _cells(self, moment: int) -> tuple[np.ndarray, np.ndarray]:
        last, recency, frequency = self._levels.before(moment)
        size = self.recency_levels, self.frequency_levels
        return last, np.ravel_multi_index((recency, frequency), size, mode="clip")

    def _train(self, resume: bool) -> None:
        data, pair = self.data, self._levels.pair
        bought = data.kind == PURCHASE
        by_purchase = self.choice == "purchase" or (self.choice == "auto" and bought.any())
        # A log shorter than two periods is cut into four.
        span, period = data.now - int(data.time[0]), max(round(self.period_days * DAY), 1)
        period = period if span >= 2 * period else max(span // 4, 1)
        starts = np.unique(data.time[data.time <= data.now] // period)[1:][-self.periods :] * period
        counts = np.zeros(2 * self.recency_levels * self.frequency_levels, np.int64)
        for start in starts.tolist():
            within = slice(*np.searchsorted(data.time, [start, start + period]))
            chosen = np.zeros(len(data), bool)
            chosen[pair[within][bought[within]] if by_purchase else pair[within]] = True
            last, cells = self._cells(start)
            counts += np.bincount(2 * cells + chosen[pair[last]], minlength=len(counts))
        if self.sample < 1:
            counts = np.random.default_rng(self.seed).binomial(counts, self.sample)
        counts = counts.reshape(self.recency_levels, self.frequency_levels, 2)
        self.pairs, self.chosen = counts.sum(axis=2), counts[..., 1]
        self.table = fit_table(self.pairs, self.chosen, self.shape)

    def _scores(self, users: np.ndarray) -> np.ndarray:
        return self.ratings[users].toarray()

    @cached_property
    def _directions(self) -> Any:
        return unit_rows(self.ratings.T.tocsr())
