"""Ratings and money for whole columns, as the Mapper works them out for one record."""

import numpy as np

from ...event import RATING
from ..records.format import Format
from ..records.money import MAX_MONEY
from ..records.outcomes import kind_of_rating
from ..values import BadRecordError

Columns = dict[str, np.ndarray]


def settled(columns: Columns, format: Format) -> tuple[Columns, np.ndarray]:
    """The columns with their final `kind` and `value`, and which rows are left to the Mapper after all."""
    kinds, size = columns["kind"], len(columns["kind"])
    odd, rated = np.zeros(size, bool), kinds == RATING
    if not columns.keys() & {"value", "rating", "price", "total", "quantity"}:
        return columns, rated
    value, rating, price, total, units = (
        columns[name].astype(float) if name in columns else np.full(size, np.nan)
        for name in ("value", "rating", "price", "total", "quantity")
    )
    bought = np.logical_or.reduce([kinds == kind for kind in format.buying])
    with np.errstate(over="ignore", invalid="ignore"):
        money = _first(value, total, np.round(price * _first(units, np.ones(size)), 6))
    odd |= (np.abs(units) >= MAX_MONEY) | (bought & (np.fmax(np.abs(money), np.abs(price)) >= MAX_MONEY))
    odd |= bought & (money < 0)
    value = np.where(bought, money, _first(rating, value))
    if rated.any():
        scores, places = np.unique(value[rated], return_inverse=True)
        kinds = kinds.copy()
        kinds[rated] = np.array([_kind(score, format) for score in scores.tolist()], object)[places]
        odd |= kinds == RATING
    values = {} if np.isnan(value).all() else {"value": np.where(np.isnan(value), np.array(None), value)}
    return columns | values | {"kind": kinds}, odd


def _first(numbers: np.ndarray, *fallbacks: np.ndarray) -> np.ndarray:
    for fallback in fallbacks:
        numbers = np.where(np.isnan(numbers), fallback, numbers)
    return numbers


def _kind(score: float, format: Format) -> str:
    try:
        return kind_of_rating(score, format.rating_scale)
    except BadRecordError:
        return RATING
