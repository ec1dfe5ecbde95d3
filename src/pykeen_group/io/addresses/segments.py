"""Split an address into segments, and reduce each to the name or the locality that it contains."""

import re
from dataclasses import dataclass
from functools import lru_cache

from .cleaning import normalize_address, split_at_delimiters
from .locations import Region, combine_regions, is_postal_word, join_country_names, match_region
from .ranks import Rank, rank_name
from .spans import find_city_start, find_conjunction, find_name_span, is_detachable, is_street
from .tokens import CACHE_SIZE, CONNECTORS, UNIT_TYPES, Tokens, split_words

_FOOTNOTE_MARK = re.compile(r"^[\W_]*+(?:[a-z]\s+(?=[A-Z])|\d\s*(?=[A-Z][a-z]{3})|[a-z](?=[A-Z][a-z]{6}))?")
_TRAILING_MARKS = " .-*†‡§¶#>&\"'"
_SCHOOL_TYPES = UNIT_TYPES | {"college"}
_ACRONYM = re.compile(r"(?:[A-Z][A-Z&]{1,9}\d?|(?:[A-Z]\.){2,}|\d[A-EG-Z])\W*")


@dataclass(slots=True, eq=False)
class Segment:
    """One delimited part of an address. Equal text shares one cached instance, which must not be modified."""

    rank: Rank
    region: Region
    text: str = ""
    tokens: Tokens = ()
    #: ``tokens`` without a trailing region that may or may not be part of the name: "Tianjin University China".
    core_tokens: Tokens = ()
    #: The tokens without postal code and connectors if the segment can be a city, else empty.
    locality: Tokens = ()
    #: The first letters of the words other than connectors, in lower case.
    initials: str = ""
    starts_with_acronym: bool = False
    is_parenthetical: bool = False
    #: All tokens of a segment that also holds a unit or a location, so that the boundaries of the name are uncertain.
    context: Tokens = ()


def split_address(address: str) -> list[Segment]:
    """Return the segments of ``address`` in order."""
    parts = join_country_names(normalize_address(address)).split(",")
    return [segment for part in parts for segment in _split_part(part)]


@lru_cache(CACHE_SIZE)
def _split_part(part: str) -> tuple[Segment, ...]:
    segments = []
    for text in split_at_delimiters(part):
        words, tokens = split_words(_FOOTNOTE_MARK.sub("", text, count=1))
        while tokens:
            end = find_conjunction(words, tokens)
            if end:
                segments += _parse_affiliation(words[:end], tokens[:end], text.startswith("("))
            words = words[end + 1 :]
            tokens = tokens[end + 1 :]
    return tuple(segments)


def _parse_affiliation(words: Tokens, tokens: Tokens, is_parenthetical: bool) -> list[Segment]:
    """Return one segment, or two if a city and a region follow the name with no delimiter."""
    core_end, region = _strip_region(words, tokens)
    if region.country and (start := find_city_start(tokens[:core_end])) < core_end:
        return [
            _parse_segment(words[:start], tokens[:start], start, Region(), is_parenthetical),
            _parse_segment(words[start:], tokens[start:], core_end - start, region, is_parenthetical),
        ]
    return [_parse_segment(words, tokens, core_end, region, is_parenthetical)]


def _parse_segment(words: Tokens, tokens: Tokens, core_end: int, region: Region, is_parenthetical: bool) -> Segment:
    """Build the segment whose ``region`` is named by the tokens from index ``core_end`` on."""
    if not core_end or is_street(tokens[:core_end]):
        return Segment(Rank.LOCATION, region)
    start, end = find_name_span(tokens[:core_end])
    rank = rank_name(tokens[start:end])
    core_tokens = tokens[start:end]
    has_unit = tokens[0] in UNIT_TYPES or "department" in tokens or not _SCHOOL_TYPES.isdisjoint(tokens[end:])
    is_run_on = start > 1 or (len(tokens) > 3 and rank != Rank.UNTYPED and (has_unit or bool(region.country)))
    if (
        rank > Rank.UNTYPED
        and start <= 1
        and end == core_end < len(tokens)
        and all(word.istitle() for word in words[end:])
    ):
        end = len(tokens)
    content = [pair for pair in zip(words[start:end], tokens[start:end], strict=True) if pair[1] not in CONNECTORS]
    return Segment(
        rank=rank,
        region=region,
        text=" ".join("".join(words[start:end]).split()).rstrip(_TRAILING_MARKS),
        tokens=tokens[start:end],
        core_tokens=core_tokens,
        locality=_build_locality(content) if rank == Rank.UNTYPED else (),
        initials="".join([word[:1] for word, _ in content]).lower(),
        starts_with_acronym=_ACRONYM.fullmatch(words[start]) is not None,
        is_parenthetical=is_parenthetical,
        context=tokens[:core_end] if is_run_on else (),
    )


def _build_locality(content: list[tuple[str, str]]) -> Tokens:
    return tuple([token for word, token in content if token != "city" and not is_postal_word(word)])


def _strip_region(words: Tokens, tokens: Tokens) -> tuple[int, Region]:
    """Return the length of ``tokens`` without trailing regions and postal codes, and the region that those name."""
    length = len(tokens)
    region = Region()
    while length:
        start, match = match_region(words[:length], tokens[:length])
        last_token = tokens[length - 1]
        if match and is_detachable(tokens[:start]):
            region = combine_regions(match, region)
            length = start
        elif last_token in CONNECTORS or (len(last_token) > 2 and last_token.isdigit()):
            length -= 1
        else:
            break
    return length, region
