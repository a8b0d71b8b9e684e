"""The other commands and each input format, on a simulated log of two sizes."""

import functools
import gzip
import json
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

from support.broker import unique_name

from .bench import Bench, Line, figure, run_command
from .scale import START, tasteful

SMALL, LARGE = 20_000, 200_000
ECOMMERCE = "iglu:com.snowplowanalytics.snowplow.ecommerce"

Row = tuple[str, str, int]


def _iso(time: int) -> str:
    return datetime.fromtimestamp(time / 1000, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]


def _segment(user: str, item: str, time: int) -> str:
    fields = {"type": "track", "event": "Product Viewed", "userId": user, "messageId": f"m{time}"}
    return json.dumps(
        fields | {"timestamp": _iso(time).replace(" ", "T") + "Z", "properties": {"product_id": item}}
    )


def _ga4(user: str, item: str, time: int) -> str:
    fields = {"event_name": "view_item", "event_timestamp": time * 1000, "user_pseudo_id": user}
    return json.dumps(fields | {"items": [{"item_id": item}]})


def _snowplow(user: str, item: str, time: int) -> str:
    product = {"schema": f"{ECOMMERCE}/product/jsonschema/1-0-0", "data": {"id": item}}
    action = {
        "schema": f"{ECOMMERCE}/snowplow_ecommerce_action/jsonschema/1-0-2",
        "data": {"type": "product_view"},
    }
    cells = {
        3: _iso(time),
        5: "unstruct",
        6: f"e{time}",
        15: user,
        52: json.dumps({"data": [product]}),
        58: json.dumps({"data": action}),
    }
    return "\t".join(cells.get(column, "") for column in range(131))


# By label: the file's ending, its --format, its header and a row's text.
FORMATS: dict[str, tuple[str, str, str, Callable[[str, str, int], str]]] = {
    "CSV": ("csv", "clickwise", "user,item,time\n", "{},{},{}".format),
    "gzipped CSV": ("csv.gz", "clickwise", "user,item,time\n", "{},{},{}".format),
    "CSV with dates": (
        "csv",
        "clickwise",
        "user;item;date\n",
        lambda user, item, time: f"{user};{item};{_iso(time)}",
    ),
    "Parquet": ("parquet", "clickwise", "", "".format),
    "JSON Lines": ("jsonl", "clickwise", "", '{{"user":"{}","item":"{}","time":{}}}'.format),
    "Segment": ("jsonl", "segment", "", _segment),
    "GA4": ("jsonl", "ga4", "", _ga4),
    "Snowplow": ("tsv", "snowplow", "", _snowplow),
}


@functools.cache
def _rows(size: int) -> list[Row]:
    """Users and items grow with the log, as they do on a real site."""
    random = np.random.default_rng(size)
    users = random.integers(size // 10, size=size)
    pairs = zip(users.tolist(), tasteful(users, size // 20, random).tolist(), strict=True)
    return [
        (f"u{user}", f"i{item}", START + row * (2_000_000_000 // size))
        for row, (user, item) in enumerate(pairs)
    ]


@functools.cache
def _log(bench: Bench, label: str, size: int) -> Path:
    ending, _, header, text_of = FORMATS[label]
    path = bench.folder / f"{label}-{size}.{ending}"
    if ending == "parquet":
        pyarrow.parquet.write_table(
            pyarrow.table(list(zip(*_rows(size), strict=True)), ["user", "item", "time"]), path
        )
    else:
        data = (header + "".join(text_of(*row) + "\n" for row in _rows(size))).encode()
        path.write_bytes(gzip.compress(data, 1) if ending == "csv.gz" else data)
    return path


def _two_sizes(path: str, arguments: Callable[[int], tuple]) -> Line:
    small, large = (run_command(*arguments(size)).cpu_seconds for size in (SMALL, LARGE))
    each = f"{figure(1e6 * max(large - small, 0) / (LARGE - SMALL))} µs an added event"
    growth = LARGE // SMALL
    return Line(
        path,
        f"{figure(large)} CPU-s; {each}",
        figure(small),
        f"{large / small:.2f}×",
        f"≤ {growth}×",
        large <= growth * small,
    )


def formats(bench: Bench) -> list[Line]:
    return [
        _two_sizes(
            f"`check`, {label}",
            lambda size, label=label: ("check", _log(bench, label, size), "--format", FORMATS[label][1]),
        )
        for label in FORMATS
    ]


def fit(bench: Bench) -> list[Line]:
    def call(model: str, size: int) -> tuple:
        return "fit", _log(bench, "CSV", size), "--model", model, "--out", bench.folder / "model"

    lines = []
    for model in ("mcc", "als", "item2vec", "hybrid"):
        run_command(*call(model, SMALL // 5))  # compiles
        lines.append(_two_sizes(f"`fit --model {model}`", functools.partial(call, model)))
    return lines


def evaluate(bench: Bench) -> list[Line]:
    run_command("evaluate", _log(bench, "CSV", SMALL // 5))  # compiles
    return [_two_sizes("`evaluate`", lambda size: ("evaluate", _log(bench, "CSV", size)))]


def send(bench: Bench) -> list[Line]:
    address = bench.broker.address
    return [
        _two_sizes(
            "`send`",
            lambda size: ("send", _log(bench, "CSV", size), "--broker", address, "--name", unique_name()),
        )
    ]
