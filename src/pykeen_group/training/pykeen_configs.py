"""The default configs of PyKEEN's own models, for cross-entropy with shared negatives.

PyKEEN's defaults suit other losses, and one negative. These were chosen on the validation split of CoDEx-S.
"""

from typing import Any

_XAVIER: dict[str, Any] = {"entity_initializer": "xavier_normal_", "relation_initializer": "xavier_normal_"}


def _build_config(
    embedding_dim: int,
    *,
    learning_rate: float = 0.01,
    weight_decay: float = 0,
    temperature: float = 1,
    **arguments: Any,
) -> dict[str, Any]:
    """Return the config of a model with the constructor ``arguments``. Weight decay is decoupled, as in AdamW."""
    decay = {"weight_decay": weight_decay, "decoupled_weight_decay": True} if weight_decay else {}
    return {
        "model_kwargs": {"embedding_dim": embedding_dim, **arguments},
        "optimizer": "adam",
        "optimizer_kwargs": {"lr": learning_rate, **decay},
        "training_loop_kwargs": {} if temperature == 1 else {"temperature": temperature},
    }


def _build_n3_arguments(weight: float) -> dict[str, Any]:
    """Return the N3 regulariser (Lacroix et al., 2018): the sum of the cubed moduli of the vectors in a batch."""
    return {"regularizer": "powersum", "regularizer_kwargs": {"weight": weight, "p": 3}}


#: What differs from the default config, by model name.
PYKEEN_CONFIGS: dict[str, dict[str, Any]] = {
    "ComplEx": _build_config(64, **_XAVIER, **_build_n3_arguments(0.03)),
    "ConvE": _build_config(64, output_channels=8, input_dropout=0.1, feature_map_dropout=0.1, output_dropout=0.2),
    "CP": _build_config(128, weight_decay=2, rank=1, **_XAVIER),
    "DistMA": _build_config(128, weight_decay=2, **_XAVIER),
    "DistMult": _build_config(
        128,
        entity_constrainer=None,
        entity_representations_kwargs=_build_n3_arguments(0.03),
        **_build_n3_arguments(0.03),
    ),
    "ERMLPE": _build_config(128, learning_rate=0.003, hidden_dim=256, input_dropout=0.1, **_XAVIER),
    "HolE": _build_config(128, weight_decay=2, temperature=2, entity_constrainer=None),
    "ProjE": _build_config(128, weight_decay=0.5),
    "QuatE": _build_config(32, weight_decay=2, entity_regularizer=None, relation_regularizer=None, **_XAVIER),
    "RESCAL": _build_config(64, learning_rate=0.003, weight_decay=2, temperature=0.3, regularizer="no", **_XAVIER),
    "RotatE": _build_config(64, temperature=0.2, regularizer="lp", regularizer_kwargs={"weight": 0.05}),
    "SimplE": _build_config(64, **_XAVIER, **_build_n3_arguments(0.015)),
    "TransF": _build_config(128, weight_decay=2, **_XAVIER),
    "TuckER": _build_config(64, relation_dim=32, dropout_0=0.2, dropout_1=0, dropout_2=0.3),
    "UM": _build_config(128, temperature=0.1, scoring_fct_norm=2),
}
