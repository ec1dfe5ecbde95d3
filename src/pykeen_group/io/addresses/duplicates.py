"""Suggest pairs of labels that probably denote one institution."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

import pandas as pd
from rapidfuzz.distance import OSA

from .mentions import build_key
from .sites import load_system_keys
from .tokens import CONNECTORS, GENERIC, fold_text, remove_connectors, split_words

#: Shorter words often differ in one letter and are different localities: Hebei and Hubei, Shanxi and Shaanxi.
MIN_MISSPELLED_WORD_LENGTH = 8
#: A misspelling is at most this frequent, as a fraction of the correct spelling.
MAX_MISSPELLING_FRACTION = 0.25
_MAX_WORD_LENGTH = 40
_MAX_TOKEN_COUNT = 30
_ACRONYM = re.compile(r"[A-Z]{3,10}")


def find_likely_duplicates(counts: Mapping[str, int]) -> pd.DataFrame:
    """Return the labels that are probably variants of a more frequent one, as a VOSviewer thesaurus.

    A variant differs in case, accents, spacing, word order, abbreviation, language or one misspelled word, or is an
    acronym that fits one label only. Labels are compared by hashing, so the time is linear in their number.

    :param counts: The number of occurrences of each label.
    :returns: The columns ``label`` and ``replace by``, most frequent replacement first. No replacement is itself
        replaced. The rows are suggestions to review.

    >>> find_likely_duplicates({"University of Oslo": 9, "Univ. Oslo": 2, "Oslo Met": 1}).to_numpy().tolist()
    [['Univ. Oslo', 'University of Oslo']]
    """
    labels = sorted(counts, key=lambda label: (-counts[label], -len(label), label))
    corrections = _find_misspellings(counts)
    expansions = _find_expansions(labels)
    preferred: dict[Hashable, str] = {}
    variants: dict[str, list[str]] = {}
    for label in labels:
        signatures = list(_list_signatures(expansions.get(label, label), corrections))
        replacement = next((preferred[signature] for signature in signatures if signature in preferred), label)
        variants.setdefault(replacement, []).append(label)
        for signature in signatures:
            preferred.setdefault(signature, replacement)
    rows = [(label, replacement) for replacement, group in variants.items() for label in group[1:]]
    return pd.DataFrame(rows, columns=["label", "replace by"], dtype=str)


def _list_signatures(label: str, corrections: Mapping[str, str]) -> Iterator[Hashable]:
    """Yield the values that variants of ``label`` share."""
    tokens = tuple([corrections.get(token, token) for token in split_words(label)[1]])
    if text := fold_text(label):
        yield text
    # A single word is often an id or a code, where a final "s" or a stem is no variant.
    if len(tokens) > 1 or label.isalpha():
        yield "".join(remove_connectors(tokens)) or label
        if key := build_key(tokens):
            # The word order tells "University of Washington" from "Washington University".
            yield key, key in load_system_keys() and tokens[-1] == "university", tuple(re.findall(r"\d+", label))


def _find_misspellings(counts: Mapping[str, int]) -> dict[str, str]:
    """Map each rare long word to a frequent one within one edit that occurs among the same other words.

    Two words within one edit share a string that deleting at most one letter gives, so those strings are the index.
    """
    candidates: dict[tuple[frozenset[str], str], dict[str, int]] = defaultdict(dict)
    for label, count in counts.items():
        key = build_key(split_words(label)[1])
        for word in key - GENERIC if len(key) <= _MAX_TOKEN_COUNT else ():
            if MIN_MISSPELLED_WORD_LENGTH <= len(word) <= _MAX_WORD_LENGTH and word.isalpha():
                context = key - {word}
                for index in range(1, len(word) + 1):
                    words = candidates[context, word[:index] + word[index + 1 :]]
                    words[word] = max(words.get(word, 0), count)
    corrections: dict[str, str] = {}
    for words in candidates.values():
        if len(words) > 1:
            correct = max(words, key=lambda word: (words[word], word))
            for word, count in words.items():
                if count <= MAX_MISSPELLING_FRACTION * words[correct] and OSA.distance(word, correct) == 1:
                    corrections[word] = min(correct, corrections.get(word, correct))
    return corrections


def _find_expansions(labels: list[str]) -> dict[str, str]:
    """Map each label that is an acronym to the first label with those initials, if all such labels have one key."""
    acronyms = set(filter(_ACRONYM.fullmatch, labels))
    expansions: dict[str, dict[frozenset[str], str]] = defaultdict(dict)
    for label in labels:
        words, tokens = split_words(label)
        initials = "".join(word[:1] for word, token in zip(words, tokens, strict=True) if token not in CONNECTORS)
        if initials.upper() in acronyms:
            expansions[initials.upper()].setdefault(build_key(tokens), label)
    return {acronym: next(iter(names.values())) for acronym, names in expansions.items() if len(names) == 1}
