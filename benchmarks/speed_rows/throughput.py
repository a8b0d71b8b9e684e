"""Events and lists a CPU-second, and the other rows that need Kafka."""

import functools

from .bench import FITTED, GLOBO, TIMED, Bench, Line, figure, in_child, ratio_line, run_command


def replay(bench: Bench) -> list[Line]:
    lists = bench.folder / "lists.jsonl"
    seconds = run_command("replay", GLOBO, "--lists", lists).cpu_seconds
    with lists.open("rb") as file:
        count = sum(1 for _ in file)
    lists.unlink()
    ours = {"events": len(bench.globo[0]) / seconds, "lists": count / seconds}
    return _against("`replay`, every list written, against the bare loop", ours, bench.bare_loop, 3)


def only_requested(bench: Bench) -> list[Line]:
    ours = {"events": len(bench.globo[0]) / run_command("replay", GLOBO, "--only-requested").cpu_seconds}
    return _against("`replay --only-requested` against the bare loop", ours, bench.bare_loop, 8)


def kafka(bench: Bench) -> list[Line]:
    return _against("Kafka to Kafka against the bare loop", _rates(_through_kafka(bench)), bench.bare_loop, 2)


def quix(bench: Bench) -> list[Line]:
    from peers.quix_loop import quix_loop

    bench.broker.create_topic("quix")
    bench.broker.produce("quix", bench.later_events)
    peer = in_child(quix_loop, bench.broker.address, "quix", *bench.globo[:2], FITTED, TIMED)
    return _against("Kafka to Kafka against Quix Streams", _rates(_through_kafka(bench)), peer, 3)


def backlog(bench: Bench) -> list[Line]:
    ours = {"events": _through_kafka(bench, batch_events=None)["events_per_cpu_second"]}
    return _against("A Kafka backlog against the bare loop", ours, bench.bare_loop, 8)


def workers(bench: Bench) -> list[Line]:
    two, one = _through_kafka(bench, workers=2)["cpu_seconds"], _through_kafka(bench)["cpu_seconds"]
    return [ratio_line("Two workers against one", two, one, 1.2, "CPU-s", at_most=True)]


def latency(bench: Bench) -> list[Line]:
    from kafka_latency import event_to_list

    times = event_to_list(GLOBO, rate=2000, seconds=15, broker=bench.broker)
    lines = []
    for rank in ("p50", "p99"):
        ours, relay = times[f"{rank}_ms"], times[f"relay_{rank}_ms"]
        path = f"Event to list at 2,000 events/s against an aiokafka relay, {rank}"
        met = ours <= 5 * relay or times["p99_ms"] <= 100
        lines.append(
            Line(
                path,
                f"{figure(ours)} ms",
                figure(relay),
                f"{ours / relay:.2f}×",
                "≤ 5×, or p99 ≤ 100 ms",
                met,
            )
        )
    return lines


def restore(bench: Bench) -> list[Line]:
    import kafka_restore

    rates = kafka_restore.restore(broker=bench.broker)
    ours, stock = rates["rows_per_cpu_second"], rates["stock_rows_per_cpu_second"]
    return [ratio_line("Restore from the changelog against stock Faust", ours, stock, 10, "rows/CPU-s")]


def one_at_a_time(bench: Bench) -> list[Line]:
    from kafka_throughput import kafka_to_kafka

    single, batched = (
        kafka_to_kafka(GLOBO, events=100_000, one_at_a_time=alone, broker=bench.broker)[
            "events_per_cpu_second"
        ]
        for alone in (True, False)
    )
    return [
        ratio_line(
            "A producer of single records against a batching one", single, batched, 0.5, "events/CPU-s"
        )
    ]


@functools.cache
def _through_kafka(bench: Bench, workers: int = 1, batch_events: int | None = 1000) -> dict[str, float]:
    from kafka_throughput import kafka_to_kafka

    return kafka_to_kafka(GLOBO, workers=workers, batch_events=batch_events, broker=bench.broker)


def _rates(run: dict[str, float]) -> dict[str, float]:
    return {name: run[f"{name}_per_cpu_second"] for name in ("events", "lists")}


def _against(path: str, ours: dict[str, float], peer: dict[str, float], target: float) -> list[Line]:
    return [ratio_line(path, rate, peer[name], target, f"{name}/CPU-s") for name, rate in ours.items()]
