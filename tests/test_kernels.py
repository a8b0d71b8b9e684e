"""Tests that compile the kernels anew, in another way or from a changed copy of the source."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from clickwise.schemas import Item
from support.data import ROOT
from support.embedded import Site

CHECKED = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
KERNEL_TESTS = [
    "tests/models/test_factor_index.py",
    "tests/models/test_people.py",
    "tests/models/test_ranker_training.py",
    "tests/models/test_stream_kernels.py",
    "tests/streams/items",
    "tests/streams/ranking",
    "tests/streams/state/test_migrations.py",
    "tests/streams/users",
]
OVERRUN = """
import numba, numpy as np, pytest
from clickwise.models.kernels.bits import move_bytes
from clickwise.models.kernels.simd import load, store
vectors = numba.njit(lambda rows, at: store(rows, (0, at), load(rows, (1, 0))))
moves = numba.njit(lambda rows, at: move_bytes(rows, 4 * at, rows, 0, 4 * 72))
for write in (vectors, moves):
    write(np.zeros((2, 40), "f4"), 8)
    pytest.raises(IndexError, write, np.zeros((2, 40), "f4"), 9)
"""
WITH_THE_FEATURE = """
import json, sys
import numpy as np
from clickwise.models.online import features, ranker
from support.embedded import Site

site, learned = Site(state=sys.argv[1], lists={"exploration": 0}), []
with site.engine:
    site.now = int(sys.argv[2])
    scores = {entry.item: entry.score for entry in site.entries("a-0")}
    for _ in ("as stored", "after more events"):
        weights = site.engine.core.model.rankers["next"].network
        learned.append(float(weights[ranker.LINEAR + features.column("price_step")]))
        site.learn_tastes(seed=1)
print(json.dumps([scores, learned]))
"""


def python(*arguments, env):
    result = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-4000:] + result.stderr[-4000:]
    return result.stdout


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_kernels_stay_within_bounds():
    python("-c", OVERRUN, env=CHECKED)
    assert " passed" in python(
        "-m", "pytest", "-qx", "-m", "not kafka and not slow", *KERNEL_TESTS, env=CHECKED
    )


@pytest.mark.slow
def test_the_guides_new_feature_is_one_file_and_one_row_and_keeps_stored_weights(tmp_path):
    site = Site(state=str(tmp_path / "state"), lists={"exploration": 0})
    with site.engine:
        site.list(
            *(Item(f"{taste}{n}", attributes={"price": 1.0 + n}) for taste in "abcd" for n in range(15))
        )
        before = {entry.item: entry.score for entry in site.learn_tastes().entries("a-0")}
    source = tmp_path / "source/clickwise"
    for folder in ("models", "schemas", "streams"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    # As a plain package it hides the installed one.
    (source / "__init__.py").touch()
    blocks = dict(
        re.findall(r"(?s)```python file=(\S+)\n(.*?)```", (ROOT / "docs/contributing.md").read_text())
    )
    (source / "streams/ranking/features/price_step.py").write_text(blocks["price_step.py"])
    table = source / "models/online/features.py"
    table.write_text(table.read_text().replace("),\n)\n", f"),\n{blocks['row.py']},)\n", 1))
    env = os.environ | {"PYTHONPATH": f"{source.parent}{os.pathsep}{ROOT / 'tests'}"}
    after, learned = json.loads(python("-c", WITH_THE_FEATURE, tmp_path / "state", str(site.now), env=env))
    assert after == pytest.approx(before, abs=1e-3)
    assert learned[0] == 0 != learned[1]
