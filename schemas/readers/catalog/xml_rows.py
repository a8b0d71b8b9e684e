"""The entries of an RSS or Atom feed, such as Google Merchant's, read as they stream past."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers import expat

from ...errors import ClickwiseError
from ..files.sources import CHUNK_CHARACTERS, Source
from ..values import MAX_RECORD_BYTES

_ENTRIES = ("item", "entry", "product")
_GOOGLE = "{http://base.google.com/"
_PIECE = 1 << 15


def xml_blocks(source: Source) -> Iterator[tuple[list[Any], range]]:
    """Each entry's elements by their own names, with its number in the feed."""
    parser: Any = XMLPullParser(["start"])
    prolog, parent, number, unended = _Prolog(source.name), None, 1, 0
    rows: list[Any] = []
    leading: list[Element] = []
    try:
        for piece in chain(_pieces(source), [None]):
            if piece is None:
                parser.close()
            else:
                prolog.check(piece)
                parser.feed(piece)
                unended += len(piece)
            started = [element for _, element in parser.read_events()]
            if parent is None:
                leading += started
                parent = _parent_of_entries(leading)
            # The last child may still be open.
            if parent is not None and (ended := parent[: len(parent) - (piece is not None)]):
                del parent[: len(ended)]
                rows += [_row(element) for element in ended if _name(element.tag) in _ENTRIES]
                unended = 0
            if unended > MAX_RECORD_BYTES + 2 * _PIECE:
                raise ValueError(f"entry {number + len(rows):,} is over {MAX_RECORD_BYTES:,} bytes")
            if len(rows) >= CHUNK_CHARACTERS // 256 or piece is None:
                yield rows, range(number, number := number + len(rows))
                rows = []
    except (ParseError, expat.ExpatError, LookupError, ValueError) as error:
        raise ClickwiseError(f"{source.name} is cut short or is not valid XML: {error}") from None
    if parent is None and prolog.root not in ("rss", "feed", "RDF"):
        raise ClickwiseError(f"{source.name} is not a feed: its <{prolog.root}> has no <item> or <entry>.")


class _Prolog:
    """Refuses declarations, such as entities, before the real parser sees them. They precede the root."""

    def __init__(self, file: str) -> None:
        self.root, self._file = "", file
        self._parser = expat.ParserCreate()
        self._parser.StartDoctypeDeclHandler = self._on_doctype
        self._parser.StartElementHandler = self._on_element

    def check(self, piece: bytes | str) -> None:
        if not self.root:
            self._parser.Parse(piece)

    def _on_doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise ClickwiseError(f"{self._file} declares XML entities or a DTD of its own, which is refused.")

    def _on_element(self, name: str, attributes: dict[str, str]) -> None:
        self.root = self.root or name.rpartition(":")[2]
        if self.root.lower() == "html":
            raise ClickwiseError(f"{self._file} is a web page, not a feed.")


def _pieces(source: Source) -> Iterator[bytes | str]:
    """Small, so that few elements are alive at once. Bytes leave the encoding to the XML declaration."""
    for number, chunk in enumerate(source.unbroken_chunks()):
        text = chunk if number else chunk.lstrip()
        data = text.encode(errors="surrogateescape") if source.is_utf8 else text
        yield from (data[at : at + _PIECE] for at in range(0, len(data), _PIECE))


def _parent_of_entries(started: list[Element]) -> Element | None:
    first = next((element for element in started if _name(element.tag) in _ENTRIES), None)
    return next((one for one in started if first in one), None) if first is not None else None


@functools.lru_cache(1000)
def _name(tag: str) -> str:
    return tag.rpartition("}")[2]


def _row(entry: Element) -> dict[str, Any]:
    row: dict[str, Any] = {}
    googles = {}
    for element in entry:
        name, text = _name(element.tag), element.text
        value = text.strip() if text and not len(element) else _unusual(name, element)
        fields = googles if element.tag.startswith(_GOOGLE) else row
        if not value:
            continue
        if name not in fields:
            fields[name] = value
        elif name in ("product_type", "category", "additional_image_link", "product_highlight"):
            earlier = fields[name]
            fields[name] = [*earlier, value] if isinstance(earlier, list) else [earlier, value]
    row |= googles
    if "id" not in row:
        row["id"] = row.pop("guid", None) or entry.get("id") or row.get("sku") or row.get("link")
    if "pubDate" in row:
        with suppress(ValueError, TypeError, OverflowError, AttributeError):
            row["pubDate"] = parsedate_to_datetime(row["pubDate"]).isoformat()
    return row


def _unusual(name: str, element: Element) -> Any:
    """Atom keeps some values in attributes, and Google nests others, such as the price of shipping."""
    if element.get("type") == "xhtml" or name in ("title", "description", "summary"):
        return " ".join("".join(element.itertext()).split())
    if len(element):
        return {_name(child.tag): text for child in element if (text := (child.text or "").strip())}
    if name == "link":
        return element.get("href") if element.get("rel", "alternate") == "alternate" else None
    return element.get("term") or element.get("url")
