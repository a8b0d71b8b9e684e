import pytest

from clickwise.evaluation.closed_loop import closed_loop
from clickwise.evaluation.shop import Shop
from clickwise.schemas import Settings
from clickwise.schemas.settings.engine import LearningSettings
from clickwise.schemas.settings.rules import Rules


def clicks(seed, exploration):
    shop = Shop(seed)
    settings = Settings(lists=Rules(exploration=exploration), learning=LearningSettings(fold_seconds=900))
    return sum(page.clicked is not None for page in closed_loop(shop, settings, 30_000))


@pytest.mark.slow
def test_exploration_earns_more_clicks_when_new_items_keep_arriving():
    exploring, greedy = (sum(clicks(seed, share) for seed in range(4)) for share in (None, 0))
    assert exploring > greedy
