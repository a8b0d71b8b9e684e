"""What the demo shows: the click rate, and one shopper's list as it changes."""

import time
from collections import deque

from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from ..evaluation.shop import Page, Shop
from ..schemas import Recommendations
from .tables import printable

WINDOW = 400
BARS = "▁▂▃▄▅▆▇█"
FOLLOWED = "shopper-1"


class Screen:
    """Redraws on a terminal. Elsewhere it prints lines, further apart the longer it runs."""

    def __init__(self, shop: Shop) -> None:
        self._shop, self._console = shop, Console(highlight=False, markup=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._started, self._due = time.monotonic(), 0.0
        self.pages = 0
        self._first: list[bool] = []
        self._latest: deque[bool] = deque(maxlen=WINDOW)
        self._rates: deque[float] = deque(maxlen=60)
        self._list: Recommendations | None = None
        self._drawn: set[str] = set()
        self._last_act = "nothing yet"

    def add(self, shown: Recommendations, page: Page) -> None:
        self.pages += 1
        self._latest.append(bool(page.clicked))
        if self.pages <= WINDOW // 2:
            self._first.append(bool(page.clicked))
        if page.user == FOLLOWED:
            self._list = shown
            if page.events and (event := page.events[-1]).item:
                self._last_act = f"{event.kind} of {self._title(event.item)}"
        if (elapsed := time.monotonic() - self._started) >= self._due and self.pages >= 20:
            self._due = elapsed + (0.5 if self._console.is_terminal else min(60, 1 + elapsed // 10))
            self._draw(elapsed)

    def close(self) -> None:
        self._live.stop()
        if self.pages:
            first, latest = (
                f"{sum(clicks) / len(clicks):.0%} of the {which} {len(clicks)}"
                for which, clicks in (("first", self._first), ("last", self._latest))
            )
            print(f"{self.pages:,} simulated pages. Lists were clicked on {first}, and {latest}.")

    def _draw(self, elapsed: float) -> None:
        self._rates.append(rate := sum(self._latest) / len(self._latest))
        status = f"{elapsed:3.0f} s  {self.pages:,} pages  click rate {rate:.0%}"
        entries = self._list.items if self._list else []
        if not self._console.is_terminal:
            titles = ", ".join(self._title(entry.item) for entry in entries[:3])
            print(f"{status}  {FOLLOWED}: {titles or 'not here yet'}", flush=True)
            return
        table = Table("", "Item", "Reason", "Because of", box=None, header_style="dim")
        shopper = self._shop.shoppers[FOLLOWED]
        for entry in entries:
            product = self._shop.products.get(entry.item)
            category = product.category if product else ""
            cells = self._title(entry.item), entry.reason, self._title(entry.because or "")
            mark = Text("   " if entry.item in self._drawn else "new", "yellow")
            style = "green" if category in shopper.categories else None
            table.add_row(mark, *(Text(cell, no_wrap=True) for cell in cells), style=style)
        self._drawn = {entry.item for entry in entries}
        top = max(self._rates) or 1
        bars = "".join(BARS[round(one / top * (len(BARS) - 1))] for one in self._rates)
        likes = f"{FOLLOWED} likes {shopper.style} things in {' and '.join(shopper.categories)}"
        panel = Panel(table, title=Text(likes), subtitle=Text(f"Last: {self._last_act}"), width=88)
        self._live.start()
        self._live.update(Group(Text(status, "bold"), Text(bars, "cyan"), panel), refresh=True)

    def _title(self, item: str) -> str:
        product = self._shop.products.get(item)
        return product.entry.title if product else printable(item)
