"""The record that the merging steps update, and the counting functions that they share."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from .locations import load_subdivision_names
from .parsing import Address
from .segments import Segment
from .tokens import CACHE_SIZE, CONNECTORS, GENERIC, Tokens

type Key = frozenset[str]
type Identity = tuple[Key, str, bool | None]

_CORPORATE_TOKENS = frozenset({"company", "research", "laboratory", "group"})


@dataclass(slots=True)
class Mention:
    """``count`` addresses with one name and location. Those with equal :attr:`identity` denote one institution."""

    name: Segment
    count: int
    key: Key
    country: str
    state: str
    localities: tuple[Segment, ...]
    city: Tokens
    acronym: str
    prefix: Tokens
    #: The city or campus that was added to ``key``, as written.
    site: str = ""
    #: :attr:`is_head_initial` where the two word orders denote different institutions.
    word_order: bool | None = None

    @classmethod
    def from_address(cls, address: Address, count: int) -> Mention:
        """Create the mention of ``count`` occurrences of ``address``, which must have a name."""
        assert address.name is not None
        return cls(
            name=address.name,
            count=count,
            key=build_key(address.name.tokens),
            country=address.region.country,
            state=address.region.state if address.region.country == "US" else "",
            localities=address.localities,
            city=_select_city(address.localities),
            prefix=address.prefix,
            acronym=address.acronym,
        )

    @property
    def identity(self) -> Identity:
        """The key, country and word order."""
        return self.key, self.country, self.word_order

    @property
    def is_head_initial(self) -> bool:
        """Whether the name has the form "University of X", as opposed to "X University"."""
        return self.name.tokens[0] == "university"


def _select_city(localities: Sequence[Segment]) -> Tokens:
    """Return the city among ``localities``: after the street, before the province, and next to the postal code."""
    if len(localities) < 2:
        return localities[0].locality if localities else ()
    localities = [segment for segment in localities if not _has_house_number(segment)] or localities
    # Many cities are also subdivisions.
    subdivisions = load_subdivision_names()
    localities = [segment for segment in localities if segment.locality not in subdivisions] or localities[:1]
    return max(reversed(localities), key=lambda segment: not all(map(str.isalpha, segment.tokens))).locality


def _has_house_number(segment: Segment) -> bool:
    return len(segment.tokens[-1]) <= 3 and segment.tokens[-1].isdigit() and "cedex" not in segment.tokens


@lru_cache(CACHE_SIZE)
def build_key(tokens: Tokens) -> Key:
    """Return the set of ``tokens`` without connectors. "Acme Research Labs" and "Acme Inc" have the key of "Acme"."""
    key = frozenset(tokens) - CONNECTORS
    # "Polytechnic University of Milan" is "Politecnico di Milano", and a "University Medical Center" is a
    # "University Hospital", as is a "Centre Hospitalier Universitaire".
    if "polytechnic" in key:
        key -= {"university"}
    if "university" in key and (key >= {"medicine", "center"} or "clinic" in key):
        key = key - {"medicine", "clinic"} | {"hospital"}
    if "hospital" in key:
        key -= {"center"}
    distinctive = key - GENERIC
    return distinctive if distinctive and key - distinctive <= _CORPORATE_TOKENS else key


def count_keys(mentions: Iterable[Mention]) -> Counter[Key]:
    """Return the number of addresses per key."""
    counts: Counter[Key] = Counter()
    for mention in mentions:
        counts[mention.key] += mention.count
    return counts


def count_values[K: Hashable, V: Hashable](rows: Iterable[tuple[K, V, int]]) -> dict[K, dict[V, int]]:
    """Sum the counts of ``(group, value, count)`` rows by group and value, and skip empty values."""
    groups: dict[K, dict[V, int]] = defaultdict(dict)
    for group, value, count in rows:
        if value:
            counts = groups[group]
            counts[value] = counts.get(value, 0) + count
    return dict(groups)


def find_majorities[K: Hashable, V: Hashable](groups: Mapping[K, dict[V, int]]) -> dict[K, V]:
    """Return the value of each group that has more than half of its count, where there is one."""
    majorities = {}
    for group, counts in groups.items():
        value = max(counts, key=counts.__getitem__)
        if 2 * counts[value] > sum(counts.values()):
            majorities[group] = value
    return majorities


def replace_keys(mentions: Iterable[Mention], replacements: Iterable[tuple[Key, Key, int]]) -> None:
    """Apply the majority of the ``(old key, new key, count)`` rows to every mention with that old key."""
    new_keys = find_majorities(count_values(replacements))
    for mention in mentions:
        mention.key = new_keys.get(mention.key, mention.key)
