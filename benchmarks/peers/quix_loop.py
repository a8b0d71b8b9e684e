"""Quix Streams with implicit's loop inside: what a team would write.

It is at-least-once and keeps its model in memory alone, which is the fastest way to run it.
"""

import tempfile
import time

import numpy as np
from quixstreams import Application

from .implicit_loop import BATCH, ImplicitLoop


def quix_loop(
    address: str, topic_name: str, users: np.ndarray, items: np.ndarray, fitted: int, events: int
) -> dict[str, float]:
    """Events and lists a CPU-second. The topic holds the `events` after the fit, with numbers as ids."""
    loop = ImplicitLoop(users, items, fitted)
    waiting: list[tuple[int, int]] = []
    started, done, lists = 0.0, 0, 0

    def learn(event: dict) -> list[dict]:
        nonlocal started, done, lists
        started = started or time.process_time()
        waiting.append((int(event["user"]), int(event["item"])))
        if len(waiting) < BATCH:
            return []
        touched, tops, scores = (array.tolist() for array in loop.step(*np.array(waiting).T))
        waiting.clear()
        done, lists = done + BATCH, lists + len(touched)
        if done >= events:
            app.stop()
        return [
            {
                "user": str(user),
                "items": [{"item": str(item), "score": score} for item, score in zip(*top, strict=True)],
            }
            for user, *top in zip(touched, tops, scores, strict=True)
        ]

    with tempfile.TemporaryDirectory() as folder:
        app = Application(
            address,
            consumer_group=topic_name,
            auto_offset_reset="earliest",
            state_dir=folder,
            loglevel="ERROR",
            producer_extra_config={"linger.ms": 50},
        )
        stream = app.dataframe(app.topic(topic_name)).apply(learn, expand=True)
        stream.to_topic(app.topic(f"{topic_name}.lists"), key=lambda value: value["user"])
        app.run(timeout=60)
    seconds = time.process_time() - started
    if done < events:
        raise RuntimeError(f"Quix Streams handled only {done} of {events} events")
    return {"events": done / seconds, "lists": lists / seconds}
