"""A small shop that uses Clickwise: the script in its pages, and the Python client on its server.

    export CLICKWISE_HTTP_TOKEN=$(openssl rand -hex 24) CLICKWISE_BROWSER_SECRET=$(openssl rand -hex 24)
    clickwise run --config examples/storefront/clickwise.toml &
    python examples/storefront/shop.py

Its login takes any name and its checkout takes no money, so it listens on loopback only.
"""

import argparse
import os
import secrets
from collections import Counter, defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import pages
from aiohttp import web
from products import PRODUCTS, SYMBOLS, past_visits

from clickwise.client import AsyncClient, Event, sign_user, visitor_id

COOKIE = "storefront"


@dataclass
class Session:
    user: str | None = None
    consent: str = ""
    cart: Counter[str] = field(default_factory=Counter)


class Shop:
    def __init__(self, clickwise_url: str, key: str, secret: str) -> None:
        self._url, self._secret = clickwise_url, secret
        self._clickwise = AsyncClient(clickwise_url, key, write_timeout=120)
        self._sessions: defaultdict[str, Session] = defaultdict(Session)

    async def lifetime(self, _: web.Application) -> AsyncIterator[None]:
        async with self._clickwise:
            await self._clickwise.list_items(PRODUCTS.values())
            await self._clickwise.send(past_visits())
            yield

    async def home(self, request: web.Request) -> web.Response:
        return self._page(request, "Home", pages.home())

    async def product(self, request: web.Request) -> web.Response:
        product = PRODUCTS[_known(request)]
        return self._page(request, product["title"], pages.product(product))

    async def cart(self, request: web.Request) -> web.Response:
        return self._page(
            request, "Your cart", pages.cart(self._session(request).cart, "thanks" in request.query)
        )

    async def add(self, request: web.Request) -> web.Response:
        self._session(request).cart[_known(request)] += 1
        raise web.HTTPSeeOther("/cart")

    async def checkout(self, request: web.Request) -> web.Response:
        """The purchase goes from here and not from the page, so that its money counts."""
        session, form = self._session(request), await request.post()
        buyer = session.user or visitor_id(str(form.get("visitor", "")), self._secret)
        if buyer and session.consent == "granted":
            for item, quantity in session.cart.items():
                value = quantity * PRODUCTS[item]["price"]
                self._clickwise.track(Event(buyer, item, "purchase", value=value, quantity=quantity))
        session.cart.clear()
        raise web.HTTPSeeOther("/cart?thanks")

    async def login(self, request: web.Request) -> web.Response:
        self._session(request).user = str((await request.post()).get("name", "")).strip() or None
        raise web.HTTPSeeOther("/")

    async def consent(self, request: web.Request) -> web.Response:
        self._session(request).consent = "granted" if await request.text() == "true" else "denied"
        return web.Response()

    async def picture(self, request: web.Request) -> web.Response:
        item = _known(request)
        return web.Response(text=pages.picture(PRODUCTS[item], SYMBOLS[item]), content_type="image/svg+xml")

    def _session(self, request: web.Request) -> Session:
        return self._sessions[request.cookies[COOKIE]] if COOKIE in request.cookies else Session()

    def _page(self, request: web.Request, title: str, content: str) -> web.Response:
        session = self._session(request)
        token = sign_user(session.user, self._secret) if session.user else ""
        text = pages.frame(title, content, self._url, session.consent, session.user, token)
        policy = f"default-src 'self' {self._url}"
        response = web.Response(
            text=text, content_type="text/html", headers={"Content-Security-Policy": policy}
        )
        if COOKIE not in request.cookies:
            response.set_cookie(COOKIE, secrets.token_hex(16), httponly=True, samesite="Lax")
        return response


def _known(request: web.Request) -> str:
    if (item := request.match_info["item"]) not in PRODUCTS:
        raise web.HTTPNotFound
    return item


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clickwise", default="http://127.0.0.1:8080")
    parser.add_argument("--port", type=int, default=8000)
    given = parser.parse_args()
    key, secret = map(os.environ.get, ("CLICKWISE_HTTP_TOKEN", "CLICKWISE_BROWSER_SECRET"))
    if not (key and secret):
        parser.error("set CLICKWISE_HTTP_TOKEN and CLICKWISE_BROWSER_SECRET as the service has them")
    shop, app = Shop(given.clickwise, key, secret), web.Application()
    app.cleanup_ctx.append(shop.lifetime)
    app.add_routes(
        [
            web.get("/", shop.home),
            web.get("/products/{item}", shop.product),
            web.get("/pictures/{item}", shop.picture),
            web.get("/cart", shop.cart),
            web.post("/cart/{item}", shop.add),
            web.post("/checkout", shop.checkout),
            web.post("/login", shop.login),
            web.post("/consent", shop.consent),
            web.static("/static", Path(__file__).with_name("static")),
        ]
    )
    web.run_app(app, host="127.0.0.1", port=given.port)


if __name__ == "__main__":
    main()
