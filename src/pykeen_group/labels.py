"""Look up users' labels, and suggest the closest ones for an unknown label."""

from collections.abc import Collection, Iterable, Mapping

lazy from rapidfuzz import fuzz, process

from .errors import InputError

_MAX_SUGGESTIONS = 3
_MAX_EXAMPLES = 8
#: The minimum similarity of a suggestion, from 0 to 100.
_MIN_SIMILARITY = 40


def build_unknown_label_error(description: str, label: object, known_labels: Iterable[str]) -> InputError:
    """Return the error for a ``label`` that is not in ``known_labels``.

    :param description: What the label names, such as ``"relation"``.
    """
    by_folded_label = {known.casefold(): known for known in known_labels}
    query = str(label).casefold()
    suggestions = sorted((known for known in by_folded_label if query in known), key=len)[:_MAX_SUGGESTIONS]
    if not suggestions:
        matches = process.extract(
            query, list(by_folded_label), scorer=fuzz.ratio, limit=_MAX_SUGGESTIONS, score_cutoff=_MIN_SIMILARITY
        )
        suggestions = [match[0] for match in matches]
    if suggestions:
        hint = f"Did you mean {' or '.join(repr(by_folded_label[known]) for known in suggestions)}?"
    else:
        hint = f"Known ones include {', '.join(map(repr, sorted(by_folded_label.values())[:_MAX_EXAMPLES]))}."
    return InputError(f"Unknown {description} {label!r}. {hint}")


def validate_labels(description: str, labels: Iterable[str], known_labels: Collection[str]) -> None:
    """Raise the error of :func:`build_unknown_label_error` for the first of ``labels`` that is not known."""
    for label in labels:
        if label not in known_labels:
            raise build_unknown_label_error(description, label, known_labels)


def get_by_label[T](description: str, label: str, mapping: Mapping[str, T]) -> T:
    """Return ``mapping[label]``, or raise the error of :func:`build_unknown_label_error`."""
    validate_labels(description, [label], mapping)
    return mapping[label]
