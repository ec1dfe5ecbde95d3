"""The presampled loop, against PyKEEN's sLCWA loop."""

import pytest
import torch
from pykeen.training import SLCWATrainingLoop
from torch.testing import assert_close

from pykeen_group.errors import InputError
from pykeen_group.training import PresampledSLCWATrainingLoop
from support import reference
from support.examples import build_random_model, train

FILTERED = {"num_negs_per_pos": 3, "filtered": True, "filterer": "pythonset"}


def build_loop(name, sampler_kwargs=None, mask_positives=True, **model_kwargs):
    factory = reference.build_random_factory(seed=0)
    model = build_random_model(name, factory, **model_kwargs)
    loop = PresampledSLCWATrainingLoop(
        model=model, triples_factory=factory, negative_sampler_kwargs=sampler_kwargs, mask_positives=mask_positives
    )
    return loop, factory


@pytest.mark.parametrize("sampler_kwargs", [None, FILTERED])
@pytest.mark.parametrize(
    ("name", "model_kwargs"),
    [("TransL", {"padding": 6}), ("TransE", {}), ("TransA", {}), ("DistMult", {})],  # DistMult has a regulariser
)
def test_the_loss_is_that_of_pykeens_loop(name, model_kwargs, sampler_kwargs):
    loop, factory = build_loop(name, sampler_kwargs, mask_positives=name != "TransL", **model_kwargs)
    batch = next(iter(loop._create_training_data_loader(factory, sampler=None, batch_size=32, drop_last=False)))
    for rows in [(0, 32), (8, 20)]:
        assert_close(loop._process_batch(batch, *rows), SLCWATrainingLoop._process_batch(loop, batch, *rows))


@pytest.mark.parametrize("padding", [0, 6])
def test_transl_scores_a_negative_in_the_graph_without_its_positive(padding):
    loop, factory = build_loop("TransL", FILTERED, padding=padding)
    batch = next(iter(loop._create_training_data_loader(factory, sampler=None, batch_size=12, drop_last=False)))
    rows = []
    for positive, negatives in zip(batch["positives"], batch["negatives"], strict=True):
        others = factory.mapped_triples[(factory.mapped_triples != positive).any(dim=1)]
        model = build_random_model("TransL", factory.clone_and_exchange_triples(others), padding=padding).eval()
        model.load_state_dict(loop.model.state_dict())
        rows.append(model.score_hrt(torch.cat([positive[None], negatives]))[:, 0])
    positive_scores, negative_scores = torch.stack(rows).tensor_split([1], dim=1)
    is_negative = batch["masks"]
    expected = loop.loss.process_slcwa_scores(positive_scores, negative_scores[is_negative], batch_filter=is_negative)
    loop.model.train()
    assert_close(loop._process_batch(batch, 0, 12), expected)


@pytest.mark.parametrize("sampler_kwargs", [None, FILTERED])
def test_masking_keeps_the_regularization_term_of_pykeens_loop(sampler_kwargs):
    loop, factory = build_loop("TransL", sampler_kwargs, regularizer="lp")
    plain_loop, _ = build_loop("TransL", sampler_kwargs)
    batch = next(iter(loop._create_training_data_loader(factory, sampler=None, batch_size=32, drop_last=False)))
    terms = [
        process_batch(loop, batch, 0, 32) - process_batch(plain_loop, batch, 0, 32)
        for process_batch in (SLCWATrainingLoop._process_batch, PresampledSLCWATrainingLoop._process_batch)
    ]
    assert terms[0] > 0
    assert_close(*terms)


@pytest.mark.parametrize("drop_last", [False, True])
def test_an_epoch_has_each_triple_once_and_corrupts_both_sides_in_each_batch(drop_last):
    loop, factory = build_loop("TransE")
    loader = loop._create_training_data_loader(factory, sampler=None, batch_size=22, drop_last=drop_last)
    batches = list(loader)
    assert len(batches) == len(loader)
    positives = torch.cat([batch["positives"] for batch in batches])
    if drop_last:
        assert len(positives) == factory.num_triples // 22 * 22
    else:
        assert sorted(positives.tolist()) == sorted(factory.mapped_triples.tolist())
    for batch in batches:
        is_corrupted = batch["negatives"][:, 0] != batch["positives"]
        assert is_corrupted.sum(dim=1).eq(1).all()
        assert is_corrupted.any(dim=0).tolist() == [True, False, True]


def test_the_pipeline_trains_with_it():
    losses = train("TransL", epochs=3, loss="distancemargin", training_loop=PresampledSLCWATrainingLoop).losses
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("flush_denormal", [False, True])
def test_training_restores_the_callers_denormal_mode(flush_denormal):
    loop, factory = build_loop("TransE")
    subnormal = torch.tensor(1e-40)
    try:
        is_supported = torch.set_flush_denormal(flush_denormal)
        loop.train(factory, batch_size=256, use_tqdm=False)
        assert bool(subnormal * 2 == 0) == (flush_denormal and is_supported)
    finally:
        torch.set_flush_denormal(False)


def test_workers_are_rejected():
    loop, factory = build_loop("TransE")
    with pytest.raises(InputError, match="num_workers"):
        loop.train(factory, batch_size=32, num_workers=1, use_tqdm=False)
