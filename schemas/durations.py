"""Lengths of time in milliseconds, the unit of every clock."""

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000

DURATION = r"^[1-9][0-9]{0,4}[mhd]\Z"


def duration_of(text: str) -> int:
    """Of text that matches DURATION, such as `7d`."""
    return int(text[:-1]) * {"m": MINUTE, "h": HOUR, "d": DAY}[text[-1]]


def oldest_remembered(arrival: int, window: int) -> int:
    """An event is a retry if its user sent its id in this second of arrival, or in a later one."""
    return (arrival - window) // 1000
