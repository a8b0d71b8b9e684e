"""The link features, which are summed in vectors, against a literal walk."""

from collections import defaultdict

import numpy as np
import pytest

from clickwise.models.kernels.bits import squash
from clickwise.models.online.features import column, columns_of
from support.embedded import Site


def literal_links(items, sources, weights):
    """Of short rows, which are walked to their ends."""

    def row(slot):
        place = items.places[slot]
        return items.neighbours[place["first_neighbour"] :][: place["neighbours"]].tolist()

    linked, followed = items.places["linked"] + 2, items.places["followed"] + 2
    sums = defaultdict(lambda: np.zeros(len(columns_of("links"))))
    for source, (last, recent, every) in zip(sources, weights, strict=True):
        for at, (slot, follows, together, _) in enumerate(row(source)):
            next_share, share = 300 * follows / followed[source], 300 * together / linked[source]
            sums[slot][:4] += last * next_share, last * share * 2 / 3, recent * share, every * share
            sums[slot][4:8] += 16 * every, recent * next_share, 4 * recent * together, 100 * recent / (at + 3)
    for through, _, first, _ in row(sources[0])[:12]:
        for slot, _, second, _ in row(through)[:24]:
            sums[slot][8] += 600 * first / linked[sources[0]] * second / linked[through]
    return sums


def test_link_features_equal_a_literal_walk():
    site = Site(lists={"purpose": "next"}).learn_tastes()
    site.feed([site.event("ann", item) for item in ("a1", "b2", "a5", "b0")])
    names = tuple(f"{taste}{number}" for taste in "abc" for number in range(15))
    site.entries("ann", candidates=names)
    model, work = site.engine.core.model, site.engine.core.runner.work
    expected = literal_links(model.items, work["sources"][:4], work["source_weights"][:4])
    found = work["x"][: len(names), columns_of("links")]
    assert found.any(axis=0).all()
    for slot, features in zip(model.find(names).tolist(), found, strict=True):
        assert features == pytest.approx([squash(value) for value in expected[slot]], abs=1e-4)


def test_own_items_are_candidates_as_far_as_users_return():
    def own_candidates(returning):
        site = Site(lists={"purpose": "next"})
        for turn in range(40):
            visits = [(f"u{n}", (n + (turn % 3 if returning else turn)) % 500) for n in range(0, 500, 5)]
            site.feed(site.event(user, f"i{item}") for user, item in visits)
        site.engine.feed([site.event("ann", f"own{n}") for n in range(80)])
        return int(
            np.count_nonzero(site.engine.core.runner.work["x"][:80, column("seen")][: candidates(site)])
        )

    def candidates(site):
        return site.engine.core.runner.work["candidate_count"]

    assert own_candidates(returning=True) == 60
    assert own_candidates(returning=False) <= 10
