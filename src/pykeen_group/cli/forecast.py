"""The ``forecast`` command."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from .forecast_text import format_forecast
from .options import device_option, overwrite_option, plot_option, seed_option
from .paths import OUTPUT_MODEL, ModelPath, OutputPath
from .reading import network_options, read_network, tables_argument
from .text import print_text
lazy from .. import workflows
lazy from ..persistence.directory import ModelType, prepare_output_directory
lazy from ..workflows.forecasting.wording import format_count
lazy from ..workflows.plots import plot_forecast, save_figure

#: The parameters that are passed on to ``Forecaster.forecast``, and those that only training takes.
_QUERY_PARAMETERS = ("group", "partner", "top", "include_known", "where")
_TRAINING_PARAMETERS = ("horizon", "until", "model", "target", "max_authors", "seed")


@click.command()
@tables_argument(required=False)
@click.option("--for", "group", metavar="NAME", multiple=True, help="A group's label or name. Repeatable.")
@click.option("--partner", metavar="NAME", multiple=True, help="Show only this partner of --for, at any rank.")
@click.option(
    "--where",
    metavar="CONDITION",
    multiple=True,
    help="Filter the partners, as in type=company or 'country!=DE'. Repeatable.",
)
@click.option("--top", type=click.IntRange(min=1), default=10, show_default=True, help="Partners for each group.")
@click.option("--include-known", is_flag=True, help="Also rank existing partners, by their probability of renewal.")
@click.option("--report", type=OutputPath(".html"), help="Write a self-contained report to this HTML file.")
@click.option(
    "--out",
    type=OutputPath(".csv", ".xlsx", ".json"),
    help="Write the whole table as .csv or .xlsx, or as .json for VOSviewer.",
)
@plot_option
@click.option("--horizon", type=click.IntRange(min=1), default=2, show_default=True, help="Years to look ahead.")
@click.option(
    "--until", type=int, metavar="YEAR", help="The last year to learn from.  [default: the last complete one]"
)
@click.option("--model", metavar="NAME", default="GTransL", show_default=True, help="Any model of `compare`.")
@click.option("--max-authors", type=click.IntRange(min=1), help="A paper with more links nobody.  [default: 100]")
@seed_option
@device_option
@click.option("--save", type=OUTPUT_MODEL, metavar="DIR", help="Save the trained model in this directory.")
@overwrite_option
@click.option("--from", "saved", type=ModelPath(), metavar="DIR", help="Query a saved forecast, without training.")
@network_options
def forecast(
    table: tuple[Path, ...] | None,
    report: Path | None,
    out: Path | None,
    plot: Path | None,
    device: str | None,
    save: Path | None,
    overwrite: bool,
    saved: Path | None,
    **options: Any,
) -> None:
    """List each group's likeliest new partners, with probabilities and reasons.

    TABLE is an export of papers or a table of links: one or more files, a directory or a zip archive. Without it, the
    forecast is for a simulated network.
    """
    query = {name: options.pop(name) for name in _QUERY_PARAMETERS}
    query |= {"group": query["group"] or None, "partner": query["partner"] or None, "progress": sys.stderr.isatty()}
    training = {name: options.pop(name) for name in _TRAINING_PARAMETERS}
    if saved:
        _reject_options(["table", *training, *options], "--from trains nothing, so it takes no {}.")
    elif table is None:
        _reject_options(options, "{} says how to read a TABLE. Give one.")
    if query["partner"]:
        _reject_options(["top", "where"], "--partner names the partner, so it takes no {}.")
    if plot and len(set(query["group"] or ())) != 1:
        raise click.UsageError("--plot draws one group's forecast. Choose the group with one --for NAME.")

    if saved:
        result = workflows.Forecaster.load(saved, device=device).forecast(**query)
    else:
        network = None if table is None else read_network(table, **options)
        if save:  # fail before the training, not after it
            model_type = ModelType.SIMULATED_FORECAST if table is None else ModelType.FORECAST
            prepare_output_directory(save, model_type, overwrite=overwrite)
        result = workflows.forecast(network, device=device, **training, **query)
    if save:
        workflows.save(result, save, overwrite=overwrite)
    if out:
        result.write_table(out)
    if report:
        result.write_report(report)
    if plot:
        save_figure(plot_forecast(result), plot)

    print_text(format_forecast(result, is_loaded=saved is not None))
    if out:
        print_text(f"\nWrote {format_count(len(result.table), 'row')} to {out}.")
    if report:
        print_text(f"{'' if out else '\n'}Wrote the report to {report}.")


def _reject_options(names: Iterable[str], message: str) -> None:
    """Raise a usage error if any parameter in ``names`` was given. ``message`` has a field for its name."""
    context = click.get_current_context()
    for parameter in context.command.params:
        if parameter.name in names and context.get_parameter_source(parameter.name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(message.format(parameter.get_error_hint(context)))
