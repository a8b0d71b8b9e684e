"""The drivers' clock. The stages take the time as an argument."""

import asyncio
import math
import time
from collections.abc import Callable


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000


async def until[Value](
    condition: Callable[[], Value], seconds: float = math.inf, every: float = 0.02
) -> Value:
    """The condition's value, once it is true or the time is up."""
    deadline = time.monotonic() + seconds
    while not (value := condition()) and time.monotonic() < deadline:
        await asyncio.sleep(every)
    return value
