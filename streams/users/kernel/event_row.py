"""An event as the kernels take it."""

from ....models.kernels.records import F4, I4, I8, U1, U4, Key, Record
from ....models.online.attribution import REQUEST

MERGED, REFRESH, RECHECK = range(REQUEST + 1, REQUEST + 4)
"""Publish after a merge; if the list would differ; and if the published one breaks a rule."""


class EventRow(Record, align=True):
    time: I8
    arrival: I8
    id: Key
    session: Key
    user: I4
    slot: I4
    next: I4  # this user's next row, or 0
    later_lines: I4  # of the same order, in this batch
    weight: F4
    paid: F4  # for one unit, or 0
    units: F4  # 0 if the event does not say
    sent: U4  # its kind's bit in `HistoryEntry.sent`
    kind: U1
    continues: U1  # a further item of the event in the row before
    own_kind: U1  # counted under a kind that the settings add
    applied: U1  # the result: not a retry
