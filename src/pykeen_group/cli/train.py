"""The ``train`` command."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import SEED_RANGE, device_option, held_out_option, overwrite_option
from .overrides import set_option
from .paths import INPUT_TRIPLES, OUTPUT_MODEL, NameOrPath
from .reading import print_triples_summary, triple_options
from .text import print_text
lazy from .. import workflows
lazy from ..workflows.completion.report import format_test_report


@click.command()
@click.argument("triples", type=INPUT_TRIPLES)
@click.option(
    "--save",
    "output_directory",
    required=True,
    metavar="DIR",
    type=OUTPUT_MODEL,
    help="The model's directory: a new or empty one, or that of a model to replace.",
)
@triple_options
@click.option("--model", metavar="NAME", help="TransL, TransA, or one of PyKEEN's, such as RotatE.  [default: TransL]")
@click.option("--dimension", type=click.IntRange(min=1), help="The embedding dimension.  [default: the model's]")
@click.option("--epochs", type=click.IntRange(min=1), help="The maximum number of epochs.  [default: 100]")
@click.option("--learning-rate", type=float, help="Adam's learning rate.  [default: the model's]")
@click.option("--config", type=NameOrPath(), metavar="FILE", help="What `tune --config` wrote, or a shipped config.")
@set_option
@held_out_option
@click.option("--rerank/--no-rerank", default=True, show_default=True, help="Rescore the best candidates with rules.")
@click.option("--seed", type=SEED_RANGE, help="The random seed.  [default: the config's, or 0]")
@overwrite_option
@device_option
def train(
    triples: Path, output_directory: Path, dimension: int | None, overrides: dict[str, Any], **options: Any
) -> None:
    """Train a model on TRIPLES, test it, and save it.

    TRIPLES is a table of head, relation and tail, with or without a header, or a directory of train, valid and test
    files. After Ctrl-C or a kill, the same command resumes from the last whole epoch.
    """
    if dimension is not None:
        model_kwargs = overrides.setdefault("model_kwargs", {})
        if model_kwargs.setdefault("embedding_dim", dimension) != dimension:
            raise click.UsageError("--dimension and --set model.embedding_dim differ. Give one of the two.")
    print_triples_summary(triples, options["columns"])
    try:
        trained = workflows.train(triples, output_directory, progress=sys.stderr.isatty(), **options, **overrides)
    except KeyboardInterrupt:
        print_text("\nRun the same command again to resume from the last whole epoch.", err=True)
        raise
    print_text(_format_report(trained.extras["report"]))
    print_text(f"Saved the model to {output_directory}.")


def _format_report(report: dict[str, Any]) -> str:
    if "best_epoch" not in report:
        return (
            f"{report['model']} is trained for {report['epochs']} epochs on every triple. The graph is too small or "
            "too sparse for a validation split, so there are no metrics, no reranker and no thresholds for classify."
        )
    lines = [
        f"{report['model']} is kept at epoch {report['best_epoch']} of {report['epochs']}, with a validation MRR of "
        f"{report['validation_mrr']:.3f}."
    ]
    if "reranked_validation_mrr" in report:
        lines.append(
            f"Reranked with rules, its cross-fitted validation MRR is {report['reranked_validation_mrr']:.3f}."
        )
    return "\n".join([*lines, format_test_report(report)])
