"""Lengths of time in milliseconds, the unit of every clock."""

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
