import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.schemas import Item, Query, Rulebook, load_settings
from clickwise.schemas.errors import ConflictError, WrongCallError
from clickwise.streams.items.stage import ItemStage
from clickwise.streams.rules import versions
from clickwise.streams.state.rule_record import version_in
from support.embedded import DAY, Site, settings_of


def held(site):
    return {user: [entry.item for entry in made.items] for user, made in site.held.items() if made}


def test_a_change_holds_at_once_and_a_stale_one_changes_nothing():
    site = Site(lists={"n": 4}).learn_tastes(users=40)
    assert (site.engine.rules().version, site.engine.rules().lists.n) == (1, 4)
    assert site.put(lists={"n": 2}, placements={"cart": {"n": 3}}).version == 2
    assert (len(site.items("a-0")), len(site.items("a-0", placement="cart"))) == (2, 3)
    with pytest.raises(ConflictError, match="at version 2, not 1"):
        site.engine.put_rules(Rulebook(1))
    assert site.engine.rules().lists.n == 2


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"placements": {"cart": {"filters": ["price"]}}}, "placements.cart: The filter 'price'"),
        ({"lists": {"boosts": [{"filter": "<", "by": 2, "start": "2999-01-01"}]}}, "lists: The filter '<'"),
        ({"lists": {"pins": [{"item": "a", "context": "phones"}]}}, "lists: The filter 'phones'"),
        ({"variants": {"b": {"exclude_kinds": ["wish"]}}}, "variants.b: exclude_kinds names 'wish'"),
        ({"variants": {"b": {"hold_out": True}}}, "must not be a hold-out"),
        ({"lists": {"deny": [str(hash((n, 1))) for n in range(60_000)]}}, "the limit is 400000"),
    ],
)
def test_rules_are_checked_whole(rules, cause):
    site = Site()
    with pytest.raises(WrongCallError, match=cause):
        site.put(**rules)
    assert site.engine.rules() == Rulebook(1)
    with pytest.raises(WrongCallError, match=cause):
        Site(**rules)


def test_a_start_keeps_what_was_put_unless_the_settings_have_changed(tmp_path):
    def start(**tree):
        return Site(state=str(tmp_path), **tree)

    site = start(lists={"n": 4}, placements={"a": {}, "b": {}})
    site.put(lists={"n": 5})
    site.engine.close()
    site = start(lists={"n": 4}, placements={"b": {}, "a": {}}, seed=3)
    assert (site.engine.rules().version, site.engine.rules().lists.n) == (2, 5)
    site.engine.close()
    site = start(lists={"n": 6})
    history = [(one["version"], one["source"], one["lists"]) for one in site.queries.rules.history()]
    assert history == [(3, "settings", {"n": 6}), (2, "put", {"n": 5}), (1, "settings", {"n": 4})]
    assert site.engine.put_rules(site.queries.rules.as_of(2, 3)).lists.n == 5
    site.engine.close()


def test_stored_rules_outlive_a_kind_that_they_name(tmp_path):
    site = Site(state=str(tmp_path), input={"kinds": {"wish": {"acts_as": "like"}}})
    site.put(lists={"exclude_kinds": ["wish"]})
    site.engine.close()
    site = Site(state=str(tmp_path))
    site.feed([site.event("ann", "mug")])
    assert site.items("bob") == ["mug"]
    site.engine.close()


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(0, 4), max_size=4), max_size=5))
def test_of_the_changes_to_one_version_the_first_wins_however_they_are_batched(batches):
    stored = dict(versions.fold_changes({}, [versions.from_settings(settings_of(), 0)])[:1])
    winners = []
    for batch in batches:
        changes = [versions.change_to(Rulebook(version), "put", 0) for version in batch]
        stored |= versions.fold_changes(stored, changes)
        for change in changes:
            winners += [change.token] * (change.replaces == len(winners) + 1)
    assert version_in(stored).number == len(winners) + 1
    assert [version_in(stored, number + 2).token for number in range(len(winners))] == winners


def test_the_history_is_bounded_and_paged():
    site = Site()
    for n in range(1, 105):
        site.put(lists={"n": n})
    assert [one["version"] for one in site.queries.rules.history()] == list(range(105, 85, -1))
    assert [one["version"] for one in site.queries.rules.history(before=9)] == [8, 7, 6]
    with pytest.raises(WrongCallError, match="no version 5"):
        site.queries.rules.as_of(5, 105)


def test_published_lists_follow_a_change_and_only_one_that_bears_on_them():
    site = Site().learn_tastes(users=80)
    site.wait(2000)
    before, holders = len(site.published), {user for user, items in held(site).items() if "a0" in items}
    site.put(placements={"cart": {"n": 1}})
    site.wait(2000)
    assert len(site.published) == before and 0 < len(holders) < 80
    site.put(lists={"deny": ["a0"]})
    site.wait(2000)
    assert {user for user, _ in site.published[before:]} == holders
    assert not any("a0" in items for items in held(site).values())
    site.put(lists={"n": 3, "pins": ["d9"], "purpose": "next"})
    site.wait(2000)
    assert {(len(items), items[0]) for items in held(site).values()} == {(3, "d9")}


def test_a_sweep_that_a_crash_cuts_short_is_finished_even_after_a_rollback(tmp_path):
    tree = {"state": str(tmp_path), "retention": {"sweep_per_second": 1100}}
    site = Site(**tree).learn_tastes(users=80)
    site.wait(3000)
    site.put(lists={"n": 3})
    site.wait(250, ticks=1)
    assert {len(items) for items in held(site).values()} == {3, 10}
    site.put()
    site.engine.close()
    again = Site(**tree)
    again.now, again.held = site.now, site.held
    again.wait(3000, ticks=12)
    assert {len(items) for items in held(again).values()} == {10}
    again.engine.close()
    last = Site(**tree)
    last.now = again.now
    last.wait(3000, ticks=12)
    assert not last.published
    last.engine.close()


def test_a_preview_is_the_list_that_the_rules_would_give():
    site = Site().learn_tastes(users=40)
    tree = {"lists": {"deny": ["a0"], "pins": [{"item": "new", "position": 2}]}}
    draft = msgspec.convert({"version": 1, **tree}, Rulebook)
    before = site.items("a-0")
    preview = msgspec.json.decode(site.queries.preview(draft, "a-0", Query(), site.now))
    assert site.items("a-0") == before and site.engine.rules().version == 1
    site.put(**tree)
    assert [entry["item"] for entry in preview["items"]] == site.items("a-0") != before


def test_pins_take_their_positions():
    pins = [{"item": "d9", "position": 4}, "c9", {"item": "b9", "position": 1}, {"item": "d8", "position": 7}]
    site = Site(lists={"pins": [*pins, {"item": "a9", "position": 3}], "deny": ["a9"]}).learn_tastes(users=80)
    pinned = {at + 1: entry.item for at, entry in enumerate(site.entries("a-0")) if entry.reason == "pinned"}
    assert pinned == {1: "b9", 2: "c9", 4: "d9", 7: "d8"}
    assert "d8" not in site.items("a-0", n=5)


def test_a_pin_with_a_condition_holds_only_beside_such_an_item():
    site = Site(lists={"pins": [{"item": "d9", "context": "category=phones"}]}).learn_tastes(users=80)
    site.list(Item("a1", categories=("phones",)), Item("a2", categories=("cases",)))
    contexts = ((), ("a2",), ("a1",), ("a2", "a1"))
    assert [site.items("a-0", context=one)[0] == "d9" for one in contexts] == [False, False, True, True]


def test_dated_pins_and_boosts_start_and_end_by_themselves(tmp_path):
    # The site's clock starts at 22:13 UTC on 14 November 2023.
    (config := tmp_path / "rules.toml").write_text(
        '[lists]\npins = [{ item = "d9", start = 2023-11-16, end = 2023-11-16 }]\n'
        'boosts = [{ filter = "item=a0", by = 1e-9, start = 2023-11-17T06:00:00+01:00, end = "2023-11-18" }]'
    )
    site = Site(lists=msgspec.to_builtins(load_settings(config).lists), refresh={"active_hours": 0.1})
    site.learn_tastes(users=80).list(Item("a0"))
    seen = []
    for _ in range(5):
        site.wait(DAY)
        site.wait(2000)
        asked, published = site.items("b-1")[0], {items[0] for items in held(site).values()}
        seen.append((asked == "d9", published == {"d9"}, any("a0" in one for one in held(site).values())))
    assert seen == [
        (False, False, True),
        (True, True, True),
        *[(False, False, False)] * 2,
        (False, False, True),
    ]


def test_a_replay_meets_a_date_at_its_own_time():
    site = Site(lists={"pins": [{"item": "d9", "start": "2023-11-16"}]}).learn_tastes(users=40)
    start, before = 1_700_092_800_000, len(site.published)
    site.engine.replay([[site.event("a-0", kind="request", time=t, arrival=t) for t in (start - 1, start)]])
    assert [made.items[0].item == "d9" for _, made in site.published[before:]] == [False, True]


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        ({"start": "Friday"}, "'Friday' is not a date"),
        ({"start": "2027-02-02", "end": "2027-02-01"}, "before end"),
    ],
)
def test_wrong_dates_are_refused(dates, cause):
    with pytest.raises(msgspec.ValidationError, match=rf"{cause}.*lists.pins\[0\]"):
        settings_of(lists={"pins": [{"item": "a", **dates}]})


def test_boosts_of_the_base_the_variant_and_the_placement_multiply():
    def boost(by):
        return {"boosts": [{"filter": "item=a3", "by": by}], "exploration": 0}

    site = Site(lists=boost(2), variants={"only": boost(3)}, placements={"home": boost(0.25)})
    site.learn_tastes(users=80).list(Item("a3"))

    def odds(**query):
        scores = {
            one.item: one.score
            for one in site.entries("a-0", purpose="next", candidates=("a3", "a4"), **query)
        }
        return scores["a3"] / scores["a4"]

    boosted = odds(), odds(placement="home")
    site.put()
    assert boosted == pytest.approx((6 * odds(), 1.5 * odds()), rel=0.02)


def test_the_fallback_list_follows_a_date_on_a_silent_site():
    site = Site(lists={"pins": [{"item": "d9", "start": "2023-11-16"}]}).learn_tastes(users=40)
    stage = ItemStage(site.engine.core, 0, site.engine.core.runner.answer)
    lists = [dict(stage.fold(now).fallback)[b"all"] for now in (site.now, site.now + 2 * DAY)]
    assert [b'"pinned"' in one for one in lists] == [False, True]
