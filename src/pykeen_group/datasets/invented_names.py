"""Readable, invented names for a simulated network. Each is a function of an index, and uses no random numbers."""

import numpy as np

_PREFIXES = (
    "Zor", "Quil", "Vex", "Brin", "Olz", "Thal", "Jex", "Murv", "Yev", "Drax", "Ilv", "Kesh", "Prav", "Ulv", "Nyx",
    "Grev", "Ezr", "Worl", "Fyr",
)  # fmt: skip
_SYLLABLES = (
    "al", "en", "ir", "ol", "um", "ar", "el", "in", "or", "ul", "an", "er", "il", "on", "ad", "em", "is", "ov",
)  # fmt: skip
_TOWN_SUFFIXES = ("amoor", "ewick", "ihelm", "oford", "umere", "adale", "eport")
_SURNAME_SUFFIXES = ("ani", "eth", "ova", "ick", "une", "aro", "esk")
_COUNTRY_SUFFIXES = ("avia", "onia", "esia")
_GIVEN_NAMES = (
    "Avel", "Brisa", "Cael", "Dovi", "Elun", "Fenna", "Garo", "Hesk", "Ilqa", "Joru", "Kiva", "Lumo", "Mirel", "Noxa",
    "Orin", "Pell", "Quen", "Rusa", "Sivo", "Tavi", "Ulvi", "Vesk", "Wynn",
)  # fmt: skip
#: The name pattern and the type of an institution, by its index modulo the length.
_INSTITUTIONS = (
    ("University of {}", "education"),
    ("{} Polytechnic", "education"),
    ("{} Systems", "company"),
    ("{} University", "education"),
    ("{} Laboratory", "facility"),
    ("{} Hospital", "healthcare"),
    ("{} College", "education"),
    ("{} Instruments", "company"),
    ("{} Agency", "government"),
    ("{} Institute", "education"),
)
_VENUE_PATTERNS = ("Journal of {}ics", "{}ology Letters", "Annals of {}ometry")


def invent_institutions(count: int) -> tuple[list[str], list[str]]:
    """Return ``count`` distinct institution names, and the type of each."""
    patterns, types = np.resize(np.array(_INSTITUTIONS), (count, 2)).T.tolist()
    return list(map(str.format, patterns, _invent_words(count, _TOWN_SUFFIXES), strict=True)), types


def invent_person_names(count: int) -> list[str]:
    """Return ``count`` distinct names of people."""
    surnames = _invent_words(count, _SURNAME_SUFFIXES)
    return [f"{_GIVEN_NAMES[index % len(_GIVEN_NAMES)]} {surname}" for index, surname in enumerate(surnames)]


def invent_country_names(count: int) -> list[str]:
    """Return ``count`` distinct country names."""
    return _invent_words(count, _COUNTRY_SUFFIXES)


def invent_venue_names(count: int) -> list[str]:
    """Return ``count`` distinct journal names."""
    stems = _invent_words(count, ("",))
    return [_VENUE_PATTERNS[index % len(_VENUE_PATTERNS)].format(stem) for index, stem in enumerate(stems)]


def _invent_words(count: int, suffixes: tuple[str, ...]) -> list[str]:
    """Return ``count`` distinct words, shortest first: a prefix, any number of syllables, and one of ``suffixes``."""
    # The two lengths are coprime, so cycling through both lists together yields every combination once.
    period = len(_PREFIXES) * len(suffixes)
    infixes = [""]
    for index in range(count // period):
        stem_index, syllable_index = divmod(index, len(_SYLLABLES))
        infixes.append(infixes[stem_index] + _SYLLABLES[syllable_index])
    return [
        _PREFIXES[index % len(_PREFIXES)] + infixes[index // period] + suffixes[index % len(suffixes)]
        for index in range(count)
    ]
