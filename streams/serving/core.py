"""What a driver builds its stages and queries on."""

from ...schemas import Settings
from ..shared import Shared
from ..users.runner import Runner


class Core(Shared):
    def __init__(self, settings: Settings, user_partitions: int = 1, item_partitions: int = 1) -> None:
        super().__init__(settings, user_partitions, item_partitions)
        self.runner = Runner(self)
