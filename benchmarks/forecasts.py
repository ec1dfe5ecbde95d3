"""Measure GTransL and the forecast. PYKEEN_GROUP_DATA names the directory of the real networks.

python -m benchmarks.forecasts accuracy management vis emf openflights openflights-nested email-eu-core
python -m benchmarks.forecasts ablation management vis
python -m benchmarks.forecasts retrieval management emf horizon2020
python -m benchmarks.forecasts bridges management
python -m benchmarks.forecasts timing horizon2020
"""

import argparse
import dataclasses
import resource
import time

import numpy as np
import pandas as pd
import torch

from benchmarks.group_networks import SPLIT_YEARS, load_network, split_network
from pykeen_group import GroupDataset, GroupEvaluator, GTransL, forecast
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.datasets.group_dataset import build_training_factory
from pykeen_group.models.gtransl.features import OPTIONAL_FAMILIES
from pykeen_group.workflows.forecasting.partners import find_top_partners, iter_score_blocks, select_top_partners
from pykeen_group.workflows.forecasting.rankers import HEURISTICS, fit_ranker

#: `vis` has few links a year, so its ablation averages over several last training years.
ABLATION_YEARS = {"vis": [2011, 2013, 2015, 2017]}
ABLATIONS = {
    "nothing": {},
    "prior": {"pretrained": False},
    **{family: {"without": family} for family in OPTIONAL_FAMILIES},
}
NUM_RETRIEVAL_QUERIES = 1000


def fit_gtransl(network, factory, seed=0, **arguments):
    return GTransL(triples_factory=factory, names=network.group_names, random_seed=seed, **arguments).fit()


def evaluate_model(model, dataset, split):
    # An undirected link is listed in both directions, so its tails alone give the ranks from both ends.
    targets = ["head", "tail"] if dataset.training.schema.directed else ["tail"]
    results = GroupEvaluator(dataset=dataset).evaluate(model, split.mapped_triples, targets=targets, use_tqdm=False)
    side = "both" if len(targets) == 2 else "tail"
    return results.get_metric(f"{side}.realistic.mrr"), results.get_metric(f"{side}.realistic.mr")


def print_metrics(name, description, runs):
    mrr, mean_rank = np.mean(runs, axis=0)
    mrr_range = np.ptp(runs, axis=0)[0]
    print(f"{name:20} {description:22} MRR {mrr:.4f} (range {mrr_range:.4f})  mean rank {mean_rank:.1f}", flush=True)


def measure_accuracy(name, options):
    """Rank the new test links."""
    network = load_network(name)
    dataset = split_network(name, network)
    for heuristic in HEURISTICS:
        model = fit_ranker(heuristic, dataset, seed=0)
        print_metrics(name, heuristic, [evaluate_model(model, dataset, dataset.testing)])
    models = (fit_gtransl(network, dataset.training, seed) for seed in range(options.seeds))
    print_metrics(name, "GTransL", [evaluate_model(model, dataset, dataset.testing) for model in models])


def measure_ablation(name, options):
    """Rank the new validation links, without the prior or without one feature family at a time."""
    network = load_network(name)
    years = ABLATION_YEARS.get(name, SPLIT_YEARS[name][:1])
    datasets = [GroupDataset(network, train_until=year, valid_until=year + 2) for year in years]
    for ablation in options.without:
        runs = []
        for seed in range(options.seeds):
            models = (fit_gtransl(network, dataset.training, seed, **ABLATIONS[ablation]) for dataset in datasets)
            metrics = [evaluate_model(model, d, d.validation) for model, d in zip(models, datasets, strict=True)]
            runs.append(np.mean(metrics, axis=0))
        print_metrics(name, f"without {ablation}", runs)


def measure_retrieval(name, options):
    """Compare the top-k lists of retrieval and of full scoring, by the reciprocal ranks of the validation links."""
    network = load_network(name)
    dataset = split_network(name, network)
    model = fit_gtransl(network, dataset.training)
    task = dataset.training.task
    links = pd.DataFrame(dataset.validation.mapped_triples[:, ::2].numpy(), columns=["group", "partner"])
    queries = np.sort(np.random.default_rng(0).permutation(links["group"].unique())[:NUM_RETRIEVAL_QUERIES])
    full = pd.concat(select_top_partners(block, 100) for block in iter_score_blocks(model, task, queries))
    for count in (10, 100):
        expected = full[full["rank"] <= count]
        actual = find_top_partners(model, task, queries, count)
        recall = len(expected.merge(actual, on=["group", "partner"])) / len(expected)
        ratio = (1 / actual.merge(links)["rank"]).sum() / (1 / expected.merge(links)["rank"]).sum()
        print(f"{name:20} top {count}: {recall:.2%} of the rows are retrieved, MRR changes by {ratio - 1:+.2%}")


def measure_bridges(name, options):
    """Count the named bridges of each group's top 10 in which someone was last seen three or more years ago."""
    network = load_network(name)
    factory = build_training_factory(build_event_graph(network))
    model = fit_gtransl(network, factory)
    pairs = find_top_partners(model, factory.task, factory.task.groups, 10)[["group", "partner"]].to_numpy()
    bridges = model.explain_pairs(pairs, pd.Series(factory.plain_labels(torch.arange(factory.num_entities)))).bridges
    ages = network.authorships["year"].max() - bridges[["member_last_year", "partner_member_last_year"]].min(axis=1)
    print(f"{name:20} {(ages >= 3).mean():.1%} of {len(bridges):,} bridges name a former member")


def measure_timing(name, options):
    """Time a forecast for all groups, backtest and explanations included. Peak memory is that of the process."""
    network = load_network(name)
    if options.papers:
        rows = network.authorships
        papers = rows["paper"].drop_duplicates().sample(options.papers, random_state=0)
        network = dataclasses.replace(network, authorships=rows[rows["paper"].isin(papers)])
    start = time.perf_counter()
    result = forecast(network, progress=False)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(result.forecaster.backtest.summary)
    print(f"{name}: {len(result.table):,} rows, {seconds:.0f} s, {gigabytes:.1f} GB")


def main():
    functions = (measure_accuracy, measure_ablation, measure_retrieval, measure_bridges, measure_timing)
    tasks = {function.__name__.removeprefix("measure_"): function for function in functions}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--without", nargs="+", choices=ABLATIONS, default=ABLATIONS, help="the rows of the ablation")
    parser.add_argument("--papers", type=int, help="time a random sample of this many papers")
    options = parser.parse_args()
    for name in options.networks:
        tasks[options.task](name, options)


if __name__ == "__main__":
    main()
