"""Keeps the sentence vectors of one partition's entries up to date, on a thread of their own.

They go into the model's rows, so every worker serves the same lists whether or not it has the language model.
"""

import logging
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from ...models.online.content_codes import embedding_of, half_codes
from ...models.online.sentences import sentence_model, text_of
from ..shared import Shared
from ..state import item_record as record
from ..state.content_record import SENTENCE, Sentence
from ..state.store import Row

ENTRIES_A_JOB = 512
_THREAD = ThreadPoolExecutor(1, "sentences")
_UNSET = (
    "The catalog has sentence vectors, but this process has no learning.text_model, so new items get none. "
    'Name the model here too, or set it to "" everywhere to drop them.'
)


class Sentences:
    def __init__(self, shared: Shared, partition: int) -> None:
        self._model, self._name = shared.model, shared.settings.learning.text_model
        self._job: Future[list[Row]] | None = None
        self._waiting: deque[int] = deque()
        """Keys, since slots can be renumbered."""
        if self._name is not None:
            keys = self._model.items.places["key"][list(self._model.catalog.entries)]
            self._waiting += keys[keys % np.uint64(shared.item_partitions) == partition].tolist()
        elif self._model.content.sentence_digests.any():
            logging.getLogger("clickwise").warning(_UNSET)

    def changed(self, row_keys: Iterable[bytes]) -> None:
        """The entries among these rows go first."""
        if self._name is not None:
            self._waiting.extendleft(record.key_in(key) for key in row_keys if key[:1] == record.CATALOG)

    def ready(self, wait: bool = False) -> bool:
        """Whether `rows` has any. Call it only when every fold's rows are in the model."""
        while self._waiting and not self._job:
            self._start([self._waiting.popleft() for _ in range(min(len(self._waiting), ENTRIES_A_JOB))])
            if not wait:
                break
        return self._job is not None and (bool(self._job.result()) if wait else self._job.done())

    def rows(self) -> list[Row]:
        if not (self._job and self._job.done()):
            return []
        job, self._job = self._job, None
        return job.result()

    def _start(self, keys: list[int]) -> None:
        model, outdated = self._model, {}
        model.content.cover(model.items)
        for key, slot in zip(keys, model.find_keys(np.array(keys, np.uint64)).tolist(), strict=True):
            entry = model.catalog.entries.get(slot)
            text = text_of(entry) if entry and self._name and not embedding_of(entry) else ""
            digest = record.key_of(f"{self._name} {text}") if text else 0
            if digest != int(model.content.sentence_digests[slot]):
                outdated[record.row_key(SENTENCE, key)] = text, digest
        if outdated:
            self._job = _THREAD.submit(_rows, self._name or "", outdated)


def _rows(name: str, outdated: dict[bytes, tuple[str, int]]) -> list[Row]:
    rows: dict[bytes, bytes | None] = dict.fromkeys(outdated)
    if texts := {key: text for key, (text, _) in outdated.items() if text}:
        for key, code in zip(
            texts, half_codes(sentence_model(name).vectors(list(texts.values()))), strict=True
        ):
            rows[key] = record.encode(Sentence(code.tobytes(), outdated[key][1]))
    return list(rows.items())
