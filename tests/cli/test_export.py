import csv
import json

import pyarrow.parquet
import pytest

from support.commands import clickwise
from support.exactness import traffic
from support.workers import Worker

ODD = ["=1+1", " @SUM(A1)", "-5", "+x", "\tcell", "'quoted", "007", 'a,"b"\nc', "ünï"]
EVENTS = [*traffic(0, 9000, users=1500), *({"user": one, "item": one} for one in ODD)]
USERS = {event["user"] for event in EVENTS}
READERS = {
    "parquet": lambda file: pyarrow.parquet.read_table(file).to_pylist(),
    "jsonl": lambda file: list(map(json.loads, file.read_text().splitlines())),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Worker(tmp_path_factory.mktemp("site")) as worker:
        worker.request("POST", "/v1/events", EVENTS)
        gone = [{"user": "gone", "item": "i1"}, {"user": "gone", "kind": "forget"}]
        worker.request(
            "POST", "/v1/events", [*gone, {"user": "007", "kind": "identify", "previous": "cookie"}]
        )
        worker.request("POST", "/v1/catalog", {"item": "i0", "available": False})
        yield worker


def export(worker, kind, file, *flags):
    clickwise("export", kind, "--url", worker.url, "--out", file, *flags)
    return READERS[file.suffix[1:]](file) if file.suffix != ".csv" else file


@pytest.mark.parametrize("suffix", READERS)
def test_each_user_once_under_the_query(site, tmp_path, suffix):
    rows = export(site, "lists", tmp_path / f"lists.{suffix}", "--query", "n=3&exclude=i1")
    assert sorted((row["user"], row["rank"]) for row in rows) == sorted(
        (u, r) for u in USERS for r in (1, 2, 3)
    )
    assert not {"i0", "i1"} & {row["item"] for row in rows}
    users = {row["user"]: row for row in export(site, "users", tmp_path / f"users.{suffix}")}
    known = site.get("/v1/users/u7")
    assert users.keys() == USERS
    assert (users["u7"]["events"], users["u7"]["items"]) == (known["events"], len(known["history"]))


def test_similar_items_are_those_of_the_route(site, tmp_path):
    rows = export(site, "similar", tmp_path / "similar.parquet")
    assert {f"i{number}" for number in range(60)} <= {row["item"] for row in rows}
    assert len({(row["item"], row["rank"]) for row in rows}) == len(rows)
    first = next(row["similar"] for row in rows if (row["item"], row["rank"]) == ("i7", 1))
    assert first in [entry["item"] for entry in site.get("/v1/items/i7/similar")["items"][:3]]


def test_no_csv_cell_is_a_formula_and_the_ids_can_be_recovered(site, tmp_path):
    with export(site, "lists", tmp_path / "lists.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    cells = {row[name] for row in rows for name in ("user", "item", "because")}
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@")) or cell.startswith("\t")]
    assert {row["user"].removeprefix("'") for row in rows} == USERS


def test_a_failed_export_leaves_the_former_file(site, tmp_path):
    (file := tmp_path / "lists.csv").write_text("former")
    command = ("export", "lists", "--url", site.url, "--out")
    assert "Unknown parameter" in clickwise(*command, file, "--query", "size=3", status=1)
    assert "must end with" in clickwise(*command, tmp_path / "lists.xlsx", status=2)
    assert [(one, one.read_text()) for one in tmp_path.iterdir()] == [(file, "former")]
    assert site.request("GET", "/v1/export/lists?cursor=7-")[0] == 400


def test_any_worker_exports_everyone(deployment, tmp_path):
    workers = deployment.start(2)
    deployment.send(EVENTS)
    deployment.settle()
    rows = export(workers[0], "lists", tmp_path / "lists.parquet", "--query", "n=1")
    assert sorted(row["user"] for row in rows) == sorted(USERS)
    assert all(worker.get("/v1/users/u7/data")["history"] for worker in workers)
    assert "Kafka's topics" in clickwise("backup", tmp_path / "backup", "--url", workers[0].url, status=1)
