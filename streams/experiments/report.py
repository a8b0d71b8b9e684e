"""Answers "did it make money, and can I stop?" from a test's totals."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal

import msgspec

from ...models.online import intervals
from ...models.online.intervals import Comparison, Sample
from ..state.rule_record import Test
from .placements import Measures, measures_of
from .totals import MONEY_UNITS, WHOLE, Counts

ALPHA = 0.05
"""For a whole test: all of its variants, at all times."""
SPLIT_ALPHA = 0.001

Goal = Literal["revenue", "conversion", "clicks"]
GOALS: dict[Goal, str] = {
    "revenue": "revenue a user",
    "conversion": "the share of users who buy",
    "clicks": "the share of users who click",
}


class Estimate(msgspec.Struct):
    """With a 95% interval. A member is null while there is too little to say."""

    value: float | None
    low: float | None
    high: float | None


class VariantResult(msgspec.Struct):
    """`rate` is the share of users who clicked, from `low` to `high`. Revenue is net of returns.

    `lift` is relative to the control, and its intervals hold however often they are read.
    """

    variant: str
    share: float | None
    hold_out: bool
    users: int
    clicking_users: int
    rate: float
    low: float
    high: float
    shown: int
    clicks: int
    purchases: int
    buyers: int
    conversion: Estimate
    revenue: float
    revenue_per_user: Estimate
    placements: dict[str, Measures]
    lift: dict[Goal, Estimate] | None = None


class SampleRatio(msgspec.Struct):
    """Whether the users fell into the variants as their shares say."""

    ok: bool
    p: float


class Experiment(msgspec.Struct):
    """`test` is the version of the rules that began it."""

    verdict: str
    test: int | None = None
    started: int | None = None
    ended: int | None = None
    control: str | None = None
    goal: Goal | None = None
    winner: str | None = None
    sample_ratio: SampleRatio | None = None
    variants: list[VariantResult] = []


def judged(test: Test, counts: Mapping[str, Counts], goal: Goal | None = None) -> Experiment:
    wholes = {name: Counter(counts[name].get(WHOLE)) for name in test.shares}
    control = "control" if "control" in test.shares else next(iter([*test.held_out, *test.shares]))
    goal = goal or _goal_of(list(wholes.values()), bool(test.held_out))
    results, compared = {}, dict[str, Comparison]()
    for name, share in test.shares.items():
        results[name] = result_of(
            name, counts[name], share / sum(test.shares.values()), name in test.held_out
        )
        if name != control:
            ours, theirs, alpha = _samples(wholes[name]), _samples(wholes[control]), ALPHA / (len(wholes) - 1)
            goals = _goals(holds_out=name in test.held_out or control in test.held_out)
            lifts = {one: intervals.compare(ours[one], theirs[one], alpha) for one in goals}
            results[name].lift = {
                one: Estimate(*lifts[one].lift) if one in lifts else Estimate(None, None, None)
                for one in GOALS
            }
            if goal in lifts:
                compared[name] = lifts[goal]
    p = intervals.split_p_value([whole["users"] for whole in wholes.values()], list(test.shares.values()))
    if p < SPLIT_ALPHA:
        winner, verdict = None, "Do not trust this test: its users are not split as the shares say."
    elif len(wholes) > 1 and not compared:
        winner, verdict = None, "A hold-out has no list to click. Judge this test by revenue or conversion."
    else:
        means = {name: _samples(whole)[goal].mean for name, whole in wholes.items()}
        winner, verdict = _verdict(compared, means, control, GOALS[goal])
    split = SampleRatio(p >= SPLIT_ALPHA, p)
    return Experiment(
        verdict, test.number, test.started, None, control, goal, winner, split, [*results.values()]
    )


def result_of(name: str, counts: Counts, share: float | None = None, hold_out: bool = False) -> VariantResult:
    whole = Counter(counts.get(WHOLE))
    users, clicking, buyers = whole["users"], whole["clicking_users"], whole["buyers"]
    money = (one and one / MONEY_UNITS for one in intervals.mean_of(_samples(whole)["revenue"]))
    return VariantResult(
        *(name, share, hold_out, users),
        *(clicking, *_share(clicking, users), whole["shown"], whole["clicks"]),
        *(whole["purchases"], buyers, Estimate(*_share(buyers, users))),
        *(whole["revenue"] / MONEY_UNITS, Estimate(*money)),
        {placement: measures_of(measures) for placement, measures in sorted(counts.items()) if placement},
    )


def _share(part: int, users: int) -> tuple[float, float, float]:
    # One worker's totals may arrive before another's.
    part = min(max(part, 0), users := max(users, 0))
    return part / max(users, 1), *intervals.wilson(part, users)


def _samples(whole: Counter[str]) -> dict[Goal, Sample]:
    users = max(whole["users"], 0)
    return {
        "revenue": Sample(users, whole["revenue"], whole["squares"], whole["purchases"]),
        "conversion": Sample(users, *[whole["buyers"]] * 3),
        "clicks": Sample(users, *[whole["clicking_users"]] * 3),
    }


def _goals(holds_out: bool) -> list[Goal]:
    """A hold-out has no list to click, and would lose on clicks whatever the lists are worth."""
    return [goal for goal in GOALS if not (holds_out and goal == "clicks")]


def _goal_of(wholes: list[Counter[str]], holds_out: bool) -> Goal:
    if any(whole["squares"] for whole in wholes):
        return "revenue"
    return "conversion" if any(whole["buyers"] for whole in wholes) else _goals(holds_out)[-1]


def _verdict(
    compared: dict[str, Comparison], means: dict[str, float], control: str, goal: str
) -> tuple[str | None, str]:
    if not compared:
        return None, "There is one variant, so nothing to compare."
    best = max(compared, key=lambda name: (compared[name].sign, means[name]))
    (value, low, high), sign = compared[best]
    bounds = "" if low is None or high is None else f" ({low:+.1%} to {high:+.1%})"
    change = "" if value is None else f" For {best} it is {value:+.1%}{bounds}."
    if sign > 0:
        return best, f"{best} beats {control} on {goal}.{change} You can stop."
    if sign < 0:
        return control, f"{control} beats every other variant on {goal}.{change} You can stop."
    if not bounds:
        return None, f"No winner yet: there is too little data on {goal}."
    return None, f"No winner yet on {goal}.{change} Keep going, unless no change in that range matters."
