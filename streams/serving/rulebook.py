"""Reads the rules and their history, and prepares changes to them."""

from typing import Any

from msgspec.structs import replace

from ...schemas.errors import WrongCallError
from ...schemas.settings.rules import Rulebook
from ..catalog.filters import Condition
from ..clock import wall_clock_ms
from ..contracts.messages import RuleChange
from ..ranking.planning.plans import Plans
from ..rules import versions
from ..rules.rule_set import RuleSet
from ..state.rule_record import RULES, RuleVersion, Source, as_written, version_in
from .core import Core

VERSIONS_A_PAGE = 20


class RuleQueries:
    def __init__(self, core: Core) -> None:
        self._core = core

    @property
    def latest(self) -> RuleVersion:
        return self._core.plans.rules.version

    def history(self, before: int | None = None) -> list[dict[str, Any]]:
        """A page of versions, the newest first."""
        end = self.latest.number + 1 if before is None else min(before, self.latest.number + 1)
        page = filter(None, map(self._version, range(end - 1, max(end - 1 - VERSIONS_A_PAGE, 0), -1)))
        return [{"time": one.time, "source": one.source, **as_written(one.book())} for one in page]

    def as_of(self, earlier: int, version: int) -> Rulebook:
        """The rules of an earlier version, as a change to `version`."""
        if not (stored := self._version(earlier)):
            raise WrongCallError(
                f"There is no version {earlier}. The last {versions.VERSIONS_KEPT} are kept."
            )
        return replace(stored.book(), version=version)

    def draft(self, book: Rulebook) -> Plans:
        """What lists would follow, if these rules were put."""
        plans = self._core.plans_for(versions.change_to(book, "put", 0), self.latest)
        self._core.model.claim(plans.rules.named_items())
        return plans

    def propose(self, book: Rulebook, source: Source = "put") -> RuleChange:
        """Checks the whole of it."""
        if book.version != self.latest.number:
            raise versions.stale(book.version, self.latest.number)
        change = versions.change_to(book, source, wall_clock_ms())
        rules = self._core.plans_for(change, self.latest).rules
        if source == "put" and (catalog := self._core.model.catalog).entries:
            for text in sorted(_filters(rules) - _filters(self._core.plans.rules)):
                Condition.parse(text).check(catalog)
        return change

    def outcome(self, change: RuleChange) -> Rulebook | None:
        """The version that it made, or None until it is decided. ConflictError if another change won."""
        if self.latest.number <= change.replaces:
            return None
        made = self._version(change.replaces + 1)
        if made is None or made.token != change.token:
            raise versions.stale(change.replaces, self.latest.number)
        return made.book()

    def _version(self, number: int) -> RuleVersion | None:
        return version_in(self._core.model.documents[RULES], number)


def _filters(rules: RuleSet) -> set[str]:
    """A boost with a start may be for items that are yet to come."""
    layers = [layer for _, layer in rules.layers()]
    boosted = {boost.filter for layer in layers for boost in layer.boosts or () if not boost.start}
    return boosted | {text for layer in layers for text in layer.filters or ()}
