"""Parse addresses into the name of an institution and its location."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from . import gazetteer, vocabulary
from .locations import Region, combine_regions
from .ranks import Rank
from .segments import Segment, split_address
from .selection import NameSelector
from .tokens import Tokens, fold_text, tokenize_text

#: The number of characters of an address that are parsed. Longer ones are lists of affiliations, and the first is used.
MAX_ADDRESS_LENGTH = 1000

_PLACEHOLDER = re.compile(rf"\W*(?:{vocabulary.PLACEHOLDERS})\W*", re.IGNORECASE)
_US_GEORGIA_CITIES = frozenset((token,) for token in tokenize_text(gazetteer.US_GEORGIA_CITIES))


class Address(NamedTuple):
    """The parts of an address that identify its institution."""

    name: Segment | None
    region: Region
    #: The segments after the name that can be a city or a campus, in order.
    localities: tuple[Segment, ...] = ()
    #: The token of an acronym that is defined after the name.
    acronym: str = ""
    #: The tokens of an untyped segment before the name, which a stray delimiter may have cut from it.
    prefix: Tokens = ()


def parse_addresses(addresses: Iterable[str]) -> dict[str, Address]:
    """Return the parts of each distinct address. Of several affiliations in one, the first university is used."""
    split = {
        address: [] if _PLACEHOLDER.fullmatch(address) else split_address(address[:MAX_ADDRESS_LENGTH])
        for address in dict.fromkeys(addresses)
    }
    selector = NameSelector(split.values())
    return {
        address: _build_address(segments, selector.select_index(address, segments))
        if segments
        else Address(None, Region())
        for address, segments in split.items()
    }


def _build_address(segments: list[Segment], index: int | None) -> Address:
    """Collect the location that follows the name at ``index``, up to the start of the next affiliation."""
    name = None if index is None else segments[index]
    region = name.region if name else Region()
    localities: list[Segment] = []
    acronym = ""
    latest = Region()
    following = segments if index is None else segments[index + 1 :]
    for segment in following:
        # A state can precede the city, whereas a country after the city ends the affiliation.
        is_complete = bool(localities and not latest.state)
        if latest.country and segment.rank != Rank.LOCATION and (is_complete or segment.rank != Rank.UNTYPED):
            break
        if segment.region.country:
            region = combine_regions(region, segment.region)
            latest = segment.region
        if not segment.starts_with_acronym or len(segment.tokens) > 1:
            if segment.locality:
                localities.append(segment)
        elif name and segment is following[0] and _defines_acronym(name, segment):
            acronym = segment.tokens[0]
    if region.country == "GE" and any(segment.locality in _US_GEORGIA_CITIES for segment in localities):
        region = Region("US", "GA")
    prefix = segments[index - 1].tokens if index and segments[index - 1].rank == Rank.UNTYPED else ()
    return Address(name, region, tuple(localities), acronym, prefix)


def _defines_acronym(name: Segment, acronym: Segment) -> bool:
    """Return whether ``acronym``, which follows ``name``, abbreviates it and does not denote its parent or a unit."""
    letters = iter(fold_text(name.text))
    is_subsequence = all(letter in letters for letter in acronym.tokens[0])
    if is_subsequence and acronym.initials[:1] == name.initials[:1]:
        return len(acronym.tokens[0]) > 2
    return acronym.is_parenthetical and name.rank >= Rank.ORGANIZATION
