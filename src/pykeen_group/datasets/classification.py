"""The benchmarks of triple classification, by Socher et al. 2013."""

import os
from typing import ClassVar

from docdata import parse_docdata

from .download import download_file
from .triple_tables import TripleTables, read_labelled_triples, read_split_directory
from .triples import PublishedDataset

URL = "https://raw.githubusercontent.com/KGCompletion/TransL/4480b5a70840263edd7ead16563d10ef247e4396"


class _ClassificationBenchmark(PublishedDataset):
    """Three published files, of which the last two mark each triple as positive or negative."""

    #: The dataset's directory under :data:`URL`.
    directory_name: ClassVar[str]
    #: The SHA-256 of each file, in the order of :class:`TripleTables`.
    hashes: ClassVar[dict[str, str]]

    def __init__(self, *, path: str | os.PathLike[str] | None = None, create_inverse_triples: bool = False) -> None:
        tables = self.download_tables() if path is None else read_split_directory(path)
        super().__init__(tables, create_inverse_triples=create_inverse_triples)

    @classmethod
    def download_tables(cls) -> TripleTables:
        """Download the files that are not cached, and read them."""
        files = (
            download_file(f"{URL}/{cls.directory_name}/{name}", sha256, cls.directory_name.lower())
            for name, sha256 in cls.hashes.items()
        )
        return TripleTables(*map(read_labelled_triples, files))


@parse_docdata
class WN11(_ClassificationBenchmark):
    """Eleven relations of WordNet, with a negative for each positive validation and test triple.

    :param path: A directory of ``train.txt``, ``valid.txt`` and ``test.txt``, which may be gzipped. By default they
        are downloaded.

    ---
    name: WN11
    citation:
        author: Socher
        year: 2013
        link: https://dblp.org/search?q=Reasoning+With+Neural+Tensor+Networks+for+Knowledge+Base+Completion
    statistics:
        entities: 38588
        relations: 11
        training: 110361
        testing: 10544
        validation: 2609
        triples: 123514
    """

    directory_name = "WN11"
    hashes: ClassVar[dict[str, str]] = {
        "train.txt": "1a49d78c8bbd2285514f7aaa4d5c9390c1fbb4fdd7151013d8285b01420b4651",
        "valid.txt": "c98b66ad43717096069551df27b4261f5ddf336d6c742848b52d5f17c3bfaaa0",
        "test.txt": "ebcf1c6f84d5f27c85e173f399ae7c4755fd582a0d95c7173369f6ca539c9f0f",
    }


@parse_docdata
class FB13(_ClassificationBenchmark):
    """Thirteen relations of people in Freebase, of which seven have positive and negative validation and test triples.

    :param path: As for :class:`WN11`.

    ---
    name: FB13
    citation:
        author: Socher
        year: 2013
        link: https://dblp.org/search?q=Reasoning+With+Neural+Tensor+Networks+for+Knowledge+Base+Completion
    statistics:
        entities: 75043
        relations: 13
        training: 316232
        testing: 23733
        validation: 5908
        triples: 345873
    """

    directory_name = "FB13"
    hashes: ClassVar[dict[str, str]] = {
        "train.txt": "a5fbd015907724cea39d1eb8379cdd5b4859515196beda261e302401428035fb",
        "valid.txt": "431d05a8dd27cf5adbfc9ae5f7f3f40037bcdc9632bfc87eccdb4895e2633c6c",
        "test.txt": "a85b2e843f64b2020987bf3e99aac0a875ac5d05e900f5a63a37305b7c34741b",
    }
