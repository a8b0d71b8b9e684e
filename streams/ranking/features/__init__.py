"""Runs the kernels that the table in `models.online.features` names, one file each.

A file has `describe(x, met, work, user, context)`, which `put`s one candidate's features into the zeroed row
`x`. It may have `prepare(work, user, plan, context)` too, for what all of a list's candidates share.
"""

from collections.abc import Callable
from functools import reduce
from importlib import import_module

from ....models.kernels.compiled import inline_part
from ....models.kernels.records import Floats
from ....models.online.features import TABLE
from ...state.user_record import User
from ..workspace import Met, PlanRecord, RankingContext, Work


def _both_prepare(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    @inline_part
    def prepare(work: Work, user: User, plan: PlanRecord, context: RankingContext) -> None:
        first(work, user, plan, context)
        second(work, user, plan, context)

    return prepare


def _both_describe(first: Callable[..., None], second: Callable[..., None]) -> Callable[..., None]:
    @inline_part
    def describe(x: Floats, met: Met, work: Work, user: User, context: RankingContext) -> None:
        first(x, met, work, user, context)
        second(x, met, work, user, context)

    return describe


_FILES = [import_module(f".{name}", __name__) for name in dict.fromkeys(feature.kernel for feature in TABLE)]
prepare = reduce(_both_prepare, [file.prepare for file in _FILES if hasattr(file, "prepare")])
describe = reduce(_both_describe, [file.describe for file in _FILES])
