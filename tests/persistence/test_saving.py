"""The saved format."""

import errno
import json
import random
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pykeen.models import model_resolver
from pykeen.triples import TriplesFactory
from torch.testing import assert_close

from pykeen_group import TrainedModel, TransL, TripleClassifier, load, save
from pykeen_group.models.transh import UnitTransH
from pykeen_group.persistence import serialization
from pykeen_group.persistence.directory import CHECKPOINT, prepare_output_directory, read_parts, write_parts
from pykeen_group.persistence.parts import MANIFEST, VERSION
from support.examples import DEVICES, MODELS, build_random_model, build_tiny_dataset, train
from support.programs import run_forked
from support.reference import build_random_factory

SAVED = Path(__file__).parents[1] / "saved"
UNUSUAL_LABELS = ["001", "1", "NA", "", " a\tb\n", "é東", "=A1", 'say "no"']


def build_trained(seed=0):
    factory = build_random_factory(seed, inverse=True)
    return TrainedModel(build_random_model("TransL", factory, random_seed=seed), factory)


def assert_same_scores(expected, actual, triples):
    for side in ("head", "tail"):
        assert_close(expected.predict(triples, side).cpu(), actual.predict(triples, side), atol=0, rtol=0)


def assert_saved(directory, trained):
    assert_same_scores(trained.model, load(directory).model, trained.triples_factory.mapped_triples)


def read_files(directory):
    return {file.name: file.read_bytes() for file in directory.iterdir()}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_a_pipeline_result_keeps_its_scores_and_groups(name, inverse, device, tmp_path):
    options = {"regularizer": "lp", "evaluator": "indexed", "training_loop": "sharednegatives", "device": device}
    result = train(name, inverse, epochs=1, model_kwargs={"entity_initializer": torch.nn.init.normal_}, **options)
    save(result, tmp_path)
    loaded = load(tmp_path)
    assert_same_scores(result.model.cpu(), loaded.model, result.training.mapped_triples)
    assert loaded.triples_factory.schema == result.training.schema
    assert torch.equal(loaded.triples_factory.events, result.training.events)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("TransL", {"power_norm": True, "leave_out": "pair", "sparse": True, "predict_with_sigmoid": True}),
        ("TransA", {"scoring_fct_norm": np.int64(1)}),
        ("GTransA", {"delta": 0.2, "member_link_relation": "likes"}),
        ("GTransA", {"member_relation": None, "membership": {"e12": {"e0", "e3", "e4"}, "e13": np.array(["e1"])}}),
        ("TransE", {"scoring_fct_norm": 2, "power_norm": True}),
        (UnitTransH, {}),
    ],
)
def test_arguments_are_kept(name, arguments, tmp_path):
    factory = build_random_factory(0)
    trained = TrainedModel(build_random_model(name, factory, **arguments), factory)
    save(trained, tmp_path)
    save(load(tmp_path), tmp_path)
    assert_saved(tmp_path, trained)


@pytest.mark.parametrize(("name", "arguments"), [("ResourceAllocation", {}), ("RecentPopularity", {"decay_years": 9})])
def test_a_baseline_keeps_its_scores(name, arguments, tmp_path):
    factory = build_tiny_dataset().training
    result = TrainedModel(model_resolver.make(name, arguments, triples_factory=factory), factory)
    save(result, tmp_path)
    assert_saved(tmp_path, result)


def test_a_graph_without_labels_gets_its_ids(tmp_path):
    factory = build_random_factory(0, inverse=True).to_core_triples_factory()
    result = train("TransL", epochs=1, dataset=None, training=factory, testing=factory, evaluator="indexed")
    save(result, tmp_path)
    expected = result.model.predict_hrt(torch.tensor([[10, 3, 2]])).item()
    assert load(tmp_path).score([("10", "3", "2")])["score"].item() == expected


FRESH_PROCESS = """
import json, pickle, sys, pykeen_group.workflows, torch
pickle.load = pickle.loads = pickle.Unpickler = torch.load = None
loaded = pykeen_group.load(sys.argv[1])
rows = loaded.classifier.classify(loaded.triples_factory)
print(json.dumps([loaded.triples_factory.entity_to_id, rows.to_dict("list"), loaded.extras]))
"""


def test_a_fresh_process_gets_labels_and_decisions_without_pickle(tmp_path):
    labels = {label: index for index, label in enumerate(UNUSUAL_LABELS)}
    triples = torch.tensor([[i, i % 2, (3 * i + 1) % 8] for i in range(8)])
    factory = TriplesFactory(triples, labels, {"r_inverse": 0, "nan": 1}, create_inverse_triples=True)
    model = build_random_model("TransL", factory)
    extras = {"names": {"001": "One"}, "calibration": [0.1, 2.0]}
    classifier = TripleClassifier(model).fit(factory, known=[])
    save(TrainedModel(model, factory, extras=extras), tmp_path, classifier=classifier)
    printed = json.loads(run_forked(FRESH_PROCESS, tmp_path).stdout)
    assert printed == [labels, classifier.classify(factory).to_dict("list"), extras]


def test_loading_preserves_the_random_state(tmp_path):
    save(build_trained(), tmp_path)

    def get_states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    build_trained(seed=5)
    before = get_states()
    load(tmp_path)
    assert get_states() == before


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_each_version_still_loads(version):
    expected = pd.read_csv(SAVED / f"version-{version}.csv", dtype={"head": str, "tail": str}, keep_default_na=False)
    rows = load(SAVED / f"version-{version}").classify(expected[["head", "relation", "tail"]])
    pd.testing.assert_frame_equal(rows, expected, atol=1e-5)


def test_a_reranked_model_keeps_its_scores():
    """The reranker's features are computed again on loading, so a change to any of them needs a new version."""
    expected = pd.read_csv(SAVED / "reranked-version-2.csv", dtype={"head": str, "tail": str})
    triples = expected[["head", "relation", "tail"]]
    trained = load(SAVED / "reranked-version-2")
    rows = trained.classify(triples).assign(ranking_score=trained.score(triples)["score"])
    pd.testing.assert_frame_equal(rows, expected, atol=1e-3)


def test_version_1_with_extensions_keeps_its_scores_and_gets_the_current_rules():
    expected = pd.read_csv(SAVED / "version-1-extensions.csv")
    triples = expected[["head", "relation", "tail"]]
    trained = load(SAVED / "version-1-extensions")
    assert trained.score(triples)["score"].tolist() == pytest.approx(expected["score"].tolist(), abs=1e-5)
    assert trained.classify(triples)["score"].tolist() == pytest.approx(expected["contrast_score"].tolist(), abs=1e-3)
    assert not {"p0", "ghost"} & set(trained.predict(head="p0", relation="knows", top=None)["tail"])
    with pytest.raises(ValueError, match="Unknown entity 'ghost'"):
        trained.predict(head="ghost", relation="knows")


def test_a_registered_model_class_can_be_saved(tmp_path, monkeypatch):
    class PluginModel(TransL):
        pass

    factory = build_random_factory(0)
    trained = TrainedModel(build_random_model(PluginModel, factory), factory)
    with pytest.raises(ValueError, match="PluginModel cannot be saved"):
        save(trained, tmp_path)
    monkeypatch.setattr(serialization, "get_savable_models", lambda: {"PluginModel": PluginModel})
    save(trained, tmp_path)
    assert_saved(tmp_path, trained)


EXTRAS = {"completion": {}, "forecast": {"forecast": {}}, "demo": {"forecast": {"simulated": True}}}


@pytest.mark.parametrize("new_type", EXTRAS)
@pytest.mark.parametrize("old_type", EXTRAS)
def test_replacing_a_model_of_another_type_needs_overwrite(old_type, new_type, tmp_path):
    save(replace(build_trained(0), extras=EXTRAS[old_type]), tmp_path)
    before = read_files(tmp_path)
    replacement = replace(build_trained(1), extras=EXTRAS[new_type])
    needs_overwrite = old_type != new_type and (old_type, new_type) != ("demo", "forecast")
    if needs_overwrite:
        with pytest.raises(ValueError, match="--overwrite"):
            save(replacement, tmp_path)
        assert read_files(tmp_path) == before
    save(replacement, tmp_path, overwrite=needs_overwrite)
    assert_saved(tmp_path, replacement)


@pytest.mark.parametrize("names", [[".DS_Store", "._model", "Thumbs.db", "desktop.ini"], [CHECKPOINT, "train.log"]])
def test_system_files_and_files_beside_a_checkpoint_do_not_block_a_directory(names, tmp_path):
    for name in names:
        (tmp_path / name).write_text("kept")
    assert prepare_output_directory(tmp_path) == tmp_path
    save(build_trained(), tmp_path)
    assert all((tmp_path / name).read_text() == "kept" for name in names)


def test_a_part_that_is_missing_from_the_manifest_is_detected(tmp_path):
    save(load(SAVED / "version-1"), tmp_path)
    manifest = json.loads((tmp_path / MANIFEST).read_text())
    del manifest["parts"]["classifier.json"]
    (tmp_path / MANIFEST).write_text(json.dumps(manifest))
    with pytest.raises(ValueError, match=f"{MANIFEST} is damaged"):
        load(tmp_path)


@pytest.mark.parametrize("name", ["notes.json", "results.0123456789abcdef.json"])
def test_a_new_save_replaces_the_model_and_nothing_else(name, tmp_path):
    save(build_trained(0), tmp_path)
    (tmp_path / name).write_text("mine")
    count = len(read_files(tmp_path))
    save(build_trained(1), tmp_path)
    assert_saved(tmp_path, build_trained(1))
    assert (len(read_files(tmp_path)), read_files(tmp_path)[name]) == (count, b"mine")


@pytest.mark.parametrize("write_count", range(6))
def test_a_full_disk_leaves_the_previous_model(write_count, tmp_path, monkeypatch):
    save(build_trained(0), tmp_path)
    before = read_files(tmp_path)
    write_bytes = Path.write_bytes
    remaining_writes = iter(range(write_count, -1, -1))

    def write_until_full(path, data):
        if next(remaining_writes):
            return write_bytes(path, data)
        write_bytes(path, data[:1])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_until_full)
    with pytest.raises(OSError, match="No space"):
        save(build_trained(1), tmp_path)
    assert read_files(tmp_path) == before


KILLED_BEFORE_THE_MANIFEST = """
import os, pathlib, signal, sys, pykeen_group
replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: signal.raise_signal(9) if new.name == "manifest.json" else replace(old, new)
pykeen_group.save(pykeen_group.load(sys.argv[1]), sys.argv[2])
"""


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_kill_leaves_the_previous_model(tmp_path):
    save(build_trained(0), tmp_path)
    count = len(read_files(tmp_path))
    run_forked(KILLED_BEFORE_THE_MANIFEST, SAVED / "version-1", tmp_path, exit_code=-signal.SIGKILL)
    assert len(read_files(tmp_path)) > count
    assert_saved(tmp_path, build_trained(0))
    (tmp_path / MANIFEST).unlink()  # as if the first save had been killed
    save(build_trained(1), tmp_path)
    assert len(read_files(tmp_path)) == count


@pytest.mark.parametrize("name", ["thesis.tex", "model.safetensors", "results.0123456789abcdef.json", MANIFEST])
def test_another_directory_is_never_touched(name, tmp_path):
    (tmp_path / name).write_text('{"version": 1}')
    for target in (tmp_path, tmp_path / name):
        with pytest.raises(ValueError, match="hoose a"):
            save(build_trained(), target, overwrite=True)
    assert read_files(tmp_path) == {name: b'{"version": 1}'}


@pytest.mark.parametrize("name", sorted(file.name for file in SAVED.glob("version-1/[a-z]*")))
def test_a_damaged_or_missing_file_is_named(name, tmp_path):
    file = shutil.copytree(SAVED / "version-1", tmp_path / "copy") / name
    file.write_bytes(file.read_bytes()[:-3] + b"123")
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        load(file.parent)
    file.unlink()
    with pytest.raises(FileNotFoundError, match=f"{name} is missing"):
        load(file.parent)


def test_a_newer_version_is_neither_read_nor_replaced(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"format": "pykeen-group", "version": VERSION + 1}))
    for action in (load, lambda directory: save(build_trained(), directory)):
        with pytest.raises(ValueError, match=f"{MANIFEST} has format version {VERSION + 1}.*Upgrade"):
            action(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda parts: parts["model.json"].update(name="NodePiece"), "Unknown model 'NodePiece'"),
        (lambda parts: parts["model.json"]["arguments"].update(from_the_future=1), "from_the_future"),
        (lambda parts: parts["model.json"]["arguments"].update(embedding_dim=9), "size mismatch"),
        (lambda parts: parts["model.safetensors"].pop("local_connection.connection_logits"), "connection_logits"),
        (lambda parts: parts.pop("graph.json"), "'graph.json' is missing"),
    ],
)
def test_parts_that_make_no_model_are_rejected(change, message, tmp_path):
    parts = read_parts(SAVED / "version-1")
    change(parts)
    write_parts(tmp_path, parts)
    with pytest.raises(ValueError, match=f"do not make a model .*{message}"):
        load(tmp_path)


def test_what_cannot_be_saved_is_rejected(tmp_path):
    trained = build_trained()
    factory = build_random_factory(0)
    with pytest.raises(ValueError, match="TransR cannot be saved"):
        save(TrainedModel(build_random_model("TransR", factory), factory), tmp_path)
    with pytest.raises(ValueError, match="TransL has no triples factory"):
        save(trained.model, tmp_path)
    with pytest.raises(ValueError, match="another model"):
        save(trained, tmp_path, classifier=TripleClassifier(build_trained().model))
    with pytest.raises(ValueError, match="not built on this triples factory"):
        TrainedModel(trained.model, factory)
    assert not read_files(tmp_path)
