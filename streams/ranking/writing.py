"""Writes a chosen list as the JSON of `schemas.Recommendations`.

Building ten Python objects would cost more than ranking does. Ids arrive here already encoded by msgspec.
"""

import numpy as np

from ...models.kernels.bits import move_bytes
from ...models.kernels.compiled import inline_part, part
from ...models.kernels.records import Bytes
from ..model.arrays import Items
from .reasons import REASONS
from .workspace import PlanRecord, RankingContext, Work

_PIECES = [
    *(f',"reason":"{reason}"' for reason in REASONS),
    *('{"user":', ',"list":"', '","version":', ',"time":', ',"trigger":', ',"variant":"', '","items":['),
    *('{"item":', ',"score":', ',"because":', ',"propensity":', "},", "]}", "-", ".", "null"),
]
_USER, _LIST, _VERSION, _TIME, _TRIGGER, _VARIANT, _ITEMS = range(len(REASONS), len(REASONS) + 7)
_ITEM, _SCORE, _BECAUSE, _PROPENSITY, _NEXT, _END, _DASH, _POINT, _NULL = range(_ITEMS + 1, len(_PIECES))
_PIECE_BYTES = 32
_TEXT = np.array([piece.encode() for piece in _PIECES], f"S{_PIECE_BYTES}").view(np.uint8)
_SIZES = np.array([len(piece) for piece in _PIECES])

LIST_BYTES, ENTRY_BYTES = 512, 128
"""The most that a list and an entry take, beside their ids."""


@inline_part
def _piece(out: Bytes, at: int, piece: int) -> int:
    # A fixed size compiles to one instruction. What follows overwrites the excess.
    move_bytes(out, at, _TEXT, piece * _PIECE_BYTES, _PIECE_BYTES)
    return at + _SIZES[piece]


@inline_part
def _copy(out: Bytes, at: int, text: Bytes, start: int, size: int) -> int:
    move_bytes(out, at, text, start, size)
    return at + size


@inline_part
def _name(out: Bytes, at: int, items: Items, slot: int) -> int:
    return _copy(out, at, items.names, items.places[slot].name_start, items.places[slot].name_bytes)


@part
def _digits(out: Bytes, at: int, number: int, width: int) -> int:
    """At least `width` of them."""
    rest, count = np.uint64(number), 0
    while rest:
        rest //= np.uint64(10)
        count += 1
    rest, end = np.uint64(number), at + max(count, width)
    for place in range(end - 1, at - 1, -1):
        out[place] = np.uint64(48) + rest % np.uint64(10)
        rest //= np.uint64(10)
    return end


@inline_part
def _fraction(out: Bytes, at: int, number: float, places: int) -> int:
    whole, part = divmod(int(number * 10**places + 0.5), 10**places)
    return _digits(out, _piece(out, _digits(out, at, whole, 1), _POINT), part, places)


@part
def write_list(
    out: Bytes,
    at: int,
    work: Work,
    plan: PlanRecord,
    context: RankingContext,
    version: int,
    serial: int,
    user: Bytes,
    trigger: Bytes,
) -> int:
    """Returns the end. The list's id is the plan's label and `serial`."""
    at = _copy(out, _piece(out, at, _USER), user, 0, len(user))
    at = _copy(out, _piece(out, at, _LIST), plan.label, 0, plan.label_bytes)
    at = _digits(out, _piece(out, at, _DASH), serial, 1)
    at = _digits(out, _piece(out, at, _VERSION), version, 1)
    at = _digits(out, _piece(out, at, _TIME), context.request[0].arrival, 1)
    at = _copy(out, _piece(out, at, _TRIGGER), trigger, 0, len(trigger))
    at = at if len(trigger) else _piece(out, at, _NULL)
    at = _copy(out, _piece(out, at, _VARIANT), plan.label, 0, plan.variant_bytes)
    at = _piece(out, at, _ITEMS)
    for nth in range(work.choice_count):
        choice = work.choices[nth]
        at = _name(out, _piece(out, at, _ITEM), context.items, int(context.shown_as[choice.slot]))
        at = _piece(out, _fraction(out, _piece(out, at, _SCORE), choice.score, 5), choice.reason)
        if context.items.places[choice.because].name_bytes:
            at = _name(out, _piece(out, at, _BECAUSE), context.items, choice.because)
        if choice.propensity:
            at = _fraction(out, _piece(out, at, _PROPENSITY), choice.propensity, 14)
        at = _piece(out, at, _NEXT)
    return _piece(out, at - (work.choice_count > 0), _END)
