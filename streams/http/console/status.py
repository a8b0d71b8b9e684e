"""What each worker knows of the last minutes, and their sum."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import chain, zip_longest
from typing import Any

import msgspec

from ....schemas.errors import UnavailableError
from ...metrics.activity import REJECTS_KEPT, Second
from ...metrics.monitor import Monitor
from ..service import Service

USERS_OFFERED = 4


class WorkerStatus(msgspec.Struct):
    url: str = ""
    trouble: str | None = None
    answers: bool = True
    started: int = 0
    users: int = 0
    lag: int = 0
    totals: Mapping[str, int | float] = {}
    causes: dict[str, int] = {}
    ignored: dict[str, int] = {}
    seconds: list[Second] = []
    rejects: list[dict[str, Any]] = []
    recent_users: list[str] = []


def own_status(service: Service, monitor: Monitor) -> WorkerStatus:
    stall = monitor.stall()
    return WorkerStatus(
        trouble=stall and f"Stalled: {stall}.",
        started=int(monitor.started * 1000),
        users=monitor.users,
        lag=sum(monitor.lag.values()),
        totals=_summed({key[0]: count} for key, count in monitor.tally.items()),
        causes={key[1]: count for key, count in monitor.tally.items() if key[0] == "rejects"},
        ignored=dict(monitor.activity.ignored),
        seconds=monitor.activity.seconds(monitor.started, time.time()),
        rejects=monitor.activity.rejects(),
        recent_users=_recent_users(service, monitor),
    )


def deployment_status(workers: list[WorkerStatus]) -> dict[str, Any]:
    seconds: dict[int, Second] = {}
    for one in chain.from_iterable(worker.seconds for worker in workers):
        total = seconds.setdefault(one.second, Second(one.second))
        total.events += one.events
        total.lists += one.lists
        total.latency_ms = max(filter(None, (total.latency_ms, one.latency_ms)), default=None)
    # Workers answer at different moments, and a second that only some have finished would look slow.
    end = min((worker.seconds[-1].second for worker in workers if worker.seconds), default=0)
    rejects = sorted((one for worker in workers for one in worker.rejects), key=lambda one: -one["time"])
    in_turn = chain.from_iterable(zip_longest(*(worker.recent_users for worker in workers)))
    shown = ("url", "trouble", "answers", "started", "users", "lag")
    return {
        "workers": [{name: getattr(worker, name) for name in shown} for worker in workers],
        "users": sum(worker.users for worker in workers),
        "lag": sum(worker.lag for worker in workers),
        "totals": _summed(worker.totals for worker in workers),
        "causes": _summed(worker.causes for worker in workers).most_common(),
        "ignored": _summed(worker.ignored for worker in workers).most_common(),
        "seconds": [seconds[second] for second in sorted(seconds) if second <= end],
        "rejects": rejects[:REJECTS_KEPT],
        "recent_users": [*filter(None, in_turn)][:USERS_OFFERED],
    }


def _summed(counts: Iterable[Mapping[str, Any]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for one in counts:
        total.update(one)
    return total


def _recent_users(service: Service, monitor: Monitor) -> list[str]:
    """Looked up afresh, so that a forgotten user is not named."""
    users: list[str] = []
    for user in dict.fromkeys(key.decode() for key in reversed(monitor.activity.users)):
        with suppress(UnavailableError):
            if service.owner_url(user) is None and service.queries.user(user):
                users.append(user)
        if len(users) == USERS_OFFERED:
            break
    return users
