"""Rank a name by how likely it is to denote the institution of its address."""

from enum import IntEnum

from .tokens import GENERIC, ORGANIZATION_TYPES, SUBJECTS, TYPES, UNIT_TYPES, Tokens, remove_connectors, tokenize_text

_RESEARCH_TYPES = frozenset({"institute", "center", "laboratory", "clinic", "ecole", "college"})
_INDEPENDENT_TYPES = ORGANIZATION_TYPES - _RESEARCH_TYPES
_TOWN_SUFFIXES = frozenset((token,) for token in tokenize_text("park station town heights"))


class Rank(IntEnum):
    """The class of a segment. The segment with the highest rank names the institution."""

    LOCATION = 0  #: A country, state, street or postal code.
    UNIT = 1  #: "Department of Physics"
    UNTYPED = 2  #: A city, or a name without a type: "Siemens".
    GENERIC_INSTITUTE = 3  #: "Institute of Physics"
    INSTITUTE = 4  #: "Niels Bohr Institute"
    ORGANIZATION = 5  #: A hospital, company, agency, academy, national laboratory or college.
    UNIVERSITY = 6


def is_town(tokens: Tokens) -> bool:
    """Return whether ``tokens`` name a campus town, such as "College Park" or "State College"."""
    is_compound = tokens[0] in ("university", "college") and tokens[1:] in _TOWN_SUFFIXES
    return is_compound or tokens == ("state", "college")


def rank_name(tokens: Tokens) -> Rank:
    """Return the rank of the name that consists of ``tokens``."""
    types = [token for token in tokens if token in TYPES]
    if not types:
        return Rank.UNIT if GENERIC.issuperset(tokens) and not SUBJECTS.isdisjoint(tokens) else Rank.UNTYPED
    if is_town(tokens):
        return Rank.UNTYPED
    if tokens[0] == "company" and len(tokens) <= 2:
        return Rank.LOCATION  # A legal form on its own, or an Irish county: "Co. Dublin".
    if "university" in types:
        is_part = len(tokens) == 1 or not {"hospital", "center", "clinic", "institute"}.isdisjoint(types)
        return Rank.ORGANIZATION if is_part else Rank.UNIVERSITY
    if "polytechnic" in types or "hochschule" in types:
        return Rank.UNIVERSITY
    head = types[0]
    index = tokens.index(head)
    has_proper_prefix = not GENERIC.issuperset(tokens[:index])
    is_national = "national" in tokens and "key" not in tokens
    subjects = remove_connectors(tokens[index + 1 :])
    is_technical = head == "institute" and (
        subjects[:1] == ("technology",) or subjects[:2] == ("science", "technology")
    )
    if is_technical and (has_proper_prefix or is_national):
        return Rank.UNIVERSITY
    if head in UNIT_TYPES and index == 0:
        return Rank.UNIT
    if "key" in tokens:
        return Rank.UNIT  # "State Key Laboratory", "Key Laboratory of the Ministry of Education"
    if is_national or not _INDEPENDENT_TYPES.isdisjoint(types):
        return Rank.ORGANIZATION
    if head in UNIT_TYPES:
        return Rank.INSTITUTE if head == "school" and has_proper_prefix else Rank.UNIT
    if head in ("college", "ecole"):
        return Rank.ORGANIZATION if has_proper_prefix else Rank.GENERIC_INSTITUTE
    if not has_proper_prefix:
        return Rank.UNIT if head == "laboratory" or tokens == ("research", "center") else Rank.GENERIC_INSTITUTE
    is_medical = head == "clinic" or (head == "center" and tokens[index - 1] in ("medicine", "cancer"))
    return Rank.ORGANIZATION if is_medical else Rank.INSTITUTE
