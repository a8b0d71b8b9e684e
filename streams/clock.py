"""The drivers' clock. The stages take the time as an argument."""

import time


def wall_clock_ms() -> int:
    return time.time_ns() // 1_000_000
