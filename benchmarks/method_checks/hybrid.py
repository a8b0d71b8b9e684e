"""The hybrid model's four losses beside LightFM's, on MovieLens 100K's `ua` split."""

import numpy as np
from lightfm import LightFM

from clickwise.models import Hybrid

from .common import precision_and_auc, print_table, ratings, timed

# LightFM's name for the loss, and its published test precision@10 and AUC.
PUBLISHED = {
    "bpr": ("bpr", 0.10, 0.86),
    "logistic": ("logistic", 0.08, 0.84),
    "warp": ("warp", 0.11, 0.90),
    "k-os": ("warp-kos", 0.10, 0.88),
}
SEEDS = range(3)


def check() -> bool:
    base = ratings("ua.base")
    both = base + ratings("ua.test")
    train, wanted = both.select(slice(len(base))), both.select(slice(len(base), None)).matrix().toarray() > 0
    matrix, rows, passed = train.matrix().tocoo(), [], True
    Hybrid(epochs=1).fit(train)
    # LightFM's logistic loss draws no negatives, so 5 of our epochs see as many examples as its 10.
    for loss, epochs in [*((loss, 10) for loss in PUBLISHED), ("logistic", 5)]:
        their_loss, *published = PUBLISHED[loss]
        ours, theirs = [], []
        for seed in SEEDS:
            model, seconds = timed(Hybrid(loss=loss, factors=10, epochs=epochs, seed=seed).fit, train)
            ours.append([*precision_and_auc(model.scores(train.users), wanted), seconds])
            peer = LightFM(no_components=10, learning_rate=0.05, loss=their_loss, random_state=seed)
            _, seconds = timed(peer.fit, matrix, epochs=10)
            scores = peer.user_embeddings @ peer.item_embeddings.T + peer.item_biases
            theirs.append([*precision_and_auc(scores, wanted), seconds])
        our, their = np.mean(ours, axis=0), np.mean(theirs, axis=0)
        passed &= bool((our[:2] >= np.maximum(published, their[:2]) - 0.01).all() and our[2] <= their[2])
        pairs = (f"{mine:.3f} / {other:.3f}" for mine, other in zip(our, their, strict=True))
        rows.append(
            [
                loss if epochs == 10 else f"{loss}, {epochs} epochs of ours",
                "{:.2f}, {:.2f}".format(*published),
                *pairs,
                f"{their[2] / our[2]:.1f}×",
            ]
        )
    print_table(["Ours / LightFM", "Published", "Precision@10", "AUC", "CPU-seconds", "Speed"], rows)
    return passed
