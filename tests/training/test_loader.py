"""The batches of shared-negatives training."""

import pytest
import torch
from pykeen.datasets import Nations
from pykeen.models import model_resolver

from pykeen_group import InputError
from pykeen_group.graph.triples import PositiveIndex
from pykeen_group.training import shared_negatives_loader
from pykeen_group.training.sampling import CandidateSampler
from support import reference
from support.batches import corrupt_triples, sample_batches
from support.examples import DEVICES, MODELS, build_tiny_dataset, renumber_factory
from support.programs import run_forked


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("device", DEVICES)
def test_an_epoch_holds_each_triple_once_and_knows_the_positives(name, inverse, device):
    factory = build_tiny_dataset(inverse).training
    graph = reference.get_edges(factory)
    model = model_resolver.make(name, triples_factory=factory).to(device)
    epoch = sample_batches(model, factory, batch_size=7, num_negatives=40)
    assert {batch.triples.device for batch in epoch} == {model.device}
    assert sorted(map(tuple, torch.cat([batch.triples for batch in epoch]).tolist())) == sorted(graph)
    groups = set(factory.group_ids.tolist())
    graph |= {(group, relation, group) for group in groups for relation in range(1 + inverse)}
    for batch in epoch:
        assert set(batch.candidates) == ({"tail"} if inverse else {"head", "tail"})
        for (side, candidates), indices in zip(batch.candidates.items(), batch.sides, strict=True):
            assert len(candidates.unique()) == 40
            rows = corrupt_triples(batch, side).tolist()
            expected = [[int(tuple(triple) in graph) for triple in row] for row in rows]
            counts = torch.zeros(len(batch.queries[side]), 40, device=device)
            counts.index_put_(indices.positive_indices, counts.new_ones(()), accumulate=True)
            assert indices.expand_to_triples(counts).tolist() == expected


@pytest.mark.parametrize(
    ("name", "loss"), [*((name, None) for name in MODELS), ("TransA", "crossentropy"), ("TransA", "marginranking")]
)
@pytest.mark.parametrize("by_query", [False, True])
def test_collating_samples_together_equals_collating_each(name, loss, by_query, monkeypatch):
    monkeypatch.setattr(PositiveIndex, "_is_cheaper_by_query", lambda *_: by_query)
    factory = build_tiny_dataset().training
    model = model_resolver.make(name, triples_factory=factory, loss=loss, paper_loss=False)
    loader = shared_negatives_loader(model, factory, batch_size=16, num_negatives=9)
    samples = list(loader.sampler)
    for sample, batch in zip(samples, loader.collate_fn(samples), strict=True):
        torch.testing.assert_close(batch, loader.collate_fn([sample])[0])


@pytest.mark.parametrize("batch_size", [1, 16, 1000])
def test_each_triple_represents_its_row_or_is_a_duplicate(batch_size):
    factory = build_tiny_dataset().training
    model = model_resolver.make("TransA", triples_factory=factory)
    for batch in sample_batches(model, factory, batch_size):
        for (side, queries), indices in zip(batch.queries.items(), batch.sides, strict=True):
            rows, representatives, duplicates = indices.shared_rows
            columns = [1, 2] if side == "head" else [0, 1]
            assert torch.equal(queries[rows][:, columns], batch.triples[:, columns])
            assert len(queries) == len(batch.triples[:, columns].unique(dim=0))
            last_triples = {row: index for index, row in enumerate(rows.tolist())}
            assert representatives.tolist() == [last_triples[row] for row in range(len(queries))]
            assert sorted(representatives.tolist() + duplicates.tolist()) == list(range(len(rows)))


LOAD_WITH_FEW_DESCRIPTORS = """
import resource
from pykeen.datasets import Nations
from pykeen_group import TransA
from pykeen_group.training import shared_negatives_loader

factory = Nations().training
options = {"num_workers": 1, "multiprocessing_context": "fork", "timeout": 120}
loader = shared_negatives_loader(TransA(triples_factory=factory), factory, batch_size=4, num_negatives=1, **options)
resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))  # fewer than the batches of an epoch
print(sum(len(batch.triples) for batch in loader))
"""


def test_a_worker_stays_within_the_file_descriptor_limit():
    assert int(run_forked(LOAD_WITH_FEW_DESCRIPTORS).stdout) == Nations().training.num_triples


def test_entities_are_candidates_equally_often():
    sampler = CandidateSampler(torch.zeros(50, dtype=torch.long), num_negatives=8, same_type_fraction=0.75)
    candidates = sampler.sample_candidates(0, num_batches=20, generator=torch.Generator().manual_seed(0))
    assert set(candidates.flatten().bincount().tolist()) == {3, 4}  # 160 candidates over 50 entities
    assert (candidates.diff(dim=1) > 0).all()


def test_negatives_can_be_restricted_to_the_target_type():
    factory = build_tiny_dataset().training
    for batch in sample_batches(model_resolver.make("TransE", triples_factory=factory), factory, same_kind_share=1):
        for side, candidates in batch.candidates.items():
            targets = batch.triples[:, 0 if side == "head" else 2]
            assert len(set(factory.entity_kinds[torch.cat([targets, candidates]).numpy()])) == 1


def test_batch_normalisation_drops_only_single_triples():
    factory = build_tiny_dataset().training
    epoch = sample_batches(
        model_resolver.make("TransE", triples_factory=factory), factory, batch_size=9, drop_single=True
    )
    assert min(len(batch.triples) for batch in epoch) > 1
    assert sum(len(batch.triples) for batch in epoch) >= factory.num_triples - 6  # one for each pair of entity types


@pytest.mark.parametrize("inverse", [False, True])
def test_another_factory_is_matched_to_the_models_labels_and_inverse_triples(inverse):
    factory = reference.build_random_factory(seed=0, inverse=inverse)
    epoch = sample_batches(model_resolver.make("TransL", triples_factory=factory), renumber_factory(factory))
    triples = torch.cat([batch.triples for batch in epoch])
    assert set(map(tuple, triples.tolist())) == set(reference.get_edges(factory))


@pytest.mark.parametrize(
    ("name", "num_negatives", "expected"), [("PairRE", 512, True), ("PairRE", 5, False), ("DistMult", 512, False)]
)
def test_equal_queries_share_a_batch_where_a_row_costs_as_much_as_under_lcwa(name, num_negatives, expected):
    factory = Nations().training
    model = model_resolver.make(name, triples_factory=factory, random_seed=0)
    epoch = sample_batches(model, factory, batch_size=256, num_negatives=num_negatives)
    assert sorted(torch.cat([batch.triples for batch in epoch]).tolist()) == sorted(factory.mapped_triples.tolist())
    row_count = sum(len(batch.queries["tail"]) for batch in epoch)
    assert (row_count < len(factory.mapped_triples[:, :2].unique(dim=0)) + len(epoch)) is expected


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_rejected(dtype):
    factory = build_tiny_dataset(False).training
    model = model_resolver.make("TransA", triples_factory=factory).to(dtype)
    with pytest.raises(InputError, match=rf"{dtype}. Call model.float\(\)"):
        shared_negatives_loader(model, factory, batch_size=8)
