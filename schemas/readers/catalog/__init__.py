"""Catalog entries, from a topic, a request or a file."""

from ..values import BadRecordError
from .entry import clean_item, decode_item, encode_item
from .feed import read_catalog
from .patch import Patch, decode_patch, encode_patch

__all__ = [
    "BadRecordError",
    "Patch",
    "clean_item",
    "decode_item",
    "decode_patch",
    "encode_item",
    "encode_patch",
    "read_catalog",
]
