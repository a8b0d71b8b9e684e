"""Runs the peers and Clickwise side by side, and writes the table in docs/speed.md.

    python benchmarks/speed.py                           # every row
    python benchmarks/speed.py --only replay --only http # these; the other rows stay as they are

The exit status is 1 if a row could not run. A missed target is marked in the table.
"""

import argparse
import os
import re
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/speed.md"
BEGIN, END = "<!-- speed table -->", "<!-- end of speed table -->"
HEADER = "| Row | Path | Clickwise | Against | Ratio | Target | Met |\n|---|---|---|---|---|---|---|"

# Each is a function in speed_rows/.
ROWS = {
    "kafka": "throughput.kafka",
    "quix": "throughput.quix",
    "replay": "throughput.replay",
    "requested": "throughput.only_requested",
    "backlog": "throughput.backlog",
    "latency": "throughput.latency",
    "http": "serving.http",
    "items": "scale.many_items",
    "retrieval": "scale.retrieval",
    "users": "scale.many_users",
    "expiry": "scale.expiry",
    "workers": "throughput.workers",
    "restore": "throughput.restore",
    "start": "serving.start_up",
    "evaluate": "commands.evaluate",
    "fit": "commands.fit",
    "send": "commands.send",
    "producer": "throughput.one_at_a_time",
    "formats": "commands.formats",
}


def with_row(page: str, name: str, lines: list[str]) -> str:
    """The page with this row's lines replaced, and all others kept."""
    before, rest = page.split(BEGIN)
    table, after = rest.split(END)
    kept = {row: re.findall(rf"^\| `{row}` \|.*$", table, re.MULTILINE) for row in ROWS} | {name: lines}
    body = "\n".join(line for some in kept.values() for line in some)
    return f"{before}{BEGIN}\n\n{HEADER}\n{body}\n\n{END}{after}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--only", action="extend", nargs="+", choices=ROWS, metavar="ROW", help=", ".join(ROWS)
    )
    parser.add_argument("--no-write", action="store_true", help="Only print the results.")
    arguments = parser.parse_args()
    # Both sides get one thread, and the BLAS kernels that suit the processor.
    for variable in [name for name in os.environ if name.startswith(("OPENBLAS_", "CLICKWISE_"))]:
        if variable != "CLICKWISE_DATA":
            del os.environ[variable]
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    sys.path.append(str(ROOT / "tests"))
    from speed_rows.bench import Bench

    failed = []
    with Bench(list(dict.fromkeys(arguments.only or ROWS))) as bench:
        bench.warm_up()
        for name in bench.rows:
            started, (module, function) = time.monotonic(), ROWS[name].split(".")
            try:
                results = getattr(import_module(f"speed_rows.{module}"), function)(bench)
            except Exception:
                traceback.print_exc()
                failed.append(name)
                continue
            lines = [
                f"| `{name}` | {' | '.join(cells)} | {'yes' if met else '**no**'} |"
                for *cells, met in results
            ]
            print(*lines, sep="\n", flush=True)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)
            if not arguments.no_write:
                PAGE.write_text(with_row(PAGE.read_text("utf-8"), name, lines), "utf-8")
    if failed:
        print(
            f"These rows could not run, and keep their earlier figures: {', '.join(failed)}", file=sys.stderr
        )
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
