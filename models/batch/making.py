"""Makes a model, from its name or from its file."""

import zipfile
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...schemas.errors import ClickwiseError, WrongCallError
from ...schemas.event import INTEREST_KINDS
from .base import Model
from .ids import Ids
from .interactions import COLUMNS, Interactions
from .model_file import FORMAT_VERSION, Header, Version
from .registry import MODELS


def make_model(description: str, **defaults: Any) -> Model:
    """An unfitted model from its name and options, as in `als` or `hybrid:loss=bpr,factors=10`.

    `defaults` go to the models that have such an option.
    """
    name, _, listed = description.partition(":")
    name = name.strip().lower()
    if name not in MODELS:
        raise WrongCallError(f"Unknown model {name!r}. The models are {', '.join(MODELS)}.")
    class_name, implied = MODELS[name]
    kind = getattr(import_module("..", __package__), class_name)
    known = [option.name for option in fields(kind) if option.init]
    options = {key: value for key, value in defaults.items() if key in known} | implied
    for pair in filter(None, listed.split(",")):
        key, _, value = (part.strip() for part in pair.partition("="))
        if key.replace("-", "_") not in known:
            raise WrongCallError(f"{name} has no option {key!r}. Its options are {', '.join(known)}.")
        options[key.replace("-", "_")] = value
    return kind(**options)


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
    if (version := msgspec.json.decode(text, type=Version).version) != FORMAT_VERSION:
        raise ValueError(f"its format is version {version}, not {FORMAT_VERSION}")
    header = msgspec.json.decode(text, type=Header)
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
