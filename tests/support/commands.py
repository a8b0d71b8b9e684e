"""`clickwise` commands, run in this process to spare the imports."""

from click.testing import CliRunner

from clickwise.cli.main import main


def clickwise(*words, status=0, **variables):
    """Returns what it printed."""
    result = CliRunner().invoke(main, list(map(str, words)), env=variables, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
