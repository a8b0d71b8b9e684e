"""Intervals for counts that grow while someone watches them.

An ordinary interval that is read every day soon finds a difference that is not there. `compare` gives a
confidence sequence: by the normal approximation, with probability 1 - alpha it holds at all times at once.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

Z_95 = 1.959964
UNIT_OF_EVIDENCE = 100
"""In successes. The sequence is narrowest at about eight times as many, and widens slowly either side."""


class Sample(NamedTuple):
    """Of one number a user. The sums are integers, so that the variance loses no digits."""

    users: int
    total: int
    squares: int
    successes: int
    """How many events made the total. It goes on growing when the users do not."""

    @property
    def mean(self) -> float:
        return self.total / max(self.users, 1)

    @property
    def variance(self) -> float:
        return max(self.squares * self.users - self.total**2, 0) / max(self.users * (self.users - 1), 1)


class Interval(NamedTuple):
    value: float | None
    low: float | None
    high: float | None


class Comparison(NamedTuple):
    lift: Interval
    """The ratio of the means, less one. It has no ends while the control's mean may be zero."""
    sign: int
    """1 or -1 once the difference is beyond chance."""


def wilson(successes: float, trials: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share, for one look."""
    centre = successes + Z_95**2 / 2
    reach = Z_95 * math.sqrt(successes * (trials - successes) / (trials or 1) + Z_95**2 / 4)
    return max((centre - reach) / (trials + Z_95**2), 0.0), min((centre + reach) / (trials + Z_95**2), 1.0)


def mean_of(sample: Sample) -> Interval:
    """With a 95% interval, for one look."""
    if sample.users < 2:
        return Interval(sample.mean, None, None)
    reach = Z_95 * math.sqrt(sample.variance / sample.users)
    return Interval(sample.mean, sample.mean - reach, sample.mean + reach)


def boundary(successes: int, alpha: float) -> float:
    """The standard errors that chance ever exceeds, with probability `alpha`: Robbins' normal mixture."""
    evidence = max(successes, 1) / UNIT_OF_EVIDENCE
    return math.sqrt((1 + 1 / evidence) * math.log((1 + evidence) / alpha**2))


def compare(variant: Sample, control: Sample, alpha: float) -> Comparison:
    ours, theirs = variant.mean, control.mean
    lift = ours / theirs - 1 if theirs > 0 and variant.users else None
    if min(variant.users, control.users) < 2:
        return Comparison(Interval(lift, None, None), 0)
    # A small arm that has met no large order understates its own variance, and one that has met one is
    # understated by the pooled variance. So take whichever is the wider.
    both = Sample(*(one + other for one, other in zip(variant, control, strict=True)))
    own = variant.variance / variant.users, control.variance / control.users
    pooled = both.variance / variant.users, both.variance / control.users
    our_reach, their_reach = (boundary(both.successes, alpha) ** 2 * one for one in max(own, pooled, key=sum))
    sign = 0 if (ours - theirs) ** 2 <= our_reach + their_reach else 1 if ours > theirs else -1
    if lift is None or (room := theirs**2 - their_reach) <= 0:
        return Comparison(Interval(lift, None, None), sign)
    # Fieller's interval: the ratios r for which ours - r * theirs is within chance of zero.
    root = math.sqrt(ours**2 * their_reach + our_reach * room)
    return Comparison(
        Interval(lift, (ours * theirs - root) / room - 1, (ours * theirs + root) / room - 1), sign
    )


def split_p_value(counts: Sequence[int], shares: Sequence[float]) -> float:
    """That users fell into arms by these shares: one over a Dirichlet mixture's likelihood ratio.

    That ratio is a martingale, so it ever reaches 1 / p with probability at most p.
    """
    weight, whole = UNIT_OF_EVIDENCE, sum(shares)
    log_ratio = math.lgamma(weight) - math.lgamma(weight + sum(counts))
    for count, share in zip(counts, shares, strict=True):
        share = max(share / whole, 1e-300)
        log_ratio += (
            math.lgamma(weight * share + count) - math.lgamma(weight * share) - count * math.log(share)
        )
    return math.exp(-max(log_ratio, 0.0))
