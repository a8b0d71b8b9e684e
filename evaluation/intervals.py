"""Means with 95% confidence intervals."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit


class Estimate(msgspec.Struct, frozen=True):
    """A value and its interval, which is None if there is too little data for one."""

    value: float
    low: float | None = None
    high: float | None = None

    def as_share(self) -> Estimate:
        """The same, with the interval kept between 0 and 1."""
        if self.low is None or self.high is None:
            return self
        return Estimate(self.value, max(self.low, 0.0), min(self.high, 1.0))

    def __format__(self, spec: str) -> str:
        if self.low is None or self.high is None:
            return format(self.value, spec)
        margin = max(self.high - self.value, self.value - self.low)
        return f"{self.value:{spec}} ±{margin:{spec.lstrip('+')}}"


def mean_of(
    values: NDArray[Any], weights: NDArray[Any] | None = None, groups: NDArray[Any] | None = None
) -> Estimate:
    """The weighted mean. Values of one group, such as one user's, may depend on each other."""
    weights = np.ones(len(values)) if weights is None else weights
    mean = float(values @ weights / weights.sum())
    errors = (values - mean) * weights / weights.sum()
    if groups is not None:
        errors = np.bincount(np.unique(groups, return_inverse=True)[1], errors)
    if (count := len(errors)) < 2:
        return Estimate(mean)
    margin = float(stdtrit(count - 1, 0.975) * np.sqrt(errors @ errors * count / (count - 1)))
    return Estimate(mean, mean - margin, mean + margin)
