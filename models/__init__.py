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
    from .bandits import Bandit as Bandit
    from .bandits import Policy as Policy
    from .batch.base import Model as Model
    from .batch.base import Scored as Scored
    from .batch.baselines import History as History
    from .batch.baselines import Trending as Trending
    from .batch.factorisation.als import ALS as ALS
    from .batch.factorisation.cb2cf import CB2CF as CB2CF
    from .batch.factorisation.factor_model import FactorModel as FactorModel
    from .batch.factorisation.hybrid import Hybrid as Hybrid
    from .batch.factorisation.incremental import Incremental as Incremental
    from .batch.factorisation.item2vec import Item2Vec as Item2Vec
    from .batch.factorisation.nmf import NMF as NMF
    from .batch.factorisation.svd import SVD as SVD
    from .batch.factorisation.validation import choose_factors as choose_factors
    from .batch.interactions import Interactions as Interactions
    from .batch.neighbours import ItemFilter as ItemFilter
    from .batch.neighbours import UserFilter as UserFilter
    from .batch.probability_table import ProbabilityTable as ProbabilityTable
    from .batch.registry import MODELS as MODELS
    from .batch.registry import make_model as make_model
    from .batch.storage import load as load
    from .online.shape_fit import fit_table as fit_table

_HOMES = {
    "ALS": "batch.factorisation.als",
    "Bandit": "bandits",
    "CB2CF": "batch.factorisation.cb2cf",
    "FactorModel": "batch.factorisation.factor_model",
    "History": "batch.baselines",
    "Hybrid": "batch.factorisation.hybrid",
    "Incremental": "batch.factorisation.incremental",
    "Interactions": "batch.interactions",
    "Item2Vec": "batch.factorisation.item2vec",
    "ItemFilter": "batch.neighbours",
    "MODELS": "batch.registry",
    "Model": "batch.base",
    "NMF": "batch.factorisation.nmf",
    "Policy": "bandits",
    "ProbabilityTable": "batch.probability_table",
    "SVD": "batch.factorisation.svd",
    "Scored": "batch.base",
    "Trending": "batch.baselines",
    "UserFilter": "batch.neighbours",
    "choose_factors": "batch.factorisation.validation",
    "fit_table": "online.shape_fit",
    "load": "batch.storage",
    "make_model": "batch.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return list(_HOMES)
