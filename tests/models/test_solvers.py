"""Each fast solver against a slow, literal one."""

import numpy as np
import pytest
from scipy import sparse

from clickwise.models import ALS, NMF, SVD, Interactions, ItemFilter, UserFilter
from clickwise.models.batch.factorisation.als import improve_rows
from clickwise.models.batch.factorisation.content import ContentMap
from clickwise.models.batch.factorisation.hybrid_kernels import LOSSES, run_epoch
from clickwise.models.batch.factorisation.item2vec import _turns, step_block
from clickwise.models.kernels.rows import below, padded
from support.planted import DAY, planted


def random_log(seed, users=25, items=18, events=300):
    draw = np.random.default_rng(seed).integers
    return Interactions.from_columns(
        draw(users, size=events), draw(items, size=events), draw(9 * DAY, size=events)
    )


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("factors", [1, 7, 33])
def test_als_rows_solve_the_normal_equations(factors):
    generator = np.random.default_rng(factors)
    others = generator.normal(size=(150, factors))
    # From no pairs to more than two blocks of them.
    extra = generator.random((9, 150)) * 5 * (generator.random((9, 150)) < np.linspace(0, 1, 9)[:, None])
    rows = padded(generator.normal(size=(9, factors)))
    rotated = padded(others)
    improve_rows(rows, rotated, factors, sparse.csr_array(extra.astype(np.float32)), 0.5, steps=40)
    for row, more in zip(rows, extra, strict=True):
        weighted = others.T * (1 + more)
        exact = np.linalg.solve(weighted @ others + 0.5 * np.eye(factors), weighted @ (more > 0))
        assert rotated @ row == pytest.approx(others @ exact, abs=2e-4)
        assert not row[factors:].any()


def test_als_ends_where_its_loss_is_flat():
    data = random_log(0)
    model = ALS(factors=3, epochs=300, alpha=2, regularization=1).fit(data)
    weights, users, items = data.matrix().toarray(), model.user_vectors, model.item_vectors
    errors = (1 + 2 * np.log1p(weights)) * ((weights > 0) - users @ items.T)
    assert errors @ items == pytest.approx(users, abs=0.01)
    assert errors.T @ users == pytest.approx(items, abs=0.01)


@pytest.mark.parametrize("factors", [2, 5, 17, 40])
def test_svd_is_the_dense_one_cut_short(factors):
    data = random_log(1)
    left, values, right = np.linalg.svd(data.matrix().toarray() > 0, full_matrices=False)
    exact = left[:, :factors] * values[:factors] @ right[:factors]
    assert SVD(factors=factors).fit(data).scores(data.users) == pytest.approx(exact, abs=1e-3)


def test_nmf_fits_as_well_as_multiplicative_updates():
    model = NMF(factors=4, epochs=200).fit(planted())
    ratings = model.ratings.toarray()
    users, items = (np.random.default_rng(0).random((size, 4)) for size in ratings.shape)
    for _ in range(500):
        users *= ratings @ items / (users @ items.T @ items + 1e-30)
        items *= ratings.T @ users / (items @ users.T @ users + 1e-30)
    assert model.user_vectors.min() >= 0 and model.item_vectors.min() >= 0
    error = np.linalg.norm(ratings - model.scores(model.users))
    assert error <= 1.001 * np.linalg.norm(ratings - users @ items.T)


def slow_neighbours(rows, similarity, limit):
    rows = rows - rows.mean(axis=1, keepdims=True) * (similarity == "pearson")
    weights = np.zeros((len(rows), len(rows)))
    for one, row in enumerate(rows):
        found = [row @ other / np.linalg.norm(row) / np.linalg.norm(other) for other in rows]
        for other in np.argsort(found)[-limit:]:
            weights[one, other] = max(found[other], 0)
    return weights


@pytest.mark.parametrize("similarity", ["cosine", "pearson"])
@pytest.mark.parametrize("limit", [1, 4, 100])
def test_filters_follow_their_formulas(similarity, limit):
    data, options = random_log(2), {"similarity": similarity, "neighbours": limit}
    by_user, by_item = UserFilter(**options).fit(data), ItemFilter(**options).fit(data)
    ratings = by_user.ratings.toarray().astype(float)
    weights = slow_neighbours(ratings, similarity, limit)
    means = ratings.mean(axis=1, keepdims=True) * (similarity == "pearson")
    expected = means + weights @ (ratings - means) / weights.sum(axis=1, keepdims=True)
    assert by_user.scores(data.users) == pytest.approx(expected, abs=1e-5)
    expected = ratings @ slow_neighbours(ratings.T, similarity, limit)
    assert by_item.scores(data.users) == pytest.approx(expected, abs=1e-5)


def test_the_content_map_is_ridge_regression():
    generator = np.random.default_rng(0)
    has, factors = generator.random((80, 12)) < 0.4, generator.normal(size=(80, 3))
    has[:, 0] = True
    tokens = [[str(column) for column in np.flatnonzero(row)] for row in has]
    rows = has * np.log1p(80 / has.sum(axis=0))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    mean = factors.mean(axis=0)
    exact = rows @ np.linalg.solve(rows.T @ rows + np.eye(12), rows.T @ (factors - mean)) + mean
    content = ContentMap.fit(tokens, factors)
    assert content.predict(tokens) == pytest.approx(exact, abs=1e-3)
    assert not content.predict([["unknown"], []]).any()


def test_an_item2vec_block_is_the_sum_of_its_pairs():
    generator = np.random.default_rng(0)
    inputs, contexts = generator.normal(size=(2, 9, 40)) / 4
    paces = generator.random(9).astype(np.float32)
    centres, positives, negatives = [0, 1, 2], [2, 3, 1], [5, 5, 6, 0]
    slow_inputs, slow_contexts = inputs.copy(), contexts.copy()
    for centre in centres:
        for positive in set(positives) - {centre}:
            for target, label, weight in [(positive, 1, 1), *((one, 0, 5 / 4) for one in negatives)]:
                slope = 0.3 * weight * (label - sigmoid(inputs[centre] @ contexts[target]))
                slow_inputs[centre] += paces[centre] * slope * contexts[target]
                slow_contexts[target] += paces[target] * slope * inputs[centre]
    fast_inputs, fast_contexts = padded(inputs), padded(contexts)
    numbers = np.int32(centres), np.int32(positives + negatives)
    scratch = np.zeros((8, 24), np.float32), padded(np.zeros((8, 40)))
    step_block(fast_inputs, fast_contexts, *numbers, 3, 5, 0.3, paces, *scratch)
    assert fast_inputs[:, :40] == pytest.approx(slow_inputs, abs=1e-5)
    assert fast_contexts[:, :40] == pytest.approx(slow_contexts, abs=1e-5)


def test_item2vec_turns_cover_every_offset_once_up_to_the_cap():
    covered = [[] for _ in range(5)]
    for user, offset, count in _turns(np.array([0, 1, 2, 17, 5000]), 30):
        covered[user] += range(offset, offset + count)
    assert covered == [[], [], [0, 1], list(range(17)), list(range(30))]


def slow_hybrid_epoch(embeddings, users, items, seen, loss, state):
    """`users` and `items` are dense rows of ones over the features. The last column is the bias."""
    squares, count = np.ones((len(embeddings), 2)), len(items)

    def score(user, item):
        ours, theirs = users[user] @ embeddings, items[item] @ embeddings
        return ours[:-1] @ theirs[:-1] + ours[-1] + theirs[-1]

    def climb(features, slope):
        for one in np.flatnonzero(features):
            sizes = 0.05 / np.sqrt(squares[one])
            embeddings[one, :-1] = embeddings[one, :-1] / (1 + 0.1 * sizes[0]) + sizes[0] * slope[:-1]
            embeddings[one, -1] += sizes[1] * slope[-1]
            squares[one] += np.mean(slope[:-1] ** 2), slope[-1] ** 2

    for user, item in zip(*np.nonzero(seen), strict=True):
        own = np.flatnonzero(seen[user])
        if loss == "k-os":
            drawn = [own[below(state, len(own))] for _ in range(min(4, len(own)))]
            item = sorted(drawn, key=lambda one: -score(user, one))[:2][-1]
        for attempt in range(1, 4):
            rival = below(state, count)
            good, bad = score(user, item), score(user, rival)
            if rival in own or (loss in ("warp", "k-os") and bad <= good - 1):
                continue
            pairwise = sigmoid(bad - good) if loss == "bpr" else np.log(1 + (count - 1) / attempt)
            up, down = (sigmoid(-good), sigmoid(bad)) if loss == "logistic" else (pairwise, pairwise)
            ours, first, second = (
                np.append((row @ embeddings)[:-1], 1) for row in (users[user], items[item], items[rival])
            )
            climb(items[item], up * ours)
            climb(items[rival], -down * ours)
            climb(users[user], up * first - down * second)
            break


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES)
def test_a_hybrid_epoch_follows_its_gradients(loss):
    generator = np.random.default_rng(3)
    users = np.hstack([np.eye(8), generator.random((8, 2)) < 0.5, np.zeros((8, 15))])
    items = np.hstack([np.zeros((12, 10)), np.eye(12), generator.random((12, 3)) < 0.5])
    seen, slow = generator.random((8, 12)) < 0.35, generator.normal(size=(25, 6)) / 2
    table = padded(slow[:, :5]), np.column_stack([slow[:, 5], np.ones((25, 3))]).astype(np.float32)
    lists = [
        (one.indptr.astype(np.int64), one.indices) for one in map(sparse.csr_array, (users, items, seen))
    ]
    examples = *np.int32(np.nonzero(seen)).copy(), np.ones(seen.sum(), np.float32)
    options = np.arange(12, dtype=np.int32), LOSSES.index(loss), 3, 2, tuple(np.float32([0.05, 0.1, 5]))
    run_epoch(table, *lists, examples, *options, np.uint64([7]), padded(np.zeros((3, 5))), np.zeros((4, 2)))
    slow_hybrid_epoch(slow, users, items, seen, loss, np.uint64([7]))
    assert np.column_stack([table[0][:, :5], table[1][:, 0]]) == pytest.approx(slow, abs=1e-4)
