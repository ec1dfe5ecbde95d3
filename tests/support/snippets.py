"""Read the code blocks of a Markdown page, and run them as a reader would.

docs/contributing.md gives the rules.
"""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

PROGRAMS = ("python", "bash")
SAMPLES = ("text", "json", "csv")
REASONS = ("download", "GPU", "several machines", "minutes")

_MARK = re.compile(r"<!--\s*(not run|file)\b:?(.*?)-->")
# Each block has a shell of its own, which inherits the previous one's directory and exported variables.
_SHELL = """\
set -euo pipefail; source "$0"
{code}
[[ $? == 0 ]]  # -e overlooks a failure before &&
{{ export -p; printf 'cd %q' "$PWD"; }} > "$0"
"""


@dataclass(frozen=True)
class Snippet:
    #: The line of the opening fence, from 1.
    line: int
    language: str
    code: str
    #: Why a program is not run, or the file that a sample is the content of.
    reason: str | None = None
    file: str | None = None

    @property
    def runs(self):
        return self.language in PROGRAMS and self.reason is None


def read_snippets(page):
    """Return a page's code blocks in order, and reject one that breaks the rules."""
    text = Path(page).read_text()
    lines_above = ["", *text.split("\n")]
    snippets = []
    for token in MarkdownIt().parse(text):
        if token.type not in ("fence", "code_block"):
            continue
        line, language = token.map[0] + 1, token.info.strip()
        marks = {kind: value.strip() for kind, value in _MARK.findall(lines_above[line - 1])}
        snippet = Snippet(line, language, token.content, reason=marks.get("not run"), file=marks.get("file"))
        if language not in PROGRAMS + SAMPLES:
            raise ValueError(f"{page}:{line}: a block needs a fence with one of the languages {PROGRAMS + SAMPLES}.")
        if snippet.reason not in (None, *REASONS):
            raise ValueError(f"{page}:{line}: the reason {snippet.reason!r} is none of {REASONS}.")
        if snippet.runs and "pip install" in snippet.code:
            raise ValueError(f"{page}:{line}: an install would change the tests' environment. Mark it as a download.")
        if snippet.file is not None and language not in SAMPLES:
            raise ValueError(f"{page}:{line}: only a sample can be a file.")
        snippets.append(snippet)
    return snippets


def run_page(page):
    """Run a page in the current directory. A program that is marked as not run must still parse."""
    namespace = {"__name__": "__main__"}
    with tempfile.NamedTemporaryFile() as shell_state:
        for snippet in read_snippets(page):
            print(f"--- {page}:{snippet.line}", flush=True)
            if snippet.file is not None:
                Path(snippet.file).write_text(snippet.code)
            elif snippet.language == "python":
                code = compile("\n" * snippet.line + snippet.code, page, "exec")  # tracebacks show the page's lines
                if snippet.runs:
                    exec(code, namespace)
            elif snippet.language == "bash":
                shell = ["bash"] if snippet.runs else ["bash", "-n"]
                subprocess.run([*shell, "-c", _SHELL.format(code=snippet.code), shell_state.name], check=True)
