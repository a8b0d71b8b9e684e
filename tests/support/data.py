"""Real logs, which are not part of the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def real_data(name):
    path = Path(os.environ.get("CLICKWISE_DATA", ROOT / "../shared/data"), name)
    if not path.exists():
        pytest.skip(f"{name} is not in the folder that CLICKWISE_DATA names")
    return path
