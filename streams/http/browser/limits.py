"""How much one address or visitor may ask of one worker."""

import ipaddress
import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from ..replies import HttpError

WINDOW_SECONDS = 60
MAX_HOPS = 8


class RateLimit:
    """A budget for each caller, renewed every minute. It holds hashes only, and none for longer."""

    def __init__(self, per_minute: int, setting: str, clock: Callable[[], float] = time.monotonic) -> None:
        self._budget, self._setting, self._clock = per_minute, setting, clock
        self._spent: Counter[int] = Counter()
        self._renewal = 0.0

    def spend(self, caller: str, cost: int) -> None:
        if (now := self._clock()) >= self._renewal:
            self._spent, self._renewal = Counter(), now + WINDOW_SECONDS
        if self._spent[hash(caller)] + cost > self._budget:
            wait = {"Retry-After": str(math.ceil(self._renewal - now))}
            raise HttpError(429, f"Over the limit of {self._budget} a minute ({self._setting}).", wait)
        self._spent[hash(caller)] += cost


class Proxies:
    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = [ipaddress.ip_network(one) for one in networks]

    def client(self, peer: str, forwarded_for: Sequence[str]) -> str:
        """The nearest address that is no proxy of ours. Whatever stands before it, the client wrote."""
        client = peer
        hops = [*",".join(forwarded_for).split(",")[-MAX_HOPS:], peer]
        with suppress(ValueError):
            for hop in reversed(hops):
                address = _address(hop.strip())
                # One subscriber has a whole /64.
                client = str(address if address.version == 4 else type(address)(int(address) >> 64 << 64))
                if not any(address in network for network in self._networks):
                    break
        return client


def _address(hop: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Some proxies add the port, and a dual-stack socket gives IPv4 addresses as IPv6."""
    has_port = hop.count(":") == 1 or "]:" in hop
    address = ipaddress.ip_address((hop.rpartition(":")[0] if has_port else hop).strip("[]"))
    return getattr(address, "ipv4_mapped", None) or address
