"""The one in-memory form of a user's data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True, eq=False)
class Network:
    """Clean tables about people, their groups and their links, as the readers return them.

    A network has either ``authorships`` or ``links``. Labels are text, and only those columns that
    are called optional below have missing values.
    """

    #: ``paper``, ``year`` (integer), ``institution``, and the optional ``author`` and ``venue``. A row without an
    #: author says only that the institution took part in the paper.
    authorships: pd.DataFrame | None = None
    #: ``paper``, and the optional ``title`` and ``author_count``: the true count, before any row was dropped.
    papers: pd.DataFrame | None = None
    #: ``citing`` and ``cited`` papers.
    citations: pd.DataFrame | None = None
    #: ``paper`` and ``topic``. Like a venue, a topic is labelled by its name if the input has one.
    topics: pd.DataFrame | None = None

    #: ``source`` and ``target``, with a ``year`` (integer) column if the links are dated. Both ends are individuals,
    #: or groups if ``members`` is ``None``.
    links: pd.DataFrame | None = None
    #: ``member`` and ``group``, where every member is an individual.
    members: pd.DataFrame | None = None
    #: ``member`` and ``group``, where every member is itself a group.
    nesting: pd.DataFrame | None = None
    #: Whether ``links`` run from source to target only.
    directed: bool = False

    #: ``group``, ``attribute`` and ``value``: one row for each fact, such as an institution's country.
    attributes: pd.DataFrame | None = None
    #: The same columns, for everything known about the groups, features or not. For filters, never for training.
    group_metadata: pd.DataFrame | None = None
    #: Display names, by the label of a group.
    group_names: Mapping[str, str] = field(default_factory=dict)
    #: Display names, by the label of an individual.
    member_names: Mapping[str, str] = field(default_factory=dict)

    #: The number of input files, by their format.
    formats: Mapping[str, int] = field(default_factory=dict)
    #: The number of input rows, records or files that were unusable, by the reason.
    skipped: Mapping[str, int] = field(default_factory=dict)
    #: The locations of the first of those, by the reason.
    skipped_examples: Mapping[str, Sequence[str]] = field(default_factory=dict)
    #: Counts of what was handled without a loss, such as ``duplicate records``.
    notes: Mapping[str, int] = field(default_factory=dict)

    def count_group_rows(self) -> pd.Series:
        """Return each group's number of papers, members or links, whichever the network has, largest first."""
        if self.authorships is not None:
            groups = self.authorships.drop_duplicates(["paper", "institution"])["institution"]
        elif self.members is not None:
            groups = self.members["group"]
        else:
            assert self.links is not None
            groups = pd.concat([self.links["source"], self.links["target"]])
        return groups.value_counts().sort_index().sort_values(ascending=False, kind="stable")

    def count_rows_by_year(self) -> pd.Series:
        """Return the number of papers or links in each year that has any, in ascending order; empty without dates."""
        if self.authorships is not None:
            return self.authorships.groupby("year")["paper"].nunique()
        if self.links is not None and "year" in self.links:
            return self.links.groupby("year").size()
        return pd.Series(dtype="int64")

    def describe(self) -> str:
        """Say in one line what was read, and what was skipped."""
        years = self.count_rows_by_year()
        period = "-".join(dict.fromkeys(map(str, years.index[[0, -1]]))) if len(years) else "undated"
        group_count = len(self.count_group_rows())
        if self.authorships is not None:
            sizes = f"{format_count(years.sum(), 'paper')} ({period}), {format_count(group_count, 'institution')}"
            sizes += f", {format_count(count, 'author')}" if (count := self.authorships["author"].nunique()) else ""
        else:
            assert self.links is not None
            sizes = f"{format_count(len(self.links), 'link')} ({period}), {format_count(group_count, 'group')}"
            sizes += "" if self.members is None else f", {format_count(self.members['member'].nunique(), 'member')}"
        formats = " and ".join(
            name if count == 1 else f"{count:,} files of {name}" for name, count in self.formats.items()
        )
        sentences = [f"Read {sizes} from {formats}." if formats else f"Read {sizes}."]
        sentences += [f"{note.capitalize()}: {count:,}." for note, count in self.notes.items()]
        return " ".join([*sentences, self.describe_skipped()] if self.skipped else sentences)

    def describe_skipped(self) -> str:
        """Say in one line how many rows were unusable, and why."""
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in self.skipped.items())
        return f"Left out {format_count(sum(self.skipped.values()), 'unusable row')} ({reasons or 'none'})."


def format_count(count: int, noun: str, plural: str | None = None) -> str:
    """Return text such as ``1 paper`` or ``1,200 papers``."""
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"
