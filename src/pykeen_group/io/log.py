"""Record what the readers recognised and skipped."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from ..errors import InputError
from .network import Network

#: How many skipped rows are named for each reason.
MAX_EXAMPLE_COUNT = 10


@dataclass
class ReadLog:
    """The mutable form of the :class:`Network` fields with the same names."""

    formats: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    skipped_examples: dict[str, list[str]] = field(default_factory=dict)
    notes: Counter[str] = field(default_factory=Counter)

    def add_skipped(self, reason: str, locations: Iterable[str], count: int = 1) -> None:
        """Count ``count`` skipped rows, and keep the first of their ``locations``."""
        if count:
            self.skipped[reason] += count
            examples = self.skipped_examples.setdefault(reason, [])
            examples += islice(locations, MAX_EXAMPLE_COUNT - len(examples))

    def build_empty_input_error(self, hint: str = "Check the file and the choice of columns.") -> InputError:
        """Return the error for an input of which every row was skipped."""
        reasons = "; ".join(
            f"{reason}: {count:,}, as in {self.skipped_examples[reason][0]}"
            for reason, count in self.skipped.most_common(2)
        )
        return InputError(f"The input has no usable rows ({reasons or 'it is empty'}). {hint}")

    def attach_to(self, network: Network) -> Network:
        """Return ``network`` with the content of this log."""
        return replace(
            network,
            formats=dict(self.formats),
            skipped=dict(self.skipped),
            skipped_examples=self.skipped_examples,
            notes=dict(+self.notes),
        )
