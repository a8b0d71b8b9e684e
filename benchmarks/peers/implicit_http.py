"""implicit's `recommend` with `recalculate_user`, behind aiohttp.

A posted event only joins the user's history in memory: nothing is stored, and no item is refitted.
"""

import msgspec
import numpy as np
import uvloop
from aiohttp import web

from .implicit_loop import LIST_LENGTH, ImplicitLoop


def serve(port: int, users: np.ndarray, items: np.ndarray, fitted: int) -> None:
    loop = ImplicitLoop(users, items, fitted)

    async def recommend(request: web.Request) -> web.Response:
        user = int(request.match_info["user"])
        history = loop.by_user.gather(np.array([user]))
        top, scores = loop.model.recommend(
            user, history, LIST_LENGTH, filter_already_liked_items=False, recalculate_user=True
        )
        entries = [
            {"item": str(item), "score": score}
            for item, score in zip(top.tolist(), scores.tolist(), strict=True)
        ]
        return web.Response(body=msgspec.json.encode({"user": str(user), "items": entries}))

    async def take(request: web.Request) -> web.Response:
        events = map(msgspec.json.decode, (await request.read()).splitlines())
        loop.by_user.add(*np.array([(int(event["user"]), int(event["item"])) for event in events]).T)
        return web.Response(body=b"{}")

    app = web.Application()
    app.add_routes([web.get("/v1/users/{user}/recommendations", recommend), web.post("/v1/events", take)])
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None, loop=uvloop.new_event_loop())
