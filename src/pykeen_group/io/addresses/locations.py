"""Recognise the country, state and postal code at the end of a segment."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import pycountry

from . import gazetteer
from .tokens import GENERIC, Tokens, fold_text, remove_connectors, tokenize_text

_MAX_NAME_TOKENS = 8
# Countries whose addresses can end in a state. The last one owns a code that several use.
_FEDERATIONS = ("AU", "CA", "US")
_WORD = re.compile(r"\w+")
_POSTAL_WORD = re.compile(r"\d|^[A-Z]{1,2}\W*$|^(?i:cedex)")


class Region(NamedTuple):
    """An ISO 3166-1 alpha-2 ``country`` code and the code of a ``state``; each is ``""`` if unknown."""

    country: str = ""
    state: str = ""


def _list_country_names() -> Iterator[tuple[str, str]]:
    """Yield each name of each country, with the country code."""
    for country in pycountry.countries:
        for field in ("name", "common_name", "official_name"):
            if name := getattr(country, field, ""):
                yield name, country.alpha_2
    for code, names in gazetteer.COUNTRY_NAMES.items():
        for name in names.split(", "):
            yield name, code


@cache
def _compile_punctuated_names() -> re.Pattern[str]:
    names = [name for name, _ in _list_country_names() if "," in name or "(" in name]
    return re.compile("|".join(r"\W+".join(_WORD.findall(name)) for name in sorted(names, key=len, reverse=True)))


def join_country_names(address: str) -> str:
    """Remove the delimiters inside each country name of ``address``, as in "Virgin Islands, British"."""
    return _compile_punctuated_names().sub(lambda match: re.sub(r"[,()]", " ", match[0]), address)


@cache
def load_region_names() -> dict[Tokens, Region]:
    """Map the tokens of each country name, and of each state name of the US, Canada and Australia, to its region."""
    regions = {}
    for code in _FEDERATIONS:
        for state in pycountry.subdivisions.get(country_code=code):
            regions[tokenize_text(state.name)] = Region(code, state.code[3:])
    regions |= {tokenize_text(name): Region(code) for name, code in _list_country_names()}
    del regions["victoria",]  # Also a city in several countries.
    return regions


@cache
def load_subdivision_names() -> frozenset[Tokens]:
    """Return the tokens of the name of every province, county and other ISO 3166-2 subdivision."""
    names = (re.sub(r" (?:Sheng|Shi)$| ?[\[(,].*", "", subdivision.name) for subdivision in pycountry.subdivisions)
    return frozenset(remove_connectors(tokenize_text(name)) for name in names)


@cache
def _load_region_codes() -> dict[str, Region]:
    """Map each country or state code to its region. A state takes precedence: ``CA`` is California."""
    codes = {region.country: Region(region.country) for region in load_region_names().values()}
    for code in _FEDERATIONS:
        for state in pycountry.subdivisions.get(country_code=code):
            codes[state.code[3:]] = Region(code, state.code[3:])
    del codes["AS"]  # A legal form more often than American Samoa.
    return codes | {"NL": Region("NL"), "SA": Region("SA")}


@cache
def _load_final_tokens() -> frozenset[str]:
    return frozenset(tokens[-1] for tokens in load_region_names())


@cache
def load_region_keys() -> frozenset[frozenset[str]]:
    """Return the distinctive tokens of each name of a country or state, and of each adjective of nationality."""
    names = [*load_region_names(), *map(tokenize_text, gazetteer.NATIONALITIES.split())]
    return frozenset(frozenset(tokens) - GENERIC for tokens in names)


def load_us_states() -> list[Tokens]:
    """Return the tokens of the name of each US state."""
    return [tokenize_text(state.name) for state in pycountry.subdivisions.get(country_code="US")]


def is_postal_word(word: str) -> bool:
    """Return whether ``word`` can be part of a postal code, as in ``NL-1012 CX``."""
    return _POSTAL_WORD.search(word) is not None


def remove_postal_code(text: str) -> str:
    """Return ``text`` without the words that can be part of a postal code."""
    return " ".join(word for word in text.split() if not is_postal_word(word))


def match_region(words: Tokens, tokens: Tokens) -> tuple[int, Region | None]:
    """Return the start index and the region of the longest name or code that ends ``tokens``, else ``None``."""
    if tokens[-1] in _load_final_tokens():
        names = load_region_names()
        for start in range(max(len(tokens) - _MAX_NAME_TOKENS, 0), len(tokens)):
            if region := names.get(tokens[start:]):
                return start, region
    if words[-1].isupper() or tokens[-1] in ("vic", "qld"):
        region = _load_region_codes().get(fold_text(words[-1]).upper())
        # A country code counts only alone and without dots: "1012 CX" is a Dutch postal code and "W.F." an author.
        if region and (region.state or (len(tokens) == 1 and words[0][:2].isalpha())):
            return len(tokens) - 1, region
    return len(tokens), None


def combine_regions(earlier: Region, later: Region) -> Region:
    """Return the region of an address that names ``earlier`` and then ``later``: a country overrides a state."""
    if not later.country or earlier.country in gazetteer.TERRITORIES:
        return earlier
    if earlier.country == later.country and not later.state:
        return earlier
    return later
