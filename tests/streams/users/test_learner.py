import random

import numpy as np
from msgspec.structs import replace

from clickwise.models.online import ranker
from clickwise.models.online.features import NAMES, SITUATION_NAMES
from clickwise.streams.contracts.messages import Weights
from clickwise.streams.items.rankers import fold_rankers
from support.embedded import DAY, Site


def networks(site):
    return site.engine.core.model.rankers["next"].networks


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
    assert site.engine.core.runner.learners[0].count > 3000 and len(networks(site)) == 1


def test_a_site_that_grows_busy_goes_back_to_one_network():
    site = Site()
    visits(site, 14, DAY)
    model = site.engine.core.model
    model.site = replace(model.site, daily_events=1e6, events=10**7)
    visits(site, 3, 0)
    assert len(networks(site)) == 1


def sent(worker, examples, *levels):
    weights = np.repeat(np.float32(levels), ranker.WEIGHTS).tobytes()
    return Weights(worker, examples, weights, "next", NAMES, SITUATION_NAMES)


def folded(model, *messages):
    model.apply(fold_rankers(model, messages))
    return model.rankers["next"].networks[:, 0].tolist()


def test_each_network_is_averaged_over_the_workers_that_have_it_by_their_examples():
    model = Site().engine.core.model
    assert folded(model, sent(1, 16, 9), sent(2, 16, 4, 5), sent(1, 32, 0)) == [1, 5]


def test_a_worker_that_misses_a_fold_keeps_its_share_until_it_has_long_been_silent():
    model = Site().engine.core.model
    folded(model, sent(1, 1600, 10))
    assert 9.8 < folded(model, sent(2, 16, 0))[0] < 10
    assert folded(model, sent(2, 16_000, 0)) == [0]
