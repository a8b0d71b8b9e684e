"""NDCG@10 and catalog coverage of the served lists on real logs. docs/quality.md gives the method.

python benchmarks/quality.py [--task TASK] [--model NAME] [--objective NAME] [--without SIGNAL] [LOG...]
"""

import argparse
import math
import random
from itertools import groupby
from statistics import fmean, geometric_mean

import msgspec
from real_data import DATA

from clickwise.schemas import CleanEvent, Recommendations, Settings, load_settings
from clickwise.schemas.durations import DAY
from clickwise.schemas.readers.logs import read_events
from clickwise.streams.embedded import Engine

LOGS = DATA / "logs"
NAMES = (
    "globo",
    "tmall",
    "pyoptbook",
    "yoochoose",
    "online-retail",
    "ml-100k",
    "movietweetings",
    "complete-journey",
)
TASKS = ("next", "discovery", "for-you", "published", "purchases")
LATER = 7 * DAY
REQUESTS = 5000
DISCOUNTS = [1 / math.log2(place + 2) for place in range(10)]


class Question(msgspec.Struct):
    position: int
    user: str
    time: int
    touched: set[str]
    unseen: set[str]
    bought: set[str] = set()
    """Then, or soon after."""

    def wanted(self, task: str) -> set[str]:
        return {"discovery": self.unseen, "for-you": self.unseen, "purchases": self.bought}.get(
            task, self.touched
        )


def questions_of(events: list[CleanEvent]) -> list[Question]:
    """A sample of the times, in the last fifth, at which a user who was seen before touches items."""
    histories: dict[str, set[str]] = {}
    questions, position = [], 0
    for time, simultaneous in groupby(events, lambda event: event.time):
        touched: dict[str, set[str]] = {}
        start = position
        for event in simultaneous:
            touched.setdefault(event.user, set()).add(event.item)
            position += 1
        for user, items in touched.items():
            if user in histories and start >= 0.8 * len(events):
                questions.append(Question(start, user, time, items, items - histories[user]))
            histories.setdefault(user, set()).update(items)
    sample = random.Random(0).sample(questions, min(REQUESTS, len(questions)))
    purchases: dict[str, list[CleanEvent]] = {}
    for event in events[int(0.8 * len(events)) :]:
        if event.kind == "purchase":
            purchases.setdefault(event.user, []).append(event)
    for one in sample:
        one.bought = {
            event.item for event in purchases.get(one.user, ()) if 0 <= event.time - one.time <= LATER
        }
    return sorted(sample, key=lambda question: (question.position, question.user))


def answers_to(
    questions: list[Question], events: list[CleanEvent], settings: Settings, published: bool
) -> list[list[str]]:
    runs, start = [], 0
    for question in questions:
        request = CleanEvent(question.user, "", "request", question.time, question.time, "asked")
        runs.append([*events[start : question.position], request])
        start = question.position
    answers: dict[tuple[str, int], bytes | None] = {}
    held: dict[bytes, bytes | None] = {}

    def consume(rows: list[tuple[bytes, bytes | None]]) -> None:
        for user, value in rows:
            if value and b'"trigger":"asked"' in value:
                made = msgspec.json.decode(value, type=Recommendations)
                answers[made.user, made.time] = held.get(user) if published else value
            else:
                held[user] = value

    Engine(settings, lambda effects: consume(effects.lists), only_requested=not published).replay(runs)
    lists = (answers[question.user, question.time] or b'{"items":[]}' for question in questions)
    return [[entry["item"] for entry in msgspec.json.decode(one)["items"]] for one in lists]


def ndcg(items: list[str], wanted: set[str]) -> float:
    gain = sum(discount for discount, item in zip(DISCOUNTS, items, strict=False) if item in wanted)
    return gain / sum(DISCOUNTS[: len(wanted)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="*", default=NAMES)
    parser.add_argument("--task", action="append", choices=TASKS)
    parser.add_argument("--objective")
    parser.add_argument("--model")
    parser.add_argument("--without", action="append", help="one more run with this signal removed")
    arguments = parser.parse_args()
    results: dict[tuple[str, str | None], list[tuple[float, float]]] = {}
    for name in arguments.logs:
        events = [event for batch in read_events([LOGS / f"{name}.csv.gz"], Settings()) for event in batch]
        questions, catalog = questions_of(events), {event.item for event in events}
        for task in arguments.task or ["next"]:
            for signal in [None, *(arguments.without or ())]:
                flags = {"model": arguments.model, "exclude_seen": task == "discovery"}
                flags["lists.purpose"] = "for-you" if task == "for-you" else "next"
                flags["lists.objective"] = arguments.objective
                settings = load_settings(None, flags | {"learning.without": signal and [signal]})
                answers = answers_to(questions, events, settings, task == "published")
                wanted = [one.wanted(task) for one in questions]
                score = fmean(ndcg(*pair) for pair in zip(answers, wanted, strict=True) if pair[1])
                coverage = len({item for answer in answers for item in answer}) / len(catalog)
                results.setdefault((task, signal), []).append((score, coverage))
    print("| NDCG@10 (coverage) |", " | ".join(arguments.logs), "| against all signals |")
    for (task, signal), row in results.items():
        change = geometric_mean(one[0] / full[0] for one, full in zip(row, results[task, None], strict=True))
        cells = " | ".join(f"{score:.4f} ({coverage:.0%})" for score, coverage in row)
        print(f"| {task}{f' without {signal}' if signal else ''} | {cells} | {change - 1:+.1%} |")


if __name__ == "__main__":
    main()
