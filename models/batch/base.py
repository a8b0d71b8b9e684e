"""The verbs that every model has."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from inspect import getmembers
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self, dataclass_transform

import msgspec
import numpy as np

from ...schemas import Item
from ...schemas.errors import WrongCallError
from .ids import Id, Ids, as_texts
from .interactions import COLUMNS, Interactions
from .model_file import FORMAT_VERSION, Header, write_model
from .registry import MODELS

Count = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Dimensions = Annotated[int, msgspec.Meta(ge=1, le=2048)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e9)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e9)]
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Features = dict[Any, list[str]] | None
"""Words that describe each user."""


class Scored(NamedTuple):
    item: str
    score: float


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(kw_only=True, eq=False)
class Model(ABC):
    """A recommender. Its fields are its options. It keeps its events, so that it can learn more."""

    name: ClassVar[str]
    stored: ClassVar[tuple[str, ...]] = ()
    """The learned arrays that `save` writes."""

    def __init_subclass__(cls) -> None:
        dataclass(cls, kw_only=True, eq=False)
        if names := [name for name, (kind, _) in MODELS.items() if kind == cls.__name__]:
            cls.name = names[0]

    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            value = value.item() if isinstance(value, np.generic) else value
            try:
                setattr(self, option.name, msgspec.convert(value, option.type, strict=False))
            except msgspec.ValidationError as error:
                raise WrongCallError(f"{self.name}: {option.name} cannot be {value!r}. {error}") from error
        self._data: Interactions | None = None
        self.catalog: dict[str, Item] = {}
        self.user_features: dict[str, list[str]] = {}
        self.offsets: dict[str, int] = {}
        """For a model of a Kafka topic: the next offset to learn from, in each partition."""

    @property
    def data(self) -> Interactions:
        if self._data is None:
            raise WrongCallError(f"This {self.name} model has not been fitted.")
        return self._data

    @property
    def users(self) -> Ids:
        return self.data.users

    @property
    def items(self) -> Ids:
        return self.data.items

    def fit(self, data: Interactions, catalog: Iterable[Item] = (), user_features: Features = None) -> Self:
        """Learn from nothing. Items that only the catalog has come last in `items`."""
        self._data, self.catalog, self.user_features, self.offsets = None, {}, {}, {}
        return self.learn(data, catalog, user_features)

    def learn(self, data: Interactions, catalog: Iterable[Item] = (), user_features: Features = None) -> Self:
        """Add new events, catalog entries and users' features to what the model knows.

        If that fails or is interrupted, the model stays as it was.
        """
        trial = copy(self)
        trial._learn(data, catalog, user_features or {})
        state: Any = self
        state.__dict__ = vars(trial)
        return self

    def _learn(self, data: Interactions, catalog: Iterable[Item], user_features: dict[Any, Any]) -> None:
        resume = self._data is not None
        merged = self.data + data if resume else data
        if not len(merged):
            raise WrongCallError("There are no events of interest to learn from.")
        self.catalog = self.catalog | {entry.item: entry for entry in catalog}
        features = dict(zip(as_texts(user_features), user_features.values(), strict=True))
        self.user_features = {
            user: as_texts([tokens] if isinstance(tokens, str) else tokens)
            for user, tokens in (self.user_features | features).items()
            if user not in merged.forgotten or user in data.users
        }
        self._data = replace(merged.with_items(self.catalog), forgotten=frozenset())
        for name, _ in getmembers(type(self), lambda member: isinstance(member, cached_property)):
            if name in vars(self):
                delattr(self, name)
        self._train(resume)
        if not all(np.isfinite(getattr(self, name)).all() for name in self.stored):
            raise WrongCallError(f"{self.name}: training diverged. Lower the learning rate or the weights.")

    def scores(self, users: Sequence[Id]) -> np.ndarray:
        """Finite float32 [len(users), len(items)]. A user without events gets the items' popularity."""
        numbers = self._user_numbers(users)
        known = numbers >= 0
        if known.all() and len(known):
            return np.asarray(self._scores(numbers), np.float32)
        scores = np.tile(self._popularity, (len(numbers), 1))
        if known.any():
            scores[known] = self._scores(numbers[known])
        return scores

    def predict(self, users: Id | Sequence[Id], items: Sequence[Id]) -> np.ndarray:
        """The scores of one user for many items, or of users and items pair by pair."""
        columns = self._item_numbers(items)
        if isinstance(users, str | int | np.integer):
            return self.scores([users])[0, columns]
        if len(users) != len(columns):
            raise WrongCallError(f"There are {len(users)} users but {len(columns)} items.")
        return self._pair_scores(as_texts(users), columns)

    def recommend(self, user: Id, n: int = 10, *, exclude_seen: bool = False) -> list[Scored]:
        """The user's best items. Items that the catalog withdraws are left out."""
        number = self._user_numbers([user])[0]
        seen = self.seen[[number]].indices if exclude_seen and number >= 0 else []
        return self._best(self.scores([user])[0], n, seen)

    def similar(self, items: Id | Sequence[Id], n: int = 10, *, minus: Sequence[Id] = ()) -> list[Scored]:
        """The nearest items by cosine to one item, or to a sum of items less those in `minus`."""
        added, taken = self._item_numbers(items), self._item_numbers(minus)
        numbers = np.concatenate([added, taken])
        signs = np.repeat(np.array([1, -1], np.float32), [len(added), len(taken)])
        query = signs @ self._directions[numbers]
        length = np.linalg.norm(query)
        return self._best(self._directions @ (query / length), n, numbers) if length > 1e-6 else []

    def save(self, path: str | Path) -> None:
        """Write one file, which `clickwise.models.load` reads."""
        header = Header(
            FORMAT_VERSION,
            self.name,
            {option.name: getattr(self, option.name) for option in fields(self)},
            list(self.users),
            list(self.items),
            self.data.links,
            list(self.catalog.values()),
            self.user_features,
            self.offsets,
        )
        events = {f"events.{name}": getattr(self.data, name) for name in COLUMNS}
        learned = {name: getattr(self, name) for name in self.stored}
        write_model(Path(path), header, events | learned)

    @cached_property
    def seen(self) -> Any:
        """Sparse [users, items]: the summed weight of each pair's events."""
        return self.data.matrix()

    @abstractmethod
    def _train(self, resume: bool) -> None:
        """Learn from `data`. With `resume`, the learned arrays are there, for its first users and items."""

    @abstractmethod
    def _scores(self, users: np.ndarray) -> np.ndarray:
        """[len(users), items], for the numbers of users who have events."""

    def _pair_scores(self, users: list[str], items: np.ndarray) -> np.ndarray:
        distinct = Ids(users)
        rows, scores = distinct.find(users), np.empty(len(items), np.float32)
        step = max(1, 4_000_000 // len(self.items))
        for start in range(0, len(distinct), step):
            inside = (rows >= start) & (rows < start + step)
            scores[inside] = self.scores(distinct[start : start + step])[rows[inside] - start, items[inside]]
        return scores

    @cached_property
    def _directions(self) -> Any:
        """One unit row for each item: by default, its audience."""
        return unit_rows(self.seen.T.tocsr().sign())

    @cached_property
    def _popularity(self) -> np.ndarray:
        return (np.bincount(self.seen.indices, minlength=len(self.items)) / len(self.users)).astype(
            np.float32
        )

    @cached_property
    def _withdrawn(self) -> np.ndarray:
        return self.items.find(item for item, entry in self.catalog.items() if not entry.available)

    def _user_numbers(self, users: Sequence[Id]) -> np.ndarray:
        numbers = self.users.find([self.data.links.get(user, user) for user in as_texts(users)])
        starts = self.seen.indptr
        return np.where((numbers >= 0) & (starts[numbers + 1] > starts[numbers]), numbers, -1)

    def _item_numbers(self, items: Id | Sequence[Id]) -> np.ndarray:
        names = as_texts([items] if isinstance(items, str | int | np.integer) else items)
        numbers = self.items.find(names)
        if (numbers < 0).any():
            raise WrongCallError(f"The model does not know the item {names[numbers.argmin()]!r}.")
        return numbers

    def _best(self, scores: np.ndarray, n: int, without: Any) -> list[Scored]:
        if n < 1:
            raise WrongCallError(f"n must be at least 1, not {n}.")
        scores = scores.copy()
        scores[without] = scores[self._withdrawn] = -np.inf
        cut = max(len(scores) - n, 0)
        top = np.flatnonzero((scores >= np.partition(scores, cut)[cut]) & (scores > -np.inf))
        top = top[np.lexsort((-self._popularity[top], -scores[top]))][:n]
        return [Scored(self.items[item], float(scores[item])) for item in top]


def unit_rows(matrix: Any) -> Any:
    """A dense or CSR array with each row scaled to length 1. Rows of zeros stay."""
    lengths = np.maximum(np.sqrt((matrix * matrix).sum(axis=1)), np.float32(1e-20))
    scaled = matrix * (1 / lengths)[:, None]
    return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()
