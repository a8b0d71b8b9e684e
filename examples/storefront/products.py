"""A simulated shop's products, and some past visits, so that its lists start with something to go on."""

import random
import time
from collections.abc import Iterator
from typing import Any

from clickwise.client import Event

# In each department, what is looked at together. A visit that buys from one shelf often buys from the next.
SHELVES = {
    "Coffee": [
        [("☕", "Stoneware mug", 14), ("☕", "Espresso cups, two", 19), ("🥤", "Travel cup", 22)],
        [("🫘", "House blend beans", 11), ("🍪", "Almond biscuits", 5), ("🍫", "Dark chocolate", 4)],
    ],
    "Garden": [
        [("🪴", "Fig in a pot", 34), ("🌵", "Column cactus", 18), ("🌷", "Tulip bulbs", 9)],
        [("🧤", "Garden gloves", 12), ("🪣", "Zinc bucket", 16), ("✂️", "Pruning shears", 24)],
    ],
    "Camping": [
        [("⛺", "Ridge tent", 149), ("🏕️", "Family tent", 239), ("🎒", "Trail pack", 79)],
        [("🔦", "Pocket torch", 17), ("🧭", "Compass", 13), ("🧦", "Wool socks", 15)],
    ],
    "Studio": [
        [("🎨", "Watercolour set", 29), ("🖍️", "Oil pastels", 16), ("✏️", "Sketching pencils", 10)],
        [("📒", "Sketchbook", 12), ("🖌️", "Sable brush", 14), ("🖼️", "Oak frame", 26)],
    ],
}


def _id(title: str) -> str:
    return title.lower().replace(",", "").replace(" ", "-")


SYMBOLS = {_id(title): symbol for both in SHELVES.values() for shelf in both for symbol, title, _ in shelf}
PRODUCTS: dict[str, dict[str, Any]] = {
    _id(title): {
        "item": _id(title),
        "title": title,
        "price": price,
        "currency": "EUR",
        "categories": [department],
        "url": f"/products/{_id(title)}",
        "image": f"/pictures/{_id(title)}",
    }
    for department, both in SHELVES.items()
    for shelf in both
    for _, title, price in shelf
}


def past_visits(count: int = 600) -> Iterator[Event]:
    chance, start = random.Random(1), time.time() - 60 * count
    for visit in range(count):
        first, second = (
            [_id(title) for _, title, _ in shelf] for shelf in chance.choice([*SHELVES.values()])
        )
        compared = chance.sample(first, chance.randint(2, 3))
        steps = [(item, "view") for item in compared]
        if chance.random() < 0.5:
            order = [compared[-1], *chance.sample(second, 2)]
            steps += [(item, kind) for kind in ("cart", "purchase") for item in order]
        for step, (item, kind) in enumerate(steps):
            yield Event(f"simulated-{visit}", item, kind, start + 60 * visit + step, id=step)
