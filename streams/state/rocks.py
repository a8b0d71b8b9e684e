"""The state folder: one RocksDB database a partition, under one lock and one memory budget."""

import fcntl
import os
import shutil
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import rocksdict

from ...schemas.errors import ClickwiseError, UnavailableError
from ...schemas.settings import Settings
from .store import Row

FORMAT_VERSION = 1
EMBEDDED, INCOMPLETE, USERS_COPY, MODEL_COPY = "embedded", "incomplete", "users-copy-", "model-copy-"
"""The stores of the embedded engine, of a backup or restore under way, and of a worker."""
_DAMAGE = ("Corruption", "IO error: No such file")


class DamagedStateError(UnavailableError):
    """A store's files fail their checks. Only a whole new copy mends that."""


class _FirstFailure:
    """Names the first error inside `with`, and raises it from then on.

    It is a class, since a generator's context takes as long as a read.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.error: ClickwiseError | None = None

    def __enter__(self) -> None:
        if self.error:
            raise self.error

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, Exception):  # rocksdict has no class of its own
            if any(sign in str(error) for sign in _DAMAGE):
                self.error = DamagedStateError(f"The state in {self._path} is damaged ({error}).")
            else:
                self.error = ClickwiseError(f"The state in {self._path} failed: {error}")
            raise self.error from None


class RocksStore:
    """The Store protocol over one database. After one failure it refuses all work."""

    def __init__(self, path: Path, options: rocksdict.Options, write_ahead: bool) -> None:
        self.path, self._naming_failures = path, _FirstFailure(path)
        self._plain, self._synced = rocksdict.WriteOptions(), rocksdict.WriteOptions()
        self._plain.disable_wal = not write_ahead  # pyright: ignore[reportAttributeAccessIssue]
        self._synced.sync = True
        self._closing, self._closed = threading.Lock(), False
        self._erased = path / "ERASED"
        with self._naming_failures:
            # Unless named, an existing column family takes its options from a file, without the cache.
            self._db: Any = rocksdict.Rdict(str(path), options, {"default": options})
            if not self._erased.exists():
                self._erased.touch()
            # RocksDB takes a missing or shortened log for one that holds fewer writes.
            self._reached = open(os.open(path / "SYNCED", os.O_RDWR | os.O_CREAT, 0o644), "r+b", 0)  # noqa: SIM115
            if (lost := int.from_bytes(self._reached.read()) - self._db.latest_sequence_number()) > 0:
                self._db.close()
                self._reached.close()
                raise OSError(f"Corruption: its log lacks the last {lost} rows that were written")

    @property
    def failure(self) -> ClickwiseError | None:
        return self._naming_failures.error

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        with self._naming_failures:
            return self._db.get(keys)

    def scan(self, prefix: bytes, after: bytes = b"", limit: int | None = None) -> list[tuple[bytes, bytes]]:
        with closing(self.walk(prefix, after)) as rows:
            return list(islice(rows, limit))

    def walk(self, prefix: bytes = b"", after: bytes = b"") -> Generator[tuple[bytes, bytes]]:
        """The rows as they were when the first was read. Close it before the store."""
        with self._naming_failures:
            cursor = self._db.iter()
            try:
                cursor.seek(max(prefix, after + b"\0"))
                while cursor.valid() and (key := cursor.key()).startswith(prefix):
                    yield key, cursor.value()
                    cursor.next()
                cursor.status()  # a damaged block ends the walk just as the last row does
            finally:
                del cursor  # or a traceback would keep the database open

    def write(self, rows: Sequence[Row], sync: bool = False) -> None:
        """With `sync`, the rows survive a power cut."""
        batch = rocksdict.WriteBatch(raw_mode=True)
        put = batch.put
        for key, value in rows:
            if value is None:
                batch.delete(key)
            else:
                put(key, value)
        with self._naming_failures:
            self._db.write(batch, self._synced if sync else self._plain)
            if sync:
                os.pwrite(self._reached.fileno(), self._db.latest_sequence_number().to_bytes(8), 0)

    def erase_deleted(self, every_seconds: float) -> None:
        """Rewrite all files, which drops deleted rows from them, unless that was done lately.

        RocksDB's own periodic compaction will not do: it rewrites a file apart from later tombstones.
        """
        with self._closing, self._naming_failures:
            if self._closed or time.time() - self._erased.stat().st_mtime < every_seconds:
                return
            everything = rocksdict.CompactOptions()
            everything.set_bottommost_level_compaction(rocksdict.BottommostLevelCompaction.force_optimized())
            self._db.compact_range(None, None, everything)
            if self._db.property_int_value("rocksdb.background-errors"):
                self._db.flush()  # raises the cause, which compact_range keeps to itself
                raise OSError("a compaction failed, and the LOG file there says why")
            self._erased.touch()

    def close(self) -> None:
        with self._closing, self._reached:
            self._closed = True
            if self.failure:
                with suppress(Exception):  # it would only repeat the failure
                    self._db.close()
            else:
                with self._naming_failures:
                    self._db.close()


class StateFolder:
    def __init__(self, path: str | Path, settings: Settings) -> None:
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
        self._claim = _claim(self.path)
        self._options = _options(settings.storage.memory_mb << 20)
        self._stores: dict[str, RocksStore] = {}
        self._closed = threading.Event()
        self._erase_seconds = settings.storage.erase_hours * 3600
        threading.Thread(target=self._keep_erasing, name="erase", daemon=True).start()

    def open(self, name: str, *, write_ahead: bool = True) -> RocksStore:
        """Without `write_ahead`, a crash takes the store back to an earlier write."""
        if name not in self._stores:
            self._stores[name] = RocksStore(self.path / name, self._options, write_ahead)
        return self._stores[name]

    def check(self) -> None:
        """Raise a failure that some other caller met, such as an HTTP request or the erasure."""
        for store in self._stores.values():
            if store.failure:
                raise store.failure

    def names(self) -> list[str]:
        """Of the stores on disk, open or not."""
        return sorted(entry.name for entry in self.path.iterdir() if entry.is_dir())

    def expect(self, *, worker: bool) -> None:
        """Refuse a folder of another kind, whose state would be passed over in silence."""
        names = self.names()
        of_worker = any(name.startswith(MODEL_COPY) for name in names)
        if INCOMPLETE in names:
            raise ClickwiseError(f"{self.path} holds an unfinished backup or restore. Run that again.")
        if worker and EMBEDDED in names and not of_worker:
            raise ClickwiseError(
                f"{self.path} holds the state of an embedded service. Take it to Kafka with `clickwise move "
                f"--state {self.path} --broker HOST:PORT`. Then, or to start empty, give a new --state."
            )
        if not worker and of_worker and EMBEDDED not in names:
            raise ClickwiseError(f"{self.path} is a Kafka worker's. Give --broker, or another --state.")

    def rename(self, name: str, new_name: str) -> None:
        self._stores.pop(name).close()
        for file in (self.path / name).iterdir():
            with file.open("rb") as opened:
                os.fsync(opened)
        (self.path / name).rename(self.path / new_name)

    def remove(self, name: str) -> None:
        if store := self._stores.pop(name, None):
            store.close()
        if (self.path / name).exists():
            # Renamed first, so that a crash never leaves half a database under its name.
            shutil.rmtree(self.path / "removed", ignore_errors=True)
            shutil.rmtree((self.path / name).rename(self.path / "removed"))

    def disk_bytes(self) -> int:
        total = 0
        for file in self.path.glob("*/*"):
            with suppress(FileNotFoundError):  # compaction deletes files at any moment
                total += file.stat().st_size
        return total

    def close(self) -> None:
        self._closed.set()
        with self._claim:
            while self._stores:
                self._stores.popitem()[1].close()

    def _keep_erasing(self) -> None:
        while not self._closed.wait(min(60, self._erase_seconds / 8)):
            for store in list(self._stores.values()):
                with suppress(ClickwiseError):  # `check` raises it
                    store.erase_deleted(self._erase_seconds / 2)


def _claim(path: Path) -> Any:
    """Lock the folder, and check its version before anything in it changes."""
    marker = (path / "FORMAT").open("a+")
    try:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        marker.close()
        raise ClickwiseError(f"{path} is in use by another process. Give each its own --state.") from None
    marker.seek(0)
    found = marker.read().strip()
    if not found:
        print(FORMAT_VERSION, file=marker, flush=True)
    elif found != str(FORMAT_VERSION):
        marker.close()
        raise ClickwiseError(
            f"{path} holds state of format {found[:20]}, and this Clickwise reads format {FORMAT_VERSION}. "
            "Run the version that wrote it, or give another --state."
        )
    return marker


def _options(budget: int) -> rocksdict.Options:
    """Databases opened with the same object share its block cache and its write buffers' limit."""
    table = rocksdict.BlockBasedOptions()
    table.set_block_cache(rocksdict.Cache(budget // 2))
    table.set_bloom_filter(10, False)
    table.set_cache_index_and_filter_blocks(True)
    table.set_pin_l0_filter_and_index_blocks_in_cache(True)
    options = rocksdict.Options(raw_mode=True)
    options.create_if_missing(True)
    options.set_block_based_table_factory(table)
    options.set_write_buffer_manager(rocksdict.WriteBufferManager(budget // 2, False))
    options.set_write_buffer_size(budget // 8)
    options.set_memtable_prefix_bloom_ratio(0.02)
    options.set_memtable_whole_key_filtering(True)
    options.set_allow_concurrent_memtable_write(False)
    options.set_compression_type(rocksdict.DBCompressionType.lz4())
    # By default a damaged record in the log would silently drop all that follow it.
    options.set_wal_recovery_mode(rocksdict.DBRecoveryMode.tolerate_corrupted_tail_records())
    options.set_max_open_files(256)
    options.set_keep_log_file_num(2)
    options.set_max_log_file_size(1 << 20)
    # The manifest names each file's first and last key, so an old one could name a forgotten user.
    options.set_max_manifest_file_size(1)
    return options
