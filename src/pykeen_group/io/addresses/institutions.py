"""Map addresses to institution names."""

from collections import Counter
from collections.abc import Iterable, Sequence

from .acronyms import merge_acronyms, merge_by_defined_acronym
from .mentions import Identity, Mention, build_key, count_values
from .parsing import parse_addresses
from .regions import complete_countries, separate_word_orders
from .short_forms import merge_short_forms
from .sites import resolve_sites
from .spellings import merge_spellings

#: The fraction of the addresses with one label that a country needs for that label to omit it.
MIN_DOMINANT_FRACTION = 0.95


def extract_institutions(addresses: Iterable[str]) -> list[str | None]:
    """Return one institution name per address, offline. Variants of one name get the same result.

    The evidence for merging comes from the whole batch, so pass all addresses in one call. The result does not depend
    on their order or on repeats. Time and memory are linear in the number of distinct addresses.

    :param addresses: Free-text affiliations, as in Scopus, Web of Science, PubMed or OpenAlex.
    :returns: The names, in input order; ``None`` for an address that is empty or names only a location.

    >>> extract_institutions(["Dept. of Physics, University of Vienna, Austria", "Universität Wien", ""])
    ['University of Vienna', 'University of Vienna', None]
    """
    addresses = list(addresses)
    parsed = parse_addresses(addresses)
    mentions = {
        address: Mention.from_address(address, count)
        for address, count in Counter(parsed.values()).items()
        if address.name
    }
    batch = list(mentions.values())
    merge_spellings(batch)
    merge_short_forms(batch)
    resolve_sites(batch)
    merge_by_defined_acronym(batch)
    complete_countries(batch)
    separate_word_orders(batch)
    merge_acronyms(batch)
    labels = _select_labels(batch)
    names = {text: labels[mentions[address].identity] for text, address in parsed.items() if address.name}
    return [names.get(address) for address in addresses]


def _select_labels(mentions: Sequence[Mention]) -> dict[Identity, str]:
    """Return a unique label per identity: its most frequent complete spelling, with the country if labels collide.

    An identity that dominates its label keeps it, so that one address with a wrong country does not rename it.
    """
    spellings = count_values((mention.identity, _format_spelling(mention), mention.count) for mention in mentions)
    labels = {
        identity: max(counts, key=lambda spelling: (spelling[0], counts[spelling], len(spelling[1]), spelling[1]))[1]
        for identity, counts in spellings.items()
    }
    country_counts = count_values((labels[m.identity], m.country or "unknown", m.count) for m in mentions)
    for identity, label in labels.items():
        _, country, _ = identity
        counts = country_counts[label]
        if country and ("unknown" in counts or counts[country] < MIN_DOMINANT_FRACTION * sum(counts.values())):
            labels[identity] = f"{label} ({country})"
    return labels


def _format_spelling(mention: Mention) -> tuple[bool, str]:
    """Return whether the name of ``mention`` spells out its whole key, and that name with its site."""
    text = f"{mention.name.text}, {mention.site}" if mention.site else mention.name.text
    return bool(mention.site) or mention.key <= build_key(mention.name.tokens), text
