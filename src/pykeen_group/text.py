"""Keep users' text inert in a terminal, a plot or a page."""

import re

#: C0 and C1 controls, line and paragraph separators, bidirectional overrides, and what XML forbids.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escape_control_characters(text: str) -> str:
    r"""Replace each control character by its Python escape sequence, such as ``\x1b``."""
    return _CONTROL_CHARACTERS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
