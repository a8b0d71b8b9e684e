"""Results: plain tables for standard output, and the files that a command is to write."""

from collections.abc import Sequence
from pathlib import Path

import click


def output_file(context: click.Context, parameter: click.Parameter, name: str | None) -> Path | None:
    """A flag's callback, which refuses a wrong path before the long work and not after it."""
    if name is not None and (Path(name).is_dir() or not Path(name).parent.is_dir()):
        raise click.BadParameter(f"{name} is a folder, or its folder does not exist")
    return None if name is None else Path(name)


def text_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right. Nothing is cut to fit a terminal."""
    lines = [list(map(printable, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=False)]) for name, *cells in lines
    )


def printable(text: str) -> str:
    """Keeps control codes in the input away from the terminal."""
    return text if text.isprintable() else repr(text)
