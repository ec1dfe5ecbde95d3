"""Find the country of an address."""

from collections.abc import Iterable

from .parsing import parse_addresses


def extract_countries(addresses: Iterable[str]) -> list[str | None]:
    """Return the ISO 3166-1 alpha-2 code of each address, or ``None`` where it names no country or state.

    >>> extract_countries(["Fudan Univ, Shanghai, Peoples R China", "Rice Univ, Houston, TX 77005", "Acme Inc"])
    ['CN', 'US', None]
    """
    addresses = list(addresses)
    parsed = parse_addresses(addresses)
    return [parsed[address].region.country or None for address in addresses]
