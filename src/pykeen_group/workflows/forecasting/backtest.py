"""The result of a backtest: a model's precision on the latest years, and the calibration that follows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .calibration import CalibrationCurve

#: The backtest measures the precision of each group's top partners, up to this rank.
PRECISION_RANK = 10
#: The columns of :attr:`Backtest.past_partners`.
PAST_PARTNER_COLUMNS = ["group", "partner", "rank", "hit"]


@dataclass(frozen=True, eq=False)
class Backtest:
    """The precision of a model of the earlier years on the held-out ones."""

    #: The precision@10 over all groups against the best heuristic's, or why it cannot be measured.
    summary: str
    #: From the final model's score to the probability of a new link, or ``None`` if the history is too short.
    new: CalibrationCurve | None = None
    #: The same for linked pairs, in a forecast that has no renewal model: an undated one, or one of format 1.
    known: CalibrationCurve | None = None
    #: The held-out years, such as ``"2020-2021"``. Empty if no backtest ran, or if it was saved without details.
    period: str = ""
    #: A row for each size class, the largest first: its ``name``; its ``max_rank`` by size; ``min_size`` and
    #: ``max_size`` before the held-out years; ``precision`` at 10; and the best heuristic's, ``heuristic_precision``.
    by_size: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The earlier model's top 10: the entity ids ``group`` and ``partner``, ``rank``, and whether it was a ``hit``.
    past_partners: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PAST_PARTNER_COLUMNS, dtype=int))
    #: The predicted and the observed rate of renewals, if both can be measured.
    renewal_summary: str = ""

    def compute_probabilities(self, scores: np.ndarray, *, known: bool) -> np.ndarray:
        """Return the probabilities of ``scores``, shape ``(n,)``, for linked or for new pairs; NaN without a curve."""
        curve = self.known if known else self.new
        return np.full(len(scores), np.nan) if curve is None else curve(scores)
