"""TransA learns under PyKEEN's default training, which takes only 105 small steps on UMLS."""

from pykeen.pipeline import pipeline


def test_pykeens_default_training_learns_umls_at_the_cli_dimension():
    options = {"model_kwargs": {"embedding_dim": 50}, "evaluator": "indexed", "use_testing_data": False}
    result = pipeline(dataset="umls", model="TransA", random_seed=0, use_tqdm=False, **options)
    assert result.get_metric("mrr") > 0.4
