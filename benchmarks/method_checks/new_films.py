"""Ranks films that were held out whole, from their genres alone."""

import numpy as np

from clickwise.models import CB2CF, Hybrid

from .common import films, precision_and_auc, print_table, ratings


def check() -> bool:
    data, generator = ratings("u.data"), np.random.default_rng(0)
    new = generator.permutation(len(data.items))[: len(data.items) // 5]
    train, wanted = data.select(~np.isin(data.item, new)), data.matrix()[:, new].toarray() > 0
    # Films of the same genres tie; `new` is shuffled, so ties fall at random.
    figures = {"chance": np.array([wanted[wanted.any(axis=1)].mean(), 0.5])}
    for name, model in {
        "hybrid": Hybrid(),
        "hybrid, no ids": Hybrid(item_ids=False),
        "CB2CF": CB2CF(),
    }.items():
        figures[name] = precision_and_auc(model.fit(train, films()).scores(data.users)[:, new], wanted)
    print_table(
        [f"{len(new)} new films", "Precision@10", "AUC"], [[name, *row] for name, row in figures.items()]
    )
    chance, _ = figures.pop("chance")
    return all(precision >= 1.5 * chance and auc >= 0.6 for precision, auc in figures.values())
