"""The mathematics, one method a file.

>>> from clickwise.models import ALS, Interactions
>>> data = Interactions.from_columns(["ann", "ann", "bo"], ["mug", "tea", "mug"])
>>> ALS(factors=2).fit(data).recommend("bo", exclude_seen=True)[0].item
'tea'

Names load on first use, since the service imports single files from here and must start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .als import ALS as ALS
    from .bandits import Bandit as Bandit
    from .bandits import Policy as Policy
    from .base import Model as Model
    from .base import Scored as Scored
    from .baselines import History as History
    from .baselines import Trending as Trending
    from .cb2cf import CB2CF as CB2CF
    from .factor_model import FactorModel as FactorModel
    from .hybrid import Hybrid as Hybrid
    from .incremental import Incremental as Incremental
    from .interactions import Interactions as Interactions
    from .item2vec import Item2Vec as Item2Vec
    from .neighbours import ItemFilter as ItemFilter
    from .neighbours import UserFilter as UserFilter
    from .nmf import NMF as NMF
    from .probability_table import ProbabilityTable as ProbabilityTable
    from .registry import MODELS as MODELS
    from .registry import make_model as make_model
    from .shape_fit import fit_table as fit_table
    from .storage import load as load
    from .svd import SVD as SVD
    from .validation import choose_factors as choose_factors

_HOMES = {
    "ALS": "als",
    "Bandit": "bandits",
    "CB2CF": "cb2cf",
    "FactorModel": "factor_model",
    "History": "baselines",
    "Hybrid": "hybrid",
    "Incremental": "incremental",
    "Interactions": "interactions",
    "Item2Vec": "item2vec",
    "ItemFilter": "neighbours",
    "MODELS": "registry",
    "Model": "base",
    "NMF": "nmf",
    "Policy": "bandits",
    "ProbabilityTable": "probability_table",
    "SVD": "svd",
    "Scored": "base",
    "Trending": "baselines",
    "UserFilter": "neighbours",
    "choose_factors": "validation",
    "fit_table": "shape_fit",
    "load": "storage",
    "make_model": "registry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(_HOMES)
