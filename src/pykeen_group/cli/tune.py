"""The ``tune`` command."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import device_option, held_out_option, out_option, overwrite_option, seed_option
from .overrides import set_option
from .paths import OUTPUT_MODEL, NameOrPath, OutputPath, StoragePath
from .reading import column_option
from .text import format_table, print_text
lazy from .. import workflows
lazy from ..io.writers import write_csv
lazy from ..persistence.directory import prepare_output_directory
lazy from ..workflows import Tuning
lazy from ..workflows.completion.config import validate_savable_arguments
lazy from ..workflows.completion.report import format_test_report

_NUM_BEST_TRIALS = 5
_POSITIVE = click.IntRange(min=1)


@click.command()
@click.argument("data", type=NameOrPath())
@column_option
@click.option("--model", default="TransL", show_default=True, metavar="NAME", help="Any model that PyKEEN knows.")
@click.option("--trials", "n_trials", type=_POSITIVE, default=30, show_default=True, help="The total of all workers.")
@click.option("--epochs", type=_POSITIVE, help="The epochs of each trial.  [default: 30]")
@click.option("--metric", default="mrr", show_default=True, metavar="NAME", help="Such as mr or hits@10.")
@set_option
@click.option(
    "--storage",
    type=StoragePath(),
    default="tuning.db",
    show_default=True,
    envvar="PYKEEN_GROUP_STORAGE",
    show_envvar=True,
    metavar="FILE|URL",
    help="A SQLite file, or a SQLAlchemy URL.",
)
@click.option("--study", "study_name", metavar="NAME", help="The study's name.  [default: the model's]")
@click.option("--timeout", type=_POSITIVE, metavar="SECONDS", help="Start no trial after this time.")
@click.option("--heartbeat", type=_POSITIVE, default=15, show_default=True, help="Seconds between heartbeats.")
@held_out_option
@seed_option
@device_option
@out_option
@click.option(
    "--config", type=OutputPath(".json"), help="Write the best hyperparameters as a config for `train` and for PyKEEN."
)
@click.option(
    "--save",
    "output_directory",
    metavar="DIR",
    type=OUTPUT_MODEL,
    help="Train with the best hyperparameters, test the model, and save it.",
)
@overwrite_option
def tune(
    data: str,
    overrides: dict[str, Any],
    out: Path | None,
    config: Path | None,
    output_directory: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Search for the hyperparameters with the best metric on the validation triples of DATA.

    DATA is a table or a directory as for `train`, or the name of a PyKEEN dataset. The same command in another
    terminal, or on another machine with the same --storage, joins the study. After Ctrl-C or a kill, it resumes.
    """
    if output_directory:  # fail before the search
        validate_savable_arguments(options["model"], overrides.get("model_kwargs", {}))
        prepare_output_directory(output_directory, overwrite=overwrite)
    progress = sys.stderr.isatty()
    tuning = workflows.tune(data, progress=progress, **options, **overrides)
    if out:
        write_csv(tuning.table, out)
    print_text(_format_tuning(tuning, options["metric"]))
    if config:
        tuning.save_config(config)
        print_text(f"Wrote the best hyperparameters to {config}.")
    if output_directory:
        result = tuning.train_best(progress=progress)
        trained = workflows.TrainedModel.of(result)
        print_text(
            f"Test {options['metric']} with the best hyperparameters, measured as in a trial: "
            f"{result.get_metric(tuning.metric):.4g}. The model to save, measured as in `train`:\n"
            f"{format_test_report(trained.extras['report'])}"
        )
        workflows.save(trained, output_directory, overwrite=overwrite)
        print_text(f"Saved the model to {output_directory}.")


def _format_tuning(tuning: Tuning, metric: str) -> str:
    best = tuning.best_trial
    table = tuning.table
    counts = ", ".join(f"{count} {state}" for state, count in table["state"].value_counts().items())
    complete = table[table["state"] == "complete"].drop(columns=["state", "note"]).dropna(axis="columns", how="all")
    rows = complete.sort_values("value", key=lambda values: (values - best.value).abs(), kind="stable")
    return (
        f"Trials of the study {tuning.name!r} in {tuning.database}: {counts}.\n\n"
        f"{format_table(rows.head(_NUM_BEST_TRIALS).rename(columns={'value': metric}))}\n\n"
        f"Trial {best.number} is best, with a validation {metric} of {best.value:.4g}."
    )
