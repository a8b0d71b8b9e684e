"""The invented products of the simulated shop."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from ...schemas import Item


class Line(NamedTuple):
    """A kind of product. Its products are alternatives to each other."""

    noun: str
    price: float
    lasts_days: float
    """How long until a buyer wants another."""
    goes_with: str | None = None
    """The line of which this is an accessory."""

    @property
    def consumable(self) -> bool:
        return self.lasts_days <= 21


DURABLE, LASTING = 1000, 60

CATEGORIES = {
    "Kitchen": (
        Line("Espresso Machine", 220, DURABLE),
        Line("Teapot", 28, DURABLE),
        Line("Mug", 9, LASTING),
        Line("Coffee Beans", 8, 7, "Espresso Machine"),
        Line("Loose Tea", 6, 10, "Teapot"),
    ),
    "Garden": (
        Line("Barbecue", 160, DURABLE),
        Line("Bird Feeder", 20, DURABLE),
        Line("Planter", 18, LASTING),
        Line("Grill Tongs", 12, DURABLE, "Barbecue"),
        Line("Bird Seed", 7, 10, "Bird Feeder"),
    ),
    "Clothing": (
        Line("Raincoat", 95, DURABLE),
        Line("Boots", 110, DURABLE),
        Line("Shirt", 32, LASTING),
        Line("Socks", 8, 21),
        Line("Insoles", 10, LASTING, "Boots"),
    ),
    "Outdoors": (
        Line("Tent", 190, DURABLE),
        Line("Camp Stove", 50, DURABLE),
        Line("Flask", 18, LASTING),
        Line("Groundsheet", 22, DURABLE, "Tent"),
        Line("Gas Canister", 6, 14, "Camp Stove"),
    ),
    "Stationery": (
        Line("Fountain Pen", 45, DURABLE),
        Line("Desk Lamp", 60, DURABLE),
        Line("Pencil Case", 11, LASTING),
        Line("Notebook", 7, 14),
        Line("Ink", 6, 14, "Fountain Pen"),
    ),
    "Toys": (
        Line("Train Set", 75, DURABLE),
        Line("Kite", 19, DURABLE),
        Line("Puzzle", 14, LASTING),
        Line("Track Pack", 15, LASTING, "Train Set"),
        Line("Modelling Clay", 5, 14),
    ),
    "Music": (
        Line("Turntable", 240, DURABLE),
        Line("Ukulele", 65, DURABLE),
        Line("Headphones", 90, DURABLE),
        Line("Record Brush", 13, DURABLE, "Turntable"),
        Line("Ukulele Strings", 7, 21, "Ukulele"),
    ),
    "Home": (
        Line("Armchair", 320, DURABLE),
        Line("Rug", 120, DURABLE),
        Line("Vase", 22, LASTING),
        Line("Cushion", 20, LASTING, "Armchair"),
        Line("Candle", 9, 10),
    ),
}
STYLES = ("classic", "modern", "rustic", "playful")
COLOURS = ("blue", "red", "green", "amber", "black", "white", "teal", "plum")
PACKS = ("small", "large", "twin", "gift")
BRANDS = ("Alderwick", "Brindlow", "Corvane", "Dunmarrow", "Elsfold", "Fennimoor")


@dataclass(frozen=True, slots=True)
class Product:
    """A catalog entry, with the truth that a recommender has to discover."""

    entry: Item
    category: str
    line: Line
    style: str
    price: float
    margin: float
    appeal: float
    """How much it draws those who see it. The median is 1."""
    fame: float
    """How easily it is found without a recommendation. The median is 1."""
    return_chance: float
    listed: int | None
    """When it arrived, or None if it was there from the start."""


def invent_product(number: int, random: Random, published: int, is_new: bool) -> Product:
    category = random.choice(list(CATEGORIES))
    line, style, brand = random.choice(CATEGORIES[category]), random.choice(STYLES), random.choice(BRANDS)
    variety = random.choice(PACKS if line.consumable else COLOURS)
    price = round(max(round(line.price * random.lognormvariate(0, 0.3)), 2) - 0.01, 2)
    margin = round(price * random.uniform(*(0.1, 0.35) if line.price > 40 else (0.35, 0.65)), 2)
    entry = Item(
        item=f"sku-{number}",
        title=f"{brand} {line.noun}, {variety}"
        if line.consumable
        else f"{style} {variety} {line.noun}".title(),
        categories=(f"{category} > {line.noun}",),
        tags=(style, variety),
        attributes={"price": price, "margin": margin, "brand": brand, "published": float(published)},
    )
    appeal, fame = random.lognormvariate(0, 0.8), random.lognormvariate(0, 0.7)
    usual = 0.0 if line.consumable else 0.2 if category == "Clothing" else 0.06
    returns = min(usual * random.lognormvariate(0, 0.6), 0.6)
    return Product(
        entry, category, line, style, price, margin, appeal, fame, returns, published if is_new else None
    )
