"""State that release 0.1.0 wrote opens whole.

`format_1.msgpack.gz` holds the rows of its embedded store for a simulated site, unfolded facts and ranker
weights among them, and the answers that it gave after opening them.
"""

import gzip
from pathlib import Path

import msgspec
import pytest

from clickwise.streams.state.rocks import StateFolder
from support.embedded import Site, settings_of

RELEASED = msgspec.msgpack.decode(
    gzip.decompress(Path(__file__).with_name("format_1.msgpack.gz").read_bytes())
)


def as_stored(view):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(view))


def opened(folder):
    site = Site(state=str(folder), **RELEASED["settings"])
    site.now = RELEASED["now"]
    return site


@pytest.fixture
def folder(tmp_path):
    state = StateFolder(tmp_path, settings_of())
    state.open("embedded").write(RELEASED["rows"])
    state.close()
    return tmp_path


def test_counts_histories_and_scores_are_those_of_the_release(folder):
    for _ in ("with rows of format 1 alone", "with the rows that the first fold rewrote"):
        site = opened(folder)
        with site.engine:
            for item, view in RELEASED["items"].items():
                assert as_stored(site.queries.item(item)) == view
            for user, scores in RELEASED["scores"].items():
                assert as_stored(site.queries.user(user)) == RELEASED["users"][user]
                entries = site.entries(user, candidates=tuple(RELEASED["items"]))
                assert {entry.item: entry.score for entry in entries} == pytest.approx(scores, abs=2e-4)


def test_a_migrated_model_goes_on_learning(folder):
    site = opened(folder)
    with site.engine:
        site.learn_tastes("abc", 8, 300, seed=1)
        site.feed([site.event("late", "c1"), site.event("late", "c2")])
        assert site.queries.item("a0")["counts"]["view"] > RELEASED["items"]["a0"]["counts"]["view"]
        assert all(item.startswith("c") for item in site.items("late", n=4))
