"""The README and the manual hold when they are followed. Sphinx runs the notebooks, and checks the manual's links."""

import json
import os
import re
import sysconfig
from pathlib import Path

import pytest
from pykeen.datasets.umls import UMLS_TRAIN_PATH

from pykeen_group import simulate_collaboration
from support import snippets
from support.programs import run_forked

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/*.md"))
NOTEBOOKS = sorted(ROOT.glob("tutorials/*.ipynb"))


def run_page(page, directory, exit_code=0):
    """Run a page in a process of its own, with this environment's commands and none of the real data."""
    environment = {name: value for name, value in os.environ.items() if name != "PYKEEN_GROUP_DATA"}
    environment["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    code = f"from support.snippets import run_page; run_page({str(page)!r})"
    return run_forked(code, directory=directory, environment=environment, exit_code=exit_code)


def supply_readme_files(directory):
    """Stand in for the reader's own tables. The manual's pages make theirs."""
    network = simulate_collaboration(num_researchers=60, num_institutions=15, num_papers=120)
    network.authorships.to_csv(directory / "papers.csv", index=False)
    (directory / "institutions.csv").write_text("institution,name\nI9,Stanford University\n")
    triples = [line for line in UMLS_TRAIN_PATH.read_text().splitlines(keepends=True) if "\tcauses\t" in line]
    (directory / "triples.tsv").write_text("".join(triples))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.stem)
def test_page_runs(page, tmp_path):
    if page == README:
        supply_readme_files(tmp_path)
    run_page(page, tmp_path)


def test_ci_runs_the_commands_that_the_readme_installs_with():
    commands = [snippet.code.strip() for snippet in snippets.read_snippets(README) if snippet.reason]
    assert len(commands) == 2
    assert set(commands) <= set((ROOT / ".ci/run").read_text().splitlines())


def test_readme_links_to_every_page_and_to_nothing_missing():
    linked = {ROOT / target for target in re.findall(r"\]\((?!https?:)([^)#]+)", README.read_text())}
    assert {*PAGES, *NOTEBOOKS} <= linked
    assert [path for path in linked if not path.exists()] == []


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.stem)
def test_notebook_is_kept_without_outputs(notebook):
    cells = json.loads(notebook.read_bytes())["cells"]
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.fixture
def follow_text(tmp_path):
    def run_blocks(*blocks, exit_code=0):
        page = tmp_path / "page.md"
        page.write_text("\n\n".join(blocks))
        return run_page(page, tmp_path, exit_code)

    return run_blocks


def test_blocks_run_in_order_and_share_their_state(follow_text, tmp_path):
    follow_text(
        "<!-- file: first.csv -->\n```csv\na\n```",
        "```python\nletters = open('first.csv').read().strip()\n```",
        "```bash\nmkdir inner && cd inner\nexport LAST=c\n```",
        "- In a list:\n\n  ```python\n  open('second', 'w').write(letters + 'b')\n  ```",
        "<!-- not run: GPU -->\n```bash\nrm ../second\n```",
        "<!-- not run: minutes -->\n```python\nraise SystemExit(1)\n```",
        "```bash\necho $(cat ../second)$LAST > third\n```",
    )
    assert (tmp_path / "inner/third").read_text() == "abc\n"


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("```python\npass\n1 / 0\n```", 'page.md", line 3'),
        ("```bash\nfalse\ntrue\n```", "non-zero exit status"),
        ("```bash\nfalse | cat\n```", "non-zero exit status"),
        ("```bash\nfalse && true\n```", "non-zero exit status"),
        ("<!-- not run: GPU -->\n\n```bash\nfalse\n```", "non-zero exit status"),
        ("<!-- not run: GPU -->\n```python\nprint(\n```", "SyntaxError"),
        ("<!-- not run: GPU -->\n```bash\necho (\n```", "syntax error"),
        ("<!-- not run: slow -->\n```bash\ntrue\n```", "the reason 'slow'"),
        ("```bash\necho pip install .\n```", "Mark it as a download"),
        ("<!-- file: a.py -->\n```python\npass\n```", "only a sample"),
        ("```\ntrue\n```", "needs a fence"),
        ("```shell\ntrue\n```", "needs a fence"),
        ("    true", "needs a fence"),
    ],
)
def test_a_bad_block_fails_its_page(follow_text, block, message):
    assert message in follow_text(block, exit_code=1).stderr
