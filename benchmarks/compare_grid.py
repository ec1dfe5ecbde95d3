"""Choose the hyperparameters of `compare` on validation links: `python benchmarks/compare_grid.py GRAPH MODEL...`."""

import itertools
import logging
import sys

from graphs import load_graph

from pykeen_group import GroupEvaluator
from pykeen_group.workflows.forecasting.rankers import fit_ranker

LEARNING_RATES = (0.003, 0.02)
FIXED_MARGINS = [{"loss_kwargs": {"margin": margin}} for margin in (0.5, 1.0)]
ADAPTIVE_MARGINS = [{"model_kwargs": {"mu": mu}} for mu in (0.0, 0.5)]

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    graph_name, *model_names = sys.argv[1:]
    dataset = load_graph(graph_name)
    for model_name in model_names:
        margins = ADAPTIVE_MARGINS if model_name.endswith("TransA") else FIXED_MARGINS
        for learning_rate, margin in itertools.product(LEARNING_RATES, margins):
            config = {"optimizer_kwargs": {"lr": learning_rate}, **margin}
            model = fit_ranker(model_name, dataset, seed=0, progress=False, config=config)
            results = GroupEvaluator(dataset=dataset).evaluate(model, dataset.validation.mapped_triples, use_tqdm=False)
            print(model_name, config, f"{results.get_metric('mr'):.1f} {results.get_metric('mrr'):.4f}", flush=True)
