"""What an event's numbers mean: a score makes a like or a dislike, and negative units or money a return."""

from collections.abc import Sequence
from itertools import zip_longest

from msgspec.structs import replace

from ...event import CleanEvent
from ..values import BadRecordError

Scale = tuple[float, float]


def kind_of_rating(score: float | None, scale: Scale) -> str:
    """The top third of the scale is a like, and the bottom third a dislike. The rest shows only attention.

    >>> [kind_of_rating(stars, (1, 5)) for stars in (1, 2, 3, 4, 5)]
    ['dislike', 'dislike', 'view', 'like', 'like']
    """
    if score is None:
        raise BadRecordError("missing_field", "a rating has no `value`")
    if not is_on_scale(score, scale):
        advice = "set the scale with --rating-scale or `input.rating_scale`"
        detail = f"the rating {score:g} is not from {scale[0]:g} to {scale[1]:g}: {advice}"
        raise BadRecordError("bad_field", detail)
    above, width = 3 * (score - scale[0]), scale[1] - scale[0]
    return "like" if above >= 2 * width else "dislike" if above <= width else "view"


def is_on_scale(score: float, scale: Scale) -> bool:
    low, high = scale
    return low - (high - low) / 8 <= score <= high  # five stars may start at half a star


def as_return(event: CleanEvent) -> CleanEvent:
    """Producers write a return's numbers with either sign. Ours are positive."""
    value, quantity = _sizes((event.value, event.quantity))
    amounts, quantities = _sizes(event.amounts), _sizes(event.quantities)
    return replace(
        event, kind="return", value=value, quantity=quantity, amounts=amounts, quantities=quantities
    )


def is_refund(purchase: CleanEvent) -> bool:
    """The whole decides, since a negative line in an order that costs money is a discount."""
    return (sum(filter(None, purchase.amounts)) if purchase.value is None else purchase.value) < 0


def with_returns_apart(purchase: CleanEvent) -> list[CleanEvent]:
    """For a refund, or a purchase with a negative quantity. An exchange becomes a return, then a purchase."""
    lines = list(zip_longest(purchase.quantities, purchase.amounts))
    kept = [at for at, line in enumerate(lines) if all((number or 0) >= 0 for number in line)]
    if len(kept) in (0, len(lines)) or (purchase.quantity or 0) < 0:
        return [as_return(purchase)]
    returned = _with_lines(purchase, sorted(set(range(len(purchase.items))) - set(kept)))
    # An id of its own, or the purchase would pass for a retry of it.
    returned.id = purchase.id and f"{purchase.id[-200:]} return"
    return [as_return(returned), _with_lines(purchase, kept)]


def _with_lines(order: CleanEvent, lines: list[int]) -> CleanEvent:
    """The order's value nets both halves, so each half goes by its own amounts."""
    items, amounts, quantities = (
        tuple(column[at] for at in lines if column)
        for column in (order.items, order.amounts, order.quantities)
    )
    return replace(order, value=None, quantity=None, items=items, amounts=amounts, quantities=quantities)


def _sizes(numbers: Sequence[float | None]) -> tuple[float | None, ...]:
    return tuple(None if number is None else abs(number) for number in numbers)
