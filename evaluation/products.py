"""The invented products of the simulated shop."""

from dataclasses import dataclass
from random import Random

from ..schemas import Item

# Each category's typical price, and what it sells.
CATEGORIES = {
    "kitchen": (18, ("mug", "teapot", "skillet", "bowl", "whisk", "jar")),
    "garden": (24, ("planter", "trowel", "lantern", "hammock", "watering can", "bird house")),
    "clothing": (45, ("scarf", "jacket", "cap", "sweater", "raincoat", "shirt")),
    "outdoors": (60, ("tent", "backpack", "flask", "compass", "camp stove", "sleeping bag")),
    "stationery": (9, ("notebook", "pen", "planner", "sketchbook", "pencil case", "ink set")),
    "toys": (20, ("kite", "puzzle", "train set", "robot", "yo-yo", "teddy bear")),
    "music": (80, ("ukulele", "headphones", "metronome", "speaker", "harmonica", "turntable")),
    "home": (35, ("lamp", "cushion", "rug", "clock", "vase", "mirror")),
}
STYLES = ("classic", "modern", "rustic", "playful")
COLOURS = ("blue", "red", "green", "amber", "black", "white", "teal", "plum")


@dataclass(frozen=True, slots=True)
class Product:
    """A catalog entry, with the truth that a recommender has to discover."""

    entry: Item
    category: str
    style: str
    appeal: float
    """How much it draws those who see it. The median is 1."""
    fame: float
    """How easily it is found without a recommendation. The median is 1."""
    listed: int | None
    """When it arrived, or None if it was there from the start."""


def invent_product(number: int, random: Random, listed: int | None = None) -> Product:
    category = random.choice(list(CATEGORIES))
    price, nouns = CATEGORIES[category]
    style, colour = random.choice(STYLES), random.choice(COLOURS)
    entry = Item(
        item=f"sku-{number}",
        title=f"{style.capitalize()} {colour} {random.choice(nouns)}",
        categories=(category,),
        tags=(style, colour),
        attributes={"price": round(price * random.lognormvariate(0, 0.4), 2)},
    )
    return Product(
        entry, category, style, random.lognormvariate(0, 0.8), random.lognormvariate(0, 0.7), listed
    )
