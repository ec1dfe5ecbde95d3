"""Options that several commands share."""

import click

from .paths import OutputPath

SEED_RANGE = click.IntRange(0, 2**32 - 1)

out_option = click.option("--out", type=OutputPath(".csv"), help="Write the whole table to this CSV file.")
plot_option = click.option("--plot", type=OutputPath(".png", ".pdf", ".svg"), help="Draw the result to this file.")
device_option = click.option("--device", help="Where to compute, such as cpu or cuda:1.  [default: a GPU, if any]")
seed_option = click.option("--seed", type=SEED_RANGE, default=0, show_default=True, help="The random seed.")
held_out_option = click.option(
    "--held-out", type=float, help="The fraction for validation, and again for testing.  [default: 0.1]"
)
overwrite_option = click.option("--overwrite", is_flag=True, help="Let --save replace a model of another type.")
