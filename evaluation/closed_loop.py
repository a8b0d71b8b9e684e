"""The engine serving the simulated shop, on the shop's clock."""

from ..schemas import Settings
from ..streams.embedded import Engine
from .shop import Page, Shop


def closed_loop(shop: Shop, settings: Settings, pages: int) -> list[Page]:
    """Show `pages` lists, each made for its page, and let the engine learn from the reactions."""
    shown = []
    with Engine(settings, only_requested=True) as engine:
        engine.list_items(shop.catalog, shop.now)
        for _ in range(pages):
            shown.append(page := shop.step(lambda user: engine.recommend(user, now_ms=shop.now)))
            engine.feed(page.events)
            if page.changes:
                engine.list_items(page.changes, shop.now)
    return shown
