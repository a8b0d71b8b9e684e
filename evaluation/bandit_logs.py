"""Bandit logs from a table of gains, or from events."""

import itertools
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from ..models.batch.ids import numbered
from ..schemas import CleanEvent, Settings
from ..schemas.errors import ClickwiseError
from ..schemas.event import INTEREST_KINDS
from ..schemas.readers.files.cells import id_cell
from ..schemas.readers.files.columns import EVENT_ROLES, Role
from ..schemas.readers.files.plain_table import read_table
from ..schemas.readers.numbers import NumberReader
from ..schemas.readers.report import OnReject
from ..schemas.readers.values import BadRecordError
from .bandit_replay import BanditLog

ROLES = {
    "user": msgspec.structs.replace(EVENT_ROLES["user"], required=False),
    "item": Role((*EVENT_ROLES["item"].names, "arm armid game gameid"), "--item-column"),
    "kind": EVENT_ROLES["kind"],
    "gain": Role(("gain reward", "click clicked", "rating"), "--gain-column"),
    "value": Role(("value",), "--gain-column"),
    "propensity": Role(("propensity propensityscore pscore",), "--propensity-column"),
}
KIND_GAINS = {kind: gain for gain, kind in enumerate(("impression", *INTEREST_KINDS))}


class Pull(NamedTuple):
    user: str
    item: str
    gain: float
    propensity: float | None = None


def table_pulls(
    path: str | Path, settings: Settings, named: dict[str, tuple[str, ...]], on_reject: OnReject
) -> list[Pull] | None:
    """The table's rows, or None if it has no column of gains."""
    with closing(read_table(path, settings, ROLES, named, on_reject)) as rows:  # type: ignore[type-var]
        head = list(itertools.islice(rows, 1))
        roles = set(head[0][1] if head else ())
        # Beside a kind, `value` is an amount that only some events have.
        column = "gain" if roles & {"gain", "kind"} else "value"
        if not {"item", column} <= roles:
            return None
        table, pulls = [*head, *rows], []
        cells = (row.get(role) for _, row in table for role in (column, "propensity"))
        number = NumberReader(settings.input.decimal, lambda: set(cells))
        for count, (place, row) in enumerate(table, 1):
            try:
                # With no user column, each row is a visitor of its own.
                pulls.append(_pull(row.get("user", str(count)), row, column, number))
            except BadRecordError as error:
                on_reject(place, error.cause, error.detail)
        return pulls


def _pull(visitor: str, row: dict[str, str], column: str, number: NumberReader) -> Pull:
    user, item = id_cell(visitor), id_cell(row["item"])
    gain = number({"true": "1", "false": "0"}.get(row[column].lower(), row[column]), "gain")
    if user is None or item is None or gain is None:
        missing = "user" if user is None else "item" if item is None else "gain"
        raise BadRecordError("missing_field", f"the {missing} is empty")
    propensity = number(row["propensity"], "propensity") if "propensity" in row else None
    if "propensity" in row and not 1e-12 <= (propensity or 0) <= 1:
        raise BadRecordError("bad_field", "a propensity must be above 0 and at most 1")
    return Pull(user, item, gain, propensity)


def event_pulls(batches: Iterable[Sequence[CleanEvent]], settings: Settings) -> list[Pull]:
    """A row for each user and item, whose gain is its strongest kind: 0 if only shown, up to 5 if bought."""
    added = {name: KIND_GAINS[kind.acts_as or "view"] for name, kind in settings.input.kinds.items()}
    gain_of, gains = added | KIND_GAINS, dict[tuple[str, str], int]()
    for event in itertools.chain.from_iterable(batches):
        for item in (event.item,) if event.item else event.items:
            gains[event.user, item] = max(gains.get((event.user, item), 0), gain_of.get(event.kind, 0))
    return [Pull(user, item, gain) for (user, item), gain in gains.items()]


def usual_threshold(pulls: list[Pull]) -> float:
    """The least gain above the mean, which is 1 in a log of 0s and 1s."""
    gains = np.array([pull.gain for pull in pulls])
    if not len(gains) or gains.min() == gains.max():
        raise ClickwiseError(
            "A bandit needs rows with different gains, and this log has none. Name the column of gains with "
            "--gain-column, or give events of several kinds."
        )
    return float(gains[gains > gains.mean()].min())


def bandit_log(pulls: list[Pull], threshold: float) -> BanditLog:
    if not pulls:
        raise ClickwiseError("The log has no rows with an item and a gain.")
    user, item, gain, propensity = ([pull[column] for pull in pulls] for column in range(4))
    (users, user), (items, item) = numbered(user), numbered(item)  # type: ignore[arg-type]
    chances = None if propensity[0] is None else np.array(propensity, float)
    return BanditLog(
        users, items, user.astype(np.int64), item.astype(np.int64), np.array(gain) >= threshold, chances
    )
