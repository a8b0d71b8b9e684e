"""Takes stored rows into a model. A catalog row holds a user's own data, and is read again at every start."""

import logging
from collections.abc import Sequence

from ..contracts.culprits import NOT_THE_INPUTS_FAULT, culprits
from ..state.item_record import CATALOG
from ..state.store import Row
from .model import Model

log = logging.getLogger(__name__)


def apply_rows(model: Model, rows: Sequence[Row]) -> None:
    """Leave out a catalog row that cannot be applied. Applying the others again is harmless."""
    try:
        model.apply(rows)
    except NOT_THE_INPUTS_FAULT:
        raise
    except Exception:
        model.apply([row for row in rows if not row[0].startswith(CATALOG)])
        listings = [row for row in dict(rows).items() if row[0].startswith(CATALOG)]
        for index, error in culprits(listings, model.apply).items():
            log.error("Leaving out the catalog row %.200r", listings[index][1], exc_info=error)
