"""Load the scorers of version 0.2, which had fewer features and no ``relation_weights``, with the same outputs."""

import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

#: Matches the names of the inputs that the scorers of version 0.2 had.
_SAVED_FEATURES = re.compile(
    r"""
    base\.(log_probability|best_log_probability|log_gap|log_unknown_mass)
    | (direct_edges|paths\.\d)\.(max_confidence|max_pca_confidence|confidence_sum|expected_confidence|probability|count)
    | constants\.(query|candidate)\.(max_confidence|squared_confidence_sum|shared_target_sum|count|mean_confidence)
    | constants\.query\.(max|mean)_pca_confidence
    | inverse_query\.(log_odds|log_softplus)
    | similarity\.(pair|query_targets|candidate_targets)
    | degrees\.(query|candidate)\.((relation_|inverse_|expected_relation_)?degree|has_relation)
    | degrees\.(query|candidate)\.(max|mean)_type_confidence
    | degrees\.(fan_out|fan_in|is_loop|loop_rate)
    | (tail|head)_logit
    """,
    re.VERBOSE,
)


def migrate_scorer_weights(weights: Mapping[str, Tensor], feature_names: Sequence[str]) -> dict[str, Tensor]:
    """Give the weight 0 to all that the ensembles in a ``state_dict`` lack. Current ones are returned unchanged.

    :param feature_names: The current name of each input of those ensembles.
    """
    migrated = dict(weights)
    if any(key.endswith("relation_weights") and "networks." in key for key in weights):
        return migrated
    is_saved = torch.tensor([bool(_SAVED_FEATURES.fullmatch(name)) for name in feature_names])
    for key, tensor in weights.items():
        if key.startswith("base."):
            continue
        if key.endswith(("means", "inverse_scales", "input_layer.weight")):
            migrated[key] = tensor.new_zeros(*tensor.shape[:-1], len(is_saved))
            migrated[key][..., is_saved] = tensor
        elif key.endswith("relation_biases"):
            migrated[key.replace("relation_biases", "relation_weights")] = tensor.new_zeros(len(tensor), len(is_saved))
    return migrated
