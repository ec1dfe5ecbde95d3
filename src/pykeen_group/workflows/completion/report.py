"""Format the row counts and the test metrics of a training report."""

from collections.abc import Mapping
from typing import Any

_SPLIT_SIZES = "Triples: {training:,} for training, {validation:,} for validation, {testing:,} for testing."
_TEST_METRICS = (
    "Test ranking (filtered, both sides): MRR {mrr:.3f}, Hits@1 {hits_at_1:.3f}, Hits@3 {hits_at_3:.3f}, "
    "Hits@10 {hits_at_10:.3f}.\n"
    "Test classification ({negatives} negatives): accuracy {accuracy:.3f}, F1 {f1:.3f}."
)
_EXCLUSIONS = {
    "leaked": "Data leakage: {rows} repeat, reverse or contradict a row of their own or an earlier split.",
    "unscorable": "Cannot be scored: {rows} have an entity, a relation or a self-loop that is unknown in training.",
}
_SPLIT_NOUNS = {"validation": "validation", "testing": "test"}


def format_test_report(report: Mapping[str, Any]) -> str:
    """Return the lines about the splits, the excluded rows and the test metrics in ``extras["report"]``."""
    lines = [_SPLIT_SIZES.format(**report["triples"])]
    for cause, template in _EXCLUSIONS.items():
        counts = [
            f"{report[cause][split]:,} of {report['rows'][split]:,} {noun} rows"
            for split, noun in _SPLIT_NOUNS.items()
            if report[cause][split]
        ]
        if counts:
            lines.append(f"{template.format(rows=' and '.join(counts))} They are excluded.")
    lines.append(_TEST_METRICS.format(**report) if "mrr" in report else "There is no usable test triple to evaluate.")
    if metrics := report.get("published_protocol"):
        accuracy = f", accuracy {metrics['accuracy']:.3f}" if "accuracy" in metrics else ""
        lines.append(f"Published protocol, with reverses and unscorable rows: MRR {metrics['mrr']:.3f}{accuracy}.")
    if "final_training_triples" in report:
        lines.append(
            f"The final model is trained again on all {report['final_training_triples']:,} triples. "
            "The metrics are those of the run with held-out triples."
        )
    return "\n".join(lines)
