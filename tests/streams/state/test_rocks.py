import os

import pytest

from clickwise.schemas.errors import ClickwiseError
from clickwise.schemas.settings import load_settings
from clickwise.streams.state.rocks import StateFolder
from support.waiting import wait_for


def folder_at(path, **storage):
    return StateFolder(path, load_settings(flags={f"storage.{key}": value for key, value in storage.items()}))


def test_rows_survive_reopening_and_scan_in_order(tmp_path):
    folder = folder_at(tmp_path)
    folder.open("a").write(
        [(b"u2", b"2"), (b"u1", b""), (b"u3", b"3"), (b"v", b"4"), (b"u3", None)], sync=True
    )
    folder.close()
    folder = folder_at(tmp_path)
    store = folder.open("a")
    assert store.get_many([b"u1", b"u3", b"v"]) == [b"", None, b"4"]
    assert store.get_many([]) == []
    assert store.scan(b"u") == [(b"u1", b""), (b"u2", b"2")]
    assert store.scan(b"u", after=b"u1") == [(b"u2", b"2")]
    assert store.scan(b"", limit=1) == [(b"u1", b"")]
    assert folder.disk_bytes() > 0
    folder.remove("a")
    assert folder.open("a").scan(b"") == []
    folder.close()


def test_a_folder_has_one_owner(tmp_path):
    folder = folder_at(tmp_path)
    with pytest.raises(ClickwiseError, match="in use by another process"):
        folder_at(tmp_path)
    folder.close()


def test_a_newer_format_is_refused_untouched(tmp_path):
    (tmp_path / "FORMAT").write_text("2\n")
    with pytest.raises(ClickwiseError, match="format 2"):
        folder_at(tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("FORMAT", "2\n")]


def test_a_deleted_row_leaves_the_disk_of_an_idle_store(tmp_path):
    def on_disk():
        try:
            return any(secret in file.read_bytes() for file in tmp_path.glob("*/*"))
        except FileNotFoundError:
            return True

    secret = os.urandom(24)
    folder = folder_at(tmp_path, erase_hours=2 / 3600)
    store = folder.open("a")
    store.write([(b"a", b"stays"), (b"z" + secret, secret)])
    wait_for(lambda: list(tmp_path.glob("a/*.sst")))
    assert on_disk()
    store.write([(b"z" + secret, None)])
    wait_for(lambda: not on_disk(), seconds=40)
    assert store.scan(b"") == [(b"a", b"stays")]
    folder.close()


def test_closing_keeps_rows_written_without_a_log(tmp_path):
    folder = folder_at(tmp_path)
    folder.open("a", write_ahead=False).write([(b"k", b"v")])
    folder.close()
    folder = folder_at(tmp_path)
    assert folder.open("a").get_many([b"k"]) == [b"v"]
    folder.close()
