"""Select the segment of an address that names its institution."""

import re
from collections import Counter
from collections.abc import Iterable

from . import vocabulary
from .locations import load_subdivision_names
from .ranks import Rank
from .segments import Segment
from .tokens import CONNECTORS, GENERIC, SUBJECTS, TYPES, Tokens

_ABBREVIATION = re.compile(rf"\b(?:{vocabulary.WEB_OF_SCIENCE_ABBREVIATIONS.replace(' ', '|')})[ ,]")
_BARE_TOKENS = TYPES | CONNECTORS | {"research", "medicine", "general", "teaching"}
_TOPICS = SUBJECTS - {"research"} | {"medicine"}


class NameSelector:
    """Selects names by rank, and uses the frequencies in ``batch`` to break ties and to tell names from cities."""

    def __init__(self, batch: Iterable[list[Segment]]) -> None:
        self._segment_counts: Counter[Tokens] = Counter()
        self._leading_counts: Counter[Tokens] = Counter()
        self._city_counts: Counter[Tokens] = Counter()
        for segments in filter(None, batch):
            self._leading_counts[segments[0].locality] += 1
            city: Tokens = ()
            is_after_name = False
            for segment in segments:
                if segment.rank >= Rank.UNTYPED:
                    self._segment_counts[segment.tokens] += 1
                if segment.rank >= Rank.ORGANIZATION:
                    is_after_name = True
                    if segment.tokens[-1] == "company":
                        self._leading_counts[segment.tokens[:-1]] += 1
                elif is_after_name and segment.locality and not segment.starts_with_acronym:
                    city = segment.locality if _TOPICS.isdisjoint(segment.locality) else city
            self._city_counts[city] += 1

    def select_index(self, address: str, segments: list[Segment]) -> int | None:
        """Return the index of the name among the ``segments`` of ``address``, or ``None`` if all are locations."""
        ranks = [segment.rank for segment in segments]
        if Rank.UNIVERSITY in ranks:
            return ranks.index(Rank.UNIVERSITY)
        untyped = [index for index, rank in enumerate(ranks) if rank == Rank.UNTYPED]
        has_country = bool(segments[-1].region.country)
        for index in untyped:
            ranks[index] = self._rank_untyped(segments[index], has_country and 0 < index == untyped[-1])
        best_rank = max(ranks)
        if best_rank == Rank.LOCATION:
            return None
        if ranks[0] >= Rank.UNTYPED and _ABBREVIATION.search(address) and " of " not in address:
            return 0  # Web of Science starts with the institution.
        candidates = [index for index, rank in enumerate(ranks) if rank == best_rank]
        if best_rank == Rank.UNTYPED:
            return max(candidates, key=lambda index: _TOPICS.isdisjoint(segments[index].tokens))
        if best_rank < Rank.INSTITUTE:
            return candidates[-1]
        return self._select_parent(segments, ranks, candidates)

    def _select_parent(self, segments: list[Segment], ranks: list[Rank], candidates: list[int]) -> int:
        """Return the index of the institution, which is more frequent than its units and usually follows them."""
        counts = [self._segment_counts[segment.tokens] for segment in segments]
        last = candidates[-1]
        indices = [index for index in candidates if not _BARE_TOKENS.issuperset(segments[index].tokens)] or [
            *candidates
        ]
        for index in range(last + 1, len(segments)):
            is_name = ranks[index] >= Rank.GENERIC_INSTITUTE and not GENERIC.issuperset(segments[index].tokens)
            if is_name and counts[index] > counts[last]:
                indices.append(index)
        return max(reversed(indices), key=counts.__getitem__)

    def _rank_untyped(self, segment: Segment, is_in_city_position: bool) -> Rank:
        """Classify a segment without a type as a location, a known name (``INSTITUTE``) or neither."""
        locality = segment.locality
        has_number = any(map(str.isdigit, segment.tokens))
        if segment.is_parenthetical or has_number:
            return Rank.LOCATION
        if segment.starts_with_acronym and (locality or not is_in_city_position):
            return Rank.INSTITUTE
        is_city = self._city_counts[locality] >= max(self._leading_counts[locality], 1)
        if not locality or is_city or locality in load_subdivision_names():
            return Rank.LOCATION
        if not _TOPICS.isdisjoint(locality):
            return Rank.UNTYPED
        if self._leading_counts[locality]:
            return Rank.INSTITUTE
        return Rank.LOCATION if is_in_city_position else Rank.UNTYPED
