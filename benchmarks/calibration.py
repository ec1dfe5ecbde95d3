"""Compare forecast probabilities with what followed. PYKEEN_GROUP_DATA names the directory of the real networks.

python -m benchmarks.calibration management emf vis horizon2020
python -m benchmarks.calibration management emf --years-back 2 4
"""

import argparse

import numpy as np
import pandas as pd

from benchmarks.group_networks import load_network
from pykeen_group import forecast
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.datasets.years import find_last_complete_year
from pykeen_group.workflows.forecasting.holdout import contains_pairs
from pykeen_group.workflows.forecasting.partners import score_pairs

PROBABILITY_BINS = [0, 0.01, 0.03, 0.1, 0.3, 1]
#: The mean probability of all unlinked pairs is estimated from this many.
RANDOM_PAIR_COUNT = 300_000


def find_future_links(network, factory, first_year, last_year):
    """Return the pairs of groups of ``factory`` that are linked in these years, shape ``(num_links, 2)``."""
    graph = build_event_graph(network)
    links = graph.group_links[graph.group_links["year"].between(first_year, last_year)]
    factory_ids = np.array([factory.entity_to_id.get(label, -1) for label in graph.labels])
    pairs = factory_ids[links[["head", "tail"]].to_numpy()]
    return pairs[(pairs >= 0).all(axis=1)]


def list_evaluated_pairs(forecaster):
    """Return the top 10 new partners, those of the 100 largest groups and those in each bin, and the known pairs."""
    group_ids = forecaster.catalog.group_ids
    is_allowed = np.ones(len(group_ids), dtype=bool)
    top = forecaster.ranking.rank_new_partners(group_ids, 10, is_allowed, progress=False)
    by_probability = top.groupby(pd.cut(top["probability"], PROBABILITY_BINS))
    return {
        "top 10": top,
        "top 10 of the 100 largest": top[top["group"].isin(forecaster.catalog.sizes.index[:100])],
        **{f"top 10 in {interval}": rows for interval, rows in by_probability},
        "renewals": forecaster.ranking.rank_known_partners(group_ids, is_allowed),
    }


def print_rates(description, pair_count, predicted, observed):
    rates = f"predicted {predicted:7.3%}, observed {observed:7.3%}, ratio {predicted / observed:.2f}"
    print(f"  {description:28} {pair_count:13,} pairs, {rates}", flush=True)


def print_calibration(name, network, until, horizon):
    group = network.authorships.sort_values("year")["institution"].iloc[0]  # one group, to skip the explanations
    forecaster = forecast(network, group=group, until=until, horizon=horizon, progress=False).forecaster
    links = find_future_links(network, forecaster.triples_factory, until + 1, until + horizon)
    print(f"{name}, {until + 1}-{until + horizon}. {forecaster.backtest.summary}")
    for description, rows in list_evaluated_pairs(forecaster).items():
        is_linked = contains_pairs(links, rows[["group", "partner"]].to_numpy())
        print_rates(description, len(rows), rows["probability"].mean(), is_linked.mean())

    task = forecaster.triples_factory.task
    known = task.links[:, ::2]
    pairs = np.random.default_rng(1).choice(task.groups, (RANDOM_PAIR_COUNT, 2))
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & ~contains_pairs(known, pairs)]
    predicted = forecaster.backtest.compute_probabilities(
        score_pairs(forecaster.model, task, pairs), known=False
    ).mean()
    pair_count = len(task.groups) * (len(task.groups) - 1) - len(known)
    link_count = len(np.unique(links[~contains_pairs(known, links)], axis=0))
    print_rates("all unlinked pairs", pair_count, predicted, link_count / pair_count)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--horizon", type=int, default=2)
    parser.add_argument("--years-back", type=int, nargs="+", default=[0], help="move the held-out period back")
    options = parser.parse_args()
    for name in options.networks:
        network = load_network(name)
        last_year = find_last_complete_year(network)
        for years_back in options.years_back:
            print_calibration(name, network, last_year - years_back - options.horizon, options.horizon)


if __name__ == "__main__":
    main()
