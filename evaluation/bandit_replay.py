"""Replay evaluation of bandit policies on a log of (user, item, gain), after Li et al. (2011).

A user is drawn and the policy chooses an item. If the log has no such pair the draw is discarded;
otherwise the pair's reward is recorded, and the policy learns from it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..models.bandits import Policy, Rule, choose_arm, no_counts, record_pull
from ..models.kernels.compiled import kernel
from ..schemas.errors import ClickwiseError

COLUMNS = ("policy", "iteration", "visit", "item", "user", "reward", "total_reward", "fraction_rewarded")
MAX_DRAWS_A_VISIT = 200

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class BanditLog:
    """Rows in the order logged. `user` and `item` index `users` and `items`."""

    users: list[str]
    items: list[str]
    user: Indices
    item: Indices
    reward: NDArray[np.bool_]
    propensity: NDArray[np.float64] | None = None

    def most_logged(self, count: int) -> BanditLog:
        """The rows of the `count` most frequent items."""
        kept = np.sort(np.argsort(-np.bincount(self.item), kind="stable")[:count])
        rows = np.isin(self.item, kept)
        items = [self.items[index] for index in kept]
        return BanditLog(
            self.users, items, self.user[rows], np.searchsorted(kept, self.item[rows]), self.reward[rows]
        )


@dataclass(frozen=True)
class Replay:
    policy: Policy
    log: BanditLog
    rows: Indices
    """[iterations, visits]: the row of the log that each visit met."""

    @property
    def fractions(self) -> NDArray[np.float64]:
        """[iterations, visits]: the running fraction of visits that were rewarded."""
        return self.log.reward[self.rows].cumsum(axis=1) / np.arange(1, self.rows.shape[1] + 1)

    def table(self) -> Iterator[tuple[str, int, int, str, str, int, int, float]]:
        """A row of COLUMNS for each visit."""
        log = self.log
        items, users = ([_as_text(name) for name in names] for names in (log.items, log.users))
        for iteration, rows in enumerate(self.rows, 1):
            total = 0
            met = zip(
                log.item[rows].tolist(), log.user[rows].tolist(), log.reward[rows].tolist(), strict=True
            )
            for visit, (item, user, reward) in enumerate(met, 1):
                total += reward
                names = items[item], users[user]
                yield self.policy.name, iteration, visit, *names, int(reward), total, round(total / visit, 6)


def _as_text(name: str) -> str:
    """The apostrophe stops a spreadsheet from running an id as a formula."""
    return "'" + name if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name


def replay(log: BanditLog, policy: Policy, visits: int, iterations: int, seed: int = 0) -> Replay:
    order = np.lexsort((log.user, log.item))
    item, user = log.item[order], log.user[order]
    pair_starts = np.flatnonzero(np.r_[True, (item[1:] != item[:-1]) | (user[1:] != user[:-1]), True])
    item_starts = np.searchsorted(item[pair_starts[:-1]], np.arange(len(log.items) + 1))
    rows = np.empty((iterations, visits), np.int64)
    random = np.random.default_rng(seed)
    reward = log.reward[order]
    for met in rows:
        if not _replay(policy.rule, item_starts, pair_starts, reward, met, random):
            raise ClickwiseError(
                f"The log is too sparse to replay {policy.name}: it prefers items that few users have, and "
                f"under one draw in {MAX_DRAWS_A_VISIT} finds a row. Keep fewer items with --arms."
            )
    return Replay(policy, log, order[rows])


@kernel
def _replay(
    rule: Rule,
    item_starts: Indices,
    pair_starts: Indices,
    reward: NDArray[np.bool_],
    met: Indices,
    random: np.random.Generator,
) -> bool:
    users_of = item_starts[1:] - item_starts[:-1]
    # Drawing among as many users as the commonest item has keeps each pair's chance, and discards less.
    drawn_from, counts, visit = users_of.max(), no_counts(len(users_of)), 0
    for _ in range(MAX_DRAWS_A_VISIT * max(len(met), 100)):
        user, arm = int(random.random() * drawn_from), choose_arm(rule, counts, visit, random)
        if user < users_of[arm]:
            first, end = pair_starts[item_starts[arm] + user], pair_starts[item_starts[arm] + user + 1]
            met[visit] = first + int(random.random() * (end - first))
            record_pull(rule, counts, visit, arm, bool(reward[met[visit]]))
            visit += 1
            if visit == len(met):
                return True
    return False
