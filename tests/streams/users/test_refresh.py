import pytest

from support.embedded import MINUTE, Site


@pytest.mark.parametrize("restart", [False, True])
def test_refreshes_come_at_the_same_times_through_restarts(tmp_path, restart):
    """A rebalance makes a new stage on the stored records, just as a restart does."""
    settings = {"state": str(tmp_path), "model": "trending", "lists": {"n": 1, "exploration": 0}}
    settings["refresh"] = {"per_second": 1000}
    site = Site(**settings).learn_tastes(users=40)
    site.do("idle", "a0")
    start, refreshed = site.now, []
    for step, minutes in enumerate([5, 20, 40, 70, 130, 250, 500, 1000, 2000]):
        if restart:
            site.engine.close()
            site = Site(**settings)
        site.now, site.published = start + minutes * MINUTE, []
        site.engine.feed([site.event(f"{step}-{n}", f"hit-{step}") for n in range(40 + 10 * step)])
        site.engine.fold()
        site.wait(2000, ticks=8)
        refreshed += [minutes for user, _ in site.published if user == "idle"]
    site.engine.close()
    assert refreshed == [20, 70, 250, 1000]
