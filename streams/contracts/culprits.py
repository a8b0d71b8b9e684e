"""Finds the few inputs on which a batch's work raises, so that the rest can go on."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

from ...schemas.errors import ClickwiseError

NOT_THE_INPUTS_FAULT = (ClickwiseError, OSError, MemoryError)


def culprits[Input](
    inputs: Sequence[Input], trial: Callable[[Sequence[Input]], object]
) -> dict[int, Exception]:
    """By index. `trial` must leave nothing behind that a later trial would meet.

    >>> culprits([4, 0, 2, 0], lambda numbers: [1 / one for one in numbers]).keys()
    dict_keys([1, 3])
    """

    def failure(start: int, end: int) -> Exception | None:
        try:
            trial(inputs[start:end])
        except NOT_THE_INPUTS_FAULT:
            raise
        except Exception as error:
            return error
        return None

    def search(start: int, end: int) -> dict[int, Exception]:
        if start == end or not (error := failure(start, end)):
            return {}
        if end - start == 1:
            return {start: error}
        middle = (start + end) // 2
        if found := search(start, middle) | search(middle, end):
            return found
        # It takes several together. The one that completes them is blamed.
        blamed = bisect_left(range(end - 1), True, middle, key=lambda last: bool(failure(start, last + 1)))
        return {blamed: error}

    return search(0, len(inputs))
