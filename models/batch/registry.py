"""Models by name. Importing this loads no model."""

from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ...schemas.errors import WrongCallError

if TYPE_CHECKING:
    from .base import Model

# A name's class, and the options that the name implies.
MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "trending": ("Trending", {}),
    "history": ("History", {}),
    "mcc": ("ProbabilityTable", {}),
    "monotone": ("ProbabilityTable", {"shape": "monotone"}),
    "emp": ("ProbabilityTable", {"shape": "empirical"}),
    "rece": ("ProbabilityTable", {"shape": "recency"}),
    "freq": ("ProbabilityTable", {"shape": "frequency"}),
    "user-cf": ("UserFilter", {}),
    "item-cf": ("ItemFilter", {}),
    "nmf": ("NMF", {}),
    "svd": ("SVD", {}),
    "als": ("ALS", {}),
    "incremental": ("Incremental", {}),
    "cb2cf": ("CB2CF", {}),
    "item2vec": ("Item2Vec", {}),
    "hybrid": ("Hybrid", {}),
}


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
