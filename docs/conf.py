"""Build the manual: `sphinx-build -W docs build/manual`. Nothing here uses the network."""

import os
import shutil
from importlib.metadata import version as installed_version
from pathlib import Path
from typing import Any

from pygments.lexers.special import TextLexer
from sphinx.application import Sphinx
from sphinx.util import inspect

from pykeen_group.models.arguments import RecordsArguments

project = "pykeen-group"
version = release = installed_version(project)

extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx_click", "sphinx_rtd_theme"]

html_theme = "sphinx_rtd_theme"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_show_copyright = False
html_show_sourcelink = False

myst_heading_anchors = 3  # the anchors that a code host gives to headings

nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 300
nb_output_stderr = "remove"  # progress bars and PyKEEN's log
# The executed notebooks keep their stderr, where tqdm would ask for ipywidgets and name a local path.
os.environ["PYTHONWARNINGS"] = ",".join(filter(None, [os.environ.get("PYTHONWARNINGS"), "ignore:IProgress not found"]))

autodoc_default_options = {"members": True}
autodoc_inherit_docstrings = False
autodoc_member_order = "bysource"
autodoc_typehints = "none"
add_module_names = False
toc_object_entries_show_parents = "hide"


def copy_tutorials(app: Sphinx) -> None:
    """Bring the notebooks inside the manual's folder, since Sphinx reads no other."""
    copy = Path(app.srcdir, "tutorials")
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(copy.parents[1] / "tutorials", copy, ignore=shutil.ignore_patterns(".*"))


def follow_tutorials(app: Sphinx, name: str, source: list[str]) -> None:
    """Adapt the links between pages and notebooks, which are written for the repository's layout."""
    source[0] = source[0].replace("](../tutorials/", "](tutorials/").replace("](../docs/", "](../")


def show_constructor(app: Sphinx, kind: str, name: str, member: Any, *_: Any) -> tuple[str, None] | None:
    """Give a model the signature of its ``__init__``. Sphinx prefers ``__new__``, which only records the arguments."""
    if kind != "class" or not issubclass(member, RecordsArguments):
        return None
    signature = inspect.signature(member.__init__, bound_method=True)
    return inspect.stringify_signature(signature, show_annotation=False), None


def setup(app: Sphinx) -> None:
    """Connect the steps above, and accept ``csv`` blocks, for which Pygments has no lexer."""
    app.add_lexer("csv", TextLexer)
    app.connect("builder-inited", copy_tutorials)
    app.connect("source-read", follow_tutorials)
    app.connect("autodoc-process-signature", show_constructor)
