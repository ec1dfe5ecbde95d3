"""Clean a table of paper, year, institution and, optionally, author."""

from dataclasses import replace

import pandas as pd

from .cells import quote_cell
from .lists import split_cells, validate_single_labels
from .log import ReadLog
from .normalization import mask_missing_values, normalize_labels, validate_label_lengths
from .table import Table
from .years import parse_year_column

REQUIRED_COLUMNS = ["paper", "year", "institution"]
OPTIONAL_COLUMNS = ["author", "venue", "title"]

_ROUNDED_NUMBER = r"\d[.,]\d+E\+\d\d"


def clean_authorship_table(table: Table, log: ReadLog, *, list_separator: str | None, keep_na: bool) -> Table:
    """Return the usable rows, with the required and optional columns and the ``author_count`` of their paper."""
    institution_columns = [column for column in table.rows if column.startswith("institution")]
    has_authors = "author" in table.rows
    absent = pd.Series(index=table.rows.index, dtype="str")
    table = table.assign_columns(**{column: absent for column in OPTIONAL_COLUMNS if column not in table.rows})
    if list_separator is None:
        for column in (*institution_columns, "author"):
            validate_single_labels(table, column)
    validate_label_lengths(table.rows["paper"])
    _validate_unrounded(table, ["paper", "author", *institution_columns])
    if not keep_na:
        table = table.assign_columns(
            **{name: mask_missing_values(table.rows[name]) for name in ("paper", "venue", "title")}
        )
    table = parse_year_column(table.drop_incomplete(["paper"], log), "year", log)

    rows = table.rows.reset_index(names="number")
    authors = _collect_labels(rows[["author"]], list_separator, keep_na).rename("author")
    institutions = _collect_labels(rows[institution_columns], list_separator, keep_na).rename("institution")
    # Each institution that occurs without an author stands for one more. If a paper names nobody, its count is unknown.
    anonymous = institutions[~institutions.index.isin(authors.index)]
    author_counts = _count_per_paper(rows["paper"], authors) + _count_per_paper(rows["paper"], anonymous).fillna(0)
    rows = rows[["number", "paper", "year", "venue", "title"]].assign(author_count=author_counts)

    # Of several authors and several institutions in one row, it is unknown who belongs to which.
    is_ambiguous = authors.index.duplicated(keep=False) & authors.index.isin(
        institutions.index[institutions.index.duplicated()]
    )
    rows = rows.join(institutions).join(authors[~is_ambiguous]).set_index("number")
    rows = rows.assign(venue=normalize_labels(rows["venue"]))
    table = replace(table, rows=rows).drop_incomplete(["institution"], log)
    if has_authors:
        log.notes["rows without an author"] += int(table.rows["author"].isna().sum())
    return table


def _validate_unrounded(table: Table, columns: list[str]) -> None:
    """Reject a long id that a spreadsheet has rounded, and so made equal to others."""
    for column in columns:
        cells = table.rows[column]
        for number, cell in cells[cells.str.fullmatch(_ROUNDED_NUMBER, na=False)].head(1).items():
            raise table.build_error(
                number, f"the {column} {quote_cell(cell)} is a rounded number. Export again, with this column as text."
            )


def _collect_labels(cells: pd.DataFrame, list_separator: str | None, keep_na: bool) -> pd.Series:
    """Return the distinct labels in each row of ``cells``, at the index of the row."""
    labels = pd.concat(
        [split_cells(column, list_separator) if list_separator else column for _, column in cells.items()]
    )
    if not keep_na:
        labels = mask_missing_values(labels)
    labels = normalize_labels(labels.rename(cells.columns[0])).dropna()
    return labels if labels.index.is_unique else labels[~labels.reset_index().duplicated().to_numpy()]


def _count_per_paper(papers: pd.Series, labels: pd.Series) -> pd.Series:
    """Return for each row the number of distinct ``labels`` of its paper, or a missing value if there are none."""
    pairs = pd.DataFrame({"paper": papers.take(labels.index).array, "label": labels.array}).drop_duplicates()
    return papers.map(pairs["paper"].value_counts()).astype("Int64")


def validate_paper_years(tables: list[Table]) -> None:
    """Reject a paper with two years: it is either two papers under one label, or on both sides of a split."""
    dated = pd.concat([table.rows[["paper", "year"]] for table in tables], keys=range(len(tables))).drop_duplicates()
    for (index, number), paper, year in dated[dated["paper"].duplicated()].head(1).itertuples():
        (first_index, first_number), _, first_year = next(dated[dated["paper"] == paper].itertuples())
        first = tables[first_index]
        location = f"{first.unit} {first_number}" if first_index == index else first.format_location(first_number)
        raise tables[index].build_error(
            number,
            f"the paper {quote_cell(paper)} is dated {year} here, but {first_year} in {location}. Give each paper one "
            "year, and different papers different labels.",
        )
