"""Writes a purpose and its rules as the numbers that the kernels read."""

import math

from ....models.kernels.records import Table, zeros_of
from ....models.online.factor_index import QUICK, THOROUGH
from ....models.online.features import TABLE, by_column, column
from ....models.online.labels import BUY, NEXT, OBJECTIVES, PAGE, SIMILAR
from ....schemas import Settings
from ....schemas.counting import kind_bits
from ....schemas.durations import duration_of
from ....schemas.event import INTEREST_KINDS
from ....schemas.recommendations import MAX_LIST_LENGTH
from ....schemas.settings.rules import Rules
from ...model.model import keys_of
from ...rules.rule_set import pins_of
from ..scorers import ALONE, CONVERTING
from ..workspace import ONLY_SEEN, PlanRecord
from .purposes import Purpose

EXPLORATION = (0.01, 0.1)
"""Without impressions and with them. A trial that nobody reports teaches little."""


def plan_records(settings: Settings, rules: Rules, purposes: list[Purpose], model: str) -> Table[PlanRecord]:
    plans = zeros_of(PlanRecord, len(purposes))
    for plan, purpose in zip(plans, purposes, strict=True):
        if model != "blend" and purpose.task is not None:
            purpose = purpose._replace(
                task=None, linear=ALONE[model], explores=False, sates=False, from_trends=8
            )
            plan["shuns_seen"] = model in ("mf", "published")
        _set_scorer(plan, purpose, rules, set() if purpose.own >= ONLY_SEEN else {*settings.learning.without})
        _set_quotas(plan, purpose, rules.n or 0)
        _set_rules(plan, purpose, rules, kind_bits(settings))
    return plans


def _set_scorer(plan: PlanRecord, purpose: Purpose, rules: Rules, without: set[str]) -> None:
    task, linear = purpose.task, purpose.linear
    plan["objective"] = objective = OBJECTIVES.index(rules.objective or "interest")
    if objective and task == NEXT:
        task = BUY
    elif objective and task in (PAGE, SIMILAR):
        linear = linear + CONVERTING
    plan["learned"], plan["task"] = task is not None, task or NEXT
    plan["linear"], plan["adjusted"] = linear, linear.any()
    plan["order"], plan["window"] = purpose.order, duration_of(rules.window) if rules.window else 0
    plan["context"], plan["own"], plan["reason"] = purpose.context, purpose.own, purpose.reason
    weighed = {
        feature.signal for feature, weight in zip(TABLE, linear, strict=True) if weight or plan["learned"]
    }
    read = [
        one.name for one in TABLE if one.signal in weighed - without and one.kernel not in purpose.blind_to
    ]
    plan["used"] = by_column(dict.fromkeys(read, 1))


def _set_quotas(plan: PlanRecord, purpose: Purpose, n: int) -> None:
    used, more, own_only = plan["used"], max(n - 10, 0), purpose.own >= ONLY_SEEN
    history = own_only or used[[feature.signal in ("history", "table") for feature in TABLE]].any()
    plan["from_history"] = purpose.from_history and (purpose.from_history + more) * history
    plan["from_neighbours"] = (
        0 if own_only else (purpose.from_neighbours + 2 * more) * used[column("with_all")]
    )
    plan["from_trends"] = (purpose.from_trends + more) * (used[column("visits")] or purpose.order > 0)
    plan["from_factors"] = 0 if own_only else 12 + more if plan["learned"] else 2 * n
    plan["lookalikes"] = purpose.lookalikes
    plan["effort"] = QUICK if plan["learned"] else THOROUGH


def _set_rules(plan: PlanRecord, purpose: Purpose, rules: Rules, bits: dict[str, int]) -> None:
    n, kinds = rules.n or 0, {*(rules.exclude_kinds or ())}
    plan["n"], plan["sates"] = n, purpose.sates
    plan["exclude_kinds"] = sum({bits[kind] for kind in (bits if kinds >= {*INTEREST_KINDS} else kinds)})
    plan["max_seen"] = math.floor((rules.max_seen_share or 0) * n + 1e-9)
    plan["max_per_category"] = min(rules.max_per_category or 0, MAX_LIST_LENGTH)
    plan["max_per_department"] = min(rules.max_per_department or MAX_LIST_LENGTH, MAX_LIST_LENGTH)
    plan["fatigue_after"] = min(rules.fatigue_after or 0, 255) * purpose.tires
    shares = EXPLORATION if rules.exploration is None else (rules.exploration, rules.exploration)
    plan["exploring_places"] = [share * n * purpose.explores for share in shares]
    pins = pins_of(rules)
    plan["pin_count"], plan["pins"][: len(pins)] = len(pins), keys_of([pin.item for pin in pins])
    plan["pin_places"][: len(pins)] = [(pin.position or 1) - 1 for pin in pins]
