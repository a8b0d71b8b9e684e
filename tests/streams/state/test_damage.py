"""Damaged files give every row or an error, never a part of the rows."""

import os
import shutil
from contextlib import closing

import pytest

from clickwise.schemas import CleanEvent, Settings, load_settings
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.embedded import Engine
from clickwise.streams.state.rocks import StateFolder
from support.damage import overwrite_middle
from support.exactness import assert_exact, traffic
from support.waiting import wait_for
from support.workers import Worker

ROWS = [(b"k%05d" % number, os.urandom(100)) for number in range(3000)]
DAMAGES = {
    "overwritten": overwrite_middle,
    "halved": lambda file: os.truncate(file, file.stat().st_size // 2),
    "without its end": lambda file: os.truncate(file, max(0, file.stat().st_size - 3)),
    "emptied": lambda file: os.truncate(file, 0),
    "deleted": os.unlink,
}


def closed_store(path):
    for rows in (ROWS[:2000], ROWS[2000:]):
        folder = StateFolder(path, Settings())
        folder.open("a").write(rows)
        folder.close()
    return path / "a"


def all_or_error(path):
    folder = StateFolder(path, Settings())
    try:
        assert folder.open("a").scan(b"") == ROWS
    except ClickwiseError as error:
        assert f"{path / 'a'} is damaged" in str(error)
    finally:
        folder.close()


@pytest.mark.parametrize("damage", DAMAGES)
def test_any_file_of_a_closed_store(tmp_path, damage):
    for file in closed_store(tmp_path / "whole").iterdir():
        copy = shutil.copytree(tmp_path / "whole", tmp_path / f"copy-{file.name}")
        DAMAGES[damage](copy / "a" / file.name)
        all_or_error(copy)


def test_the_log_after_a_crash(tmp_path):
    folder = StateFolder(tmp_path / "live", Settings())
    for start in range(0, len(ROWS), 100):
        folder.open("a").write(ROWS[start : start + 100], sync=start + 100 < len(ROWS))
    damaged, torn = (shutil.copytree(tmp_path / "live", tmp_path / name) for name in ("damaged", "torn"))
    folder.close()
    overwrite_middle(*damaged.glob("a/*.log"))
    all_or_error(damaged)
    DAMAGES["without its end"](*torn.glob("a/*.log"))  # what a power cut leaves of a write under way
    folder = StateFolder(torn, Settings())
    assert folder.open("a").scan(b"") == ROWS[:-100]
    folder.close()


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_log_that_has_lost_confirmed_writes_is_refused_at_every_start(tmp_path, damage):
    closed_store(tmp_path / "live")
    folder = StateFolder(tmp_path / "live", Settings())
    folder.open("a").write([(b"later", b"row" * 100)], sync=True)
    crashed = shutil.copytree(tmp_path / "live", tmp_path / "crashed")
    folder.close()
    DAMAGES[damage](max(crashed.glob("a/*.log")))
    for _ in range(2):
        with (
            closing(StateFolder(crashed, Settings())) as folder,
            pytest.raises(ClickwiseError, match="damaged"),
        ):
            folder.open("a")


@pytest.mark.parametrize("fault", ["is damaged", "failed"])
def test_a_failed_erasure_is_reported_and_the_other_stores_are_still_erased(tmp_path, fault):
    path = closed_store(tmp_path)
    overwrite_middle(min(path.glob("*.sst"))) if fault == "is damaged" else None
    folder = StateFolder(tmp_path, load_settings(flags={"storage.erase_hours": 0.2 / 3600}))
    store = folder.open("a")
    (path / "ERASED").unlink() if fault == "failed" else None
    wait_for(lambda: store.failure, seconds=30)
    with pytest.raises(ClickwiseError, match=fault):
        folder.check()
    stamp = folder.open("b").path / "ERASED"
    opened = stamp.stat().st_mtime
    wait_for(lambda: stamp.stat().st_mtime > opened, seconds=30)
    folder.close()


def test_a_reopened_store_keeps_its_cache_and_filter(tmp_path):
    path = closed_store(tmp_path)
    folder = StateFolder(tmp_path, Settings())
    assert folder.open("a")._db.property_int_value("rocksdb.block-cache-capacity") == 128 << 20
    assert "filter_policy=bloomfilter" in max(path.glob("OPTIONS-*")).read_text()
    folder.close()


def test_the_embedded_service_stops_and_says_so(tmp_path):
    worker = Worker(tmp_path)
    with Engine(Settings(state=str(worker.state))) as engine:
        engine.feed([CleanEvent(f"u{n % 50}", f"i{n}", "view", n, n) for n in range(3000)])
        engine.fold()
    overwrite_middle(*worker.state.glob("*/*.sst"))
    worker.start()
    try:
        wait_for(lambda: not worker.running() or worker.get("/readyz"), seconds=300)
        assert worker.process.wait(10) == 1
    finally:
        worker.kill()
    assert "is damaged" in worker.log() and "clickwise restore" in worker.log()
    assert "Traceback" not in worker.log()


def test_a_worker_discards_damaged_copies_and_restores_them(deployment):
    (worker,) = deployment.start()
    deployment.send(sent := traffic(0, 4000))
    deployment.settle()
    assert worker.stop() == 0
    # One is found on opening, one on loading the model, and the others when a user is read.
    (worker.state / "users-copy-0/CURRENT").write_text("nonsense")
    for file in worker.state.glob("*/*.sst"):
        overwrite_middle(file)
    (worker.state / "MEMBER").write_bytes(b"\xff\xfe")
    worker.start().wait_ready()
    deployment.send(later := traffic(1, 1000))
    assert_exact(deployment, sent + later)
    assert worker.log().count("is damaged") >= 5
    assert worker.stop() == 0
