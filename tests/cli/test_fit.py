"""`clickwise fit` and `clickwise similar`."""

import base64
import json

import numpy as np
import pytest
from click.testing import CliRunner

from clickwise.cli.main import main
from clickwise.models import load
from clickwise.schemas import CleanEvent, Settings
from clickwise.streams.embedded import Engine
from support.broker import unique_name
from support.planted import GROUPS, group_of, planted_catalog, planted_rows
from support.waiting import free_port, wait_for
from support.web import items_of
from support.workers import Worker

START = 1_700_000_000_000
SMALL = "--model=als:factors=4"


def run(*arguments, status=0):
    result = CliRunner().invoke(main, [str(one) for one in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write_log(path, **options):
    rows = (f"{user},{item},{START + time}\n" for user, item, time in planted_rows(**options))
    path.write_text("user,item,time\n" + "".join(rows))
    return path


@pytest.fixture
def log(tmp_path):
    return write_log(tmp_path / "log.csv")


@pytest.fixture
def catalog(tmp_path):
    (path := tmp_path / "items.csv").write_text(
        "item,title\n" + "".join(f"{entry.item},{entry.title}\n" for entry in planted_catalog())
    )
    return path


@pytest.fixture
def model(log, tmp_path):
    run("fit", log, SMALL, "--out", path := tmp_path / "shop.model")
    return path


def neighbours(*arguments):
    return [json.loads(line) for line in run("similar", *arguments, "--json", "-n", 3).stdout.splitlines()]


def test_a_model_learns_more_in_place(tmp_path):
    first = write_log(tmp_path / "first.csv", groups=GROUPS[:3])
    assert "180 users, 36 items" in run("fit", first, SMALL, "--out", tmp_path / "m").stdout
    run("fit", write_log(tmp_path / "more.csv", groups=GROUPS[3:]), "--resume", tmp_path / "m")
    for group in GROUPS:
        assert {group_of(row["item"]) for row in neighbours(tmp_path / "m", f"{group}-0")} == {group}


def test_factors_are_chosen_by_validation(log, tmp_path):
    result = run("fit", log, "--model", "svd", "--choose-factors", "--out", tmp_path / "m")
    assert "Chose 4 factors" in result.stdout
    assert load(tmp_path / "m").item_vectors.shape == (48, 4)


def test_titles_and_arithmetic(model, catalog):
    assert "Tea number" in run("similar", model, "tea-0", "--catalog", catalog).stdout
    found = neighbours(model, "tea-0", "+", "BOOKS number 1", "-", "tea-1", "--catalog", catalog)
    assert [row["title"].split()[0] for row in found] == ["Books"] * 3
    assert "12 titles match" in run("similar", model, "Tea", "--catalog", catalog, status=2).stderr
    assert "'10'" in run("similar", model, "10", "--catalog", catalog, status=2).stderr
    assert "is not a model" in run("similar", catalog, "tea-0", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["LOG"], "--out"),
        (["--out=m"], "Name a LOG"),
        (["LOG", "--out=m", "--model=magic"], "Unknown model"),
        (["LOG", "--out=m", "--model=mcc", "--choose-factors"], "no number of factors"),
        (["LOG", "--out=m", "--use=serve"], "needs --publish"),
        (["LOG", "--publish", "--model=trending"], "no item vectors"),
        (["LOG", "--resume=m", "--model=als"], "saved model's options"),
    ],
)
def test_wrong_calls(log, arguments, message, monkeypatch):
    monkeypatch.chdir(log.parent)
    assert message in run("fit", *(log if one == "LOG" else one for one in arguments), status=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "use"),
    [(name, "serve") for name in ("als", "svd", "nmf", "item2vec", "hybrid")] + [("als", "warm-start")],
)
def test_publishing_into_a_stopped_engine(log, tmp_path, name, use):
    state = str(tmp_path / "state")
    run("fit", log, f"--model={name}:factors=4", "--publish", "--use", use, "--state", state)
    with Engine(Settings(state=state, model="published" if use == "serve" else "mf")) as engine:
        engine.feed([CleanEvent("ann", "books-3", "view", START, START)])
        assert {group_of(entry.item) for entry in engine.recommend("ann", now_ms=START).items[:5]} == {
            "books"
        }


def serves_books(worker):
    made = worker.get("/v1/users/ann/recommendations?n=5")
    return made and [group_of(item) for item in items_of(made)] == ["books"] * 5


def test_publishing_to_a_running_embedded_service(model, tmp_path, monkeypatch):
    with Worker(tmp_path, settings={"model": "published", "http.token": "secret"}) as worker:
        worker.request("POST", "/v1/events", {"user": "ann", "item": "books-3"})
        publish = "fit", "--resume", model, "--publish"
        assert "--port" in run(*publish, "--state", worker.state, status=1).stderr
        assert "401" in run(*publish, "--port", worker.port, status=1).stderr
        assert not serves_books(worker)
        monkeypatch.setenv("CLICKWISE_HTTP_TOKEN", "secret")
        assert "48 item vectors" in run(*publish, "--state", worker.state, "--port", worker.port).stdout
        wait_for(lambda: serves_books(worker))

        def floats(*values):
            return base64.b64encode(np.array(values, "<f4").tobytes()).decode()

        sound = {"name": "mine", "items": ["a", "b"], "factors": 1, "vectors": floats(1, 2)}
        for change, message in [
            ({"vectors": floats(1)}, "need 8"),
            ({"vectors": floats(1, np.inf)}, "'b' is not finite"),
            ({"items": ["a", "a"]}, "distinct"),
            ({"items": ["a", ""]}, "distinct"),
            ({"use": "keep"}, "use"),
        ]:
            status, answer = worker.request("POST", "/v1/model", sound | change)
            assert status == 400 and message in answer["error"]
        assert serves_books(worker)


def test_a_failed_publish_keeps_the_saved_model(log, tmp_path):
    result = run("fit", log, SMALL, "--out", tmp_path / "m", "--publish", "--port", free_port(), status=1)
    assert "Cannot publish" in result.stderr
    assert len(load(tmp_path / "m").items) == 48


def test_the_topic_is_learned_once_and_published_to_the_workers(broker, tmp_path):
    def produce(rows):
        events = ({"user": user, "item": item, "time": START + time} for user, item, time in rows)
        broker.produce(f"{name}.events", [json.dumps(event).encode() for event in events])

    name, path, rows = unique_name(), tmp_path / "m", planted_rows()
    kafka = "--broker", broker.address, "--name", name
    settings = {"model": "published", "kafka.partitions": 2, "kafka.item_partitions": 2}
    with Worker(tmp_path, broker.address, name, settings) as worker:
        produce(rows[:1000])
        broker.produce(f"{name}.events", [b"{"])
        assert "Rejected: 1" in run("fit", *kafka, SMALL, "--out", path).stderr
        produce(rows[1000:])
        broker.produce(f"{name}.catalog", [(b"tea-0", b'{"title": "Sencha"}')])
        run("fit", *kafka, "--resume", path)
        assert len(load(path).data) == len(rows)
        assert "tea-0 (Sencha)" in run("similar", path, "sencha").stderr
        assert "nothing new" in run("fit", *kafka, "--resume", path, "--publish").stdout
        worker.request("POST", "/v1/events", {"user": "ann", "item": "books-3"})
        wait_for(lambda: serves_books(worker))
