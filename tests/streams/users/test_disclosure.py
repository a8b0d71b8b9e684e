import msgspec

from clickwise.schemas import CleanEvent, Settings
from clickwise.streams.embedded import Engine

NOW = 1_767_225_600_000


def test_an_access_request_shows_all_that_is_held_until_it_is_erased():
    def event(user, item, kind, **more):
        return CleanEvent(user, item, kind, NOW, NOW, **more)

    with Engine(Settings()) as engine:
        engine.feed([event("bob", f"i{number}", "view") for number in range(20)])
        engine.fold()
        engine.feed([event("cookie", "i1", "view", id="e-1"), event("ann", "i2", "purchase")])
        engine.feed([event("ann", "i3", "impression"), event("ann", "", "identify", previous="cookie")])
        held = msgspec.json.decode(msgspec.json.encode(engine.queries.disclose("ann")))
        assert held["linked_ids"] == ["cookie"] and held["profile"]["events"] == 2
        assert {row["item"]: row["kinds"] for row in held["history"]} == {"i1": ["view"], "i2": ["purchase"]}
        assert ("i3", "impression", NOW) in [(r["item"], r["kind"], r["time"]) for r in held["recent_events"]]
        assert len(held["event_id_hashes"]) == 1 and len(held["published"]) == 10
        assert "bob" not in str(held)
        assert engine.queries.disclose("cookie") == {"user": "cookie", "merged_into": "ann"}
        assert engine.queries.disclose("nobody") is None
        engine.feed([event("ann", "", "forget")])
        assert engine.queries.disclose("ann").keys() == {"user", "forgotten"}
