"""ALS beside implicit's, on the same confidences with the same options."""

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from clickwise.models import ALS

from .common import log, print_table, timed

RUNS = (("ml-100k", 16), ("ml-100k", 64), ("tmall", 64), ("online-retail", 128), ("globo", 64))


def loss(users: np.ndarray, items: np.ndarray, confidence: sparse.csr_matrix, regularization: float) -> float:
    """The objective that both minimise."""
    pairs, users, items = confidence.tocoo(), users.astype(float), items.astype(float)
    scores = sum(users[pairs.row, k] * items[pairs.col, k] for k in range(users.shape[1]))
    everywhere = np.sum((users.T @ users) * (items.T @ items))
    penalty = regularization * (np.sum(users**2) + np.sum(items**2))
    return float(everywhere + np.sum(pairs.data * (1 - scores) ** 2 - scores**2) + penalty)


def check() -> bool:
    rows, passed = [], True
    for name, factors in RUNS:
        data = log(name)
        ALS(epochs=1).fit(data.select(slice(100)))
        model, ours = timed(ALS(factors=factors).fit, data)
        confidence = sparse.csr_matrix(data.matrix())
        confidence.data = 1 + model.alpha * np.log1p(confidence.data)
        confidence.indices, confidence.indptr = (
            confidence.indices.astype("i4"),
            confidence.indptr.astype("i4"),
        )
        options = {"regularization": model.penalty, "iterations": model.epochs}
        peer = AlternatingLeastSquares(factors, **options, num_threads=1, random_state=0)
        _, theirs = timed(peer.fit, confidence, show_progress=False)
        ratio = loss(model.user_vectors, model.item_vectors, confidence, model.penalty) / loss(
            peer.user_factors, peer.item_factors, confidence, model.penalty
        )
        passed &= ratio <= 1.005 and ours <= theirs
        rows.append([name, factors, ratio, f"{ours:.2f} / {theirs:.2f}", f"{theirs / ours:.1f}×"])
    print_table(["Log", "Factors", "Our loss over implicit's", "CPU-seconds, ours / implicit", "Speed"], rows)
    return passed
