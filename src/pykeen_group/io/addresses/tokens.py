"""Convert text to canonical tokens, so that translations and abbreviations of a word compare equal."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from . import gazetteer, vocabulary

type Tokens = tuple[str, ...]

#: The maximum number of entries in each cache of parsed text.
CACHE_SIZE = 2**18

CONNECTORS = frozenset(vocabulary.CONNECTORS)
UNIT_TYPES = frozenset(vocabulary.UNIT_TYPES)
MODIFIERS = frozenset(vocabulary.MODIFIERS)
SUBJECTS = frozenset(vocabulary.SUBJECTS)
ORGANIZATION_TYPES = frozenset(" ".join(vocabulary.ORGANIZATION_TYPES).split()) - MODIFIERS
TYPES = ORGANIZATION_TYPES | UNIT_TYPES
#: Tokens that do not identify an institution. Every other token is called distinctive.
GENERIC = TYPES | MODIFIERS | SUBJECTS | CONNECTORS
DIRECTIONS = frozenset(vocabulary.DIRECTIONS.split())
COMMON_TOKENS = GENERIC | DIRECTIONS

_CANONICAL_TOKENS = {
    spelling: tuple(canonical.split())
    for table in (
        vocabulary.ORGANIZATION_TYPES,
        vocabulary.UNIT_TYPES,
        vocabulary.MODIFIERS,
        vocabulary.SUBJECTS,
        vocabulary.CONNECTORS,
        vocabulary.SPELLINGS,
        gazetteer.EXONYMS,
    )
    for canonical, spellings in table.items()
    for spelling in (canonical, *spellings.split())
}
_MAX_STEM_LENGTH = max(map(len, _CANONICAL_TOKENS))
_COMPOUND_SUFFIXES = {token: tuple(suffixes.split()) for token, suffixes in vocabulary.COMPOUND_SUFFIXES.items()}
# A word with its trailing separators: "AT&T", "M.I.T.", "&" or a run of other characters.
_WORD = re.compile(r"(?:\w\w?&\w\b|(?:[^\W\d]\.){2,}(?:\w\b)?|&|[^\s.&-]+)[\s.-]*")
_ELISION = re.compile(r"^(?:d|l|dell)['’](?=\w)")  # noqa: RUF001
_IGNORED_CHARACTERS = re.compile(r"[^\w&+]")
_UMLAUT_DIGRAPH = re.compile(r"(?<=[aou])e(?=[^aeiou])")
_LETTER_FOLDING = str.maketrans({"ø": "o", "ł": "l", "ı": "i", "đ": "d", "æ": "ae", "œ": "oe"})  # noqa: RUF001


def fold_text(text: str) -> str:
    """Return ``text`` in lower case, without accents, spaces or punctuation."""
    text = text.casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text).translate(_LETTER_FOLDING)
    return unicodedata.normalize("NFC", _IGNORED_CHARACTERS.sub("", text))


@lru_cache(CACHE_SIZE)
def _tokenize_word(word: str) -> Tokens:
    folded = fold_text(_ELISION.sub("", word.casefold()))
    if folded in _CANONICAL_TOKENS:
        return _CANONICAL_TOKENS[folded]
    if folded.endswith(_COMPOUND_SUFFIXES["street"]):
        return (folded, "street")  # Before the stems, which would match "Universitätsstraße".
    for length in range(min(len(folded), _MAX_STEM_LENGTH), 3, -1):
        if tokens := _CANONICAL_TOKENS.get(folded[:length] + "*"):
            return tokens
    for token, suffixes in _COMPOUND_SUFFIXES.items():
        if folded.endswith(suffixes):
            return (folded, token)
    if len(folded) > 4:
        # "Goettingen" is "Göttingen", and "Lunds" is "Lund".
        folded = _UMLAUT_DIGRAPH.sub("", folded).removesuffix("s")
    return (folded,) if folded else ()


def split_words(text: str) -> tuple[Tokens, Tokens]:
    """Return the words of ``text`` and their tokens, aligned. A word with two tokens is padded with ``""``.

    >>> split_words("TU Wien")
    (('TU ', '', 'Wien'), ('university', 'technology', 'vienna'))
    """
    words: list[str] = []
    tokens: list[str] = []
    for word in _WORD.findall(text):
        for token in _tokenize_word(word):
            words.append(word)
            tokens.append(token)
            word = ""
    return tuple(words), tuple(tokens)


def tokenize_text(text: str) -> Tokens:
    """Return the canonical tokens of ``text``."""
    return split_words(text)[1]


def remove_connectors(tokens: Iterable[str]) -> Tokens:
    """Return ``tokens`` without articles, prepositions and conjunctions."""
    return tuple([token for token in tokens if token not in CONNECTORS])
