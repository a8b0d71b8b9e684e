import random

import pytest

from clickwise.evaluation.closed_loop import closed_loop
from clickwise.evaluation.shop import Shop
from clickwise.schemas import Item, Settings
from support.embedded import Site


def clicks(seed, exploration):
    """Old items are clicked at 3%. A third of the new ones are at 15%, the rest at 1%, and all look alike."""
    site, rng, total = Site(lists={"exploration": exploration}), random.Random(seed), 0
    rates = {f"old-{n}": 0.03 for n in range(40)}
    site.feed(site.event(f"first-{n}", f"old-{n % 40}") for n in range(600))
    for page in range(4000):
        if page % 100 == 0:
            rates[f"new-{page}"] = 0.01 if page % 300 else 0.15
            site.list(Item(f"new-{page}"))
        if page % 3 == 0:
            site.do(user := f"u{page}", f"old-{rng.randrange(40)}")
        items = site.items(user)
        clicked = [site.event(user, item, "click") for item in items if rng.random() < rates[item]]
        site.engine.feed(
            [site.event(user, kind="impression", items=tuple(items), time=site.now - 20_000), *clicked]
        )
        total += len(clicked)
    return total


@pytest.mark.slow
def test_exploration_earns_more_clicks_when_new_items_keep_arriving():
    exploring, greedy = (sum(clicks(seed, share) for seed in range(2)) for share in (None, 0))
    assert exploring > 1.5 * greedy


def test_the_loop_repeats_itself():
    first, second = ([page.clicked for page in closed_loop(Shop(0), Settings(), 300)] for _ in range(2))
    assert first == second and any(first)
