"""The base rules, the variants and the placements, and how they add up for one list."""

from bisect import bisect_right
from itertools import accumulate

from msgspec.structs import asdict, replace
from xxhash import xxh3_64_intdigest

from ...schemas import Settings
from ...schemas.errors import WrongCallError
from ...schemas.event import INTEREST_KINDS
from ...schemas.recommendations import MAX_LIST_LENGTH
from ...schemas.settings.engine import Rules, Variant
from ..catalog.eligible_items import Eligibility
from ..catalog.filters import Condition


class RuleSet:
    def __init__(self, settings: Settings) -> None:
        self.lists, self.placements = settings.lists, settings.placements
        self.variants = settings.variants or {"default": Variant()}
        self._seen = INTEREST_KINDS if settings.exclude_seen else ()
        self._names = list(self.variants)
        self._bounds = list(accumulate(variant.share for variant in self.variants.values()))
        arms = [(name, variant.share) for name, variant in self.variants.items()]
        self.experiment = xxh3_64_intdigest(repr(arms).encode()) % 2**31 | 1
        """Tells one A/B test from the next, which splits users anew."""

    def variant_of(self, user: str) -> str:
        position = xxh3_64_intdigest(user.encode(), self.experiment) / 2**64 * self._bounds[-1]
        return self._names[min(bisect_right(self._bounds, position), len(self._names) - 1)]

    def named_items(self) -> list[str]:
        layers = (self.lists, *self.placements.values(), *self.variants.values())
        return [item for one in layers for named in (one.allow, one.deny, one.pins) for item in named or ()]

    def resolve(self, variant: str, placement: str | None, n: int | None) -> Rules:
        if placement is not None and placement not in self.placements:
            known = ", ".join(self.placements) or "none"
            raise WrongCallError(f"There is no placement {placement!r}. The settings have: {known}.")
        if n is not None and not 1 <= n <= MAX_LIST_LENGTH:
            raise WrongCallError(f"n must be from 1 to {MAX_LIST_LENGTH}, not {n}.")
        rules = Rules(10, (), None, (), (), (), False, MAX_LIST_LENGTH, self._seen, 1.0, 5, None, "viewed")
        for layer in (self.lists, self.variants[variant], self.placements.get(placement or ""), Rules(n)):
            rules = _overlaid(rules, layer or Rules())
        return rules


def eligibility_of(rules: Rules, categories: tuple[str, ...], filters: tuple[str, ...]) -> Eligibility:
    conditions = [Condition.parse(text) for text in (*(rules.filters or ()), *filters)]
    if categories:
        conditions.append(Condition("categories", "=", frozenset(categories)))
    return Eligibility(
        tuple(conditions),
        None if rules.allow is None else frozenset(rules.allow),
        frozenset(rules.deny or ()),
        bool(rules.catalog_only),
        tuple((Condition.parse(boost.filter), boost.by) for boost in rules.boosts or ()),
    )


def _overlaid(rules: Rules, layer: Rules) -> Rules:
    """Filters and denials add up, so that no placement undoes a ban. All else is replaced."""
    given = {
        name: value for name, value in asdict(layer).items() if value is not None and hasattr(rules, name)
    }
    for name in given.keys() & {"filters", "deny"}:
        given[name] += getattr(rules, name)
    return replace(rules, **given)
