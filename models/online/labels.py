"""What the rankers predict, and what an event is worth to each. Every target comes from here."""

from ..kernels.compiled import inline
from .attribution import CART, IMPRESSION, PURCHASE

TASKS = ("next", "purchase", "page", "similar", "complements", "again")
NEXT, BUY, PAGE, SIMILAR, COMPLEMENTS, AGAIN = range(len(TASKS))
"""What a user touches next; what that lacks to tell what they buy; what is opened from an item's page; what
is looked at instead of it; what is bought with it; and what is bought again."""
_WITH_CONTEXT = (PAGE, SIMILAR, COMPLEMENTS)
RANKERS = (*TASKS, *(f"{TASKS[task]}-stranger" for task in _WITH_CONTEXT))
"""Each has its own examples, and is stored under this name. A history explains so much that a ranker which
has learned to lean on one serves a stranger poorly."""
TASK_OF = (*range(len(TASKS)), *_WITH_CONTEXT)
"""By ranker."""
FOR_STRANGERS = tuple(max(at for at, its in enumerate(TASK_OF) if its == task) for task in range(len(TASKS)))
"""By task, the ranker for a user with no history."""
OBJECTIVES = ("interest", "purchases", "revenue", "margin")
INTEREST, PURCHASES_MADE, REVENUE, MARGIN = range(len(OBJECTIVES))


@inline
def label(task: int, kind: int, weight: float, conversion: float) -> float:
    """`weight` is the kind's, and `conversion` the share of the item's visits that end in a purchase."""
    if kind >= IMPRESSION:
        return 0.0
    if task == BUY:
        # Where a purchase comes only after a view and a cart, the choice was made at the view.
        return 1.0 if kind == PURCHASE else conversion
    if task == SIMILAR:
        return 1.0 * (kind < CART)
    if task == COMPLEMENTS:
        return 1.0 * (kind >= CART)
    if task == AGAIN:
        return 1.0 * (kind == PURCHASE)
    return weight


@inline
def worth(objective: int, price: float, margin: float) -> float:
    """Of one purchase, or 0 if that is unknown. It multiplies the odds, which stay calibrated."""
    return price if objective == REVENUE else margin if objective == MARGIN else 1.0
