"""Format the numbers and periods that the terminal, the plot and the report share."""

import math


def format_probability(probability: float) -> str:
    """Round a probability to the precision that a backtest supports. NaN gives empty text.

    >>> [format_probability(value) for value in (0.2937, 0.0248, 0.0043, 0.0002, 0.999)]
    ['29%', '2%', '0.4%', '<0.1%', '>99%']
    """
    if math.isnan(probability):
        return ""
    if probability < 0.001:
        return "<0.1%"
    if 0.99 < probability < 1:
        return ">99%"
    return f"{probability:.1%}" if probability < 0.0095 else f"{probability:.0%}"


def format_count(count: int, noun: str) -> str:
    """Return ``count`` with the singular or the regular plural of ``noun``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_range(first: int, last: int) -> str:
    """Return a range of years or sizes, or its one value."""
    return str(first) if first == last else f"{first}-{last}"
