import random

import numpy as np
from msgspec.structs import replace

from clickwise.models.online import ranker
from clickwise.models.online.features import NAMES, SITUATION_NAMES
from clickwise.streams.contracts.messages import Weights
from clickwise.streams.items.rankers import fold_rankers
from support.embedded import DAY, Site


def network(site):
    return site.engine.core.model.rankers["next"].network


def visits(site, days, pause):
    """A hundred users, who each walk along a chain of items."""
    rng = random.Random(0)
    for _ in range(days):
        site.now += pause
        starts = [(f"u{rng.randrange(10**9)}", rng.randrange(40)) for _ in range(100)]
        site.feed(site.event(user, f"i{start + step}") for user, start in starts for step in range(4))


def test_training_goes_on_from_the_stored_ranker_after_a_restart(tmp_path):
    site = Site(state=str(tmp_path))
    with site.engine:
        visits(site, 14, DAY)
        served, now = network(site), site.now
    site = Site(state=str(tmp_path))
    with site.engine:
        site.now = now
        visits(site, 1, DAY)
        assert 0.95 < np.corrcoef(network(site), served)[0, 1] < 1
        site.do("ann", "i20")
        assert site.items("ann")[0] == "i21"


def test_a_mature_ranker_takes_few_examples_but_never_none():
    site, taken = Site(), []
    model, learner = site.engine.core.model, site.engine.core.runner.learners[0]
    visits(site, 2, DAY)
    for examples in (5000, 10**7):
        model.rankers["next"], before = replace(model.rankers["next"], examples=examples), learner.count
        visits(site, 4, DAY)
        taken.append(learner.count - before)
    assert taken[0] > 1100 and 20 < taken[1] < 100


def sent(worker, examples, level):
    weights = np.full(ranker.WEIGHTS, level, np.float32).tobytes()
    return Weights(worker, examples, weights, "next", NAMES, SITUATION_NAMES)


def folded(model, *messages):
    model.apply(fold_rankers(model, messages))
    return model.rankers["next"].network[0]


def test_the_workers_latest_networks_are_averaged_by_their_examples():
    model = Site().engine.core.model
    assert folded(model, sent(1, 16, 9), sent(2, 16, 4), sent(1, 32, 0)) == 1


def test_of_several_stored_networks_the_first_serves():
    both = np.random.default_rng(0).random((2, ranker.WEIGHTS), np.float32)
    assert (ranker.weights_in(both.tobytes()) == both[0]).all()


def test_a_worker_that_misses_a_fold_keeps_its_share_until_it_has_long_been_silent():
    model = Site().engine.core.model
    folded(model, sent(1, 1600, 10))
    assert 9.8 < folded(model, sent(2, 16, 0)) < 10
    assert folded(model, sent(2, 16_000, 0)) == 0
