"""Write a figure to a file."""

import os

from matplotlib.figure import Figure

from ...io.writers import open_atomic_path


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write ``figure`` atomically, in the format that the suffix of ``path`` names; by default, PNG."""
    with open_atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=150, format=temporary.suffix[1:] or "png")
