"""implicit's `recommend` with `recalculate_user`, behind aiohttp.

In its favour: ids are integers, and a posted event is only appended to a history in memory.
"""

import msgspec
import numpy as np
from aiohttp import web

from .implicit_loop import LIST_LENGTH, ImplicitLoop


def serve(users: np.ndarray, items: np.ndarray, fitted: int, port: int) -> None:
    loop = ImplicitLoop(users, items, fitted)

    async def recommend(request: web.Request) -> web.Response:
        user = int(request.match_info["user"])
        history = loop.by_user.gather(np.array([user]))
        best, scores = loop.model.recommend(
            user, history, LIST_LENGTH, filter_already_liked_items=False, recalculate_user=True
        )
        entries = [
            {"item": item, "score": score} for item, score in zip(best.tolist(), scores.tolist(), strict=True)
        ]
        return web.Response(
            body=msgspec.json.encode({"user": user, "items": entries}), content_type="application/json"
        )

    async def add_events(request: web.Request) -> web.Response:
        events = msgspec.json.decode(await request.read())
        loop.by_user.add(*np.array([(event["user"], event["item"]) for event in events]).T)
        return web.json_response({"accepted": len(events)})

    app = web.Application()
    app.add_routes(
        [web.get("/v1/users/{user}/recommendations", recommend), web.post("/v1/events", add_events)]
    )
    web.run_app(app, host="127.0.0.1", port=port, access_log=None, print=None)
