"""Sentence vectors: the mean of a transformer's last layer (Reimers and Gurevych 2019)."""

from collections.abc import Sequence
from functools import cache
from itertools import batched, groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...schemas import Item
from ...schemas.errors import ClickwiseError, WrongCallError

FILES = ("tokenizer.json", "onnx/model.onnx")
LONGEST_TEXT, MOST_TOKENS, TEXTS_A_RUN = 600, 128, 32


def text_of(item: Item) -> str:
    parts = item.title, ", ".join(item.categories + item.tags), str(item.attributes.get("description", ""))
    return ". ".join(filter(None, parts))[:LONGEST_TEXT]


class SentenceModel:
    def __init__(self, name: str) -> None:
        """`name` is a folder or a Hugging Face repository that holds FILES."""
        try:
            import onnxruntime
            from huggingface_hub import hf_hub_download
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            raise WrongCallError(
                "learning.text_model needs the extra: pip install 'clickwise[text]'."
            ) from error
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are the events'
        try:
            folder = Path(name)
            words, weights = (
                str(folder / one) if folder.is_dir() else hf_hub_download(name, one) for one in FILES
            )
            tokenizer: Any = Tokenizer.from_file(words)
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # these libraries share no narrower one
            raise ClickwiseError(
                f"Cannot load learning.text_model {name!r}, which must hold {' and '.join(FILES)}: {error}"
            ) from error
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MOST_TOKENS)
        self._tokenizer = tokenizer.compile()

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """[len(texts), width]. Texts of one length run together, so none needs padding."""
        tokens, found = {text: self._tokenizer.encode(text).ids for text in texts}, {}
        lengths = {text: len(ids) for text, ids in tokens.items()}
        for _, alike in groupby(sorted(tokens, key=lengths.__getitem__), lengths.__getitem__):
            for run in batched(alike, TEXTS_A_RUN, strict=False):
                ids = np.array([tokens[text] for text in run], np.int64)
                given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
                inputs = {one.name: given[one.name] for one in self._session.get_inputs()}
                layer: Any = self._session.run(None, inputs)[0]
                found.update(zip(run, layer.mean(axis=1), strict=True))
        return np.array([found[text] for text in texts], np.float64)


@cache
def sentence_model(name: str) -> SentenceModel:
    return SentenceModel(name)
