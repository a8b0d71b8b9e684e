"""Shows the `next` ranker how new items differ among themselves, which real ones are too rare to teach.

The item that a user goes on to touch stands among items drawn from the whole catalog, and all of them are
described as if nobody had visited them. That teaches their order alone, and may leave them all too high, so
`ranking/adjust.py` keeps them below the best proven item.
"""

from ....models.kernels.compiled import part
from ....models.kernels.randomness import uniform
from ....models.online.features import FEATURES, SITUATIONS
from ....models.online.likeness import has_code
from ....models.online.ranker import Example
from ...ranking.features import category, describe
from ...ranking.features.content import describe_content
from ...ranking.score import squash_features
from ...ranking.workspace import PlanRecord, RankingContext, Work, meet
from ...state.user_record import User

COLD_SHARE = 0.25
"""Of the moments that become examples."""
RIVALS = 31


@part
def take_cold_example(
    example: Example, target: int, work: Work, user: User, plan: PlanRecord, context: RankingContext
) -> bool:
    """Between `rank` and `forget_met`. False, with `example` as it was, if the target cannot be hidden."""
    items, count = context.items, 0
    if not context.content.comparisons[0].revision or uniform(work.random) >= COLD_SHARE:
        return False
    for nth in range(1 + RIVALS):
        drawn = items.places[int(uniform(work.random) * items.site[0].settled)].product
        slot = drawn if nth else target
        met = meet(work, items.marks, slot)
        if met.entry or not has_code(context.content.codes, slot) or (nth and slot == target):
            if not nth:
                return False
            continue
        x = example.x[count]
        for feature in range(FEATURES):
            x[feature] = 0
        describe(x, work.met[0], work, user, context)
        category.describe(x, met, work, user, context)
        describe_content(x, slot, 1.0, work, context)
        example.target[count], example.offset[count], count = not nth, 0, count + 1
    example.count = count
    squash_features(example.x, count, plan)
    for feature in range(SITUATIONS):
        example.situation[feature] = work.situation[feature]
    return True
