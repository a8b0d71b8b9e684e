"""What a user installs, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pyarrow.parquet
import pytest

from support.data import ROOT
from support.exactness import assert_exact, traffic

FOLDERS = ("cli", "client", "evaluation", "models", "schemas", "streams")
ANOTHER_CPU = """
import llvmlite.binding as llvm
llvm.get_host_cpu_name, llvm.get_host_cpu_features = lambda: "haswell", llvm.FeatureMap
"""
IMPORT_ALL = """
import clickwise, importlib, pkgutil
for module in pkgutil.walk_packages(clickwise.__path__, "clickwise."):
    importlib.import_module(module.name)
"""


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    for file in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / file, copy)
    run("git", "init", "-q", cwd=copy)
    run("git", "add", ".", cwd=copy)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    run("git", *author, "commit", "-qm", "Copy", cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "-w", folder, repository)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The bin folder of a new environment, which gets no test tools."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    yield folder / "bin"
    shutil.rmtree(folder)


def test_the_wheel_holds_every_file_and_only_the_clickwise_package(repository, wheel):
    names = zipfile.ZipFile(wheel).namelist()
    sources = {
        f"clickwise/{file.relative_to(repository)}"
        for folder in FOLDERS
        for file in (repository / folder).rglob("*.*")
    }
    assert {name for name in names if ".dist-info/" not in name} == sources
    assert "clickwise/streams/http/console/static/index.html" in sources
    assert any(name.endswith("/LICENSE") for name in names)


def install(programs, target, constraints, folder):
    """Returns the variables under which it runs, with no kernels compiled."""
    run(programs / "pip", "uninstall", "-y", "clickwise")
    run(programs / "pip", "install", "--no-compile", "-c", constraints, target, cwd=folder)
    path = f"{programs}{os.pathsep}{os.environ['PATH']}"
    return {"PATH": path, "PYTHONPATH": "", "NUMBA_CACHE_DIR": str(folder / "kernels")}


def works_through_kafka(deployment, program):
    (worker,) = deployment.start(command=[program])
    deployment.send(sent := traffic(0, 500))
    assert_exact(deployment, sent)
    assert "clickwise_events_total" in worker.get("/metrics")


@pytest.mark.timeout(1800)
def test_a_container_on_another_cpu_compiles_nothing(wheel, programs, deployment, tmp_path, monkeypatch):
    for name, value in install(programs, wheel, ROOT / "constraints.txt", tmp_path).items():
        monkeypatch.setenv(name, value)
    run(ROOT / "deploy/compile-kernels", run(ROOT / "deploy/cpu-level").strip(), cwd=tmp_path)
    built = sorted(tmp_path.glob("kernels/**/*"))
    (tmp_path / "sitecustomize.py").write_text(ANOTHER_CPU)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    deployment.settings |= {"http.advertised_url": "http://127.0.0.1:1"}
    works_through_kafka(deployment, ROOT / "deploy/entrypoint")
    assert built and sorted(tmp_path.glob("kernels/**/*")) == built


@pytest.mark.timeout(1800)
def test_the_lowest_versions_that_are_declared(repository, programs, deployment, tmp_path, monkeypatch):
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lowest = [re.sub(r"\[.*\]", "", one).replace(">=", "==") for one in declared]
    (constraints := tmp_path / "lowest.txt").write_text("\n".join(lowest))
    for name, value in install(programs, f"git+file://{repository}", constraints, tmp_path).items():
        monkeypatch.setenv(name, value)
    pyarrow.parquet.write_table(
        pyarrow.Table.from_pylist([one for one in traffic(0, 2000) if "item" in one]),
        tmp_path / "log.parquet",
    )
    run("clickwise", "check", "log.parquet", cwd=tmp_path)
    compiling, cached = (run("clickwise", "replay", "log.parquet", cwd=tmp_path) for _ in range(2))
    assert compiling and compiling.splitlines() == cached.splitlines()
    assert "shopper-" in run("clickwise", "demo", "--seconds", "3", "--port", "0", cwd=tmp_path)
    run("python", "-c", IMPORT_ALL, cwd=tmp_path)
    works_through_kafka(deployment, "clickwise")
