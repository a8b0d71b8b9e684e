"""The collector counts objects and not bytes, so a batch that is caught in a cycle stays for long."""

import gc

from support.embedded import Site

STAGES = "clickwise.streams.users", "clickwise.streams.items", "clickwise.streams.contracts"


def test_a_batch_is_freed_without_the_collector():
    site = Site().learn_tastes(users=20)
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    try:
        site.feed([site.event("ann", "a1"), site.event("bo", kind="identify", previous="ann")])
        site.wait(1000)
        site.items("bo")
        gc.collect()
        kinds = {type(one) for one in gc.garbage}
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert [kind for kind in kinds if kind.__module__.startswith(STAGES)] == []
