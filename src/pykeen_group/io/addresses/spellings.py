"""Merge names that differ in spacing, or in where they were cut from their address."""

from collections import Counter
from collections.abc import Iterator, Sequence

from .mentions import Key, Mention, build_key
from .ranks import Rank
from .segments import Segment
from .sites import load_system_keys
from .tokens import CONNECTORS, DIRECTIONS, GENERIC, MODIFIERS, SUBJECTS, Tokens, remove_connectors

#: The count that a corrected name needs, as a fraction of the count of the most frequent correction. A rarer name
#: was itself cut at the wrong index, as in "Northwestern University Feinberg, School of Medicine".
MIN_CORRECTION_FRACTION = 0.05
_MAX_NAME_TOKENS = 10
# A name that adjoins one of these is part of a longer one: "Western | Michigan University", "Anhui University | of".
_LEFT_EXTENSIONS = MODIFIERS | DIRECTIONS
_RIGHT_EXTENSIONS = CONNECTORS | SUBJECTS | {"university", "hospital", "technology"}


def merge_spellings(mentions: Sequence[Mention]) -> None:
    """Merge "Jiao Tong" with "Jiaotong", and move an uncertain boundary to where it gives a name of the batch."""
    name_counts: Counter[Tokens] = Counter()
    for mention in mentions:
        name_counts[mention.name.tokens] += mention.count
    preferred: dict[str, Key] = {}
    keys = {}
    for tokens in sorted(name_counts, key=lambda tokens: (-name_counts[tokens], tokens)):
        keys[tokens] = preferred.setdefault("".join(remove_connectors(tokens)), build_key(tokens))
    delimited = [mention for mention in mentions if not mention.name.context]
    known_counts: Counter[Key] = Counter()
    for mention in delimited:
        if not GENERIC.issuperset(mention.name.tokens):
            known_counts[keys[mention.name.tokens]] += mention.count
    organizations = {remove_connectors(m.name.tokens) for m in delimited if m.name.rank >= Rank.INSTITUTE}
    cities = {mention.city for mention in mentions}
    for mention in mentions:
        mention.key = keys[mention.name.tokens]
        corrections = [
            preferred.get("".join(remove_connectors(tokens))) or build_key(tokens)
            for tokens in _list_corrections(mention, organizations, cities)
        ]
        if max_count := max((known_counts[key] for key in corrections), default=0):
            mention.key = next(key for key in corrections if known_counts[key] >= MIN_CORRECTION_FRACTION * max_count)


def _list_corrections(mention: Mention, organizations: set[Tokens], cities: set[Tokens]) -> Iterator[Tokens]:
    """Yield the name of ``mention`` with other boundaries, the most likely first."""
    name = mention.name
    if mention.prefix and name.rank > Rank.UNTYPED:
        yield mention.prefix + name.core_tokens  # "Los Alamos, National Laboratory"
    if name.context or name.core_tokens != name.tokens:
        yield name.core_tokens
    for length in range(min(len(name.context), _MAX_NAME_TOKENS), 1, -1):
        for start in range(len(name.context) - length + 1):
            tokens = name.context[start : start + length]
            if remove_connectors(tokens) in organizations and _is_complete(name, start, start + length, cities):
                yield tokens


def _is_complete(name: Segment, start: int, end: int, cities: set[Tokens]) -> bool:
    """Return whether ``name.context[start:end]`` is a whole name, and not part of a longer one."""
    tokens = name.context[start:end]
    rest = name.context[end:]
    if tokens[-1] in CONNECTORS or ("university" in name.tokens and "university" not in tokens):
        return False
    if "hospital" in build_key(name.tokens) - build_key(tokens) and "university" in tokens:
        return False
    if (start and name.context[start - 1] in _LEFT_EXTENSIONS) or (rest and rest[0] in _RIGHT_EXTENSIONS):
        return False
    if rest and build_key(tokens) in load_system_keys():
        # "Perelman" is a donor in "University of Pennsylvania Perelman School", and "Irvine" would be a campus.
        return not (name.region.country or rest[0] in DIRECTIONS or rest[:1] in cities or rest[:2] in cities)
    return True
