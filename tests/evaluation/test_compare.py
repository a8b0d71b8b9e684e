import doctest
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clickwise.evaluation import compare as compare_module
from clickwise.evaluation.compare import compare
from clickwise.evaluation.intervals import mean_of
from clickwise.evaluation.metrics import auc
from clickwise.evaluation.protocol import Protocol, periods_of
from clickwise.evaluation.shop import START, Shop
from clickwise.models import make_model
from clickwise.schemas import CleanEvent, Item, Settings
from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.event_batch import EventBatch


def log_of(*rows):
    return [CleanEvent(user, item, kind, START + time, START + time) for user, item, kind, time in rows]


@pytest.fixture(scope="module")
def shop_log():
    return Shop(items=160, shoppers=120).log(days=6)


def test_the_example():
    assert doctest.testmod(compare_module) == (0, 3)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(*[st.lists(st.integers(0, 4), min_size=1, max_size=8)] * 2)
def test_auc_counts_pairs(targets, others):
    pairs = [(target > other) + (target == other) / 2 for target in targets for other in others]
    assert auc(np.sort(targets + others), np.array(targets)) == pytest.approx(np.mean(pairs))


def test_an_interval_allows_for_repeats_of_one_user():
    values = np.random.default_rng(0).random(50)
    alone, repeated = mean_of(values), mean_of(values.repeat(9), groups=np.arange(50).repeat(9))
    assert alone.high - alone.value == pytest.approx(2.0096 * values.std(ddof=1) / 50**0.5, rel=1e-4)
    assert (repeated.low, repeated.high) == pytest.approx((alone.low, alone.high))


@pytest.mark.parametrize(("exclude_seen", "target"), [(False, "view"), (True, "view"), (False, "purchase")])
def test_scores_match_a_literal_evaluation(shop_log, exclude_seen, target):
    events = [event for event in shop_log[0] if event.kind != "return"]
    protocol = Protocol(periods=1, target=target)
    comparison = compare(events, [], settings=Settings(exclude_seen=exclude_seen), protocol=protocol)
    cut = int(0.8 * len(events))
    past, future = (list(EventBatch.of(part).an_item_each()[0]) for part in (events[:cut], events[cut:]))
    future = [one for one in future if target in ("view", one.kind)]
    known = list(dict.fromkeys(one.item for one in past))
    known.sort(key=lambda item: -sum(one.item == item for one in past))
    model, rows, listed = make_model("history").fit(comparison.last.past), [], set()
    for user in {one.user for one in future} & {one.user for one in past}:
        barred = {one.item for one in past if one.user == user and exclude_seen}
        wanted = {one.item for one in future if one.user == user} - barred
        items = [item for item in known if item not in barred]
        top = [items[place] for place in np.argsort(-model.predict(user, items), kind="stable")[:10]]
        if wanted:
            listed.update(top)
            precision, recall = (len(wanted & set(top)) / size for size in (10, len(wanted)))
            gain = sum(1 / math.log2(rank + 2) for rank, item in enumerate(top) if item in wanted)
            ideal = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(wanted))))
            rows.append((precision, recall, 2 * precision * recall / (precision + recall or 1), gain / ideal))
    ours = comparison.result.scores[1]
    assert comparison.result.lists == len(rows)
    found = [one.value for one in (ours.precision, ours.recall, ours.f1, ours.ndcg, ours.coverage)]
    assert found == pytest.approx([*np.mean(rows, axis=0), len(listed) / len(known)])


@pytest.mark.slow
def test_models_that_learn_tastes_beat_the_baselines_on_new_items():
    events, _ = Shop(shoppers=800, pages_a_day=8000, new_items_a_day=1).log(days=5)
    names = ["als:factors=8", "blend", "covisitation", "mf"]
    result = compare(events, names, settings=Settings(exclude_seen=True)).result
    scores = {one.model: one for one in result.scores}
    assert scores["history"].auc.value == 0.5
    for name in names:
        assert scores[name].ndcg_gain.low > 0
        assert scores[name].auc.low > scores["trending"].auc.value


def test_no_model_knows_the_period_that_it_is_judged_on():
    early = [(f"u{n % 20}", f"old{n % 17}", "view", n * 1000) for n in range(160)]
    late = [(f"u{n % 20}", "new", "view", 200_000 + n) for n in range(40)]
    result = compare(log_of(*early, *late), ["als", "blend"], protocol=Protocol(periods=1)).result
    assert result.items == 17
    assert [(one.recall.value, one.auc) for one in result.scores] == [(0, None)] * 4


def test_events_of_one_time_are_never_split():
    events = log_of(*[("u", f"i{n}", "view", n // 7) for n in range(21)])
    assert [period.start for period in periods_of(events, (), Settings(), Protocol())] == [14]


def test_the_catalog_adds_and_withdraws_items():
    events = log_of(("u", "a", "view", 0), ("u", "b", "view", 0), ("u", "c", "view", 1))
    (period,) = periods_of(events, [Item("a", available=False), Item("c")], Settings(), Protocol())
    assert (period.items, period.cases[0].targets.tolist()) == (["b", "c"], [1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "cannot be split in time"),
        ([("u", "a", "view", 0), ("u", "b", "view", 0)], "cannot be split in time"),
        ([("u", "a", "view", 0), ("v", "b", "view", 1)], "nothing to judge"),
        ([("u", "a", "impression", 0), ("u", "b", "view", 1)], "nothing to judge"),
    ],
)
def test_a_log_that_cannot_be_judged(rows, message):
    with pytest.raises(ClickwiseError, match=message):
        compare(log_of(*rows), [])
