"""`clickwise demo`: a simulated shop, and the engine learning from it."""

import math
import os
import socket
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click
import msgspec
from click.core import ParameterSource

from ..schemas import Settings
from ..schemas.errors import ClickwiseError
from .options import with_settings
from .remote import checked_url, key_of

if TYPE_CHECKING:
    from ..evaluation.shop.traffic import Target

POSITIVE = click.FloatRange(0, 1e9, min_open=True)


@click.command()
@click.option("--seconds", type=POSITIVE, help="Stop after this long. Default: at Ctrl-C.")
@click.option("--rate", type=POSITIVE, default=150, show_default=True, help="Pages a second.")
@click.option("--url", help="Send the simulated traffic to this running service, and start none.")
@click.option("--browser/--no-browser", default=True, help="Open the console, if run from a terminal.")
@with_settings("state", "port", "model", "exclude_seen")
def command(settings: Settings, seconds: float | None, rate: float, url: str | None, browser: bool) -> None:
    """Run a simulated shop, and watch its lists and click rate change."""
    if url:
        _drive(settings, checked_url(url), rate, seconds)
        return
    from ..streams.embedded.service import run_embedded

    async def alongside(service: Any, address: str) -> None:
        from ..evaluation.shop.traffic import Local

        click.echo(f"A simulated shop is open. The console: {address}/  (Ctrl-C stops it)")
        if browser and sys.stdout.isatty():
            _open_browser(address)
        await _watch(settings, Local(service), rate, seconds)

    # A service's configured state must never take in simulated shoppers: only the flag names a folder.
    named = click.get_current_context().get_parameter_source("state") is ParameterSource.COMMANDLINE
    state = settings.state if named else None
    run_embedded(msgspec.structs.replace(settings, state=state, broker=None, port=_port(settings)), alongside)


def _port(settings: Settings) -> int:
    """Any free port, if the default one is taken."""
    if settings.port == Settings().port:
        try:
            socket.create_server((settings.http.host, settings.port)).close()
        except OSError:
            return 0
    return settings.port


def _open_browser(address: str) -> None:
    # With no display, a text browser would take over the terminal.
    if sys.platform in ("darwin", "win32") or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()


def _drive(settings: Settings, url: str, rate: float, seconds: float | None) -> None:
    import asyncio

    from ..evaluation.shop.traffic import Remote
    from ..streams.signals import on_stop_signals

    async def run() -> None:
        async with Remote(url, key_of(settings), timeout=math.inf, write_timeout=math.inf) as remote:
            watching = asyncio.ensure_future(_watch(settings, remote, rate, seconds))
            on_stop_signals(watching.cancel)
            with suppress(asyncio.CancelledError):
                await watching
                if remote.trouble:
                    raise ClickwiseError(f"{url} is not answering: {remote.trouble}")

    asyncio.run(run())


async def _watch(settings: Settings, target: Target, rate: float, seconds: float | None) -> None:
    import asyncio

    from ..evaluation.shop import Shop
    from ..evaluation.shop.traffic import visits
    from .demo_screen import Screen

    screen = Screen(shop := Shop(settings.seed, new_items_a_day=2))
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                async for shown, page in visits(shop, target, rate):
                    screen.add(shown, page)
    finally:
        screen.close()
