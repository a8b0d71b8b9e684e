"""Splits JSON Lines, an array, an object that wraps one, or indented objects into unparsed records."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import msgspec

from ...errors import ClickwiseError
from ..values import MAX_DEPTH, MAX_RECORD_BYTES
from .sources import Source

Records = tuple[list[bytes], Sequence[int]]
"""Raw records, and the line on which each starts."""
IsRecord = Callable[[list[str]], bool]
"""Whether an object with these keys is a record itself."""

_LINES_TO_LOOK_AT = 30
_TOKEN = re.compile(rb'("[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[^\s,\[\]{}"]+)|([\[{])|[\]}]')
_SCALAR, _OPENING = 1, 2
_NEXT_BRACKET = re.compile(rb'(?:[^\[\]{}"]++|"(?:[^"\\\n]++|\\.)*+"?+)*+(?:([\[{])|[\]}])')
_OBJECTS = re.compile(rb"\s*[{\]]")
_FILLER = re.compile(r"\n[ \t]*+(?://|#|```).*")
_COLON = re.compile(rb"\s*:")
_ARRAY = b'"['  # which no key can be
_MORE = re.compile(rb"\S")
_WRAPPER_DEPTH = 3
_WRAPPERS = (b"products", b"items", b"events", b"batch", b"data", b"results", b"records", b"rows")


def split_body(body: bytes) -> list[bytes]:
    """The records in one JSON object, an array of them, or JSON Lines."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        return [bytes(raw) for raw in msgspec.json.decode(body, type=list[msgspec.Raw])]
    except msgspec.DecodeError, UnicodeError, RecursionError:
        if not _is_spread_out(body):
            return [line for line in body.splitlines() if line.strip()]
    spans, unfinished = _Splitter(()).spans(body, final=True)
    return [record for start, end in [*spans, (unfinished, None)] if (record := body[start:end].strip())]


def looks_like_json(source: Source) -> bool:
    text = _without_filler(source.head).lstrip()
    lines = text.split("\n", _LINES_TO_LOOK_AT)[:_LINES_TO_LOOK_AT]
    opens = re.match(r"\{\s*[\"}]|\[\s*[{\]]", text)
    return bool(opens) or any(re.match(r'\s*\{\s*"[^"]', line) for line in lines)


def json_records(source: Source, is_record: IsRecord = bool) -> Iterator[Records]:
    head = _raw(_without_filler(source.head))
    if path := _wrapped_at(head, is_record):
        return _spread_records(source, path)
    return _spread_records(source, ()) if _is_spread_out(head) else lines_of(source)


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


def _without_filler(text: str, starts_a_line: bool = True) -> str:
    """Empties the lines that are comments or code fences."""
    return _FILLER.sub("\n", "\n" + text)[1:] if starts_a_line else _FILLER.sub("\n", text)


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _is_spread_out(data: bytes) -> bool:
    """Whether records are laid out otherwise than one a line. A bad first line must not make it seem so."""
    first, _, rest = data.strip().partition(b"\n")
    first, rest = first.rstrip(), rest.lstrip()
    if re.match(rb"\s*\[\s*[{\]]", data):
        return not rest or first.endswith((b"[", b"{", b",")) or rest.startswith((b",", b"]"))
    return first.startswith(b"{") and first.endswith((b"[", b"{", b",")) and rest.startswith(b'"')


class _Splitter:
    """Finds the records in text that comes in pieces.

    They are the elements of the arrays that the keys in `path` lead to.
    With no keys, top-level objects count too.
    """

    def __init__(self, path: tuple[bytes, ...]) -> None:
        self._wanted, self._bare = [*path, _ARRAY], not path
        self.open: list[bytes] = []
        """For each bracket that is open around the records: _ARRAY, or the object's latest key."""

    def spans(self, data: bytes, final: bool) -> tuple[list[tuple[int, int]], int]:
        """Where each whole record lies, and where the rest starts, which must be given again."""
        spans, at, open = [], 0, self.open
        while token := _TOKEN.search(data, at):
            inside = open == self._wanted or (not open and token[0] != b"[" and self._bare)
            start, at = token.span()
            if token.lastindex == _SCALAR:
                if not final and not _MORE.search(data, at + 1):  # it may go on, or be a key
                    return spans, start
                if inside:
                    spans.append((start, at))
                elif open and open[-1] is not _ARRAY and _is_key(data, token):
                    open[-1] = _key(token)
            elif token.lastindex != _OPENING:
                del open[-1:]
            elif inside:
                if not (at := _end_of(data, at)):
                    return spans, start
                spans.append((start, at))
            else:
                open.append(_ARRAY if token[0] == b"[" else b"")
                if len(open) > MAX_DEPTH:
                    return spans, start
        return spans, len(data)


def _end_of(data: bytes, at: int) -> int:
    """Just past the bracket that closes the one before `at`, or 0."""
    depth = 1
    while bracket := _NEXT_BRACKET.match(data, at):
        at = bracket.end()
        depth += 1 if bracket.lastindex else -1
        if not depth:
            return at
    return 0


def _is_key(data: bytes, token: re.Match[bytes]) -> bool:
    return token[0].startswith(b'"') and bool(_COLON.match(data, token.end()))


def _key(token: re.Match[bytes]) -> bytes:
    return token[0][1:-1]


def _wrapped_at(head: bytes, is_record: IsRecord) -> tuple[bytes, ...] | None:
    """The keys that lead to the records, if the text starts with an object that only wraps them."""
    if not head.lstrip().startswith(b"{"):
        return None
    path, keys, sizes, at, key = [], [], {}, 0, b""
    while token := _TOKEN.search(head, at):
        at = token.end()
        if token[0] == b"[":
            end = _end_of(head, at)
            if _OBJECTS.match(head, at) and len(path) <= _WRAPPER_DEPTH:
                sizes[*path[1:], key] = (end or len(head)) - at
                keys = keys[: -1 if len(path) == 1 else None]  # an array of objects is no record's id
            at = end or len(head)
        elif token[0] == b"{":
            path.append(key)
        elif token.lastindex != _SCALAR:
            del path[-1:]
            if not path:
                break
        elif _is_key(head, token):
            key = _key(token)
            keys += [key.decode(errors="replace")] * (len(path) == 1)
    if not sizes:
        return None
    longest = max(sizes, key=sizes.__getitem__)
    usual = longest[-1].lower() in _WRAPPERS
    if path:  # it does not end within a record's size
        return longest if usual or not is_record(keys) else None
    # Further lines show a first record with no id, unless they are the pages of a usual wrapper.
    return longest if not is_record(keys) and (usual or not head[at:].strip()) else None


def _spread_records(source: Source, path: tuple[bytes, ...]) -> Iterator[Records]:
    splitter, data, number = _Splitter(path), b"", 1
    for chunk in chain(source.unbroken_chunks(), [""]):
        data += _raw(_without_filler(chunk, chunk is source.head))
        spans, unfinished = splitter.spans(data, final=not chunk)
        records, numbers, counted = [], [], 0
        for start, end in spans:
            number += data.count(b"\n", counted, start)
            counted = start
            records.append(data[start:end])
            numbers.append(number)
        if records:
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
    if splitter.open:
        raise ClickwiseError(f"{source.name} is cut short: at line {number} its brackets are still open.")
