"""The two-step walk over neighbours against a literal sum, and the factors serving alone."""

import random

import numpy as np
import pytest

from clickwise.models.kernels.bits import squash
from clickwise.models.online.features import SCALES, column
from clickwise.streams.ranking.candidates.neighbours import HEADS, SHRINK
from support.embedded import HOUR, Site


def test_a_candidate_has_its_links_from_the_far_end_of_long_rows_too():
    site, rng = Site(), random.Random(0)
    for user in range(300):
        site.now += 3 * HOUR
        site.feed(
            site.event(f"u{user}", item) for item in ["hub", *(f"i{n}" for n in rng.sample(range(500), 8))]
        )
    context, candidates = ("hub", "i1", "i2"), tuple(f"i{n}" for n in range(10, 200))
    site.items("stranger", context=context, candidates=candidates)
    model, work = site.engine.core.model, site.engine.core.runner.work
    literal = np.zeros(model.slot_count)
    for place in model.items.places[model.find(context)]:
        row = model.items.neighbours[place["first_neighbour"] :][: place["neighbours"]]
        literal[row["slot"]] += row["together"] / (place["linked"] + SHRINK) / len(context)
    assert model.items.places[model.find(["hub"])[0]]["neighbours"] > 2 * max(HEADS)
    slots, with_all = model.find(candidates), column("with_all")
    wanted = [squash(SCALES[with_all] * value) for value in literal[slots[slots > 0]]]
    assert work["x"][: work["candidate_count"], with_all] == pytest.approx(wanted, abs=1e-4)
    assert not work["flags"].any()


@pytest.mark.parametrize("returning", [False, True])
def test_the_factors_alone_offer_a_users_own_items_only_where_people_come_back_to_them(returning):
    site, rng = Site(model="mf", lists={"purpose": "next"}), random.Random(0)
    visits = {f"u{n}": [f"{'ab'[n % 2]}{item}" for item in rng.sample(range(30), 12)] for n in range(300)}
    for step in range(12):
        site.now += HOUR
        site.feed(site.event(user, items[step % 3 if returning else step]) for user, items in visits.items())
    own = sum(len({*site.items(user)} & {*items[: 3 if returning else 12]}) for user, items in visits.items())
    assert own > 100 if returning else own == 0
