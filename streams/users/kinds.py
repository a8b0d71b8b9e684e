"""What each kind's name means to the kernels."""

import numpy as np

from ...models.online.attribution import DISLIKE, IMPRESSION, REQUEST, RETURN
from ...schemas import Settings
from ...schemas.counting import kind_bits, meanings
from ...schemas.event import INTEREST_KINDS
from .kernel.batch import OWED
from .kernel.event_row import MERGED, RECHECK, REFRESH, EventRow

# Settings cannot name a kind with a space in it.
MERGED_KIND, REFRESH_KIND, RECHECK_KIND, OWED_KIND = " merged", " refresh", " recheck", " owed"


class Kinds(dict[str, int]):
    """A number for each kind's name, which indexes `table`."""

    def __init__(self, settings: Settings) -> None:
        codes = {name: code for code, name in enumerate(INTEREST_KINDS)} | {"impression": IMPRESSION}
        rows = {
            name: (codes[acts_as], weight, name not in codes)
            for name, (acts_as, weight) in meanings(settings).items()
        }
        rows |= {"dislike": (DISLIKE, 0.0, False), "return": (RETURN, rows["purchase"][1], False)}
        others = {
            "impression": IMPRESSION,
            "request": REQUEST,
            MERGED_KIND: MERGED,
            REFRESH_KIND: REFRESH,
            RECHECK_KIND: RECHECK,
            OWED_KIND: OWED,
        }
        rows |= {name: (code, 0.0, False) for name, code in others.items()}
        super().__init__((name, number) for number, name in enumerate(rows))
        self.table = np.zeros(len(rows), EventRow.dtype)
        self.table["kind"], self.table["weight"], self.table["own_kind"] = zip(*rows.values(), strict=True)
        bits = kind_bits(settings)
        self.table["sent"] = [bits.get(name, 0) for name in rows]
        self.names = list(rows)

    def __missing__(self, name: str) -> int:
        """A kind that was dropped from the settings while its events were on their way."""
        return self["click"]
