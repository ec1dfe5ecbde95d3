"""Score ``extract_institutions`` and a keyword baseline on labelled addresses, and time both on simulated ones.

Usage: python benchmarks/addresses.py LABELLED.csv [ADDRESS_COUNT]

The table has the columns ``affiliation`` and ``institution``.
"""

import random
import re
import sys
import time
import unicodedata
import zlib
from collections import Counter

import pandas as pd

from pykeen_group import extract_institutions

KEYWORDS = ("univ", "inst", "lab", "coll", "cent", "school")
STOP_WORDS = {"of", "the", "at", "and", "de"}
ABBREVIATIONS = {"univ": "university", "inst": "institute", "technol": "technology", "nat": "national"}


def extract_by_keyword(addresses):
    """Take the part with the first of ``KEYWORDS``, and fold case, accents, abbreviations and order."""
    names = []
    for address in addresses:
        parts = unicodedata.normalize("NFKD", address).encode("ascii", "ignore").decode().lower().split(",")
        part = next((part for keyword in KEYWORDS for part in parts if keyword in part), parts[0])
        words = {ABBREVIATIONS.get(word, word) for word in re.findall(r"\w+", part)} - STOP_WORDS
        names.append(" ".join(sorted(words)) or None)
    return names


def count_pairs(labels):
    return sum(count * (count - 1) // 2 for count in Counter(labels).values())


def compute_pairwise_scores(expected, predicted):
    """Return the precision, recall and F1 over pairs of addresses. An address without a name is in no pair."""
    predicted = [index if name is None else name for index, name in enumerate(predicted)]
    true_positive_count = count_pairs(zip(expected, predicted, strict=True))
    precision = true_positive_count / count_pairs(predicted)
    recall = true_positive_count / count_pairs(expected)
    return precision, recall, 2 * precision * recall / (precision + recall)


def is_development(institution):
    """Split by institution. The rules were written against the errors of the development half only."""
    return zlib.crc32(institution.encode()) % 2 == 0


def simulate_addresses(address_count):
    """Return distinct addresses with Zipf-like institutions, and a department and postal code drawn for each."""
    generator = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdgklmnprtvz" for vowel in "aiou"]
    words = ["".join(generator.choices(syllables, k=4)).title() for _ in range(20_000)]
    patterns = ["University of {}", "{} University", "Univ {}", "{} General Hospital", "{} Institute", "{} Inc."]
    countries = ["USA", "Peoples R China", "Germany", "Brazil", "United Kingdom", "Japan"]
    addresses = set()
    while len(addresses) < address_count:
        index = int(len(words) ** generator.random()) - 1
        unit = f"Department of {words[int(len(words) ** generator.random()) - 1]}"
        name = generator.choice(patterns).format(words[index])
        city = f"{words[-1 - index // 4]} {10_000 + index + generator.randrange(5)}"
        addresses.add(f"{unit}, {name}, {city}, {countries[index // 4 % len(countries)]}")
    return sorted(addresses)


def main(path, address_count=200_000):
    table = pd.read_csv(path, dtype=str, keep_default_na=False)
    simulated = simulate_addresses(int(address_count))
    for method in (extract_by_keyword, extract_institutions):
        rows = list(zip(table.institution, method(table.affiliation), strict=True))
        for split, flags in (("development", {True}), ("held-out", {False}), ("all", {True, False})):
            scores = compute_pairwise_scores(
                *zip(*(row for row in rows if is_development(row[0]) in flags), strict=True)
            )
            print(f"{method.__name__:21} {split:12}", "precision {:.3f}  recall {:.3f}  F1 {:.3f}".format(*scores))
        start = time.process_time()
        method(simulated)
        print(
            f"{method.__name__:21} {len(simulated):,} simulated addresses: {time.process_time() - start:.1f} s of CPU"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
