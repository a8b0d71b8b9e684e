import os
import threading

import pytest

from clickwise.schemas import CleanEvent, Settings
from clickwise.schemas.errors import ClickwiseError
from clickwise.streams.embedded import Engine
from clickwise.streams.state.backups import write_backup
from support.commands import clickwise
from support.damage import overwrite_middle
from support.exactness import differences, traffic
from support.waiting import wait_for
from support.workers import Worker

READER = "only-for-reading-lists"


def test_a_backup_under_load_is_the_state_of_one_moment(tmp_path):
    batches, done, secret = [traffic(0, 5000, users=3000)], threading.Event(), os.urandom(16).hex()

    def keep_posting():
        while not done.wait(0.01):
            batches.append([{"user": "counter", "item": "i0", "kind": "view"}, *traffic(len(batches), 50)])
            worker.request("POST", "/v1/events", batches[-1])

    keys = {"http.token": "sesame", "http.keys": {"site": {"secret": READER, "scopes": ["lists"]}}}
    with Worker(tmp_path / "live", settings=keys) as worker:
        worker.request("POST", "/v1/events", [*batches[0], {"user": secret, "item": "other"}])
        worker.request("DELETE", f"/v1/users/{secret}")
        command = ("backup", tmp_path / "backup", "--url", worker.url)
        assert "CLICKWISE_KEY" in clickwise(*command, status=1)
        assert "lacks a scope that this needs: export" in clickwise(*command, status=1, CLICKWISE_KEY=READER)
        assert "printable" in clickwise(*command, status=2, CLICKWISE_KEY="two\nlines")
        (poster := threading.Thread(target=keep_posting)).start()
        try:
            wait_for(lambda: len(batches) > 5)
            clickwise(*command, CLICKWISE_HTTP_TOKEN="sesame")
        finally:
            done.set()
            poster.join()
        assert "not empty" in clickwise(*command, status=1, CLICKWISE_HTTP_TOKEN="sesame")
    files = {file: file.read_bytes() for file in (tmp_path / "backup").glob("*/*")}
    assert not any(secret.encode() in data for data in files.values())

    restored = Worker(tmp_path / "restored")
    clickwise("restore", tmp_path / "backup", "--state", restored.state)
    assert files == {file: file.read_bytes() for file in (tmp_path / "backup").glob("*/*")}
    with restored:
        posts = restored.get("/v1/users/counter")["events"]
        assert posts >= 4
        assert not differences(
            restored, [event for batch in batches[: posts + 1] for event in batch], beta=False
        )


def test_a_damaged_or_unfinished_backup_never_becomes_state(tmp_path):
    def cut_short():
        yield [(b"ua", b"")]
        raise ClickwiseError("cut short")

    with pytest.raises(ClickwiseError, match="cut short"):
        write_backup(tmp_path / "short", cut_short(), Settings())
    assert "no finished backup" in clickwise(
        "restore", tmp_path / "short", "--state", tmp_path / "a", status=1
    )

    with Engine(Settings(state=str(tmp_path / "backup"))) as engine:
        engine.feed([CleanEvent(f"u{n}", f"i{n}", "view", n, n) for n in range(300)])
    assert "not empty" in clickwise("restore", tmp_path / "backup", "--state", tmp_path / "backup", status=1)
    overwrite_middle(*tmp_path.glob("backup/*/*.sst"))
    assert "cannot be used" in clickwise("restore", tmp_path / "backup", "--state", tmp_path / "b", status=1)
    with pytest.raises(ClickwiseError, match="unfinished"):
        Engine(Settings(state=str(tmp_path / "b")))
