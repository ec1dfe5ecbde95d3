"""Add display names and attributes to a network."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..errors import InputError
from ..labels import build_unknown_label_error
from .cells import find_most_frequent, is_in, quote_cell
from .header import Schema, fold_header
from .log import ReadLog
from .network import Network
from .normalization import mask_missing_values, normalize_labels
from .sources import read_single_table
from .table import Source, Table, combine_rows

_NUMBER = r"[-+]?[$€£]?(\d[\d,.' \xa0]*|\.\d+)([eE][-+]?\d+)?\s?%?"


def add_groups(
    network: Network, source: Source, schema: Schema, labels: pd.Series, features: Sequence[str], log: ReadLog
) -> Network:
    """Add the names and attributes in a table of groups.

    :param schema: The key column, which refers to ``labels``, and the optional ``name``.
    :param features: The columns that are features even if they are numeric.
    """
    key = schema.required[0]
    rows = _read_details(source, replace(schema, keep_others=True), labels, "groups: ", log).rows
    columns = {fold_header(header): header for header in rows.columns.difference([key, "name"])}
    requested = set(map(fold_header, features))
    for feature in requested.difference(columns):
        raise build_unknown_label_error("column of groups", feature, columns)
    all_groups = pd.concat([labels, rows[key]]).drop_duplicates()
    attributes = {column: build_attribute_rows(rows[key], column, rows[header]) for column, header in columns.items()}
    selected = [
        attribute
        for column, attribute in attributes.items()
        if column in requested or _is_feature(attribute, all_groups)
    ]
    group_names = find_most_frequent(rows[key], rows["name"]).to_dict() if "name" in rows else {}
    return replace(
        network,
        attributes=override_attributes(network.attributes, combine_rows(selected)),
        group_metadata=override_attributes(network.group_metadata, combine_rows(attributes.values())),
        group_names={**network.group_names, **group_names},
    )


def validate_features(features: Sequence[str], groups: Source | None) -> None:
    """Reject ``features`` that are no list of columns of a table of ``groups``."""
    if isinstance(features, str) or (features and groups is None):
        raise InputError("--feature (a list, in Python) names columns of --groups, so it needs that table.")


def add_people(network: Network, source: Source, schema: Schema, labels: pd.Series, log: ReadLog) -> Network:
    """Add the names in a table of individuals.

    :param schema: The key column, which refers to ``labels``, and ``name``.
    """
    rows = _read_details(source, schema, labels, "people: ", log).rows
    member_names = find_most_frequent(rows[schema.required[0]], rows["name"]).to_dict()
    return replace(network, member_names={**network.member_names, **member_names})


def build_attribute_rows(groups: pd.Series, attribute: str, values: pd.Series) -> pd.DataFrame:
    """Return one attribute in the form of :attr:`Network.attributes`."""
    return pd.DataFrame({"group": groups, "attribute": attribute, "value": values}).dropna().drop_duplicates()


def override_attributes(old: pd.DataFrame | None, new: pd.DataFrame | None) -> pd.DataFrame | None:
    """Return the rows of ``new``, and those of ``old`` for whose group and attribute ``new`` has none."""
    if old is not None and new is not None:
        keys = ["group", "attribute"]
        old = old[~old.set_index(keys).index.isin(new.set_index(keys).index)]
    return combine_rows([old, new])


def _read_details(source: Source, schema: Schema, labels: pd.Series, prefix: str, log: ReadLog) -> Table:
    key = schema.required[0]
    table = read_single_table(source, schema)
    table = table.assign_columns(
        **{name: normalize_labels(table.rows[name]) for name in (key, "name") if name in table.rows}
    )
    table = table.drop_incomplete([key], log, prefix=prefix)
    keys = table.rows[key]
    if len(keys) and not is_in(keys, labels).any():
        example = f"labels such as {quote_cell(labels.dropna().iloc[0])}" if labels.count() else f"no {key}"
        raise InputError(
            f"{table.name}: no {key} here, such as {quote_cell(keys.iloc[0])}, occurs in the network, which has "
            f"{example}. Use the same labels in both."
        )
    return table


def _is_feature(attribute: pd.DataFrame, all_groups: pd.Series) -> bool:
    """Return whether an attribute names other groups, or is a category that groups share.

    A number such as ``works_count`` is measured at the time of the export, so it would leak the future into training.
    An identifier says nothing about a pair of groups.
    """
    values = attribute["value"]
    is_reference = is_in(values, all_groups) & (values != attribute["group"])
    known = mask_missing_values(values).dropna()
    if 2 * known.str.fullmatch(_NUMBER).sum() > len(known):
        return False
    return bool(values.duplicated().any() or is_reference.any())
