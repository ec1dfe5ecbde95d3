"""Separate institutions that share a name by their campus or city."""

from collections.abc import Sequence
from functools import cache, lru_cache

from .locations import load_region_keys, load_us_states, remove_postal_code
from .mentions import Key, Mention, build_key, count_keys, count_values, find_majorities, replace_keys
from .ranks import Rank
from .tokens import CACHE_SIZE, GENERIC, MODIFIERS, TYPES, Tokens, remove_connectors

#: The count that a main site of a name needs, as a fraction of the count of its most frequent site.
MIN_MAIN_SITE_FRACTION = 0.2
#: A name that can have many campuses has only one if at least this fraction of its addresses share a locality.
MIN_SINGLE_SITE_FRACTION = 0.7
#: A university can have many campuses if at least this fraction of its addresses name a "branch".
MIN_BRANCH_FRACTION = 0.2
_MAX_SITE_TOKENS = 3
_LOCAL_TYPES = frozenset({"hospital", "clinic"})
_CENTRAL_TOKENS = frozenset(
    {"national", "international", "ministry", "agency", "council", "organization", "academy", "company"}
)


@cache
def load_system_keys() -> frozenset[Key]:
    """Return the keys of the form "University of <US state>", which denote several campuses."""
    return frozenset(build_key(("university", *tokens)) for tokens in load_us_states() if tokens != ("new", "york"))


@lru_cache(CACHE_SIZE)
def is_regional(key: Key) -> bool:
    """Return whether ``key`` is an institute or state university that is named only after a country or state.

    Such a name can denote many campuses: "Indian Institute of Technology", "California State University".
    """
    is_public = key & TYPES == {"institute"} or (key & TYPES == {"university"} and "state" in key)
    return key in load_system_keys() or (is_public and key - GENERIC in load_region_keys())


def _requires_site(key: Key) -> bool:
    """Return whether ``key`` denotes different institutions in different cities."""
    if key in load_system_keys():
        return True
    if GENERIC.issuperset(key):
        return _CENTRAL_TOKENS.isdisjoint(key) or key <= {"national", "university", "technology", "medicine"}
    return "saint" in key and not _LOCAL_TYPES.isdisjoint(key) and len(key - GENERIC) <= 2


def _names_branch(mention: Mention) -> bool:
    return "branch" in mention.prefix or any("branch" in segment.tokens for segment in mention.localities)


def resolve_sites(mentions: Sequence[Mention]) -> None:
    """Add the site to each key that requires one, and remove it from each key that does not.

    "University Hospital, Basel" gets the key of "University Hospital Basel", while "Duke University Durham" gets the
    key of "Duke University" if that name occurs in Durham.
    """
    index = _SiteIndex(mentions)
    sites = [(mention, index.select_site(mention)) for mention in mentions if mention.key in index.systems]
    rows = [((mention.key, mention.is_head_initial), site, mention.count) for mention, site in sites]
    rows += [
        ((base, mention.is_head_initial), site, mention.count)
        for mention, base, site in index.suffixed
        if site in index.localities.get(base, ())
    ]
    main_sites = find_majorities(count_values(rows))
    replacements = [
        (mention.key, base, mention.count)
        for mention, base, site in index.suffixed
        if base not in index.systems and index.is_main_site(base, site) and not base > mention.key
    ]
    for mention, site in sites:
        mention.site = next(
            (remove_postal_code(segment.text) for segment in mention.localities if segment.locality == site), ""
        )
        # A bare "University Hospital" can be any, however few the batch has.
        if not site and not mention.key <= TYPES | MODIFIERS:
            site = main_sites.get((mention.key, mention.is_head_initial), ())
        mention.key = mention.key.union(site)
    replace_keys(mentions, replacements)


class _SiteIndex:
    """The sites of each key in a batch, built in linear time."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        #: The number of addresses per key and locality that follows the name.
        self.localities = count_values((m.key, segment.locality, m.count) for m in mentions for segment in m.localities)
        self._max_locality_counts = {key: max(counts.values()) for key, counts in self.localities.items()}
        self._cities = {mention.city for mention in mentions}
        self._key_counts = count_keys(mentions)
        self._located_counts = count_keys(mention for mention in mentions if not mention.key.issuperset(mention.city))
        self._branch_counts = count_keys(filter(_names_branch, mentions))
        splits = {tokens: self._split_site(tokens) for tokens in {mention.name.core_tokens for mention in mentions}}
        #: Each mention whose name ends in a site, with the key before the site and the site.
        self.suffixed = [(mention, *split) for mention in mentions if (split := splits[mention.name.core_tokens])]
        self._suffixes = count_values((base, site, mention.count) for mention, base, site in self.suffixed)
        #: The keys that denote a different institution at each site.
        self.systems = {key for key in self._key_counts if _requires_site(key) or self._has_many_sites(key)}
        # "University of California San Diego, La Jolla" shows that La Jolla stands for San Diego.
        self._aliases = find_majorities(
            count_values(
                ((base, locality), site, mention.count)
                for mention, base, site in self.suffixed
                if is_regional(base) and mention.name.rank == Rank.UNIVERSITY
                for locality in (site[:1], site[-1:], mention.city)
                if self._is_frequent_suffix(base, site, locality)
            )
        )

    def select_site(self, mention: Mention) -> Tokens:
        """Return the site of ``mention``, preferring one that the batch writes as part of the name."""
        if not mention.city:
            return ()
        localities = [segment.locality for segment in mention.localities]
        for locality in localities:
            if locality in self._suffixes.get(mention.key, ()):
                return locality
        city = mention.city
        if is_regional(mention.key):
            city = max([city, *localities], key=self.localities[mention.key].__getitem__)
        return self._aliases.get((mention.key, city), city)

    def is_main_site(self, key: Key, site: Tokens) -> bool:
        """Return whether ``site`` is among the frequent localities of ``key``."""
        count = self.localities.get(key, {}).get(site, 0)
        return count >= MIN_MAIN_SITE_FRACTION * self._max_locality_counts.get(key, 1)

    def _is_frequent_suffix(self, key: Key, site: Tokens, locality: Tokens) -> bool:
        """Return whether ``site`` is frequent enough to name the campus in ``locality``, unlike a donor's name."""
        return self._suffixes[key][site] >= MIN_MAIN_SITE_FRACTION * self.localities.get(key, {}).get(locality, 0)

    def _has_many_sites(self, key: Key) -> bool:
        """Return whether ``key`` usually has varying suffixes, or can have campuses and lacks a dominant locality."""
        counts = self._suffixes.get(key, {})
        if len(counts) > 1 and sum(counts.values()) > max(self._key_counts[key], len(counts)):
            return True
        localities = self.localities.get(key, {})
        total = self._located_counts[key] + sum(count for site, count in counts.items() if site not in localities)
        has_branches = "university" in key and self._branch_counts[key] >= MIN_BRANCH_FRACTION * self._key_counts[key]
        return (is_regional(key) or has_branches) and self._max_locality_counts.get(
            key, 0
        ) < MIN_SINGLE_SITE_FRACTION * total

    def _split_site(self, tokens: Tokens) -> tuple[Key, Tokens] | None:
        """Split ``tokens`` into a key of the batch and a trailing site, if they have that form."""
        tokens = remove_connectors(tokens)
        end = len(tokens) - (tokens[-1:] == ("city",))
        for start in range(max(end - _MAX_SITE_TOKENS, 1), end):
            base = build_key(tokens[:start])
            site = tokens[start:end]
            if is_regional(base) and GENERIC.isdisjoint(site):
                return base, site
            if site in self._cities and base in self._key_counts and not base.issuperset(site):
                return base, site
        return None
