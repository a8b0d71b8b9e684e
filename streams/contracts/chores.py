"""Work that the clock causes. It has no input to blame or reject, so one that raises is put off instead."""

import logging
from collections.abc import Callable

from ...schemas.durations import HOUR, MINUTE
from .culprits import NOT_THE_INPUTS_FAULT

log = logging.getLogger(__name__)


class Chores:
    def __init__(self) -> None:
        self.failing: dict[tuple[str, int], tuple[int, int]] = {}
        """By name and partition: the time of the next try, and the pause before it."""
        self.failures = 0

    def attempt[Result](
        self, name: str, partition: int, now: int, work: Callable[[], Result]
    ) -> Result | None:
        """None if the work raises, or is put off: for a minute, then twice as long each time, to an hour."""
        due, pause = self.failing.get((name, partition), (now, 0))
        if now < due:
            return None
        try:
            result = work()
        except NOT_THE_INPUTS_FAULT:
            raise
        except Exception:
            pause = min(2 * pause or MINUTE, HOUR)
            self.failing[name, partition], self.failures = (now + pause, pause), self.failures + 1
            log.exception("The %s of partition %d failed, and waits for %d s", name, partition, pause // 1000)
            return None
        # A walk takes many steps, and may be on its way to the same record again.
        if now > due + HOUR:
            del self.failing[name, partition]
        return result
