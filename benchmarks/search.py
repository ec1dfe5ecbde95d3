"""Run the search of a shipped config with `tune`: `python benchmarks/search.py NAME OUT.json`.

The config's `search` gives the number of trials and the ranges. OUT.json is the config with the best values.
"""

import inspect
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean, mean

from optuna.samplers import GridSampler, QMCSampler
from pykeen.evaluation import MetricResults
from pykeen.losses import loss_resolver

from pykeen_group import Contrast, IndexedEvaluator, TripleClassifier, tune
from pykeen_group.experiments import read_config
from pykeen_group.models.registry import get_model_class
from pykeen_group.training.config import merge_configs
from pykeen_group.workflows.reproduction.api import load_dataset


class AccuracyResults(MetricResults):
    @classmethod
    def key_from_string(cls, s):
        return ("accuracy",)


class AccuracyEvaluator(IndexedEvaluator):
    """The accuracy on the validation split of a classifier that is fitted on it."""

    metric_result_cls = AccuracyResults

    def __init__(self, *, dataset, temperature=None, sides=("tail",)):
        super().__init__()
        self.dataset = dataset
        self.contrast = temperature and Contrast(dataset.training, temperature, sides)

    def evaluate(self, model, mapped_triples, **kwargs):
        triples = self.dataset.validation, self.dataset.validation_negatives
        classifier = TripleClassifier(model, contrast=self.contrast).fit(*triples)
        return AccuracyResults({"accuracy": classifier.evaluate(*triples).accuracy})


def build_tune_options(config, dataset):
    """Return the keywords of `tune` that search the ranges of `config`, and fix every other hyperparameter."""
    options = {key: value for key, value in config["pipeline"].items() if not key.startswith("dataset")}
    options["seed"] = options.pop("random_seed")
    component_classes = {"model": get_model_class(options["model"]), "loss": loss_resolver.lookup(options["loss"])}
    for component, component_class in component_classes.items():
        parameters = inspect.signature(component_class.__init__).parameters
        defaults = {name: parameters[name].default for name in component_class.hpo_default}
        options = merge_configs({f"{component}_kwargs": defaults}, options)
    if "lr_scheduler" in options:
        options = merge_configs({"lr_scheduler_kwargs": {"power": 1.0}}, options)
    if dataset.validation_negatives is not None:
        options |= {"evaluator": AccuracyEvaluator, "evaluator_kwargs": dict(config.get("contrast", {}))}
        options |= {"metric": "accuracy", "direction": "maximize"}
    ranges = dict(config["search"]["ranges"])
    if "contrast" in config:
        ranges.setdefault("contrast.temperature", ranges.get("training_loop_kwargs.temperature"))
    for path, bounds in ranges.items():
        key, name = path.replace("contrast.", "evaluator_kwargs.").split(".")
        options.get(key, {}).pop(name, None)
        options.setdefault(f"{key}_ranges", {})[name] = {"type": float, **bounds}
    return options


def search_config(config, dataset):
    """Return `config` with the best hyperparameters, and without its expected results."""
    options = build_tune_options(config, dataset)
    midpoints = {
        f"{key.removesuffix('_kwargs_ranges')}.{name}": [
            (geometric_mean if bounds.get("log") else mean)([bounds["low"], bounds["high"]])
        ]
        for key, ranges in options.items()
        if key.endswith("_ranges")
        for name, bounds in ranges.items()
    }
    # After the midpoint, a Sobol sequence spreads a few trials more evenly than random sampling or TPE.
    stages = [(1, GridSampler(midpoints)), (config["search"]["trials"], QMCSampler(scramble=True, seed=0))]
    with tempfile.TemporaryDirectory() as directory:
        for n_trials, sampler in stages:
            best = tune(
                dataset, n_trials=n_trials, sampler=sampler, storage=Path(directory, "study.db"), **options
            ).best_trial
    result = json.loads(
        json.dumps({key: value for key, value in config.items() if key not in ("results", "further_results")})
    )
    for path, value in best.params.items():
        component, name = path.split(".")
        arguments = (
            result["contrast"] if component == "evaluator" else result["pipeline"].setdefault(f"{component}_kwargs", {})
        )
        arguments[name] = value
    result["search"]["best_validation"] = round(best.value, 4)
    return result


if __name__ == "__main__":
    config_name, output_path = sys.argv[1:]
    config = read_config(config_name)
    if "search" not in config:
        sys.exit(f"{config_name} has no 'search'. Copy that of a config such as transl-wn11.")
    best_config = search_config(config, load_dataset(config, os.environ.get("PYKEEN_GROUP_DATA")))
    Path(output_path).write_text(json.dumps(best_config, indent=2) + "\n")
