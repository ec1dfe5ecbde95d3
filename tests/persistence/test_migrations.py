"""A model that was saved in format version 1 has the scores that it had then."""

from pathlib import Path

import pandas as pd

from pykeen_group import load

SAVED = Path(__file__).parents[1] / "saved"


def test_renamed_weights_and_a_text_flag_keep_their_scores():
    """The fixture is a TransL with scale, rotation and path terms, and with power_norm="false", which was true."""
    trained = load(SAVED / "extended-version-1")
    expected = pd.read_csv(SAVED / "extended-version-1.csv")
    pd.testing.assert_frame_equal(
        trained.score(expected[["head", "relation", "tail"]]), expected, atol=1e-5, check_dtype=False
    )
    assert trained.model.arguments["power_norm"] is True
