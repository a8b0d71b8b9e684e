"""A simulated shopper: what they like, what they have, and so what they want."""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from ...schemas.durations import DAY
from .products import Product

REMEMBERED_VIEWS = 40


class Units(NamedTuple):
    product: Product
    quantity: int


@dataclass(slots=True)
class Shopper:
    user: str
    categories: tuple[str, ...]
    """The favourite, then the second."""
    style: str
    budget: float
    """The price at which they begin to think twice."""
    sessions: int = 0
    viewed: deque[tuple[str, int]] = field(default_factory=lambda: deque(maxlen=REMEMBERED_VIEWS))
    cart: dict[str, Units] = field(default_factory=dict)
    """By line."""
    bought: dict[str, tuple[Product, int]] = field(default_factory=dict)
    """The latest purchase in each line, and its time."""
    returning: list[tuple[int, Units]] = field(default_factory=list)
    """What they will send back, and from when."""
    done_with: set[str] = field(default_factory=set)
    """What they have bought, other than consumables."""

    def taste(self, product: Product) -> float:
        first, second = self.categories
        liking = 1.0 if product.category == first else 0.5 if product.category == second else 0.04
        return liking * (1.0 if product.style == self.style else 0.4)

    def want(self, product: Product, now: int) -> float:
        """Their taste, given what they have: one tent is enough, it needs a groundsheet, and gas runs out."""
        line, want = product.line, self.taste(product)
        if line.noun in self.cart or product.entry.item in self.done_with:
            return 0.0
        if line.goes_with:
            want = (
                2 * max(want, 0.3)
                if line.goes_with in self.bought or line.goes_with in self.cart
                else want / 2
            )
        if line.noun not in self.bought:
            return want
        last, used = self.bought[line.noun][0], self.used_up(line.noun, now)
        if line.consumable:
            return want * min(used, 1.0) ** 2 * (3 if product is last else 1)
        return want * min(0.1 + used, 1.0)

    def used_up(self, noun: str, now: int) -> float:
        """1 when the latest purchase in this line runs out."""
        product, time = self.bought[noun]
        return max(now - time, 0) / (product.line.lasts_days * DAY)

    def affords(self, product: Product) -> float:
        return min(1.0, (self.budget / product.price) ** 0.5)
