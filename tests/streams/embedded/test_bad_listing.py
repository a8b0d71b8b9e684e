from clickwise.schemas import Item
from clickwise.streams.model.model import Model
from support.embedded import Site


def test_a_stored_listing_that_meets_a_bug_does_not_stop_a_start(tmp_path, monkeypatch, caplog):
    apply = Model.apply

    def faulty(self, rows):
        if "poison" in repr(rows):
            raise OverflowError
        apply(self, rows)

    monkeypatch.setattr(Model, "apply", faulty)
    for first in (True, False):
        site = Site(state=str(tmp_path))
        with site.engine:
            if first:
                site.list(Item("mug"), Item("poison"), Item("pot"))
            assert set(site.items("anyone")) - {"poison"} == {"mug", "pot"}
    assert caplog.text.count("Leaving out the catalog row") == 2
