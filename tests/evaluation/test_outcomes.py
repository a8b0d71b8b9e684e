from typing import get_args

import pytest

from clickwise.evaluation.compare import compare
from clickwise.evaluation.outcomes import OUTCOMES
from clickwise.evaluation.protocol import Protocol, periods_of
from clickwise.evaluation.report import summary
from clickwise.evaluation.shop import Shop
from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.durations import DAY
from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.recommendations import PurposeName
from clickwise.schemas.settings.engine import LearningSettings

PAST = [(1, "ann", "milk", "purchase"), (1, "ann", "sofa", "view"), (2, "bo", "phone", "view")]
PAST += [(2, "bo", "case", "view"), (3, "bo", "rug", "view"), (19, "bo", "kite", "view")]
FUTURE = [(20, "ann", "milk", "purchase"), (20, "ann", "sofa", "view"), (20, "ann", "kite", "view")]
FUTURE += [(21, "cy", "phone", "purchase"), (21, "cy", "rug", "view"), (21, "cy", "case", "purchase")]


def log_of(rows):
    return [CleanEvent(user, item, kind, day * DAY, day * DAY) for day, user, item, kind in rows]


@pytest.mark.parametrize(
    ("purpose", "expected"),
    [
        ("next", {"ann": "kite milk sofa"}),
        ("for-you", {"ann": "kite"}),
        ("similar", {"ann milk": "kite sofa", "cy phone": "rug"}),
        ("complements", {"cy phone": "case"}),
        ("buy-again", {"ann": "milk"}),
        ("recently-viewed", {"ann": "milk sofa"}),
        ("trending", {"ann": "kite milk sofa", "cy": "case phone rug"}),
        ("best-sellers", {"ann": "milk", "cy": "case phone"}),
        ("new-arrivals", {"ann": "kite"}),
    ],
)
def test_each_purpose_has_its_own_hits(purpose, expected):
    protocol = Protocol(periods=1, test_share=0.5, purpose=purpose)
    (period,) = periods_of(log_of(PAST + FUTURE), (), Settings(), protocol)
    asked = {" ".join((case.user, *case.context)): case.targets for case in period.cases}
    assert {who: " ".join(sorted(period.items[at] for at in hits)) for who, hits in asked.items()} == expected


def test_a_log_with_no_purchases_says_what_it_lacks():
    views = [(*row[:3], "view") for row in PAST + FUTURE]
    with pytest.raises(ClickwiseError, match=r"nothing to judge.*bought again"):
        compare(log_of(views), [], protocol=Protocol(purpose="buy-again"))


@pytest.fixture(scope="module")
def shop_log():
    return Shop(items=80, shoppers=100, pages_a_day=800, new_items_a_day=1).log(days=25)


@pytest.mark.slow
@pytest.mark.parametrize("purpose", get_args(PurposeName))
def test_clickwise_is_judged_for_every_purpose(shop_log, purpose):
    events, catalog = shop_log
    protocol = Protocol(purpose=purpose, periods=1, lists=60, test_share=0.3)
    settings = Settings(learning=LearningSettings(fold_seconds=6 * 3600))
    result = compare(events, ["blend", "svd:factors=4"], catalog, settings, protocol).result
    assert [one.model for one in result.scores[:2]] == list(OUTCOMES[purpose].baselines)
    assert all(one.recall.value > 0 for one in result.scores)
    assert summary.verdict(result).startswith("Clickwise")
