"""One version of the rules at one time, and how its layers add up for one list."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate, count

import msgspec
from msgspec.structs import asdict, replace
from xxhash import xxh3_64_intdigest

from ...schemas import Item, Settings
from ...schemas.durations import DURATION
from ...schemas.errors import WrongCallError, checking
from ...schemas.event import INTEREST_KINDS
from ...schemas.recommendations import MAX_LIST_LENGTH
from ...schemas.settings.rules import Dated, Pin, Rules, Variant
from ..catalog.eligibility import Eligibility
from ..catalog.filters import Condition
from ..state.rule_record import RuleVersion, as_written

DEFAULTS = Rules(
    n=10, max_per_category=MAX_LIST_LENGTH, max_seen_share=1.0, fatigue_after=5, related_by="viewed"
)
ADDING_UP = {"filters", "deny", "boosts"}
"""So that no placement undoes a ban, or a variant's boosts. A layer replaces every other rule that it has."""

_condition = lru_cache(1024)(Condition.parse)
_set_of = lru_cache(16)(frozenset[str])
"""A long list of ids is shared by all the plans that inherit it."""


class RuleSet:
    def __init__(self, settings: Settings, version: RuleVersion, now: int = 0) -> None:
        book = version.book()
        self.version, self.test, self._now = version, version.test, now
        self.lists, self.placements = book.lists, book.placements
        self.variants = {name: book.variants[name] for name in self.test.shares} or {"default": Variant()}
        self.published = sorted(book.published())
        self._names = list(self.variants)
        self._bounds = list(accumulate(variant.share for variant in self.variants.values()))
        self.anonymous_variant = min(self._names, key=self.test.held_out.__contains__)
        """For lists that are no one user's."""
        self._defaults = replace(DEFAULTS, exclude_kinds=INTEREST_KINDS if settings.exclude_seen else ())
        self._kinds = {*INTEREST_KINDS, *settings.input.kinds}
        layers = [layer for _, layer in self.layers()]
        self._pins = [pin for layer in layers for pin in pins_of(layer)]
        self._contexts = {pin.context for pin in self._pins if pin.context}
        dated = [*self._pins, *(boost for layer in layers for boost in layer.boosts or ())]
        self.changes_at = min((time for one in dated for time in one.span() if time > now), default=math.inf)
        """When a pin or a boost next starts or ends."""

    def variant_of(self, user: str) -> str:
        position = xxh3_64_intdigest(user.encode(), self.test.salt) / 2**64 * self._bounds[-1]
        return self._names[min(bisect_right(self._bounds, position), len(self._names) - 1)]

    def layers(self) -> Iterator[tuple[str, Rules]]:
        """Each with its place in the settings."""
        yield "lists", self.lists
        yield from ((f"placements.{name}", layer) for name, layer in self.placements.items())
        yield from ((f"variants.{name}", layer) for name, layer in self.variants.items())

    def named_items(self) -> list[str]:
        listed = [item for _, one in self.layers() for named in (one.allow, one.deny) for item in named or ()]
        return listed + [pin.item for pin in self._pins]

    def contexts_met(self, items: Iterable[Item]) -> frozenset[str]:
        """The pins' conditions that one of these context items passes."""
        if not self._contexts:
            return frozenset()
        items = list(items)
        return frozenset(text for text in self._contexts if any(map(_condition(text).holds, items)))

    def resolve(
        self, variant: str, placement: str | None, asked: Rules, met: frozenset[str] = frozenset()
    ) -> Rules:
        """The rules of one list, with only the pins and boosts that hold for it. `asked` are the query's."""
        if placement is not None and placement not in self.placements:
            known = ", ".join(self.placements) or "none"
            raise WrongCallError(f"There is no placement {placement!r}. The rules have: {known}.")
        if asked.window is not None and not re.fullmatch(DURATION, asked.window):
            raise WrongCallError(f"The window {asked.window!r} is not of the form 30m, 12h or 7d.")
        with checking("query"):
            msgspec.convert(asdict(asked), Rules)  # Python's constructors check no types
        rules = self._defaults
        for layer in (self.lists, self.variants[variant], self.placements.get(placement or ""), asked):
            rules = _overlaid(rules, layer or Rules())
        pins = [pin for pin in pins_of(rules) if self._holds(pin) and (not pin.context or pin.context in met)]
        return replace(
            rules,
            n=0 if self.variants[variant].hold_out else rules.n,
            pins=_in_order(pins),
            boosts=tuple(filter(self._holds, rules.boosts or ())),
            # Stored rules may name a kind that has since left the settings.
            exclude_kinds=tuple(kind for kind in rules.exclude_kinds or () if kind in self._kinds),
        )

    def signature(self) -> bytes:
        """Of what shapes published lists. Denials are left out: the withdrawal sweep is quicker for those."""
        shapes = [
            (as_written(replace(self.resolve(name, placement, Rules()), deny=None)), variant.model, placement)
            for name, variant in self.variants.items()
            for placement in (None, *self.published)
        ]
        return b"%x" % xxh3_64_intdigest(msgspec.json.encode((self.test.number, shapes)))

    def check(self) -> None:
        """Refuse what the types let through, whatever its dates."""
        for place, layer in self.layers():
            try:
                eligibility_of(layer, (), tuple(pin.context for pin in pins_of(layer) if pin.context))
            except WrongCallError as error:
                raise WrongCallError(f"{place}: {error}") from error
            if unknown := [kind for kind in layer.exclude_kinds or () if kind not in self._kinds]:
                raise WrongCallError(
                    f"{place}: exclude_kinds names {unknown[0]!r}, which is not a kind of interest."
                )
        if self.variants[self.anonymous_variant].hold_out:
            raise WrongCallError("variants: at least one must not be a hold-out.")

    def _holds(self, rule: Dated) -> bool:
        start, end = rule.span()
        return start <= self._now < end


def pins_of(rules: Rules) -> list[Pin]:
    return [Pin(pin) if isinstance(pin, str) else pin for pin in rules.pins or ()]


def _in_order(pins: list[Pin]) -> tuple[Pin, ...]:
    """Those with no position take the first places that the others leave."""
    taken = {pin.position for pin in pins}
    free = (place for place in count(1) if place not in taken)
    return tuple(sorted(pins, key=lambda pin: pin.position or next(free))[:MAX_LIST_LENGTH])


def eligibility_of(rules: Rules, categories: tuple[str, ...], filters: tuple[str, ...]) -> Eligibility:
    conditions = [Condition.parse(text) for text in (*(rules.filters or ()), *filters)]
    if categories:
        conditions.append(Condition("categories", "=", frozenset(categories)))
    return Eligibility(
        tuple(conditions),
        None if rules.allow is None else _set_of(rules.allow),
        _set_of(rules.deny or ()),
        bool(rules.catalog_only),
        tuple((Condition.parse(boost.filter), boost.by) for boost in rules.boosts or ()),
        passing=bool(categories or filters),
    )


def _overlaid(rules: Rules, layer: Rules) -> Rules:
    given = {
        name: value for name, value in asdict(layer).items() if value is not None and hasattr(rules, name)
    }
    for name in given.keys() & ADDING_UP:
        given[name] += getattr(rules, name) or ()
    return replace(rules, **given)
