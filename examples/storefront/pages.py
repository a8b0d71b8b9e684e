"""The shop's HTML. What concerns Clickwise is the script in `frame` and the `data-clickwise` attributes."""

import json
from collections.abc import Mapping
from html import escape
from typing import Any

from products import PRODUCTS, SHELVES

Product = Mapping[str, Any]


def frame(title: str, content: str, clickwise_url: str, consent: str, user: str | None, token: str) -> str:
    account = (
        f"<span>{escape(user)}</span> <button>Log out</button>"
        if user
        else '<input name="name" aria-label="Name" placeholder="Any name" required> <button>Log in</button>'
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)} · The example shop</title>
<link rel="icon" href="/pictures/stoneware-mug">
<link rel="stylesheet" href="/static/shop.css">
<script async src="{escape(clickwise_url)}/browser/clickwise.js"
        data-key="storefront" data-consent="{consent}" data-user="{token}"></script>
<script defer src="/static/shop.js"></script>
<header>
  <a href="/"><b>The example shop</b></a> <a href="/cart">Cart</a>
  <form method="post" action="/login">{account}</form>
</header>
<aside id="consent" {"hidden" if consent else ""}>
  May we use what you look at to recommend things?
  <button value="true">Yes</button> <button value="false">No</button>
</aside>
<main>{content}</main>
</html>"""


def home() -> str:
    cards = "".join(
        f'<li><a href="{one["url"]}"><img src="{one["image"]}" alt="">{escape(one["title"])}</a></li>'
        for one in PRODUCTS.values()
    )
    return f"""<h1>Simulated things for home and away</h1>
<div data-clickwise-list="home" data-title="Picked for you"></div>
<h2>Everything</h2>
<ul class="grid">{cards}</ul>"""


def product(one: Product) -> str:
    item = escape(one["item"])
    return f"""<article data-clickwise-view="{item}">
  <img src="{one["image"]}" alt="">
  <form method="post" action="/cart/{item}" data-adds="{item}">
    <h1>{escape(one["title"])}</h1>
    <p>€{one["price"]:.2f}</p>
    <button>Add to cart</button>
  </form>
</article>
<div data-clickwise-list="product" data-context="{item}" data-title="You may also like"></div>"""


def cart(lines: Mapping[str, int], has_ordered: bool) -> str:
    if not lines:
        return f"<h1>{'Thank you for your order' if has_ordered else 'Your cart is empty'}</h1>"
    rows = "".join(f"<li>{count} × {escape(PRODUCTS[item]['title'])}</li>" for item, count in lines.items())
    total = sum(count * PRODUCTS[item]["price"] for item, count in lines.items())
    return f"""<h1>Your cart</h1>
<ul>{rows}</ul>
<form method="post" action="/checkout" data-clickwise-visitor="visitor">
  <button>Order for €{total:.2f}</button>
</form>
<div data-clickwise-list="cart" data-context="{escape(json.dumps([*lines]))}"
     data-title="Goes well with"></div>"""


def picture(one: Product, symbol: str) -> str:
    hue = 30 + 85 * [*SHELVES].index(one["categories"][0])
    return f"""<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100">
<rect width="100" height="100" fill="hsl({hue} 55% 90%)"/>
<text x="50" y="66" font-size="46" text-anchor="middle">{symbol}</text></svg>"""
