"""The ``pykeen-group`` command. It imports the library lazily, so that help is instant."""

import gc
import logging
import warnings
from collections import Counter
from functools import partial
from typing import Any, override

import click

from ..devices import is_out_of_memory
from ..errors import InputError
from ..text import escape_control_characters
from .classify import classify
from .compare import compare
from .forecast import forecast
from .inspect import inspect
from .predict import predict
from .reproduce import reproduce
from .text import print_text
from .train import train
from .tune import tune

#: At Python's default threshold, garbage collections take a quarter of the time to import torch and PyKEEN.
_GC_THRESHOLD = 100_000


class _CommandGroup(click.Group):
    """Print input errors and operating system errors as one line. Any other exception keeps its traceback."""

    @override
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, command_args = super().resolve_command(ctx, args)
        if command is not None:
            _reject_ignored_options(click.Context(command, ctx, name), command_args)
        return name, command, command_args

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits silently when a pager or `head` closes the pipe
        except (InputError, OSError) as error:
            raise click.ClickException(escape_control_characters(str(error))) from error
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error):
                raise
            raise click.ClickException("Out of memory. Try a smaller model, less data, or another --device.") from error


def _reject_ignored_options(ctx: click.Context, args: list[str]) -> None:
    """Reject ``--overwrite`` without ``--save``, and a repeated option, whose first value click would ignore."""
    _, _, parameters = ctx.command.make_parser(ctx).parse_args(list(args))
    names = {name for parameter in parameters for name in parameter.opts}
    if "--overwrite" in names and "--save" not in names:
        raise click.UsageError("--overwrite applies to --save. Give both or neither.", ctx)
    for parameter, count in Counter(parameters).items():
        if count > 1 and not (parameter.multiple or getattr(parameter, "is_flag", False)):
            raise click.UsageError(f"{parameter.get_error_hint(ctx)} is given more than once. Give one value.", ctx)


class _PackageLogHandler(logging.Handler):
    """Print this package's log records, and none of PyKEEN's."""

    @override
    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("pykeen_group"):
            print_text(record.getMessage(), err=True)


@click.group(cls=_CommandGroup, commands=[inspect, compare, forecast, train, tune, predict, classify, reproduce])
@click.version_option(package_name="pykeen-group")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Predict links between groups, such as institutions, and complete graphs of triples."""
    handler = _PackageLogHandler(logging.WARNING)
    logging.getLogger().addHandler(handler)
    ctx.call_on_close(lambda: logging.getLogger().removeHandler(handler))
    ctx.with_resource(warnings.catch_warnings(action="ignore"))
    ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(_GC_THRESHOLD)
