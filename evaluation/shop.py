"""A seeded, simulated shop, whose shoppers react to the lists that they are given.

Each step is one page. The shopper reads the list from the top and clicks at most one item, more
readily the better it suits them. Otherwise they may browse unaided, or go back to an item that they
viewed. Repeated views lead to carts and purchases. Each new product replaces an old one, and takes a
week to become as easy to find unaided.

>>> shop = Shop(seed=1)
>>> page = shop.step(lambda user: ["sku-1", "sku-2"])
>>> page.events[0].kind, page.events[0].items
('impression', ('sku-1', 'sku-2'))
"""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from ..schemas import CleanEvent, Item, Recommendations
from ..schemas.durations import DAY
from .products import CATEGORIES, STYLES, Product, invent_product

START = 1_735_689_600_000  # 2025-01-01
PAGES_A_SESSION = 6
REMEMBERED_VIEWS = 40

Shown = Recommendations | Sequence[str]


@dataclass(slots=True)
class Shopper:
    user: str
    categories: tuple[str, ...]
    """The favourite, then the second."""
    style: str
    sessions: int = 0
    viewed: deque[tuple[str, int]] = field(default_factory=lambda: deque(maxlen=REMEMBERED_VIEWS))
    bought: deque[str] = field(default_factory=lambda: deque(maxlen=REMEMBERED_VIEWS))

    def taste(self, product: Product) -> float:
        first, second = self.categories
        liking = 1.0 if product.category == first else 0.5 if product.category == second else 0.04
        return liking * (1.0 if product.style == self.style else 0.4)


@dataclass(slots=True)
class Page:
    """What happened in one step."""

    user: str
    events: list[CleanEvent] = field(default_factory=list)
    changes: list[Item] = field(default_factory=list)
    """Products that arrived or were withdrawn, for the recommender's catalog."""
    clicked: str | None = None
    """The item of the list that the shopper clicked."""


class Shop:
    """Who comes when, and which products arrive, depend on the seed alone and never on the lists."""

    def __init__(
        self,
        seed: int = 0,
        *,
        items: int = 240,
        shoppers: int = 300,
        pages_a_day: float = 2000,
        new_items_a_day: float = 8,
        start: int = START,
    ) -> None:
        self.now = start
        self._world, self._whim = Random(f"world {seed}"), Random(f"whim {seed}")
        self._page_gap = DAY / pages_a_day
        self._arrival_chance = new_items_a_day / pages_a_day
        self._invented = items
        stock = (invent_product(number + 1, self._world) for number in range(items))
        self._shelf = list(stock)
        self.products = {product.entry.item: product for product in self._shelf}
        self._people = [self._invent_shopper(number + 1) for number in range(shoppers)]
        self.shoppers = {shopper.user: shopper for shopper in self._people}
        # As many at once as make each turn a page about once a minute.
        self._present = [self._enter() for _ in range(min(shoppers, max(1, round(60_000 / self._page_gap))))]

    @property
    def catalog(self) -> list[Item]:
        return [product.entry for product in self.products.values()]

    def step(self, recommend: Callable[[str], Shown], now: int | None = None) -> Page:
        """Show the next shopper `recommend(user)`. Without `now`, the shop keeps its own clock."""
        return self.show(user := self.next_user(now), recommend(user))

    def next_user(self, now: int | None = None) -> str:
        """Move the clock on, and say who opens the next page. Follow it with `show`."""
        gap = round(self._world.expovariate(1 / self._page_gap))
        self.now = self.now + gap if now is None else now
        place = self._world.randrange(len(self._present))
        if self._world.random() < 1 / PAGES_A_SESSION:
            self._present[place] = self._enter()
        return self._present[place].user

    def show(self, user: str, shown: Shown) -> Page:
        """The user's reaction to a list, which may be empty."""
        shopper, page = self.shoppers[user], Page(user)
        # Each page has its own luck, so that one different list does not change that of all later pages.
        self._whim.seed(self._world.getrandbits(64))
        if isinstance(shown, Recommendations):
            items, list_id = tuple(entry.item for entry in shown.items), shown.list
        else:
            items, list_id = tuple(shown), None
        if items:
            self._emit(page, "impression", "", items=items, list=list_id)
        if product := self._pick(shopper, items):
            page.clicked = product.entry.item
            self._emit(page, "click", page.clicked, list=list_id)
            self._open(page, product, list_id)
        elif self._whim.random() < 0.5:
            self._open(page, self._go_back(shopper) or self._browse(shopper), None)
        if self._world.random() < self._arrival_chance:
            page.changes = self._restock()
        return page

    def log(self, days: float) -> tuple[list[CleanEvent], list[Item]]:
        """Run with no recommender. Returns the events in time order, and every product ever listed."""
        events, catalog, end = [], self.catalog, self.now + days * DAY
        while self.now < end:
            page = self.step(lambda user: ())
            events += page.events
            catalog += [entry for entry in page.changes if entry.available]
        return events, catalog

    def _invent_shopper(self, number: int) -> Shopper:
        categories = tuple(self._world.sample(list(CATEGORIES), 2))
        return Shopper(f"shopper-{number}", categories, self._world.choice(STYLES))

    def _enter(self) -> Shopper:
        # Squaring makes a few regulars and many rare visitors.
        shopper = self._people[int(self._world.random() ** 2 * len(self._people))]
        shopper.sessions += 1
        return shopper

    def _restock(self) -> list[Item]:
        self._invented += 1
        place = self._world.randrange(len(self._shelf))
        gone = self.products.pop(self._shelf[place].entry.item)
        product = self._shelf[place] = invent_product(self._invented, self._world, self.now)
        self.products[product.entry.item] = product
        return [Item(gone.entry.item, available=False), product.entry]

    def _pick(self, shopper: Shopper, items: Sequence[str]) -> Product | None:
        views = Counter(item for item, _ in shopper.viewed)
        for rank, item in enumerate(items):
            if (product := self.products.get(item)) and item not in shopper.bought:
                draw = 0.12 * product.appeal * shopper.taste(product) / (1 + views[item])
                if self._whim.random() < min(draw, 0.9) / (1 + 0.2 * rank):
                    return product
        return None

    def _go_back(self, shopper: Shopper) -> Product | None:
        """Each earlier view pulls the shopper back, and its pull halves in two days."""
        views = [
            view for view in shopper.viewed if view[0] in self.products and view[0] not in shopper.bought
        ]
        pulls = [0.5 ** (max(0, self.now - time) / (2 * DAY)) for _, time in views]
        if self._whim.random() >= 0.5 * sum(pulls) / (1 + sum(pulls)):
            return None
        return self.products[self._whim.choices(views, pulls)[0][0]]

    def _browse(self, shopper: Shopper) -> Product:
        # A page of search results keeps a step's cost the same in a catalog of any size.
        products = self._whim.choices(self._shelf, k=40)
        weights = [shopper.taste(one) * one.appeal**0.5 * one.fame * self._known(one) for one in products]
        return self._whim.choices(products, weights)[0]

    def _known(self, product: Product) -> float:
        return (
            1.0 if product.listed is None else min(1.0, 0.05 + max(0, self.now - product.listed) / (7 * DAY))
        )

    def _open(self, page: Page, product: Product, list_id: str | None) -> None:
        shopper, item = self.shoppers[page.user], product.entry.item
        self._emit(page, "view", item, list=list_id)
        shopper.viewed.append((item, self.now))
        views = sum(seen == item for seen, _ in shopper.viewed)
        if self._whim.random() < min(0.6, 0.12 * views * (product.appeal * shopper.taste(product)) ** 0.5):
            self._emit(page, "cart", item, list=list_id)
            if self._whim.random() < 0.6:
                self._emit(page, "purchase", item, list=list_id, value=product.entry.attributes["price"])
                shopper.bought.append(item)

    def _emit(self, page: Page, kind: str, item: str, **fields: Any) -> None:
        self.now += 1
        session = f"{page.user}/{self.shoppers[page.user].sessions}"
        page.events.append(CleanEvent(page.user, item, kind, self.now, self.now, session=session, **fields))
