"""The docs are checked against the code. docs/contributing.md says how a block is marked."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click
import pytest

from clickwise.cli.main import main
from clickwise.schemas import load_settings
from clickwise.schemas.settings.load import setting_fields
from support.data import ROOT
from support.workers import Worker

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^( *)```(\w*) *(.*)\n((?s:.*?))^\1```$", re.MULTILINE)
SERVICE = re.compile(r"(127\.0\.0\.1|localhost):8080")
BROKER = re.compile(r"(127\.0\.0\.1|localhost):9092")
RUNNERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


class Block(NamedTuple):
    language: str
    mark: str
    text: str


def blocks(page):
    return [Block(*found[1:3], textwrap.dedent(found[3])) for found in FENCE.findall(page.read_text())]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if any(block.mark == "run" for block in blocks(page))])
def test_the_marked_blocks_run(page, tmp_path, request):
    folder = tmp_path / "page"
    folder.mkdir()
    (folder / "examples").symlink_to(ROOT / "examples")
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with ExitStack() as stack:
        service, printed = None, ""
        for language, mark, text in blocks(page):
            if mark.startswith("file="):
                (folder / mark.removeprefix("file=")).write_text(text)
            if mark == "prints":
                assert text.strip() in printed
            if mark == "serve":
                assert text == "clickwise run --config clickwise.toml\n"
                assert not service or service.stop() == 0
                settings = {
                    "config": str(folder / "clickwise.toml"),
                    "state": str(folder / "clickwise-state"),
                }
                service = stack.enter_context(Worker(tmp_path / "service", settings=settings))
            if mark == "stopped":
                assert service.stop() == 0
                service = None
            if mark not in ("run", "stopped"):
                continue
            if SERVICE.search(text):
                config = folder / "clickwise.toml"
                settings = {"config": str(config) if config.exists() else None}
                service = service or stack.enter_context(Worker(tmp_path / "service", settings=settings))
                text = SERVICE.sub(f"127.0.0.1:{service.port}", text)
            if BROKER.search(text):
                text = BROKER.sub(request.getfixturevalue("broker").address, text)
            # An error status fails the block, although the docs leave out curl's flags for that.
            strict = 'curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n' * (language == "sh")
            # A reader follows a page in one terminal, so what a block exports holds for the next.
            exporting = f"env -0 > {tmp_path / 'exported'}" * (language == "sh")
            command = [*RUNNERS[language], strict + text + exporting]
            result = subprocess.run(
                command, cwd=folder, env=variables, capture_output=True, text=True, timeout=500
            )
            assert result.returncode == 0, f"{text}\n{result.stdout[-2000:]}\n{result.stderr[-2000:]}"
            printed = result.stdout
            if exporting:
                exported = (tmp_path / "exported").read_text().split("\0")
                variables |= dict(one.split("=", 1) for one in exported if one.startswith("CLICKWISE_"))


@each(PAGES)
def test_every_toml_block_is_valid_settings(page, tmp_path):
    for block in blocks(page):
        if block.language == "toml":
            (config := tmp_path / "settings.toml").write_text(block.text)
            assert load_settings(config)


@each(PAGES)
def test_every_command_and_flag_exists(page):
    scripts = "\n".join(block.text for block in blocks(page) if block.language == "sh").replace("\\\n", " ")
    for line in re.findall(r"(?:^|\| |&& |bin/)(?:\w+=\S+ )*clickwise (\w.*)", scripts, re.MULTILINE):
        name, *words = shlex.split(line.partition(" | ")[0], comments=True)
        command = main.get_command(context := click.Context(main), name)
        assert command, f"clickwise {line}"
        known = {flag for one in command.get_params(context) for flag in (*one.opts, *one.secondary_opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, (
            f"clickwise {line}"
        )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_every_relative_link_resolves(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCE.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_settings_page_has_every_setting_and_no_other():
    text = (ROOT / "docs/settings.md").read_text()
    names = {name for name, _ in setting_fields()}
    assert {name for name in names if f"`{name}`" not in text} == set()
    first_cells = "".join(re.findall(r"^\| (`.*?) \|", text, re.MULTILINE))
    for name in re.findall(r"`([\w.]+)`", first_cells):
        assert any(f"{name}.".startswith(f"{known}.") or known.startswith(f"{name}.") for known in names), (
            name
        )


@each(PAGES)
def test_every_variable_exists(page):
    known = {"CLICKWISE_" + name.upper().replace(".", "_") for name, _ in setting_fields()}
    known |= {"CLICKWISE_CONFIG", "CLICKWISE_DATA", "CLICKWISE_KAFKA_CACHE", "CLICKWISE_KEY"}
    assert set(re.findall(r"CLICKWISE_[A-Z_]*[A-Z]\b", page.read_text())) <= known
