import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

from clickwise.models.kernels.compiled import source_digest
from clickwise.models.online import factors

FILES = {
    "__init__.py": "",
    "kernel.py": "from . import first, second\nfrom .sub import (\n NAME,\n)\nif X:\n from .late import X\n",
    "first.py": "from .deep import Y",
    "second.py": "from . import kernel",
    "deep.py": "Y = 1",
    "late.py": "X = 1",
    "sub/__init__.py": "from .inner import NAME",
    "sub/inner.py": "NAME = 1",
    "unrelated.py": "",
}


def digest_of(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return source_digest(folder / "kernel.py")


@pytest.mark.parametrize("changed", [name for name in FILES if name != "__init__.py"])
def test_the_cache_key_covers_every_file_that_a_kernel_can_reach_and_no_other(tmp_path, changed):
    before = digest_of(tmp_path / "a", FILES)
    after = digest_of(tmp_path / "b", FILES | {changed: FILES[changed] + "\n# changed"})
    assert (before == after) == (changed == "unrelated.py")


def test_a_kernel_runs_with_no_writable_cache_folder(tmp_path):
    """Root may write anywhere but under a plain file. Numba would also try beside the source."""
    source, ignored = Path(__file__).parents[2], shutil.ignore_patterns("__pycache__")
    for name in ("models", "schemas"):
        shutil.copytree(source / name, tmp_path / "clickwise" / name, ignore=ignored)
    for package in list(tmp_path.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    (tmp_path / "file").touch()
    nowhere = {name: str(tmp_path / "file/cache") for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR")}
    code = "from clickwise.models.online import attribution as one; print(one.sort_key(0, 1), one.__file__)"
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | nowhere, cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout.startswith(f"9 {tmp_path}"), result.stderr
    assert not list(tmp_path.rglob("*.nbi"))


def test_plain_numba_code_can_call_a_kernel_that_python_has_called():
    state, again = np.zeros((2, factors.SHARED_WIDTH), np.float32)
    statistic, fold = np.ones(factors.SHARED_STATISTIC_WIDTH, np.float32), factors.fold_shared
    fold(state, statistic)
    numba.njit(lambda shared, summed: fold(shared, summed))(again, statistic)
    assert state.any() and again == pytest.approx(state, rel=1e-3, abs=1e-6)
