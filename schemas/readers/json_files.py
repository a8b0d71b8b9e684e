"""Splits a file of JSON Lines, or one JSON array, into records."""

import json
import re
from collections.abc import Iterator, Sequence

from ..errors import ClickwiseError
from .sources import Source
from .values import MAX_RECORD_BYTES

Records = tuple[list[bytes], Sequence[int]]
"""Raw records, and the line on which each starts."""

_LINES_TO_LOOK_AT = 30
_BETWEEN = re.compile(r"[\s,\[\]]*")


def looks_like_json(source: Source) -> bool:
    lines = source.head.lstrip().split("\n", _LINES_TO_LOOK_AT)[:_LINES_TO_LOOK_AT]
    return lines[0].strip() in ("[", "[]") or any(
        re.match(r"\s*\[?\s*\{\s*(\"|\}|$)", line) for line in lines
    )


def json_records(source: Source) -> Iterator[Records]:
    """The file's records. One that is not laid out a record a line is read value by value."""
    spread_out = re.match(r"\s*(\[\s*(\]\s*$|\{)|\{\s*\n\s*\")", source.head)
    return _values(source) if spread_out else lines_of(source)


def lines_of(source: Source) -> Iterator[Records]:
    number = 1
    for chunk in source.chunks():
        lines = chunk.encode(errors="surrogateescape").split(b"\n")
        lines.pop()
        yield lines, range(number, number := number + len(lines))


def is_filler(line: bytes) -> bool:
    """Whether a line holds no record: it is blank, a comment or a code fence."""
    line = line.strip()
    return not line or line.startswith((b"//", b"#", b"```"))


def _values(source: Source) -> Iterator[Records]:
    find_end = json.JSONDecoder(parse_int=len, parse_float=len).raw_decode
    text, number, failure = "", 1, ""
    for chunk in source.unbroken_chunks():
        text, at, records, numbers = text + chunk, 0, [], []
        while True:
            start = _BETWEEN.match(text, at).end()  # pyright: ignore[reportOptionalMemberAccess]
            number += text.count("\n", at, start)
            try:
                at = find_end(text, start)[1]
            except (ValueError, RecursionError) as error:
                text, failure = text[start:], getattr(error, "msg", "It nests too deeply")
                break
            records.append(text[start:at].encode(errors="surrogateescape"))
            numbers.append(number)
            number += text.count("\n", start, at)
        yield records, numbers
        if len(text) > MAX_RECORD_BYTES:
            break
    if text:
        raise ClickwiseError(
            f"{source.name} line {number}: this record of the JSON array is broken or too large ({failure}). "
            "In JSON Lines, a bad record costs only itself."
        )
