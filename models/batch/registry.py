"""Models by name. Importing this loads no model."""

from typing import Any

# A name's class, and the options that the name implies. A class goes by its first name.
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
