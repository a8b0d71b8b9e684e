"""item2vec beside gensim on MovieLens 100K: published neighbours, their quality, and speed."""

from collections.abc import Callable

import numpy as np
from gensim.models import Word2Vec

from clickwise.models import Item2Vec

from .common import films, print_table, ratings, timed

PUBLISHED = {
    (206,): (1240, 55, 184, 154, 91),
    (1,): (222, 50, 151, 405, 257),
    (82,): (161, 380, 210, 403, 79),
    (723,): (155, 1086, 1160, 731, 958),
    (117, 27): (1016, 597, 147, 273, 685),
}


def judge(similar: Callable[[list[str]], list[tuple[str, float]]], popular: list[str]) -> list[float]:
    """Published neighbours found; and, of the 50 most liked films' neighbours, the share that is also
    among those 50, and the mean overlap of genres. `popular` is the 300 most liked, in order."""
    genres = {film.item: set(film.tags) for film in films()}
    found = sum(
        len({int(item) for item, _ in similar([str(one) for one in query])} & set(neighbours))
        for query, neighbours in PUBLISHED.items()
    )
    pairs = [(item, other) for item in popular[:50] for other, _ in similar([item])]
    overlap = np.mean([len(genres[a] & genres[b]) / len(genres[a] | genres[b]) for a, b in pairs])
    return [found, float(np.mean([other in popular[:50] for _, other in pairs])), float(overlap)]


def check() -> bool:
    data = ratings("u.data")
    liked = Item2Vec(epochs=1).fit(data).liked()
    popular = [data.items[item] for item in np.argsort(-liked.sum(axis=0))]
    sentences = [[data.items[item] for item in row] for row in liked.tolil().rows]
    options = {"sg": 1, "negative": 5, "epochs": 5, "min_count": 1, "workers": 1, "seed": 0}
    peer, seconds = timed(Word2Vec, sentences, vector_size=300, window=max(map(len, sentences)), **options)
    rows = [["gensim", *judge(peer.wv.most_similar, popular), seconds, ""]]
    for seed in range(3):
        model, ours = timed(Item2Vec(factors=300, seed=seed).fit, data)
        rows.append([f"ours, seed {seed}", *judge(model.similar, popular), ours, f"{seconds / ours:.1f}×"])
    passed = all(row[1] >= 15 and row[4] <= seconds for row in rows[1:])
    model, ours = timed(Item2Vec(factors=300, centre=True).fit, data)
    rows.append(["ours, centred", *judge(model.similar, popular), ours, f"{seconds / ours:.1f}×"])
    print_table(
        ["Model", "Published, of 25", "Popular neighbours", "Genre overlap", "CPU-seconds", "Speed"], rows
    )
    return passed
