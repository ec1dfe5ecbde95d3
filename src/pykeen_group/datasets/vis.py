"""Collaboration between the institutions that publish at IEEE VIS."""

import os
from pathlib import Path

import pandas as pd
from docdata import parse_docdata

from ..errors import InputFileNotFoundError
from ..io import Schema, read_authorships, read_single_table
from ..io.network import Network
from .download import download_file
from .group_dataset import GroupDataset

URL = "https://raw.githubusercontent.com/hongtaoh/32vis/7369347f01be67cf1389f2ebbf19bf9ffbc797e7/data/interim/openalex_author_df.csv"
SHA256 = "66130285b498d3eaa6585da8f5c014f0f307512a9e52e344f9fd3ddc566f97bd"
_FILE_NAME = "openalex_author_df.csv"
_COLUMNS = {
    "paper": "DOI",
    "year": "Year",
    "author": "OpenAlex Author ID",
    "institution": "First Institution ID",
    "author_name": "Author Name",
    "name": "First Institution Name",
    "type": "First Institution Type",
    "country": "First Institution Country Code",
}


def find_vis_file(directory: str | os.PathLike[str]) -> Path:
    """Return the path of ``openalex_author_df.csv``, which may be gzipped, in ``directory`` or its child ``vis``."""
    parent = Path(directory).expanduser()
    for path in (parent / child / f"{_FILE_NAME}{suffix}" for child in ("", "vis") for suffix in ("", ".gz")):
        if path.is_file():
            return path
    raise InputFileNotFoundError(f"{directory} has no {_FILE_NAME}. Give its directory, or omit it to download it.")


def read_vis(path: str | os.PathLike[str] | None = None) -> Network:
    """Read ``openalex_author_df.csv``, from ``path`` or else from its authors' repository."""
    schema = Schema(list(_COLUMNS), headers={name: [header] for name, header in _COLUMNS.items()})
    rows = read_single_table(path or download_file(URL, SHA256, "viscollaboration"), schema).rows
    rows = rows.assign(
        paper=rows["paper"].str.lower(),
        **{column: rows[column].str.removeprefix("https://openalex.org/") for column in ("author", "institution")},
    )
    # An institution is described by its first paper, so that no later row reaches the training graph.
    first = rows.dropna(subset="institution").sort_values(["year", "paper", "author"]).drop_duplicates("institution")
    people = pd.DataFrame({"author": rows["author"], "name": rows["author_name"]}).dropna()
    return read_authorships(rows, groups=first[["institution", "name", "type", "country"]], people=people)


@parse_docdata
class VISCollaboration(GroupDataset):
    """Authorships of IEEE VIS papers, 1990 to 2021, from OpenAlex (CC0) as extracted by Hao et al.

    :param path: A local copy of ``openalex_author_df.csv``, which may be gzipped. By default it is downloaded.

    ---
    name: VIS collaboration
    citation:
        author: Hao
        year: 2022
        link: https://github.com/hongtaoh/32vis
    statistics:
        entities: 7311
        relations: 5
        training: 38747
        testing: 610
        validation: 502
        triples: 39859
    """

    def __init__(
        self,
        *,
        path: str | os.PathLike[str] | None = None,
        train_until: int | None = None,
        valid_until: int | None = None,
        create_inverse_triples: bool = False,
    ) -> None:
        super().__init__(
            read_vis(path),
            train_until=train_until,
            valid_until=valid_until,
            create_inverse_triples=create_inverse_triples,
        )
