import runpy

from support.data import ROOT


def test_a_row_is_replaced_and_the_others_stay():
    speed = runpy.run_path(str(ROOT / "benchmarks/speed.py"))
    page, with_row = speed["PAGE"].read_text("utf-8"), speed["with_row"]
    once = with_row(with_row(page, "http", ["| `http` | old |"]), "kafka", ["| `kafka` | kept |"])
    twice = with_row(once, "http", ["| `http` | new |"])
    assert twice == once.replace("| `http` | old |", "| `http` | new |")
    assert twice.index("| `kafka` | kept |") < twice.index("| `http` | new |")
    assert twice.endswith(page.split(speed["END"])[1])
