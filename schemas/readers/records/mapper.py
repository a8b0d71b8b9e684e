"""Turns a record of any shape into events. Every reader's odd records end here."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ...event import ITEMLESS_KINDS, MAX_ITEMS, RATING, CleanEvent
from ...settings.input import IGNORE
from ..numbers import NumberReader
from ..times import clean_time, joined_date
from ..values import BadRecordError, clean_id, clean_number, shown
from .format import ANY_OTHER, ASKED_FOR, DATE_PARTS, NATIVE, Format
from .money import MoneyReader
from .outcomes import as_return, is_refund, kind_of_rating, with_returns_apart
from .paths import getter, line_getter

UNTIMED = -1
"""The `time` of an event that names none, until its reader fills in the arrival."""

UNUSUAL_KINDS = (IGNORE, RATING, "return", *ITEMLESS_KINDS)
"""The readers' quick paths leave these to the Mapper."""

TAKEN_BACK = "negative quantity"
"""The name under which an event such as a removal from the cart is ignored."""

# Keeps every accepted event under MAX_RECORD_BYTES when we write it out again, whatever is escaped.
MAX_ITEMS_CHARACTERS = 64 * 1024

TimeReader = Callable[[Any], int | None]


class Mapper:
    def __init__(
        self, format: Format, read_time: TimeReader = clean_time, numbers: NumberReader | None = None
    ) -> None:
        """`numbers` is for a file, whose numbers may be text as people write it."""
        self.format = format
        self.read_time = read_time
        self._get = {
            field: getter(format.paths.get(field, ()), format.blanks) for field in (*NATIVE.paths, *ASKED_FOR)
        }
        lists = format.paths.get("list", ())
        self._lists_by_line = line_getter(lists, format.blanks) if "[]" in "".join(lists) else None
        self._money = MoneyReader(format, numbers or NumberReader())
        self._number = numbers or clean_number

    def events(self, record: dict[str, Any], ignored: Counter[str]) -> list[CleanEvent]:
        """The record's events, with `arrival` still to be set. Raises BadRecordError."""
        name = self._get["kind"](record)
        kind = self.kind_of(name)
        link = self._link(record) if kind == "identify" or self.format.link_ids else None
        if kind == "identify" and not self.format.foreign:
            return [self._event(record, kind)]
        events = [link] if link else []
        if kind not in (IGNORE, "identify"):
            events += self._outcomes(record, self._event(record, kind), name, ignored)
        elif kind == IGNORE or not link:
            ignored[name[:60] if isinstance(name, str) and name.isprintable() else shown(name)] += 1
        return events

    def kind_of(self, name: Any) -> str:
        kinds = self.format.kinds
        text = (clean_id(name, "kind") or "").strip().lower()
        if text not in kinds:
            text = unicodedata.normalize("NFKC", text).rstrip(".")
        kind = (kinds.get(text) or kinds.get(ANY_OTHER)) if text else self.format.default_kind
        if kind:
            return kind
        if not text:
            raise self._missing("kind")
        advice = "map it with --alias NAME=KIND or `input.aliases`"
        raise BadRecordError("unknown_kind", f"unknown kind {shown(name)}: {advice}")

    def _outcomes(
        self, record: dict[str, Any], event: CleanEvent, name: Any, ignored: Counter[str]
    ) -> list[CleanEvent]:
        if event.kind == "return":
            return [as_return(event)]
        if (event.quantity or 0) < 0 or (event.quantities and min(one or 0 for one in event.quantities) < 0):
            if event.kind in self.format.buying:
                return with_returns_apart(event)
            if name is None:  # a table of sales needs no kinds
                return with_returns_apart(self._event(record, "purchase"))
            ignored[TAKEN_BACK] += 1
            return []
        if event.kind in self.format.buying and is_refund(event):
            return with_returns_apart(event)
        if event.kind == RATING:
            event.kind = kind_of_rating(event.value, self.format.rating_scale)
        return [event]

    def _link(self, record: dict[str, Any]) -> CleanEvent | None:
        user, previous = self._id(record, "user"), self._id(record, "previous")
        if not user or not previous or user == previous:
            return None
        # It has no id, or the record's main event would pass for a retry of it.
        return CleanEvent(user, "", "identify", self._time(record), 0, previous=previous)

    def _event(self, record: dict[str, Any], kind: str) -> CleanEvent:
        event = CleanEvent(
            self._user(record),
            "",
            kind,
            self._time(record),
            0,
            self._id(record, "id"),
            self._list(record, kind),
            self._id(record, "session"),
            self._number(self._get["value"](record), "value"),
        )
        if kind == "identify":
            if not (previous := self._id(record, "previous")):
                raise self._missing("previous")
            event.previous = previous
        elif kind not in ITEMLESS_KINDS:
            has_money = kind == "return" or kind in self.format.buying
            item, items = self._get["item"](record), self._get["items"](record)
            if has_money and isinstance(lines := self._money.get["item"](record), list) and len(lines) > 1:
                item = lines
            chosen = items if item is None or (kind == "impression" and items is not None) else item
            if isinstance(chosen, list):
                event.items = _clean_items(chosen)
            else:
                event.item = clean_id(chosen, "item") or ""
            if not event.item and not event.items:
                raise self._missing("item")
            if has_money:
                self._money.read(record, event, chosen)
            else:
                self._read_others(record, event, chosen)
        return event

    def _read_others(self, record: dict[str, Any], event: CleanEvent, items: Any) -> None:
        """On a vendor's other events a rating is the product's mean, and nothing rests on a quantity."""
        if event.kind == RATING or not self.format.foreign:
            if (rating := self._get["rating"](record)) is not None:
                event.value = self._number(rating, "rating")
            with suppress(BadRecordError):
                self._money.read_units(record, event, items)

    def _user(self, record: dict[str, Any]) -> str:
        if user := self._id(record, "user"):
            return user
        if self.format.session_stands_in and (session := self._id(record, "session")):
            return f"session:{session[-250:]}"  # so that it is not taken for the user with the same number
        raise self._missing("user")

    def _id(self, record: dict[str, Any], field: str) -> str | None:
        return clean_id(self._get[field](record), field)

    def _list(self, record: dict[str, Any], kind: str) -> str | None:
        """Where each line names its own, one line's list must not be credited with the whole order."""
        if not self._lists_by_line:
            return self._id(record, "list")
        named = self._lists_by_line(record)
        lines = [clean_id(one, "list") for one in (named if isinstance(named, list) else [named])]
        return None if kind in self.format.buying and len(set(lines)) > 1 else next(filter(None, lines), None)

    def _time(self, record: dict[str, Any]) -> int:
        time = self._get["time"](record)
        if "day" in self.format.paths:
            time = joined_date(*(self._get[part](record) for part in DATE_PARTS), clock=time)
        time = self.read_time(time)
        return UNTIMED if time is None else time

    def _missing(self, field: str) -> BadRecordError:
        paths = self.format.paths.get(field, ())
        where = f" (looked in {', '.join(paths)})" if paths and paths != (field,) else ""
        return BadRecordError("missing_field", f"no `{field}`{where}")


def _clean_items(values: list[Any]) -> tuple[str, ...]:
    if len(values) > MAX_ITEMS:
        raise BadRecordError("too_large", f"the event has {len(values):,} items; the limit is {MAX_ITEMS}")
    items = tuple(filter(None, (clean_id(value, "item") for value in values)))
    if sum(map(len, items)) > MAX_ITEMS_CHARACTERS:
        raise BadRecordError(
            "too_large", f"the items' ids are over {MAX_ITEMS_CHARACTERS:,} characters in all"
        )
    return items
