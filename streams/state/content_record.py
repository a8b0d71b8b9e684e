"""The model's rows about content. Codes are not stored: every worker makes them from the entries."""

import msgspec

PANEL = b"n"
SENTENCE = b"v"
"""Followed by an item's key."""

PANEL_SIZE = 4096


class Panel(msgspec.Struct, array_like=True):
    """A sample of the visited items, which holds all the popular ones."""

    keys: bytes = b""
    weights: bytes = b""
    """float32 [3, keys]: how many items each stands for, and their visits of late and over the weeks."""
    events: int = 0
    """The site's, when it was drawn."""


class Sentence(msgspec.Struct, array_like=True):
    """What a language model made of an item's text."""

    code: bytes = bytes(32)
    digest: int = 0
    """Of the model's name and the text."""
