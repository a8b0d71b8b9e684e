"""A backup is a state folder of its own, written row by row. So it holds no deleted row, and no damage."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from ...schemas import Settings
from ...schemas.errors import ClickwiseError
from .rocks import EMBEDDED, INCOMPLETE, DamagedStateError, StateFolder
from .store import Row, pages


def write_backup(path: str | Path, batches: Iterable[Sequence[Row]], settings: Settings) -> int:
    """Return the number of rows."""
    with _new_state(path, settings) as folder:
        store, count = folder.open(INCOMPLETE, write_ahead=False), 0
        for rows in batches:
            store.write(rows)
            count += len(rows)
    return count


def restore(backup: str | Path, path: str | Path, settings: Settings) -> int:
    """The copy is what is opened and checked, since RocksDB writes to a folder that it opens."""
    if not Path(backup, EMBEDDED).is_dir():
        raise ClickwiseError(f"{backup} holds no finished backup.")
    with _new_state(path, settings) as folder:
        if Path(backup, "FORMAT").read_bytes() != (folder.path / "FORMAT").read_bytes():
            raise ClickwiseError(f"{backup} has another format. Restore it with the version that wrote it.")
        (copy := folder.path / INCOMPLETE).mkdir()
        for file in Path(backup, EMBEDDED).iterdir():
            shutil.copyfile(file, copy / file.name)
        try:
            return sum(map(len, pages(folder.open(INCOMPLETE), b"")))
        except DamagedStateError as damage:
            raise ClickwiseError(f"The backup {backup} cannot be used. {damage}") from damage


@contextmanager
def _new_state(path: str | Path, settings: Settings) -> Iterator[StateFolder]:
    """What the block writes counts as state only once it is whole."""
    with closing(StateFolder(path, settings)) as folder:
        if set(folder.names()) - {INCOMPLETE, "lost+found"}:
            raise ClickwiseError(f"{path} is not empty. Give a new folder, or move that one away.")
        folder.remove(INCOMPLETE)
        yield folder
        folder.rename(INCOMPLETE, EMBEDDED)
