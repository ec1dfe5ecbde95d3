"""The plot of a comparison of models."""

import textwrap

from matplotlib.figure import Figure

from ..forecasting.comparison import Comparison

METRIC_TITLES = {"mean_rank": "Mean rank (lower is better)", "mrr": "MRR", "hits_at_10": "Hits@10"}
_CHARACTERS_PER_LINE = 125


def plot_comparison(comparison: Comparison) -> Figure:
    """Draw each model's filtered metrics with their 95% intervals, for new links and for all links."""
    table = comparison.table.query("ranking == 'filtered'")
    figure = Figure(figsize=(11, 2.6 + 0.6 * table["model"].nunique()), layout="constrained")
    figure.suptitle(textwrap.fill(comparison.describe_verdict(), _CHARACTERS_PER_LINE), fontsize=11)
    figure.supxlabel(textwrap.fill(comparison.describe_split(), _CHARACTERS_PER_LINE), fontsize=9)
    grid = figure.subplots(table["links"].nunique(), len(METRIC_TITLES), sharey=True, squeeze=False)
    for axes_row, (links, rows) in zip(grid, table.groupby("links", sort=False), strict=True):
        for axes, (metric, title) in zip(axes_row, METRIC_TITLES.items(), strict=True):
            axes.hlines(rows["model"], rows[f"{metric}_low"], rows[f"{metric}_high"])
            axes.plot(rows[metric], rows["model"], "o")
            axes.set(xlim=(0, None), title=f"{links.capitalize()} links: {title}")
            axes.margins(y=0.4 / len(rows))
            axes.grid(axis="x", alpha=0.3)
    grid[0, 0].invert_yaxis()
    return figure
