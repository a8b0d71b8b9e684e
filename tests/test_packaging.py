"""What a user installs, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from support.data import ROOT

FOLDERS = ("cli", "client", "evaluation", "models", "schemas", "streams")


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


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_outside_the_checkout(source, repository, wheel, programs, tmp_path):
    run(programs / "pip", "uninstall", "-y", "clickwise")
    target = wheel if source == "wheel" else f"git+file://{repository}"
    run(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", target, cwd=tmp_path)
    variables = os.environ | {"PYTHONPATH": "", "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    shown = run(programs / "clickwise", "demo", "--seconds", "3", "--port", "0", cwd=tmp_path, env=variables)
    assert "shopper-" in shown
