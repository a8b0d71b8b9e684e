"""What a running service does on a signal."""

import asyncio
import logging
import signal
from collections.abc import Callable
from typing import Any

log = logging.getLogger(__name__)


def on_stop_signals(stop: Callable[[], Any]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop)


def outlast_hangups() -> None:
    """Log rotation and `systemctl reload` send SIGHUP, and mean no stop."""
    message = "SIGHUP changes nothing: settings are read at the start. SIGTERM stops the service."
    signal.signal(signal.SIGHUP, lambda *_: log.warning(message))
