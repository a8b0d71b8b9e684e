import random

import numpy as np
from msgspec.structs import replace

from clickwise.models.online import ranker
from clickwise.streams.contracts.messages import Weights
from clickwise.streams.items.site import fold_site
from support.embedded import DAY, Site


def networks(site):
    return ranker.networks_in(site.engine.core.model.site.weights)


def visits(site, days, pause):
    """A hundred users, who each walk along a chain of items."""
    rng = random.Random(0)
    for _ in range(days):
        site.now += pause
        starts = [(f"u{rng.randrange(10**9)}", rng.randrange(40)) for _ in range(100)]
        site.feed(site.event(user, f"i{start + step}") for user, start in starts for step in range(4))


def test_a_quiet_site_gains_networks_that_differ_and_outlast_a_restart(tmp_path):
    site = Site(state=str(tmp_path))
    with site.engine:
        visits(site, 14, DAY)
        served, now = networks(site), site.now
    assert len(np.unique(served, axis=0)) == ranker.MOST_NETWORKS
    site = Site(state=str(tmp_path))
    with site.engine:
        site.now = now
        visits(site, 1, DAY)
        likeness = np.corrcoef(networks(site), served)[: len(served), len(served) :]
        assert likeness.diagonal().min() > 0.95
        site.do("ann", "i20")
        assert site.items("ann")[0] == "i21"


def test_a_site_in_its_first_day_has_one_network():
    site = Site()
    visits(site, 14, 0)
    assert site.engine.core.runner.learner.count > 3000 and len(networks(site)) == 1


def test_a_site_that_grows_busy_goes_back_to_one_network():
    site = Site()
    visits(site, 14, DAY)
    model = site.engine.core.model
    model.site = replace(model.site, daily_events=1e6, events=10**7)
    visits(site, 3, 0)
    assert len(networks(site)) == 1


def test_each_network_is_averaged_over_the_workers_that_have_it():
    def sent(worker, *levels):
        return Weights(worker, 16, np.repeat(np.float32(levels), ranker.WEIGHTS).tobytes())

    folded = fold_site(Site().engine.core.model, [], [sent(1, 9), sent(2, 3, 5), sent(1, 1)], 0, DAY)
    assert ranker.networks_in(folded.weights)[:, 0].tolist() == [2, 5]
