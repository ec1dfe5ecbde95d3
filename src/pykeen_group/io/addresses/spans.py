"""Find the boundaries of a name in a segment that lacks delimiters, such as "School of Law University of Leeds UK"."""

from . import vocabulary
from .locations import match_region
from .ranks import is_town
from .tokens import (
    CONNECTORS,
    DIRECTIONS,
    GENERIC,
    MODIFIERS,
    ORGANIZATION_TYPES,
    SUBJECTS,
    TYPES,
    UNIT_TYPES,
    Tokens,
    tokenize_text,
)

_STREET_WORDS = frozenset(tokenize_text(vocabulary.STREET_WORDS))
_FINAL_STREET_WORDS = frozenset(tokenize_text(vocabulary.FINAL_STREET_WORDS))
_FACILITY_TYPES = frozenset({"institute", "center", "laboratory", "college", "hospital"})
_SUBUNIT_TYPES = UNIT_TYPES | _FACILITY_TYPES
_PARENT_TYPES = frozenset({"hospital", "clinic", "academy", "college"})
_ADJECTIVES = MODIFIERS | {"agriculture", "forestry", "pharmacy"}
_QUALIFIERS = MODIFIERS | {"clinical", "clinic"}
_CENTER_SUBJECTS = frozenset({"medicine", "cancer", "science"})
_SUBJECT_SUFFIXES = tuple(vocabulary.SUBJECT_SUFFIXES.split())
_SUBUNIT_MODIFIERS = CONNECTORS | {"medicine", "graduate", "affiliated", "first", "second", "third", "health", "cancer"}


def is_street(tokens: Tokens) -> bool:
    """Return true for "Rue Monge", "3 Main St" and "University Avenue", and false for "Seton Hall University"."""
    if _STREET_WORDS.isdisjoint(tokens) and tokens[-1] not in _FINAL_STREET_WORDS:
        return False
    if (tokens[0] in _STREET_WORDS and tokens[-1].isdigit()) or tokens[0].isdigit():
        return True
    followers = (*tokens[1:], "")
    return all(
        follower in _STREET_WORDS - {"campus"}
        for token, follower in zip(tokens, followers, strict=True)
        if token in TYPES
    )


def is_detachable(prefix: Tokens) -> bool:
    """Return whether the region that follows ``prefix`` can be a location.

    It can after "Tianjin University", and is part of the name after "University of" or "University of Southern".
    """
    if all(token in CONNECTORS or not token.isalpha() for token in prefix):
        return True
    if prefix[-1] in CONNECTORS or prefix[-1] in DIRECTIONS:
        return False
    return prefix[-1] == "company" or TYPES.isdisjoint(prefix) or not GENERIC.issuperset(prefix)


def find_conjunction(words: Tokens, tokens: Tokens) -> int:
    """Return the index of the first "and" that separates two affiliations, or the length of ``tokens``."""
    if "and" not in tokens:
        return len(tokens)
    for index in range(len(tokens) - 1):
        if tokens[index] != "and":
            continue
        left = tokens[:index]
        right = tokens[index + 1 :]
        if not left or left[-1] == "university":
            return index
        # A generic remainder continues the name: "Medical College and Hospital".
        is_affiliation = right[0] in UNIT_TYPES or not (TYPES.isdisjoint(right) or GENERIC.issuperset(right))
        if is_affiliation and (
            left[-1] in ORGANIZATION_TYPES
            or right[0] in ("the", "university")
            or match_region(words[:index], left)[1]
            or ("university" in left and not GENERIC.issuperset((left[-1], right[0])))
        ):
            return index
    return len(tokens)


def find_city_start(tokens: Tokens) -> int:
    """Return the index of the city in "Cornell University Ithaca", or the length of ``tokens``.

    A region must follow ``tokens``: in "Goethe University Frankfurt" alone, the city is part of the name.
    """
    index = len(tokens)
    while index and tokens[index - 1] not in GENERIC:
        index -= 1
    is_after_name = index > 1 and tokens[index - 1] in ("university", "hospital", "clinic")
    return index if is_after_name and not _is_generic_prefix(tokens[: index - 1]) else len(tokens)


def _is_generic_prefix(prefix: Tokens) -> bool:
    """Return whether ``prefix`` ends in a subject or a connector, once its final adjectives are skipped."""
    return next((_is_subject(token) for token in reversed(prefix) if token not in MODIFIERS), True)


def _is_subject(token: str) -> bool:
    return token in GENERIC or token.endswith(_SUBJECT_SUFFIXES)


def find_name_span(tokens: Tokens) -> tuple[int, int]:
    """Return the start and end index of the name in ``tokens``, without an article, a unit or a street."""
    first = int(tokens[0] == "the")
    head = _find_head(tokens)
    if head is None:
        return first, len(tokens)
    start = max(first, _find_start(tokens, head))
    return start, _find_end(tokens, start, head)


def _find_head(tokens: Tokens) -> int | None:
    """Return the index of the type of an institution that can share its segment with a unit."""
    if "university" in tokens:
        return tokens.index("university")
    if tokens[-3:] == ("institute", "of", "technology"):
        return len(tokens) - 3
    if tokens[1:2] == ("of",) and tokens[0] in _SUBUNIT_TYPES:
        heads = (index for index in range(4, len(tokens)) if tokens[index] in _PARENT_TYPES)
        return next((index for index in heads if not _is_generic_prefix(tokens[:index])), None)
    return None


def _find_start(tokens: Tokens, head: int) -> int:
    """Return the index at which the name starts that has its type at index ``head``."""
    boundaries = [index for index in range(head) if tokens[index] in _SUBUNIT_TYPES or tokens[index] == "at"]
    if not boundaries:
        return 0
    boundary = boundaries[-1]
    if tokens[boundary] == "at":
        return boundary + 1 + (tokens[boundary + 1] == "the")
    has_complement = tokens[boundary + 1] == "of"
    if has_complement and tokens[boundary] in ("hospital", "college") and not _is_subject(tokens[boundary + 2]):
        return boundary + 2  # "Affiliated Hospital of Jiangxi Agricultural University"
    is_compound_type = tokens[boundary] in _FACILITY_TYPES and _QUALIFIERS.issuperset(tokens[boundary + 1 : head])
    is_leading = tokens[head + 1 : head + 2] != ("of",) or boundaries[0] == 0 or tokens[boundary] == "hospital"
    if is_compound_type and is_leading and "of" not in tokens[:head]:
        return 0  # "Hospital General Universitario", "Government College University"
    if is_compound_type and tokens[boundary] == "hospital":
        if tokens[boundary - 1] == "center":
            return boundary - 1  # "Service de Pédiatrie Centre Hospitalier Universitaire de Nantes"
        if tokens[head + 1 : head + 2] != ("of",):
            return boundary  # "Servicio de Pediatría Hospital Universitario La Paz"
    # The name extends left over adjectives, proper nouns and "National". The first word after "of" is the subject.
    limit = min(boundary + (3 if has_complement else 1), head)
    start = head
    while start > limit and tokens[start - 1] in _ADJECTIVES:
        start -= 1
    while start > limit and not _is_subject(tokens[start - 1]):
        start -= 1
    if start > limit and tokens[start - 1] == "national":
        start -= 1
    if start == limit == boundary + 3 and not _is_subject(tokens[start - 1]) and GENERIC.issuperset(tokens[start:]):
        start -= 1  # "Graduate School of Wuhan University" has no subject.
    return start


def _find_end(tokens: Tokens, start: int, head: int) -> int:
    """Return the index of the first unit or street after the name, with its adjectives."""
    for index in range(head + 1, len(tokens)):
        token = tokens[index]
        # A single short number is part of a name, as in "Université Lyon 1", unlike "7-3-1 Hongo".
        is_number = token[0].isdigit() and "".join(tokens[index + 1 : index + 2]).isdigit()
        is_location = (
            token in _STREET_WORDS or is_number or (len(token) > 2 and not token.isalpha() and "&" not in token)
        )
        is_hospital = token == "hospital" or (token == "center" and tokens[index - 1] in _CENTER_SUBJECTS)
        is_unit = token in _SUBUNIT_TYPES and not is_hospital and not is_town(tokens[index : index + 2])
        if (is_location or is_unit) and not GENERIC.issuperset(tokens[start:index]):
            while index > head + 1 and (
                tokens[index - 1] in _SUBUNIT_MODIFIERS or _is_unit_subject(tokens, head, index)
            ):
                index -= 1
            return index
    return len(tokens)


def _is_unit_subject(tokens: Tokens, head: int, end: int) -> bool:
    """Return whether the subject before ``end`` belongs to a unit: "Emory University Science Center"."""
    is_in_name = tokens[head + 1] == "of" and GENERIC.issuperset(tokens[head + 2 : end])
    return tokens[end - 1] in SUBJECTS and not is_in_name
