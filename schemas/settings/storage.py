"""What RocksDB may use, and how soon deleted data leaves the disks."""

from typing import Annotated

import msgspec

from .section import Positive, Section


class StorageSettings(Section, frozen=True):
    memory_mb: Annotated[int, msgspec.Meta(ge=16)] = 256
    erase_hours: Positive = 24.0
