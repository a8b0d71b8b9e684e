"""A long user record is stored as a base and a patch."""

import pytest

from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.kafka.relocation.placement import user_row_partitions
from clickwise.streams.state.user_rows import BASE, PATCH, read_whole
from support.embedded import DAY, Site


def with_history(site, user="ann", items=300):
    site.feed(site.event(user, f"{user}-{number}") for number in range(items))
    return site


@pytest.fixture
def site(tmp_path):
    site = with_history(Site(state=str(tmp_path)))
    with site.engine:
        site.do("ann", "mug")
        yield site


def bases(site):
    return [key for key, _ in site.engine.store.scan(BASE)]


@pytest.mark.parametrize("items", [300, 3000])
def test_an_event_writes_a_small_part_of_a_record_that_reads_back_whole(tmp_path, items):
    site, plain = (with_history(Site(**tree), items=items) for tree in ({"state": str(tmp_path)}, {}))
    with site.engine:
        written, stored = 0, dict(site.engine.store.scan(b"a"))
        for number in range(150):
            for one in (site, plain):
                one.do("ann", f"ann-{number * 7 % 400}", id=f"e{number}")
            (record,) = plain.engine.store.get_many([b"uann"])
            assert read_whole(site.engine.store, [b"uann"]) == [record]
            before, stored = (
                stored,
                dict(zip("ub", site.engine.store.get_many([b"uann", b"bann"]), strict=True)),
            )
            written += sum(len(value) for key, value in stored.items() if value != before.get(key))
        assert written / 150 < len(record) / 8
        assert site.queries.user("ann") == plain.queries.user("ann")
        assert site.items("ann") == plain.items("ann")
        assert site.engine.audience("ann-1", now_ms=site.now) == plain.engine.audience(
            "ann-1", now_ms=site.now
        )


def test_forgetting_removes_the_base(site):
    assert bases(site) == [b"bann"]
    site.do("ann", kind="forget")
    assert bases(site) == [] and site.queries.user("ann") is None


def test_nothing_of_the_base_outlives_a_forgetting_within_a_batch(site):
    events = [site.event("ann", kind="forget")]
    site.feed(events + [site.event("ann", f"ann-{number}") for number in range(1, 300)])
    assert site.engine.store.get_many([b"uann"]) == [PATCH]
    assert site.queries.user("ann")["events"] == 299


def test_a_login_leaves_one_base(site):
    with_history(site, "cookie")
    site.do("ann", kind="identify", previous="cookie")
    assert bases(site) == [b"bann"] and site.queries.user("ann")["events"] == 601


@pytest.mark.parametrize("by_sweep", [True, False])
def test_expiry_removes_the_base(site, by_sweep):
    for _ in range(20):
        site.now += 20 * DAY
        site.feed([site.event("bo", "mug")])
    site.wait(4000) if by_sweep else site.do("ann", "mug")
    assert bases(site) == []


def test_a_base_moves_with_its_user():
    assert user_row_partitions(b"bann", range(8)) == user_row_partitions(b"uann", range(8))


def test_a_wrong_or_missing_base_is_noticed(site):
    (base,) = site.engine.store.get_many([b"bann"])
    for wrong in (base[:999] + b"\xaa" + base[1000:], None):
        site.engine.store.write([(b"bann", wrong)])
        with pytest.raises(ClickwiseError, match="'ann' is damaged"):
            site.queries.user("ann")
