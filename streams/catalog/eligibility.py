"""The rules that decide which items one list may hold, and which it favours."""

from dataclasses import dataclass, field, replace

from ...schemas import Item, Query
from ...schemas.errors import WrongCallError
from ..model.listings import Catalog
from ..model.model import Model
from .filters import Condition


@dataclass(frozen=True, slots=True)
class Eligibility:
    conditions: tuple[Condition, ...] = ()
    allow: frozenset[str] | None = None
    deny: frozenset[str] = frozenset()
    catalog_only: bool = False
    boosts: tuple[tuple[Condition, float], ...] = ()
    passing: bool = field(default=False, compare=False)
    """Made for one query, so it may never be asked for again."""

    @property
    def every_condition(self) -> list[Condition]:
        return [*self.conditions, *(condition for condition, _ in self.boosts)]

    def admits(self, name: str, item: Item | None, now: int = 0) -> bool:
        """Availability aside."""
        names = (name, item and item.group)
        if not self.deny.isdisjoint(names) or (self.allow is not None and self.allow.isdisjoint(names)):
            return False
        if item is None and self.catalog_only:
            return False
        return all(condition.holds(item, now) for condition in self.conditions if not condition.context)

    def for_query(self, model: Model, query: Query) -> Eligibility:
        """With the query's own filters checked, and its context items' values filled in.

        A rule's condition on the context is left out of a list that has none.
        """
        for condition in self.conditions if query.filters else ():
            if condition.source in query.filters:
                if condition.context and not query.context:
                    raise WrongCallError(f"The filter {condition.source!r} needs context items.")
                condition.check(model.catalog)
        if not (query.context and any(condition.context for condition in self.every_condition)):
            return self
        context = list(filter(None, map(model.catalog.describing, model.find(query.context).tolist())))
        conditions = tuple(condition.against(context) for condition in self.conditions)
        boosts = tuple((condition.against(context), by) for condition, by in self.boosts)
        return replace(self, conditions=conditions, boosts=boosts, passing=True)

    def explain_emptiness(self, catalog: Catalog) -> None:
        """Raises if a filter that cannot be meant has left nothing."""
        for condition in self.conditions:
            if condition.source and condition.sign != "!=":
                condition.check(catalog)
