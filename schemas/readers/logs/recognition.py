"""What a log's rows show that the names of its columns do not."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any

import msgspec
import numpy as np

from ...event import RATING
from ...settings.input import IGNORE, InputSettings
from ..files.columns import plain_name
from ..numbers import NumberReader
from ..records.format import DATE_PARTS, Format
from ..records.outcomes import is_on_scale
from ..report import Findings
from ..values import NO_VALUE, BadRecordError, is_number
from .survey import Survey

_MOST_KINDS = 50

Sample = Mapping[str, list[Any]]
"""The first values under each column's name."""
Columns = dict[str, tuple[str, ...]]
"""The names of each field's columns."""


def recognise(
    file: str,
    columns: Columns,
    sample: Sample,
    survey: Survey,
    format: Format,
    settings: InputSettings,
    findings: Findings,
) -> Format:
    """Amends `columns`, and returns the format to read them by."""
    named = settings.fields.named()
    if "kind" not in columns and "kind" not in named and not settings.default_kind:
        taken = {name for names in columns.values() for name in names}
        free = [
            name for name, values in sample.items() if name not in taken and _may_be_kinds(values, format)
        ]
        if free and (name := _kinds_column(file, free, survey, format, findings)):
            columns["kind"] = (name,)
    _settle_date(columns, sample, settings)
    if "id" not in named and _lines_share_ids(columns, survey):
        note = f"{file}: rows with different items share their {columns['id'][0]!r}, so it is no event's id."
        findings.notes.append(note)
        columns["id"] = ()
    if "price" in columns and not plain_name("".join(columns.get("total", ()))).startswith(("line", "item")):
        columns.pop("total", None)  # it may be the whole order's, on each of its lines
    if "kind" not in columns and not settings.default_kind:
        if columns.get("rating"):
            # A row of totals has no item.
            rated = {rating for rows in _filled_rows(survey, columns, "item", "rating") for _, rating in rows}
            format = _with_ratings(file, rated, format, settings, findings)
        elif "quantity" in columns:
            findings.notes.append(
                f"{file} names no kinds. If its rows are sales, give --default-kind purchase."
            )
    return msgspec.structs.replace(format, session_stands_in=True)


def _filled(values: Iterable[Any]) -> list[str]:
    return [text for value in values if value is not None and (text := str(value).strip()) not in NO_VALUE]


def _may_be_kinds(values: list[Any], format: Format) -> bool:
    """The first rows rule out ids, numbers and nested values, so that few columns are read to the end."""
    texts = set(_filled(values))
    plain = not any(isinstance(value, dict | list) for value in values)
    words = plain and len(texts) <= _MOST_KINDS and not (texts and all(map(is_number, texts)))
    return words or any(text.lower() in format.kinds for text in texts)


def _kinds_column(
    file: str, names: list[str], survey: Survey, format: Format, findings: Findings
) -> str | None:
    """The one in which most rows name a kind."""
    rows, known = Counter[str](), Counter[str]()
    for name, text, count in survey.tallies(names):
        rows[name] += count
        known[name] += count * (format.kinds.get(text.lower(), IGNORE) != IGNORE)
    name = max(names, key=known.__getitem__)
    if 2 * known[name] > rows[name]:
        return name
    if known[name]:
        findings.notes.append(
            f"{file}: only {known[name]:,} of {rows[name]:,} rows name a kind under {name!r}. "
            "If it holds the kinds, name it with --kind-column."
        )
    return None


def _filled_rows(survey: Survey, columns: Columns, *fields: str) -> Iterator[list[tuple[str, ...]]]:
    """Blocks of the rows that have all of these fields."""
    if all(map(columns.get, fields)):
        for rows in survey.rows([columns[field][0] for field in fields]):
            yield list(filter(NO_VALUE.isdisjoint, rows))


def _lines_share_ids(columns: Columns, survey: Survey) -> bool:
    """As the lines of an order do. All but the first would be dropped as retries."""
    with TemporaryFile() as ids, TemporaryFile() as lines:  # since a log need not fit in memory
        for rows in _filled_rows(survey, columns, "user", "id", "item"):
            ids.write(np.array([hash(row[:2]) for row in rows], np.int64).data)
            lines.write(np.array([*map(hash, rows)], np.int64).data)
        return ids.tell() > 0 and _repeats(ids) > _repeats(lines)


def _repeats(file: IO[bytes]) -> int:
    file.flush()
    hashes = np.memmap(file, np.int64)
    hashes.sort()
    return int(np.count_nonzero(hashes[1:] == hashes[:-1]))


def _settle_date(columns: Columns, sample: Sample, settings: InputSettings) -> None:
    """Parts of a date count if they make a whole one, and any column of times holds only the time of day."""
    whole = {"month", "day"} <= columns.keys() and ("year" in columns or settings.year)
    times = _filled(sample.get(columns["time"][0], ())) if columns.get("time") else []
    if not whole or not all(":" in text[:3] for text in times):
        for part in DATE_PARTS:
            columns.pop(part, None)


def _with_ratings(
    file: str, texts: set[str], format: Format, settings: InputSettings, findings: Findings
) -> Format:
    """A column of ones or of counts may be called "rating" too, and must dislike nothing."""
    scores, read = [], NumberReader(settings.decimal, lambda: texts)
    for text in texts:
        with suppress(BadRecordError):
            scores += [] if (score := read(text)) is None else [score]
    fits = max(scores, default=0) > 1 and all(is_on_scale(score, format.rating_scale) for score in scores)
    if settings.rating_scale or fits:
        return msgspec.structs.replace(format, default_kind=RATING)
    if scores:
        span, advice = f"from {min(scores):g} to {max(scores):g}", "--rating-scale LOW,HIGH"
        findings.notes.append(
            f"{file}: the ratings run {span}, so each row is a view. To use them, give {advice}."
        )
    return format
