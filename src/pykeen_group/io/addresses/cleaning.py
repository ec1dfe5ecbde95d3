"""Remove markup and contact details from an address, and split it at its delimiters."""

import html
import re
import unicodedata

from .tokens import GENERIC, TYPES, tokenize_text

_MARKUP = re.compile(
    r"<sup>.{0,20}?</sup>|</?\w{1,20}>|<!--.{0,40}?-->|#N#|#TAB#|\|c\||grid\.\d+\.[\da-f]{1,2}|\b[Cc]/o?\s"
    r"|^\W*From the\b|(?i:\b(?:present|current|permanent) address\b)"
)
# Legal statuses that many unrelated institutions share.
_STATUS = re.compile(r"[国公]立大学法人|国立研究開発法人|\(?Deemed(?: to be)?|\bIRCCS\b")
# The parent organisations in "X, a member of Y and Z, Berlin, Germany", up to the city and country.
_MEMBERSHIP = re.compile(r"[,;]\s*(?i:an? |corporate )(?i:member|affiliate) of [^;]*?(?=(?:,[^,;]*){2}(?:;|$))")
# The initials of authors, or the code of an Italian province: "(J.H., A.B.)", "(JM)", "(VE)".
_INITIALS = re.compile(r"\((?!U\.?[KS]|P\.? ?R|R\.?O\.?C)(?:[A-Z]{2}|[A-Z]{1,3}[.,][A-Z., -]{0,200})\)")
_CONTACT = re.compile(r"(?i:\b(?:e-?mail|electronic address|orcid)\b)|(?<!\S)\S*@\S+|(?:https?://|www\.)\S+")
_CAMEL_CASE = re.compile(r"(?<![a-z])([A-Za-z][a-z]{2,}+)(?=([A-Z][A-Za-z]{2,30}))")
# Indonesian and Malay put the unit before the name with no delimiter; Chinese, Japanese and Korean put it after.
_DELIMITER = re.compile(
    r"[,;:/|\[\]){}、\n—]|\s-+\s|--+|(?=\()|\s(?=Universit(?:as|i)\s)|(?<=大学|大學|학교)|(?<=科学院)(?!大学)"
)
_INITIAL_UNIVERSITY = re.compile(r"\bU\.?(?= of )")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{5})\.[\s-]+(?=[A-Z])")
_ABBREVIATION = re.compile(r"\b[A-Z][a-z]{2,3}\.\s")
# Text that none of the patterns above can match. Most text is, and one test is faster than all of them.
_PLAIN_TEXT = re.compile(
    r"(?: *+(?!Universit[ai]|U\b|Deemed|IRCCS|ORCID|From|[Ee]mail|[Aa]ddress)(?:[A-Z]?[a-z]++|[A-Z\d&]++)(?: |\.?$))*+"
)
# A noun ends a unit, unlike the adjective in "Medical University of Vienna".
_UNIT_END = re.compile(r" (?:(?<=Medicine )|(?<=ology )|(?<=Pharmacy ))(?= *University of)")
_DASH = re.compile("[\u2010-\u2013]")
_LONG_WORD = re.compile(r"\w{5,}|\bUNIV\b")
_LEGAL_FORM = re.compile(r",\s?(?=(?:Inc|INC|Ltd|LTD|LLC|L\.L\.C|Corp|GmbH|Limited|Incorporated)\b)")
_MIN_UPPER_CASE_LENGTH = 20


def normalize_address(address: str) -> str:
    """Return ``address`` in Unicode form NFKC, without HTML entities, initials or the comma in "Acme, Inc."."""
    if "&" in address:
        address = html.unescape(address)
    if not address.isascii():
        address = _DASH.sub("-", unicodedata.normalize("NFKC", address))
    if address.isupper() and len(address) >= _MIN_UPPER_CASE_LENGTH:
        # Otherwise every city would count as an acronym.
        address = _LONG_WORD.sub(lambda match: match[0][0] + match[0][1:].replace("İ", "i").lower(), address)
    address = _INITIALS.sub("", address.replace(" A/S", " AS"))
    address = _MEMBERSHIP.sub("", address)
    return _LEGAL_FORM.sub(" ", _UNIT_END.sub(",", address))


def split_at_delimiters(text: str) -> list[str]:
    """Split ``text`` at punctuation, contact details and lost line breaks. An opening parenthesis is kept."""
    if _PLAIN_TEXT.fullmatch(text):
        return [text]
    text = _STATUS.sub(" ", _MARKUP.sub(" ", text))
    text = _CONTACT.sub(",", _INITIAL_UNIVERSITY.sub("Univ.", text))
    # Next to "Univ." or "Dept.", a long word with a full stop is another abbreviation: "Inst. of Technol. Goa".
    if not _ABBREVIATION.search(text):
        text = _SENTENCE_END.sub(",", text)
    return _DELIMITER.split(_CAMEL_CASE.sub(_restore_line_break, text))


def _restore_line_break(match: re.Match[str]) -> str:
    """Insert a delimiter into "PhysicsUniversity" and "LabTongji", but not into "AstraZeneca" or "HealthCare"."""
    ends_unit = match[1] == "Lab" or (len(match[1]) > 4 and GENERIC.issuperset(tokenize_text(match[1])))
    starts_name = len(match[2]) > 4 and TYPES.issuperset(tokenize_text(match[2]))
    is_break = (ends_unit or starts_name) and match[2] != "Care"
    return match[1] + "," if is_break else match[1]
