"""The named benchmarks: their downloads, from local mocks, and their published files."""

import gzip
import hashlib
import inspect
import io
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pykeen.datasets.base
import pystow.utils
import pytest
from docdata import get_docdata

from pykeen_group import FB13, WN11
from pykeen_group.datasets.benchmarks import load_benchmark
from pykeen_group.datasets.classification import URL

FILES = {
    "train.txt": "001\tr\t002\n002\tr\t003\n",
    "valid.txt": "001\tr\t003\n",
    "test.txt": "003\tr\t001\nunseen\tr\t001\n",
}


def test_a_download_is_verified_and_cached(monkeypatch, tmp_path):
    served = {f"{URL}/FB13/{name}": text for name, text in FILES.items()}
    monkeypatch.setenv("PYSTOW_HOME", str(tmp_path))
    download_module = inspect.getmodule(pystow.utils.download)
    monkeypatch.setattr(download_module, "urlretrieve", lambda url, path, **_: Path(path).write_text(served[url]))
    with pytest.raises(ValueError, match=r"FB13/train\.txt did not have the expected SHA-256"):
        FB13()
    checksums = {name: hashlib.sha256(text.encode()).hexdigest() for name, text in FILES.items()}
    monkeypatch.setattr(FB13, "hashes", checksums)
    assert FB13().testing.num_triples == 2
    served.clear()
    assert FB13().testing.num_triples == 2


def test_the_wn18rr_download_keeps_every_test_row(monkeypatch, tmp_path, caplog):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in FILES.items():
            member = tarfile.TarInfo(name)
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    responses = [SimpleNamespace(content=buffer.getvalue(), raise_for_status=lambda: None)]
    monkeypatch.setattr(pykeen.datasets.base.requests, "get", lambda **_: responses.pop())
    monkeypatch.setattr(pykeen.datasets.base, "PYKEEN_DATASETS", tmp_path)
    for _ in range(2):  # a second request would find no response
        dataset = load_benchmark("WN18RR")
        assert dataset.testing.triples.tolist() == [["003", "r", "001"], ["unseen", "r", "001"]]
    assert "not comparable" in caplog.text


@pytest.mark.parametrize(("benchmark", "test_row_count"), [(WN11, 21_088), (FB13, 47_466)])
def test_the_published_files_match_their_checksums_and_sizes(benchmark, test_row_count, data_directory):
    directory = data_directory / benchmark.directory_name.lower()
    for name, sha256 in benchmark.hashes.items():
        assert hashlib.sha256(gzip.decompress((directory / f"{name}.gz").read_bytes())).hexdigest() == sha256
    dataset = benchmark(path=directory)
    sizes = {split: factory.num_triples for split, factory in dataset.factory_dict.items()}
    counts = {"entities": dataset.num_entities, "relations": dataset.num_relations, "triples": sum(sizes.values())}
    assert get_docdata(benchmark)["statistics"] == sizes | counts
    assert dataset.testing.num_triples + dataset.testing_negatives.num_triples == test_row_count
