"""Where the public logs are. They are not part of the project."""

import os
from pathlib import Path

DATA = Path(os.environ.get("CLICKWISE_DATA", Path(__file__).resolve().parents[1] / "../shared/data"))
