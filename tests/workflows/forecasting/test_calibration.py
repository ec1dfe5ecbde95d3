import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from pykeen_group.workflows.forecasting.calibration import QuantileCalibrator, ScoreDistribution, ScoreSample
from pykeen_group.workflows.forecasting.growth import estimate_activity_growth
from pykeen_group.workflows.forecasting.logistic import fit_logistic_regression


def build_sample(scores):
    return ScoreSample(scores, np.ones(len(scores)))


def build_distribution(scores, top_count):
    """Treat the last ``top_count`` of the ascending ``scores`` as the top partners."""
    return ScoreDistribution(build_sample(scores[-top_count:]), build_sample(scores))


def fit_calibrator(scores, is_linked, top_count):
    distribution = build_distribution(scores, top_count)
    return QuantileCalibrator.fit(distribution, is_linked[-top_count:], build_sample(scores[is_linked]))


def test_true_probabilities_are_recovered_on_another_scale():
    rng = np.random.default_rng(0)
    earlier, later = np.sort(rng.normal(size=(2, 100_000)))
    calibrator = fit_calibrator(earlier, rng.random(len(earlier)) < expit(earlier - 4), 10_000)
    curve = calibrator.build_curve(build_distribution(7 * later + 100, 10_000))
    probes = np.array([0.0, 1, 2, 3])
    np.testing.assert_allclose(curve(7 * probes + 100), expit(probes - 4), rtol=0.2)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(seed=st.integers(0, 99), slope=st.floats(-2, 4), intercept=st.floats(-6, 2), growth=st.floats(0.5, 1.5))
def test_the_curve_is_strictly_increasing_and_has_the_expected_mean(seed, slope, intercept, growth):
    rng = np.random.default_rng(seed)
    scores = np.sort(rng.normal(size=1000))
    calibrator = fit_calibrator(scores, rng.random(1000) < expit(slope * scores + intercept), 200)
    curve = calibrator.build_curve(build_distribution(scores, 200), growth)
    probabilities = curve(np.linspace(-20, 20, 500))
    assert (np.diff(probabilities) > 0).all()
    assert 0 < probabilities[0] < probabilities[-1] < 1
    assert curve(scores[-200:]).mean() == pytest.approx(min(growth * calibrator.precision, 0.95), rel=0.05)


@pytest.mark.parametrize("link_count", [0, 3, 300])
def test_tied_scores_get_the_base_rate(link_count):
    calibrator = fit_calibrator(np.ones(1000), np.arange(1000) < link_count, 1000)
    curve = calibrator.build_curve(build_distribution(np.zeros(50), 50))
    assert curve(np.zeros(1)) == pytest.approx((link_count + 0.5) / 1001)
    assert np.isfinite(curve(np.array([-np.inf, np.inf]))).all()


def test_logistic_regression_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(200, 3))
    labels = rng.random(200) < expit(features @ [1, -2, 0])
    weights = rng.random(200)
    expected = LogisticRegression(alpha=4, fit_intercept=False, tol=1e-8).fit(features, labels, weights).coef_[0]
    prior = {"prior_mean": np.zeros(3), "prior_std": np.full(3, 0.5), "bounds": [(None, None)] * 3}
    np.testing.assert_allclose(fit_logistic_regression(features, labels, weights, **prior), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("group_counts", "expected"),
    [([100, 110, 121, 133], 1.21), ([3, 100, 100], 1), ([100, 100, 240, 100, 100], 1), ([100], 1)],
    ids=["trend", "partial first year", "outlier", "one year"],
)
def test_activity_growth(group_counts, expected):
    links = [(group, 2010 + index) for index, count in enumerate(group_counts) for group in range(count)]
    growth = estimate_activity_growth(pd.DataFrame(links, columns=["head", "year"]), horizon=2)
    assert growth == pytest.approx(expected, rel=0.01)
