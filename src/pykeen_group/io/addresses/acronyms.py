"""Merge an acronym with the name that it abbreviates."""

from collections.abc import Iterator, Sequence

from .mentions import Key, Mention, build_key, count_keys, count_values, find_majorities, replace_keys
from .ranks import Rank
from .tokens import GENERIC, remove_connectors

_MIN_LENGTH = 3


def merge_by_defined_acronym(mentions: Sequence[Mention]) -> None:
    """Merge the names that define the same acronym in the same city, which are usually translations."""
    definers = [mention for mention in mentions if len(mention.acronym) >= _MIN_LENGTH and mention.city]
    # A hospital and its university are often written with one acronym after both.
    groups = [((m.acronym, m.city, "hospital" in m.key), m.key, m.count) for m in definers]
    key_counts = count_keys(mentions)
    preferred = {
        group: max(keys, key=lambda key: (key_counts[key], sorted(key))) for group, keys in count_values(groups).items()
    }
    replace_keys(mentions, [(key, preferred[group], count) for group, key, count in groups])


def merge_acronyms(mentions: Sequence[Mention]) -> None:
    """Give each acronym ("NYU", "UC Davis", "MIT Media Lab") the identity of the name that it abbreviates.

    That name must hold the majority among the matching names in the city of the acronym, or else in its country. A
    university that the batch locates only in other cities does not match.
    """
    acronyms = {mention.name.tokens[0] for mention in mentions if mention.name.starts_with_acronym}
    # "Inria" is an acronym if the batch also has "INRIA".
    short_mentions = [m for m in mentions if m.name.starts_with_acronym or acronyms.issuperset(m.name.tokens)]
    if not acronyms:
        return
    rows = []
    for mention in mentions:
        for form, is_strong in _list_forms(mention, acronyms):
            scopes = {mention.city} - {()} | ({"", mention.country} if is_strong else set())
            rows += [((form, scope), mention.identity, mention.count) for scope in scopes]
    identities = find_majorities(count_values(rows))
    universities = {mention.identity for mention in mentions if mention.name.rank == Rank.UNIVERSITY}
    located = {mention.identity for mention in mentions if mention.city} & universities
    for mention in short_mentions:
        form = _get_form(mention)
        identity = identities.get((form, mention.city)) or identities.get((form.union(mention.city), mention.city))
        if not identity and sum(map(len, form)) >= _MIN_LENGTH:
            identity = identities.get((form, mention.country)) or identities.get((form, ""))
            if identity and mention.country and identity[1] not in ("", mention.country):
                continue
            if len(form) == 1 and mention.city and identity in located:
                continue
        if identity and (mention.name.rank == Rank.UNTYPED or identity in universities or _is_hospital(mention)):
            mention.key, mention.country, mention.word_order = identity


def _is_hospital(mention: Mention) -> bool:
    return "hospital" in mention.key or (mention.name.rank == Rank.ORGANIZATION and "center" in mention.key)


def _get_form(mention: Mention) -> Key:
    """Return the acronym of ``mention`` with its campus and without a unit: "UC Davis" for "UC Davis Law School"."""
    tokens = remove_connectors(mention.name.tokens)
    if _is_hospital(mention):
        return frozenset(tokens)
    if mention.name.rank in (Rank.UNTYPED, Rank.UNIVERSITY) or not tokens:
        return mention.key
    end = next((index for index, token in enumerate(tokens) if token in GENERIC), len(tokens))
    return frozenset(tokens[: end if len(tokens[0]) < _MIN_LENGTH else 1])


def _list_forms(mention: Mention, acronyms: set[str]) -> Iterator[tuple[Key, bool]]:
    """Yield the short forms of the name of ``mention``, each with whether it is valid beyond the city."""
    name = mention.name
    initials = name.initials
    if mention.acronym in acronyms:
        yield frozenset({mention.acronym}), True
    if name.rank == Rank.UNIVERSITY or "university" in name.tokens:
        words = remove_connectors(name.tokens)
        site = mention.key - build_key(words)
        for length in range(2, len(initials) + 1):
            if initials[:length] in acronyms and (site or words[length:]) and "university" not in words[length:]:
                yield site.union((initials[:length], *words[length:])), True
        initials += "".join(word[0] for word in mention.site.lower().split())
    if initials in acronyms and initials != mention.acronym:
        is_national = name.rank == Rank.ORGANIZATION and (len(initials) > _MIN_LENGTH or "national" in mention.key)
        yield frozenset({initials}), name.rank == Rank.UNIVERSITY or is_national
