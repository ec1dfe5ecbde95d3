"""Derive institutions and countries from free-text author addresses, offline."""

from .countries import extract_countries
from .duplicates import find_likely_duplicates
from .institutions import extract_institutions

__all__ = ["extract_countries", "extract_institutions", "find_likely_duplicates"]
