"""A model's file: NumPy's .npz, with a JSON header. Nothing in it is pickled."""

import os
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...schemas import Item
from ...schemas.errors import ClickwiseError

FORMAT_VERSION = 1


class Version(msgspec.Struct):
    version: int


class Header(Version):
    model: str
    options: dict[str, Any]
    users: list[str]
    items: list[str]
    links: dict[str, str]
    catalog: list[Item]
    user_features: dict[str, list[str]]
    offsets: dict[str, int]


def write_model(path: Path, header: Header, arrays: dict[str, Any]) -> None:
    # Renamed into place, so that a failed write leaves the earlier model whole.
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ClickwiseError(f"{path}: cannot write the model: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)
