"""A model's file: NumPy's .npz, with a JSON header. Nothing in it is pickled."""

import os
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..schemas import Item
from ..schemas.errors import ClickwiseError
from ..schemas.event import INTEREST_KINDS
from .base import Model
from .ids import Ids
from .interactions import COLUMNS, Interactions
from .registry import make_model

FORMAT_VERSION = 1


class _Version(msgspec.Struct):
    version: int


class _Header(_Version):
    model: str
    options: dict[str, Any]
    users: list[str]
    items: list[str]
    links: dict[str, str]
    catalog: list[Item]
    user_features: dict[str, list[str]]
    offsets: dict[str, int]


def save(model: Model, path: Path) -> None:
    header = _Header(
        FORMAT_VERSION,
        model.name,
        {option.name: getattr(model, option.name) for option in fields(model)},
        list(model.users),
        list(model.items),
        model.data.links,
        list(model.catalog.values()),
        model.user_features,
        model.offsets,
    )
    events = {f"events.{name}": getattr(model.data, name) for name in COLUMNS}
    learned = {name: getattr(model, name) for name in model.stored}
    # Renamed into place, so that a failed write leaves the earlier model whole.
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, header=np.frombuffer(msgspec.json.encode(header), np.uint8), **events, **learned)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise ClickwiseError(f"{path}: cannot write the model: {error.strerror}") from error
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | Path) -> Model:
    """Read a model that `save` wrote."""
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                if any(member.compress_type for member in zipfile.ZipFile(file).infolist()):
                    raise ValueError("it is compressed")
                return _restore(arrays)
        except (ClickwiseError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise ClickwiseError(f"{path} is not a model that this release can read: {error}") from error


def _restore(arrays: Any) -> Model:
    text = arrays["header"].tobytes()
    if (version := msgspec.json.decode(text, type=_Version).version) != FORMAT_VERSION:
        raise ValueError(f"its format is version {version}, not {FORMAT_VERSION}")
    header = msgspec.json.decode(text, type=_Header)
    model = make_model(header.model, **header.options)
    columns = {name: arrays[f"events.{name}"].astype(kind, casting="no") for name, kind in COLUMNS.items()}
    data = Interactions(Ids(header.users), Ids(header.items), **columns, links=header.links)
    # Compiled code indexes by these numbers without checking them.
    for column, ids in ((data.user, data.users), (data.item, data.items), (data.kind, INTEREST_KINDS)):
        if column.shape != data.time.shape or column.min() < 0 or column.max() >= len(ids):
            raise ValueError("its events do not match its ids")
    model._data = data
    model.catalog = {entry.item: entry for entry in header.catalog}
    model.user_features, model.offsets = header.user_features, header.offsets
    for name in model.stored:
        setattr(model, name, arrays[name])
    return model
