"""The types of all path parameters. They keep a command's outputs off its inputs and off each other.

Each type records its path in the click context, and compares it with the paths recorded before. So the check covers
every command, and runs before any work.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple, override

import click

lazy from ..persistence.directory import is_model_file
lazy from ..workflows.tuning.storage import get_sqlite_path

_CONTEXT_KEY = "pykeen_group.paths"
_SPLIT_FILE = re.compile(r"(train|valid|dev|test)[^/]*\.\w+", re.IGNORECASE)


class PathType(click.Path):
    """A path that the command reads. If it is a directory, everything below it is an input too."""

    is_output = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(path_type=Path, **kwargs)

    def uses_entry(self, relative_path: Path) -> bool:
        """Return whether the command reads or writes ``relative_path``, if the parameter is a directory."""
        return True

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(str(super().convert(Path(value).expanduser(), param, ctx)))
        if param is not None and ctx is not None:
            usage = _PathUsage(path, self, param.get_error_hint(ctx))
            for earlier in ctx.meta.setdefault(_CONTEXT_KEY, []):
                _validate_disjoint(usage, earlier)
                _validate_disjoint(earlier, usage)
            ctx.meta[_CONTEXT_KEY].append(usage)
        return path


class SplitPath(PathType):
    """A file of triples, or a directory from which only the files of a split are read."""

    @override
    def uses_entry(self, relative_path: Path) -> bool:
        return _SPLIT_FILE.fullmatch(relative_path.name) is not None


class ModelPath(PathType):
    """The directory of a saved model, which may hold other files of the user's too."""

    def __init__(self, *, is_output: bool = False, exists: bool = False) -> None:
        super().__init__(file_okay=False, exists=exists)
        self.is_output = is_output

    @override
    def uses_entry(self, relative_path: Path) -> bool:
        return is_model_file(str(relative_path).casefold())


class OutputPath(PathType):
    """A file that the command writes.

    :param suffixes: The allowed suffixes. By default, any.
    """

    is_output = True

    def __init__(self, *suffixes: str) -> None:
        super().__init__(dir_okay=False, writable=True)
        self.suffixes = suffixes

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if not path.parent.is_dir():
            self.fail(f"the directory {path.parent} does not exist.", param, ctx)
        if self.suffixes and path.suffix.lower() not in self.suffixes:
            self.fail(f"{path} must end in {' or '.join(self.suffixes)}.", param, ctx)
        return path


class NameOrPath(click.ParamType):
    """The name of a dataset or config, or an input path. The value stays a string."""

    name = "text"

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).expanduser().exists():
            INPUT_TRIPLES.convert(value, param, ctx)
        return value


class StoragePath(click.ParamType):
    """A database URL, or the path of a SQLite file, which is an output. The value stays a string."""

    name = "text"

    @override
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if (path := get_sqlite_path(value)) is not None:
            OutputPath().convert(path, param, ctx)
        return value


class _PathUsage(NamedTuple):
    path: Path
    type: PathType
    parameter: str


def _validate_disjoint(output: _PathUsage, other: _PathUsage) -> None:
    """Raise a usage error if ``output`` is written, and is ``other`` or one of the entries that ``other`` uses."""
    if not output.type.is_output or (isinstance(output.type, ModelPath) and isinstance(other.type, ModelPath)):
        return
    target = output.path.resolve()
    is_entry = any(
        _is_same_path(parent, other.path) and other.type.uses_entry(target.relative_to(parent))
        for parent in target.parents
    )
    # An entry of an input directory may be a link to a file elsewhere.
    is_linked = target.is_file() and any(
        _is_same_path(entry, target) and other.type.uses_entry(Path(entry.name)) for entry in other.path.glob("*")
    )
    if is_entry or is_linked or _is_same_path(target, other.path):
        role = "an output" if other.type.is_output else "an input"
        raise click.UsageError(
            f"{output.parameter} would write {output.path}, which is {role} too, through {other.parameter}. "
            "Choose another path."
        )


def _is_same_path(first: Path, second: Path) -> bool:
    if first.exists() or second.exists():
        return first.exists() and second.exists() and first.samefile(second)
    return str(first.resolve()).casefold() == str(second.resolve()).casefold()  # the file system may ignore case


#: An existing file.
INPUT = PathType(exists=True, dir_okay=False)
#: An existing file, or a directory of which every file is read.
INPUT_TREE = PathType(exists=True)
#: An existing file of triples, or the directory of a split.
INPUT_TRIPLES = SplitPath(exists=True)
INPUT_MODEL = ModelPath(exists=True)
OUTPUT_MODEL = ModelPath(is_output=True)
