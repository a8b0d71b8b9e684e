"""Splits JSON Lines, a JSON array or indented objects into records, without parsing them."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from ..errors import ClickwiseError
from .sources import Source
from .values import MAX_RECORD_BYTES

Records = tuple[list[bytes], Sequence[int]]
"""Raw records, and the line on which each starts."""

_LINES_TO_LOOK_AT = 30
_TOKEN = re.compile(rb'("[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[^\s,\[\]{}"]+)|([\[{])|[\]}]')
_SCALAR, _OPENING = 1, 2


def split_body(body: bytes) -> list[bytes]:
    """The records in one JSON object, an array of them, or JSON Lines."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        return [bytes(raw) for raw in msgspec.json.decode(body, type=list[msgspec.Raw])]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        if not _is_spread_out(body):
            return [line for line in body.splitlines() if line.strip()]
    body = body.lstrip().removeprefix(b"[")
    spans, unfinished = _spans(body)
    return [record for start, end in [*spans, (unfinished, None)] if (record := body[start:end].strip())]


def looks_like_json(source: Source) -> bool:
    text = source.head.lstrip()
    lines = text.split("\n", _LINES_TO_LOOK_AT)[:_LINES_TO_LOOK_AT]
    opens = re.match(r"\{\s*[\"}]|\[\s*[{\]]", text)
    return bool(opens) or any(re.match(r'\s*\{\s*"[^"]', line) for line in lines)


def json_records(source: Source) -> Iterator[Records]:
    return _spread_records(source) if _is_spread_out(_raw(source.head)) else lines_of(source)


def lines_of(source: Source) -> Iterator[Records]:
    number = 1
    for chunk in source.chunks():
        lines = _raw(chunk).split(b"\n")
        lines.pop()
        yield lines, range(number, number := number + len(lines))


def is_filler(line: bytes) -> bool:
    """Whether a line holds no record: it is blank, a comment or a code fence."""
    line = line.strip()
    return not line or line.startswith((b"//", b"#", b"```"))


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _is_spread_out(data: bytes) -> bool:
    """Whether records are laid out otherwise than one a line. A bad first line must not make it seem so."""
    first, _, rest = data.strip().partition(b"\n")
    first, rest = first.rstrip(), rest.lstrip()
    if re.match(rb"\s*\[\s*[{\]]", data):
        return not rest or first.endswith((b"[", b"{", b",")) or rest.startswith((b",", b"]"))
    return first.startswith(b"{") and first.endswith((b"[", b"{", b",")) and rest.startswith(b'"')


def _spans(data: bytes) -> tuple[list[tuple[int, int]], int]:
    """Where each whole top-level value lies, and where the unfinished rest starts."""
    spans, depth, start = [], 0, 0
    for token in _TOKEN.finditer(data):
        if depth == 0:
            start = token.start()
        if token.lastindex == _OPENING:
            depth += 1
        elif token.lastindex == _SCALAR:
            if depth == 0:
                spans.append(token.span())
        elif depth:
            depth -= 1
            if depth == 0:
                spans.append((start, token.end()))
    return spans, start if depth else len(data)


def _spread_records(source: Source) -> Iterator[Records]:
    data, number = None, 1
    for chunk in source.unbroken_chunks():
        data = re.sub(rb"\A(\s*)\[", rb"\1", _raw(chunk)) if data is None else data + _raw(chunk)
        spans, unfinished = _spans(data)
        records, numbers, counted = [], [], 0
        for start, end in spans:
            number += data.count(b"\n", counted, start)
            counted = start
            records.append(data[start:end])
            numbers.append(number)
        yield records, numbers
        number += data.count(b"\n", counted, unfinished)
        data = data[unfinished:]
        if len(data) > MAX_RECORD_BYTES:
            break
    if data:
        raise ClickwiseError(
            f"{source.name} line {number}: this record has no end, or is over {MAX_RECORD_BYTES:,} bytes, "
            "so the records after it cannot be found."
        )
