"""A seeded, simulated shop, whose shoppers react to the lists that they are given.

Each step is one page. The shopper reads the list from the top and clicks at most one item, more
readily the better it suits them. Otherwise they may browse unaided, or go back to an item that they
viewed or have run out of. Repeated views lead to carts, carts to orders, and some orders to returns.
Each new product replaces an old one, and takes a week to become as easy to find unaided.

>>> shop = Shop(seed=1)
>>> page = shop.step(lambda user: ["sku-1", "sku-2"])
>>> page.events[0].kind, page.events[0].items
('impression', ('sku-1', 'sku-2'))
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from ...schemas import CleanEvent, Item, Recommendations
from ...schemas.durations import DAY
from .products import CATEGORIES, STYLES, Product, invent_product
from .shopper import Shopper, Units

START = 1_735_689_600_000  # 2025-01-01
PAGES_A_SESSION = 6
CHECKOUT_CHANCE, ABANDONING_CHANCE = 0.12, 0.04
"""On each page, of a cart that has something in it."""

Shown = Recommendations | Sequence[str]


@dataclass(slots=True)
class Page:
    """What happened in one step."""

    user: str
    events: list[CleanEvent] = field(default_factory=list)
    changes: list[Item] = field(default_factory=list)
    """Products that arrived or were withdrawn, for the recommender's catalog."""
    clicked: str | None = None
    """The item of the list that the shopper clicked."""
    revenue: float = 0.0
    margin: float = 0.0
    """Both are net of returns."""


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
        self.now = self._opened = start
        self._world, self._whim = Random(f"world {seed}"), Random(f"whim {seed}")
        self._page_gap = DAY / pages_a_day
        self._arrival_chance = new_items_a_day / pages_a_day
        self._invented = items
        dates = [max(start - self._world.randrange(7 * DAY, 365 * DAY), 0) for _ in range(items)]
        self._shelf = [invent_product(at + 1, self._world, date, False) for at, date in enumerate(dates)]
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
        self._opened = self._opened + gap if now is None else now
        self.now = max(self.now, self._opened) if now is None else now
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
            self._open(page, self._run_out(shopper) or self._go_back(shopper) or self._browse(shopper), None)
        self._pay_or_leave(page)
        self._send_back(page)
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
        return Shopper(
            f"shopper-{number}",
            categories,
            self._world.choice(STYLES),
            40 * self._world.lognormvariate(0, 0.7),
        )

    def _enter(self) -> Shopper:
        # Squaring makes a few regulars and many rare visitors.
        shopper = self._people[int(self._world.random() ** 2 * len(self._people))]
        shopper.sessions += 1
        return shopper

    def _restock(self) -> list[Item]:
        self._invented += 1
        place = self._world.randrange(len(self._shelf))
        gone = self.products.pop(self._shelf[place].entry.item)
        product = self._shelf[place] = invent_product(self._invented, self._world, self._opened, True)
        self.products[product.entry.item] = product
        return [Item(gone.entry.item, available=False), product.entry]

    def _pick(self, shopper: Shopper, items: Sequence[str]) -> Product | None:
        views = Counter(item for item, _ in shopper.viewed)
        for rank, item in enumerate(items):
            if product := self.products.get(item):
                draw = 0.12 * product.appeal * shopper.want(product, self.now) / (1 + views[item])
                if self._whim.random() < min(draw, 0.9) / (1 + 0.2 * rank):
                    return product
        return None

    def _run_out(self, shopper: Shopper) -> Product | None:
        for noun, (product, _) in shopper.bought.items():
            due = (
                product.line.consumable and noun not in shopper.cart and shopper.used_up(noun, self.now) >= 1
            )
            if due and product.entry.item in self.products and self._whim.random() < 0.3:
                return product
        return None

    def _go_back(self, shopper: Shopper) -> Product | None:
        """Each earlier view pulls the shopper back, and its pull halves in two days."""
        had = {product.entry.item for product, _ in (*shopper.bought.values(), *shopper.cart.values())}
        views = [view for view in shopper.viewed if view[0] in self.products and view[0] not in had]
        pulls = [0.5 ** (max(0, self.now - time) / (2 * DAY)) for _, time in views]
        if self._whim.random() >= 0.5 * sum(pulls) / (1 + sum(pulls)):
            return None
        return self.products[self._whim.choices(views, pulls)[0][0]]

    def _browse(self, shopper: Shopper) -> Product:
        # A page of search results keeps a step's cost the same in a catalog of any size.
        products = self._whim.choices(self._shelf, k=40)
        weights = [
            (shopper.want(one, self.now) + 1e-6) * one.appeal**0.5 * one.fame * self._known(one)
            for one in products
        ]
        return self._whim.choices(products, weights)[0]

    def _known(self, product: Product) -> float:
        return (
            1.0 if product.listed is None else min(1.0, 0.05 + max(0, self.now - product.listed) / (7 * DAY))
        )

    def _open(self, page: Page, product: Product, list_id: str | None) -> None:
        shopper, item = self.shoppers[page.user], product.entry.item
        self._emit(page, "view", item, list=list_id)
        shopper.viewed.append((item, self.now))
        # What they have bought before takes less looking at.
        habit = product.line.consumable and shopper.bought.get(product.line.noun, (None,))[0] is product
        views = sum(seen == item for seen, _ in shopper.viewed) + 3 * habit
        desire = (product.appeal * shopper.want(product, self.now)) ** 0.5
        if self._whim.random() < min(0.6, 0.15 * views * desire) * shopper.affords(product):
            quantity = self._whim.choice((1, 1, 2, 3)) if product.line.consumable else 1
            shopper.cart[product.line.noun] = Units(product, quantity)
            self._emit(page, "cart", item, list=list_id)

    def _pay_or_leave(self, page: Page) -> None:
        """A cart stays open for some pages, and its order is one event."""
        shopper, luck = self.shoppers[page.user], self._whim.random()
        order = [units for units in shopper.cart.values() if units.product.entry.item in self.products]
        if order and luck < CHECKOUT_CHANCE:
            self._settle(page, "purchase", order)
            for units in order:
                shopper.bought[units.product.line.noun] = units.product, self.now
                if not units.product.line.consumable:
                    shopper.done_with.add(units.product.entry.item)
                if self._whim.random() < units.product.return_chance:
                    shopper.returning.append((self.now + round(self._whim.uniform(1, 5) * DAY), units))
        if luck < CHECKOUT_CHANCE + ABANDONING_CHANCE:
            shopper.cart.clear()

    def _send_back(self, page: Page) -> None:
        shopper = self.shoppers[page.user]
        for due, units in [one for one in shopper.returning if one[0] <= self.now]:
            shopper.returning.remove((due, units))
            shopper.bought.pop(units.product.line.noun, None)
            self._settle(page, "return", [units])

    def _settle(self, page: Page, kind: str, order: list[Units]) -> None:
        items = tuple(product.entry.item for product, _ in order)
        quantities = tuple(float(quantity) for _, quantity in order)
        amounts = tuple(round(product.price * quantity, 2) for product, quantity in order)
        value, sign = round(sum(amounts), 2), 1 if kind == "purchase" else -1
        if len(order) == 1:
            self._emit(page, kind, items[0], value=value, quantity=quantities[0])
        else:
            self._emit(page, kind, "", value=value, items=items, amounts=amounts, quantities=quantities)
        page.revenue += sign * value
        page.margin += sign * sum(product.margin * quantity for product, quantity in order)

    def _emit(self, page: Page, kind: str, item: str, **fields: Any) -> None:
        self.now += 1
        session = f"{page.user}/{self.shoppers[page.user].sessions}"
        page.events.append(CleanEvent(page.user, item, kind, self.now, self.now, session=session, **fields))
