"""Time and peak memory of reading simulated authorships in each format.

python -m benchmarks.reading [--authorships 1000000] [--formats scopus.csv,pubmed.txt]
"""

import argparse
import csv
import json
import random
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from pykeen_group.io import read_authorships

AUTHORS_PER_PAPER = 5
AUTHORSHIPS_PER_AUTHOR = 4
AUTHORSHIPS_PER_INSTITUTION = 200
DEPARTMENTS = ["Physics", "Biology", "History", "Economics", "Surgery", "Chemistry", "Law", "Computing"]
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
TABLE_HEADER = ["paper", "year", "author", "institution"]


class Author(NamedTuple):
    id: int
    name: str
    institution_id: int
    institution: str
    address: str


class Paper(NamedTuple):
    id: int
    year: int
    authors: list[Author]


def simulate_papers(authorship_count):
    generator = random.Random(0)
    institution_count = authorship_count // AUTHORSHIPS_PER_INSTITUTION + 1
    cities = ["".join(generator.choices(SYLLABLES, k=4)).title() for _ in range(institution_count)]
    authors = []
    for index in range(authorship_count // AUTHORSHIPS_PER_AUTHOR):
        institution_id = generator.randrange(institution_count)
        city = cities[institution_id]
        address = f"Department of {generator.choice(DEPARTMENTS)}, University of {city}, {city}, Norway"
        authors.append(Author(index + 1, f"Name{index}, A", institution_id, f"University of {city}", address))
    paper_count = authorship_count // AUTHORS_PER_PAPER
    return [
        Paper(index, 2000 + index % 20, generator.sample(authors, AUTHORS_PER_PAPER)) for index in range(paper_count)
    ]


def format_table_rows(paper):
    return [[f"p{paper.id}", paper.year, author.name, author.institution] for author in paper.authors]


def format_scopus(paper):
    return {
        "Author(s) ID": "; ".join(str(author.id) for author in paper.authors),
        "Title": f"Paper {paper.id}",
        "Year": paper.year,
        "Affiliations": "; ".join(author.address for author in paper.authors),
        "Authors with affiliations": "; ".join(f"{author.name}., {author.address}" for author in paper.authors),
        "EID": f"2-s2.0-{paper.id}",
    }


def format_wos(paper):
    return {
        "PT": "J",
        "AF": "; ".join(author.name for author in paper.authors),
        "TI": f"Paper {paper.id}",
        "C1": "; ".join(f"[{author.name}] {author.address}" for author in paper.authors),
        "PY": paper.year,
        "UT": f"WOS:{paper.id}",
    }


def format_wos_text(paper):
    return "".join(f"{tag} {value}\n".replace("; ", "\n   ") for tag, value in format_wos(paper).items()) + "ER\n\n"


def format_dimensions(paper):
    return {
        "Publication ID": f"pub.{paper.id}",
        "PubYear": paper.year,
        "Authors (Raw Affiliation)": "; ".join(f"{author.name} ({author.address})" for author in paper.authors),
        "Authors Affiliations": "; ".join(f"{author.name} ({author.institution})" for author in paper.authors),
    }


def format_pubmed(paper):
    authors = "".join(
        f"FAU - {author.name}\nAU  - {author.name}\nAD  - {author.address}.\n" for author in paper.authors
    )
    return f"PMID- {paper.id}\nDP  - {paper.year} Mar\nTI  - Paper {paper.id}.\n{authors}\n"


def format_openalex(paper):
    authorships = [
        {
            "author": {"id": f"https://openalex.org/A{author.id}", "display_name": author.name},
            "institutions": [
                {
                    "id": f"https://openalex.org/I{author.institution_id}",
                    "display_name": author.institution,
                    "country_code": "NO",
                }
            ],
        }
        for author in paper.authors
    ]
    return {"id": f"https://openalex.org/W{paper.id}", "publication_year": paper.year, "authorships": authorships}


def format_openalex_website(paper):
    return {
        "id": f"https://openalex.org/W{paper.id}",
        "publication_year": paper.year,
        "authorships.author.id": "|".join(f"https://openalex.org/A{author.id}" for author in paper.authors),
        "authorships.institutions.id": "|".join(
            f"https://openalex.org/I{author.institution_id}" for author in paper.authors
        ),
        "authorships.institutions.display_name": "|".join(author.institution for author in paper.authors),
    }


def format_aminer(paper):
    authors = [{"_id": str(author.id), "name": author.name, "org": author.address} for author in paper.authors]
    return json.dumps({"_id": str(paper.id), "authors": authors})[:-1] + f', "year": NumberInt({paper.year})}}\n'


def list_table_rows(papers):
    return [TABLE_HEADER, *(row for paper in papers for row in format_table_rows(paper))]


def list_export_rows(format_paper, papers):
    return [list(format_paper(papers[0])), *(list(format_paper(paper).values()) for paper in papers)]


def write_rows(list_rows, path, papers):
    rows = list_rows(papers)
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
        workbook.save(path)
    elif path.suffix == ".parquet":
        pq.write_table(pa.table(list(zip(*rows[1:], strict=True)), names=rows[0]), path)
    else:
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)


def write_text(format_paper, path, papers):
    with path.open("w") as file:
        file.writelines(map(format_paper, papers))


def write_openalex_parts(path, papers):
    path.mkdir()
    for index, batch in enumerate(batched(papers, 50_000, strict=False)):
        pq.write_table(pa.Table.from_pylist(list(map(format_openalex, batch))), path / f"part_{index}.parquet")


WRITERS = {
    "table.csv": partial(write_rows, list_table_rows),
    "table.parquet": partial(write_rows, list_table_rows),
    "table.xlsx": partial(write_rows, list_table_rows),
    "scopus.csv": partial(write_rows, partial(list_export_rows, format_scopus)),
    "wos.txt": partial(write_text, format_wos_text),
    "wos.tsv": partial(write_rows, partial(list_export_rows, format_wos)),
    "wos.xlsx": partial(write_rows, partial(list_export_rows, format_wos)),
    "dimensions.csv": partial(write_rows, partial(list_export_rows, format_dimensions)),
    "pubmed.txt": partial(write_text, format_pubmed),
    "openalex.jsonl": partial(write_text, lambda paper: json.dumps(format_openalex(paper)) + "\n"),
    "openalex.csv": partial(write_rows, partial(list_export_rows, format_openalex_website)),
    "openalex-parquet": write_openalex_parts,
    "aminer.json": partial(write_text, format_aminer),
}


def write_input(path, authorship_count):
    WRITERS[path.name](path, simulate_papers(authorship_count))


def measure_reading(path):
    """Return the row count, the wall and CPU seconds, and the peak memory of the process in MB (on Linux)."""
    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    row_count = len(read_authorships(path).authorships)
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return row_count, time.perf_counter() - wall_start, time.process_time() - cpu_start, peak_megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--authorships", type=int, default=1_000_000)
    parser.add_argument("--formats", default=",".join(WRITERS))
    arguments = parser.parse_args()
    print("| Input | Rows | Wall time (s) | CPU time (s) | Peak memory (MB) |\n|---|---|---|---|---|")
    # A process for each task keeps the peak memory of one out of the next.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in arguments.formats.split(","):
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, name)
                pool.submit(write_input, path, arguments.authorships).result()
                row_count, wall_time, cpu_time, memory = pool.submit(measure_reading, path).result()
            print(f"| {name} | {row_count:,} | {wall_time:.1f} | {cpu_time:.1f} | {memory:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
