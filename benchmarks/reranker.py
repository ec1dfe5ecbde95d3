"""Measure the reranker: its ablation, its figures without the validation split, other base models, and its scale.

    python benchmarks/reranker.py CACHE_DIRECTORY train|ablation|slice|unbiased fb15k237|wn18rr [--device cuda]
    python benchmarks/reranker.py CACHE_DIRECTORY models|scale [--device cuda]

Each command prints its results as JSON. It trains the base models that it needs, unless the directory has them;
``train`` does only that, for all commands. docs/results.md gives the methods.
"""

import argparse
import json
import resource
import time
from pathlib import Path

import numpy as np
import torch
from graphs import get_data_directory
from pykeen.triples import CoreTriplesFactory
from safetensors.torch import load_file, save_file

from pykeen_group import IndexedEvaluator, Reranker, TripleDataset
from pykeen_group.experiments import read_config
from pykeen_group.models.reranker.examples import build_ranking_examples
from pykeen_group.models.reranker.features import FEATURE_GROUPS
from pykeen_group.models.reranker.fitting import prepare_fitting
from pykeen_group.persistence.serialization import get_model_weights
from pykeen_group.training.config import merge_configs
from pykeen_group.training.trainer import build_model, train_model
from pykeen_group.workflows.reproduction.api import load_dataset

#: Without these, TransL cannot learn that FB15k-237 holds out no pair of entities that training links.
WITHOUT_LINK_EXPLOIT = {"model_kwargs": {"leave_out": "triple", "link_terms": False}}
PYKEEN_CONFIG = {
    "loss": "crossentropy",
    "regularizer": "no",
    "training_loop": "lcwa",
    "optimizer_kwargs": {"lr": 0.01},
    "training_kwargs": {"num_epochs": 8, "batch_size": 64},
}
PYKEEN_MODELS = {
    "DistMult": {"embedding_dim": 32, "entity_constrainer": None},
    "ComplEx": {"embedding_dim": 16, "entity_initializer": "xavier_normal"},
}


def load_or_train_model(path, config, training, device):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(get_model_weights(train_model(config, training, device=device).model.cpu()), path)
    model = build_model(config, training, device)
    model.load_state_dict(load_file(path), strict=False)
    return model.eval()


def compute_test_mrr(model, data):
    known = [data.training.mapped_triples, data.validation.mapped_triples]
    results = IndexedEvaluator().evaluate(
        model, data.testing.mapped_triples, additional_filter_triples=known, use_tqdm=False
    )
    return round(results.get_metric("mrr"), 4)


def shorten_config(config):
    """Return ``config`` with half of its epochs at 1.5 times its learning rate, and with 512 negatives."""
    num_epochs = config["training_kwargs"]["num_epochs"] // 2
    overrides = {
        "optimizer_kwargs": {"lr": 1.5 * config["optimizer_kwargs"]["lr"]},
        "lr_scheduler_kwargs": {"total_iters": num_epochs},
        "training_loop_kwargs": {"num_negatives": 512},
        "training_kwargs": {"num_epochs": num_epochs},
    }
    return merge_configs(config, overrides)


class Benchmark:
    """The dataset of the shipped config ``transl-{name}``, and its base models."""

    def __init__(self, cache_directory, name, device):
        config = read_config(f"transl-{name}")
        self.cache_directory = cache_directory
        self.name = name
        self.device = device
        self.config = {key: value for key, value in config["pipeline"].items() if not key.startswith("dataset")}
        self.data = load_dataset(config, get_data_directory())

    def load_base(self, variant, config, training):
        path = self.cache_directory / f"{self.name}-{variant}.safetensors"
        return load_or_train_model(path, config, training, self.device)

    def load_full_base(self):
        return self.load_base("full", self.config, self.data.training)

    def load_unbiased_base(self):
        config = merge_configs(shorten_config(self.config), WITHOUT_LINK_EXPLOIT)
        return self.load_base("unbiased", config, self.data.training)

    def load_slice_base(self):
        return self.load_base("slice", shorten_config(self.config), self.split_training()[0])

    def split_training(self):
        """Return the training factory without a random slice as large as the validation split, and that slice."""
        triples = self.data.training.mapped_triples
        order = torch.randperm(len(triples), generator=torch.Generator().manual_seed(0))
        if self.name == "fb15k237":  # as in its validation split, no other triple links the entities of a held-out one
            _, pair_indices, counts = (
                triples[:, ::2].sort().values.unique(dim=0, return_inverse=True, return_counts=True)
            )
            order = order[(counts[pair_indices[order]] > 1).argsort(stable=True)]
        held_out, kept = order.tensor_split([self.data.validation.num_triples])
        return self.data.training.clone_and_exchange_triples(triples[kept.sort().values]), triples[held_out]


@torch.no_grad()
def compute_cross_fitted_mrr(scorer, examples):
    """Rank each target among its query's candidates. A target that is no candidate counts as 0."""
    reciprocal_ranks = []
    for indices in torch.arange(len(examples.folds)).split(512):
        features = examples.get_features(indices).float()
        outputs = scorer.apply_out_of_fold(features, examples.relations[indices], examples.folds[indices])
        columns = examples.positive_columns[indices, None]
        positives = examples.positive_logits[indices, None] + outputs.gather(1, columns.clamp(max=outputs.shape[1] - 1))
        negatives = examples.negative_logits[examples.query_indices[indices]] + outputs
        reciprocal_ranks.append((columns[:, 0] < outputs.shape[1]) / (1 + (negatives > positives).sum(dim=1)))
    return round(torch.cat(reciprocal_ranks).mean().item(), 4)


def train_bases(benchmark):
    """Fill the cache directory, and return each base model's test MRR."""
    bases = {"full": benchmark.load_full_base(), "slice": benchmark.load_slice_base()}
    if benchmark.name == "fb15k237":
        bases["unbiased"] = benchmark.load_unbiased_base()
    return {variant: compute_test_mrr(base, benchmark.data) for variant, base in bases.items()}


def run_ablation(benchmark):
    """Return cross-fitted validation MRRs, on the same candidates."""
    data = benchmark.data
    model = Reranker(benchmark.load_full_base(), data.training)
    generator = torch.Generator().manual_seed(0)
    triples, non_negatives = prepare_fitting(model, data.validation.mapped_triples, None, generator)
    examples = build_ranking_examples(model.extractor, model.collect_evidence, triples, [non_negatives])
    results = {
        "candidate recall": (examples.positive_columns < model.extractor.num_candidates).float().mean().item(),
        "base model": compute_cross_fitted_mrr(model.scorer, examples),
    }
    for omitted in (None, *FEATURE_GROUPS):
        feature_mask = model.extractor.get_feature_mask(set(FEATURE_GROUPS) - {omitted})
        model.scorer.fit(examples, feature_mask, generator.manual_seed(0))
        results[f"without {omitted}" if omitted else "all"] = compute_cross_fitted_mrr(model.scorer, examples)
    return results


def run_slice(benchmark):
    """Fit on a slice that a second base model and the rules have not seen, and compare with fitting on validation."""
    data = benchmark.data
    training, held_out = benchmark.split_training()
    base = benchmark.load_slice_base()
    model = Reranker(base, training).fit(held_out)
    models = {
        "short base": base,
        "short base, fitted on the slice": model,
        "short base, fitted on validation": Reranker(base, training).fit(data.validation),
        "full base, fitted on the slice": model.transfer_scorer(benchmark.load_full_base(), data.training),
    }
    return {name: compute_test_mrr(model, data) for name, model in models.items()}


def run_unbiased(benchmark):
    """Remove all that reads whether training links a pair: from the base model, and from the reranker."""
    data = benchmark.data
    base = benchmark.load_unbiased_base()
    model = Reranker(base, data.training).fit(data.validation, features=set(FEATURE_GROUPS) - {"direct_edges"})
    return {"base model": compute_test_mrr(base, data), "reranked": compute_test_mrr(model, data)}


def run_models(cache_directory, device):
    """Return the test MRRs of PyKEEN's own models on CoDEx-S."""
    data = TripleDataset(get_data_directory() / "codex-s", create_inverse_triples=True)
    results = {}
    for name, model_kwargs in PYKEEN_MODELS.items():
        config = {**PYKEEN_CONFIG, "model": name, "model_kwargs": model_kwargs}
        base = load_or_train_model(cache_directory / f"codex-s-{name}.safetensors", config, data.training, device)
        results[name] = compute_test_mrr(base, data)
        results[f"{name}, reranked"] = compute_test_mrr(Reranker(base, data.training).fit(data.validation), data)
    return results


def run_scale(device):
    """Fit on a simulated graph of a million triples, 1,000 relations and 100,000 entities with Zipf degrees."""
    generator = np.random.default_rng(0)
    sizes = (100_000, 1_000, 100_000)
    weights = [1 / np.arange(1, size + 1) ** 0.8 for size in sizes]
    triples = torch.tensor(np.stack([generator.choice(len(w), 1_002_000, p=w / w.sum()) for w in weights], axis=1))
    training = CoreTriplesFactory(triples[2000:], *sizes[:2], create_inverse_triples=True)
    base = build_model({"model": "TransL", "model_kwargs": {"embedding_dim": 32}}, training, device)
    start = time.process_time()
    model = Reranker(base, training).fit(triples[:2000])
    fitted = time.process_time()
    model.predict_t(torch.tensor([[0, 0]], device=model.device))
    return {
        "CPU seconds to fit": round(fitted - start),
        "CPU seconds for the largest hub's query": round(time.process_time() - fitted, 2),
        "peak memory in GB": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20, 1),
    }


def main():
    commands = {"train": train_bases, "ablation": run_ablation, "slice": run_slice, "unbiased": run_unbiased}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("command", choices=[*commands, "models", "scale"])
    parser.add_argument("dataset", nargs="?", choices=["fb15k237", "wn18rr"], default="fb15k237")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    match arguments.command:
        case "models":
            results = run_models(arguments.cache_directory, arguments.device)
        case "scale":
            results = run_scale(arguments.device)
        case command:
            results = commands[command](Benchmark(arguments.cache_directory, arguments.dataset, arguments.device))
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
