"""Run the ``pykeen-group`` command in the test's own process."""

import shlex

from click.testing import CliRunner

from pykeen_group.cli import main


def run_command(command, *arguments, exit_code=0):
    """Run the shell words in ``command``, followed by ``arguments``, and check the exit code."""
    result = CliRunner().invoke(main, [*shlex.split(command), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result
