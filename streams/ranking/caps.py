"""The caps on items of one category, and of one department: the top level of a category's path."""

from ...models.kernels.compiled import inline_part
from .workspace import PlanRecord, RankingContext, Work


@inline_part
def category_has_room(work: Work, plan: PlanRecord, context: RankingContext, slot: int) -> bool:
    item_features = context.items.item_features
    item, fellows, cousins = item_features[slot], 0, 0
    if not item.category or min(plan.max_per_category, plan.max_per_department) > work.choice_count:
        return True
    for at in range(work.choice_count):
        other = item_features[work.choices[at].slot]
        fellows += other.category == item.category
        cousins += other.department == item.department
    return fellows < plan.max_per_category and cousins < plan.max_per_department
