"""The `clickwise` command."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from ..schemas.errors import ClickwiseError, WrongCallError

# Each lives in the module of its name, as `command`.
COMMANDS = ("demo", "run", "replay", "send", "tail", "check", "evaluate", "fit", "similar", "bandit")
COMMANDS += ("catalog", "export", "backup", "restore", "move", "grow")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f".{cmd_name}", __package__).command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (ClickwiseError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, WrongCallError) else 1)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="clickwise")
def main() -> None:
    """Real-time recommendations from a stream of clicks."""
    # The matrices are small: more BLAS threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # At Python's default the collector would walk every import and every batch again and again.
    gc.set_threshold(200_000)
