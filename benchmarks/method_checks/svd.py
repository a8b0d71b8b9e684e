"""The rank-2 SVD of a 3×3 matrix."""

import numpy as np

from clickwise.models import SVD, Interactions

EXPECTED = [[1.10, 0.10, 0.85], [0.10, 1.10, 0.85], [0.85, 0.85, 1.21]]


def check() -> bool:
    model = SVD(factors=2).fit(Interactions.from_columns(*np.nonzero([[1, 0, 1], [0, 1, 1], [1, 1, 1]])))
    found = np.array([model.predict(user, [0, 1, 2]) for user in range(3)], float).round(2).tolist()
    print(found)
    return found == EXPECTED
