"""Rebuild GTransL's pretrained prior from the training years of emf, management and horizon2020.

python -m benchmarks.train_prior [--out FILE]

The prior learns from windows of each whole network, and of random subnetworks that resemble users' files: few papers,
a short history, and at times no people or attributes. No validation or test year is read, and neither is vis.
"""

import argparse
import dataclasses
import json
from copy import deepcopy

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import mse_loss

from benchmarks.group_networks import SPLIT_YEARS, load_network
from pykeen_group.datasets.events import build_event_graph
from pykeen_group.datasets.group_dataset import build_training_factory
from pykeen_group.models.gtransl.examples import sample_examples
from pykeen_group.models.gtransl.features import PairFeatures
from pykeen_group.models.gtransl.from_factory import build_snapshot
from pykeen_group.models.gtransl.loss import compute_positive_weights, compute_ranking_loss, sample_batches
from pykeen_group.models.gtransl.network import estimate_units
from pykeen_group.models.gtransl.prior import PRIOR_FILE, PriorNetwork
from pykeen_group.models.gtransl.snapshot import iter_windows

#: The cut-off years of each whole network. The first network has every feature family, and so names the features.
CUTOFFS = {
    "emf": [2020, 2019, 2018, 2017, 2016, 2014, 2011],
    "management": [2020, 2019, 2018, 2017, 2016, 2015, 2013, 2011],
    "horizon2020": [2017, 2016, 2015],
}
NUM_SUBNETWORKS = {"emf": 30, "management": 30, "horizon2020": 5}
HORIZON = 3
MAX_WHOLE_EXAMPLES = 4000
MAX_SUBNETWORK_EXAMPLES = 1000
#: The probability that a family's features are set to 0 in an example, as in a file that lacks them.
FAMILY_DROPOUT = {"attributes": 0.25, "names": 0.2, "themes": 0.25, "embeddings": 0.02}
NUM_TEACHERS = 4
#: Each network takes this many steps. More of them overfit.
NUM_STEPS = 1500
BATCH_SIZE = 64
LEARNING_RATE = 0.005
WEIGHT_DECAY = 0.1


def sample_subnetwork(network, cutoff, rng):
    """Keep a random number of years up to `cutoff`, and the papers of random venues or of random institutions."""
    rows = network.authorships
    rows = rows[rows["year"].between(cutoff - rng.choice([0, 1, 2, 4, 7, 12, 20]), cutoff + HORIZON)]
    has_venues = "venue" in rows and rows["venue"].notna().any()
    keys = rows["venue" if has_venues and rng.random() < 0.7 else "institution"]
    sizes = rows["paper"].groupby(keys).nunique()
    sizes = sizes.iloc[np.argsort(rng.exponential(size=len(sizes)) / sizes.to_numpy() ** 2)]  # a weighted shuffle
    selected = sizes.index[sizes.cumsum() - sizes < np.exp(rng.uniform(np.log(400), np.log(6000)))]
    rows = rows[rows["paper"].isin(rows["paper"][keys.isin(selected)])]
    if rng.random() < 0.2:
        rows = rows.drop(columns="author", errors="ignore")
    attributes = network.attributes
    if attributes is not None and rng.random() < 0.4:
        attributes = attributes[attributes["attribute"] == "country"]
    return dataclasses.replace(network, authorships=rows, attributes=attributes)


def iter_network_examples(network, cutoffs, max_examples, rng):
    snapshot = build_snapshot(build_training_factory(build_event_graph(network)), network.group_names)
    for window in iter_windows(snapshot, HORIZON, rng):
        if window.snapshot.last_year in cutoffs and window.links.nnz:
            features = PairFeatures(window.snapshot)
            yield features, sample_examples(features, window.links, max_examples, rng)


def iter_examples(name, rng):
    """Yield the features and the examples of each window of one network's training years."""
    network = load_network(name)
    rows = network.authorships
    network = dataclasses.replace(network, authorships=rows[rows["year"] <= SPLIT_YEARS[name][0]])
    yield from iter_network_examples(network, CUTOFFS[name], MAX_WHOLE_EXAMPLES, rng)
    for cutoff in rng.integers(min(CUTOFFS[name]), max(CUTOFFS[name]) + 1, size=NUM_SUBNETWORKS[name]):
        yield from iter_network_examples(
            sample_subnetwork(network, cutoff, rng), [cutoff], MAX_SUBNETWORK_EXAMPLES, rng
        )


def collect_training_set(rng):
    """Return the feature families by name, the mirror, and the examples' tensors with their features aligned."""
    families = mirror = None
    parts = []
    for name in CUTOFFS:
        for features, examples in iter_examples(name, rng):
            families = families or features.families
            mirror = mirror or features.mirror
            values, weights, is_known = map(torch.from_numpy, examples)
            aligned = torch.zeros(*weights.shape, len(families), dtype=torch.bfloat16)
            aligned[..., [list(families).index(feature) for feature in features.families]] = values.bfloat16()
            parts.append((aligned, weights, is_known))
            print(f"{name} until {features.snapshot.last_year}: {len(weights)} examples", flush=True)
    return families, mirror, [torch.cat(tensors) for tensors in zip(*parts, strict=True)]


def optimize_network(network, compute_loss, positive_weights):
    optimizer = torch.optim.AdamW(network.parameters(), lr=LEARNING_RATE, weight_decay=WEIGHT_DECAY, fused=True)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=NUM_STEPS, pct_start=0.1)
    for batch in sample_batches(positive_weights, NUM_STEPS, BATCH_SIZE):
        compute_loss(network, batch).backward()
        optimizer.step()
        optimizer.zero_grad()
        scheduler.step()
    return network.requires_grad_(False)


def train_prior(families, mirror, tensors):
    """Train an ensemble, and distil it into one network. Its weights include the standardisation of its inputs."""
    features, weights, is_known = tensors
    positive_weights = compute_positive_weights(weights, is_known)
    sample = features[torch.randint(len(features), (1000,))].flatten(end_dim=1).float()
    sample = torch.cat([sample, sample[:, mirror]])
    unit = estimate_units(sample)
    deviation, mean = torch.std_mean((sample / unit).log1p(), dim=0)
    deviation += 0.1
    is_in_family = torch.tensor([[own == family for own in families.values()] for family in FAMILY_DROPOUT]).float()
    dropout_rates = torch.tensor(list(FAMILY_DROPOUT.values()))

    def build_inputs(batch):
        is_kept = 1 - (torch.rand(BATCH_SIZE, 1, len(dropout_rates)) < dropout_rates).float() @ is_in_family
        return features[batch].float().mul_(is_kept / unit).log1p_().sub_(mean).div_(deviation)

    def compute_teacher_loss(network, batch):
        return compute_ranking_loss(network(build_inputs(batch)), weights[batch], is_known[batch])

    def compute_student_loss(network, batch):
        inputs = build_inputs(batch)
        return mse_loss(network(inputs), torch.stack([teacher(inputs) for teacher in teachers]).mean(dim=0))

    teachers = [
        optimize_network(PriorNetwork(mirror), compute_teacher_loss, positive_weights) for _ in range(NUM_TEACHERS)
    ]
    network = optimize_network(deepcopy(teachers[0]).requires_grad_(), compute_student_loss, positive_weights)
    network.direct /= deviation
    network.first.weight /= deviation
    network.first.bias -= network.first.weight @ mean
    network.output.bias -= network((sample / unit).log1p()).mean() / 2  # centres the log rates
    return {**network.state_dict(), "unit": unit}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--out", default=str(PRIOR_FILE))
    output_path = parser.parse_args().out
    families, mirror, tensors = collect_training_set(np.random.default_rng(0))
    torch.manual_seed(0)
    save_file(train_prior(families, mirror, tensors), output_path, metadata={"features": json.dumps(list(families))})


if __name__ == "__main__":
    main()
