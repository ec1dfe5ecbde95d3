"""Merge the shorter and longer forms of a name, where the batch contains both."""

from collections.abc import Sequence

from .mentions import Key, Mention, build_key, replace_keys
from .ranks import Rank
from .tokens import COMMON_TOKENS, GENERIC, Tokens, remove_connectors

_MAX_PREFIX_TOKENS = 3


def merge_short_forms(mentions: Sequence[Mention]) -> None:
    """Give each mention the key of the name that it shortens or extends."""
    index = _NameIndex(mentions)
    replacements = []
    for mention in mentions:
        if mention.key not in (build_key(mention.name.tokens), build_key(mention.name.core_tokens)):
            continue  # The key is that of another spelling, which decides for both.
        if mention.name.rank == Rank.UNIVERSITY:
            key = index.find_without_eponym(mention)
        else:
            key = index.find_with_type(mention) or index.find_parent(mention)
        if key:
            replacements.append((mention.key, key, mention.count))
    replace_keys(mentions, replacements)


class _NameIndex:
    """Hash tables over the names of a batch. Each lookup takes constant time for a name of bounded length."""

    def __init__(self, mentions: Sequence[Mention]) -> None:
        self._keys = {mention.key for mention in mentions}
        self._located_keys = {(mention.key, mention.city) for mention in mentions if mention.city}
        self._german_keys = {mention.key for mention in mentions if mention.country == "DE"}
        self._cities = {mention.city for mention in mentions if mention.name.rank >= Rank.ORGANIZATION}
        # The proper nouns of "Yale University" and of "Pfizer Inc".
        self._proper_names: dict[str, set[Tokens]] = {"university": set(), "company": set()}
        for *words, head in {mention.name.core_tokens for mention in mentions}:
            if head in self._proper_names and GENERIC.isdisjoint(words) and tuple(words) not in self._cities:
                self._proper_names[head].add(tuple(words))

    def find_without_eponym(self, mention: Mention) -> Key | None:
        """Drop given names ("Johann Wolfgang Goethe University"), or a German university's eponym before its city."""
        tokens = remove_connectors(mention.name.core_tokens)
        for start in range(min(_MAX_PREFIX_TOKENS, len(tokens) - 2), 0, -1):
            if not COMMON_TOKENS.isdisjoint(tokens[:start]) or tokens[:start] in self._cities:
                continue
            key = build_key(tokens[start:])
            if tokens[start] == "university":
                is_german = key in self._german_keys and mention.country in ("", "DE")
                is_match = is_german and start > 1 and GENERIC.isdisjoint(tokens[start + 1 :])
            else:
                is_surname = tokens[start] not in GENERIC and tokens[start : start + 1] not in self._cities
                is_match = is_surname and (key, mention.city) in self._located_keys
            if is_match:
                return key
        return None

    def find_with_type(self, mention: Mention) -> Key | None:
        """Complete "Georgia Tech", "Penn State", "RWTH Aachen" and "Lawrence Berkeley Lab"."""
        tokens = mention.name.core_tokens
        if tokens[-1] == "laboratory" and len(tokens) > 2:
            omitted = ["national"]
        elif mention.name.rank != Rank.UNTYPED or GENERIC.issuperset(tokens):
            return None
        elif tokens[-1] == "technology":
            omitted = ["institute", "university"]
        elif tokens[-1] == "state" or tokens in self._proper_names["university"]:
            omitted = ["university"]
        else:
            return None
        return next((key for token in omitted if (key := build_key((*tokens, token))) in self._keys), None)

    def find_parent(self, mention: Mention) -> Key | None:
        """Reduce "Yale Law School" to its university, and "Pfizer Global Research" to its company."""
        tokens = mention.name.core_tokens
        if "hospital" in tokens or "foundation" in tokens:
            return None
        head = "university" if "school" in tokens else "company"
        if head == "company" and mention.name.rank >= Rank.ORGANIZATION and "company" not in tokens:
            return None  # "Albert Einstein College" is no part of "Albert Inc".
        for end in range(1, min(_MAX_PREFIX_TOKENS + 1, len(tokens))):
            if tokens[:end] in self._proper_names[head]:
                return build_key((*tokens[:end], head))
        return None
