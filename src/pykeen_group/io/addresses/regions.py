"""Separate institutions that share a name by their country or their word order."""

from collections.abc import Sequence

from .mentions import Mention, count_values, find_majorities
from .sites import load_system_keys
from .tokens import COMMON_TOKENS


def complete_countries(mentions: Sequence[Mention]) -> None:
    """Fill in each missing country from the other mentions of the same name and city, or else of the same name."""
    countries = count_values((m.key, m.country, m.count) for m in mentions)
    by_key = find_majorities(countries)
    by_order = find_majorities(count_values(((m.key, m.is_head_initial), m.country, m.count) for m in mentions))
    by_city = find_majorities(count_values((m.city, m.country, m.count) for m in mentions if m.city))
    for mention in mentions:
        # "University of Macau, China" omits its territory, unless its city is on the mainland.
        if mention.country == "CN" and by_key.get(mention.key) in ("HK", "MO") and by_city.get(mention.city) != "CN":
            mention.country = by_key[mention.key]
        if mention.country and not mention.state:
            continue
        candidates = countries.get(mention.key, {})
        # The city also corrects a state code: "Florianópolis, SC" is not in South Carolina.
        if candidates.get(by_city.get(mention.city, ""), 0) >= candidates.get(mention.country, 1):
            mention.country = by_city[mention.city]
        # A name such as "Northeastern University" or "Ministry of Health" exists in many countries.
        elif not mention.country and not (mention.key <= COMMON_TOKENS and (mention.city or len(candidates) > 1)):
            mention.country = by_order.get((mention.key, mention.is_head_initial)) or by_key.get(mention.key, "")


def separate_word_orders(mentions: Sequence[Mention]) -> None:
    """Separate "University of X" from "X University" in the US, unless the batch locates both in one state.

    "University of Miami" is in Florida and "Miami University" in Ohio. In other countries, the two are usually
    translations of one name.
    """
    mentions = [mention for mention in mentions if len(mention.key) == 2 and "university" in mention.key]
    orders = {(mention.key, mention.is_head_initial) for mention in mentions}
    states = find_majorities(count_values(((m.key, m.is_head_initial), m.state, m.count) for m in mentions))
    for mention in mentions:
        own_order = (mention.key, mention.is_head_initial)
        other_order = (mention.key, not mention.is_head_initial)
        is_same_state = own_order in states and states[own_order] == states.get(other_order)
        is_american = mention.country == "US" or mention.key in load_system_keys()
        if is_american and other_order in orders and not is_same_state:
            mention.word_order = mention.is_head_initial
