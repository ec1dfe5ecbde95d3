import numpy as np
from scipy import sparse

from pykeen_group.models.gtransl import examples as examples_module
from pykeen_group.models.gtransl.examples import NUM_POSITIVES, compute_relevance, sample_examples
from pykeen_group.models.gtransl.features import PairFeatures
from pykeen_group.models.gtransl.from_factory import build_snapshot
from pykeen_group.models.gtransl.retrieval import RetrievalIndex


def test_each_positive_occurs_once_and_weighted_negatives_estimate_all_candidates(factory, monkeypatch):
    monkeypatch.setattr(examples_module, "_NUM_RELEVANT", 5)
    features = PairFeatures(build_snapshot(factory))
    num_groups = features.snapshot.num_groups
    is_positive = np.zeros((num_groups, num_groups), dtype=bool)
    is_positive[3, 10:21] = True
    is_negative = ~is_positive[3] & (np.arange(num_groups) != 3)
    query = np.array([3])
    relevance = compute_relevance(
        RetrievalIndex(features).score_groups(query), features.matrices.links[query].toarray() > 0
    )
    row = features.compute_rows(query)[0] * relevance.T

    examples = sample_examples(features, sparse.csr_array(is_positive), 100, np.random.default_rng(0), 5000)
    positives, negatives = np.split(examples.features * examples.weights[..., None], [NUM_POSITIVES], axis=1)
    assert len(positives) == 2
    np.testing.assert_allclose(positives.sum(axis=(0, 1)), row[is_positive[3]].sum(axis=0) / 11**0.25, rtol=1e-4)
    np.testing.assert_allclose(negatives[0].sum(axis=0), row[is_negative].sum(axis=0), rtol=0.05)
    np.testing.assert_array_equal(examples.is_known, examples.features[..., list(features.families).index("linked")])


def test_relevance_falls_with_the_squared_score_below_the_top(monkeypatch):
    monkeypatch.setattr(examples_module, "_NUM_RELEVANT", 2)
    scores = np.array([[8.0, 4, 2, 0.1, 0], [1, 0, 0, 0, 0]])
    is_known = np.tile(np.arange(5) == 4, (2, 1))
    assert compute_relevance(scores, is_known).tolist() == [[1, 1, 0.25, 0.02, 1], [1, 1, 1, 1, 1]]
