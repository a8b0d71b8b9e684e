"""An independent count of what a list of CleanEvents should add up to. It shares no code with the stages."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

WINDOW = 30 * 60_000
ORDER = ["impression", "view", "click", "like", "cart", "purchase"]


@dataclass
class Tally:
    users: Counter = field(default_factory=Counter)
    """user -> events of interest"""
    history: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    """user -> item -> count"""
    items: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    """item -> kind -> count"""
    beta: defaultdict = field(default_factory=lambda: defaultdict(Counter))
    """item -> ("opened" or "acted", "trials" or "successes") -> count"""


def tally(events):
    result, ids, pairs = Tally(), set(), defaultdict(list)
    for event in events:
        if event.kind not in ORDER or (event.id and (event.user, event.id) in ids):
            continue
        ids.add((event.user, event.id))
        for item in event.items or [event.item]:
            result.items[item][event.kind] += 1
            pairs[event.user, item].append((event.time, ORDER.index(event.kind)))
            if event.kind != "impression":
                result.users[event.user] += 1
                result.history[event.user][item] += 1
    for (_, item), happened in pairs.items():
        for step, succeeded in _trials([(time, ORDER[kind]) for time, kind in sorted(happened)]):
            result.beta[item][step, "trials"] += 1
            result.beta[item][step, "successes"] += succeeded
    return result


def _trials(happened):
    shown, viewed, unprompted = [], [], []
    for time, kind in happened:
        if kind == "impression":
            shown.append({"time": time, "won": False})
            continue
        in_window = [trial for trial in shown if time - trial["time"] <= WINDOW]
        _win_latest(in_window)
        if kind == "view":
            viewed.append({"won": False})
        elif viewed:
            _win_latest(viewed)
        elif kind != "click":
            unprompted.append(("acted", True))
        elif not in_window:
            unprompted.append(("opened", True))
    return [("opened", t["won"]) for t in shown] + [("acted", t["won"]) for t in viewed] + unprompted


def _win_latest(trials):
    for trial in reversed(trials):
        if not trial["won"]:
            trial["won"] = True
            return


def differences(expected, user_of, item_of):
    """Where the answers of the user and item look-ups differ from a Tally."""
    found = []
    for user, history in expected.history.items():
        answer = user_of(user) or {"events": 0, "history": []}
        got = answer["events"], {entry["item"]: entry["count"] for entry in answer["history"]}
        if got != (expected.users[user], history):
            found.append((user, got, (expected.users[user], dict(history))))
    for item, counts in expected.items.items():
        answer = item_of(item) or {"counts": {}, "beta": {}}
        beta = Counter({(s, n): one[n] for s, one in answer["beta"].items() for n in ("trials", "successes")})
        if (answer["counts"], beta) != (counts, expected.beta[item]):
            found.append((item, (answer["counts"], beta), (counts, expected.beta[item])))
    return found
