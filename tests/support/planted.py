"""A log with one right answer: each user keeps to one of a few groups of items."""

import numpy as np

from clickwise.models import Interactions
from clickwise.schemas import Item

DAY = 86_400_000
GROUPS = ("tea", "shoes", "books", "tools")
GROUP_SIZE = 12


def group_of(name):
    return name.partition("-")[0]


def planted_rows(seed=0, groups=GROUPS, users=range(60), first_day=0):
    """(user, item, time) in time order. A user visits half of their group, over ten days."""
    generator = np.random.default_rng(seed)
    rows = [
        (f"{group}-fan-{user}", f"{group}-{item}", int((first_day + 10 * generator.random()) * DAY))
        for group in groups
        for user in users
        for item in generator.permutation(GROUP_SIZE)[: GROUP_SIZE // 2]
        for _ in range(generator.integers(1, 4))
    ]
    return sorted(rows, key=lambda row: row[2])


def planted(**options):
    return Interactions.from_columns(*zip(*planted_rows(**options), strict=True))


def planted_catalog(size=GROUP_SIZE):
    return [
        Item(f"{group}-{item}", title=f"{group.title()} number {item}", categories=(group,))
        for group in GROUPS
        for item in range(size)
    ]
