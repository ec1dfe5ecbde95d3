import os
from pathlib import Path

import click
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pykeen_group.cli import main
from pykeen_group.cli.paths import PathType
from support.commands import run_command

#: Commands that would write to one of their inputs, which stands in for {}.
COMMANDS = [
    ("tune split --out {}", "split/train.csv"),
    ("tune split --storage {}", "split/train.csv"),
    ("tune split --storage sqlite:///{}", "split/train.csv"),
    ("tune split --save model --config {}", "model/manifest.json"),
    ("tune data.csv --out {}", "data.csv"),
    ("reproduce config.json --save {}", "config.json"),
    ("classify model data.csv --out {}", "data.csv"),
    ("predict model --head a --relation r --links data.csv --out {}", "data.csv"),
    ("forecast data.csv --out {}", "data.csv"),
    ("forecast split --out {}", "split/train.csv"),
    ("forecast split/train.csv --groups data.csv --out {}", "data.csv"),
    ("forecast --from model --out {}", "model/manifest.json"),
    ("compare data.csv --out {}", "data.csv"),
    ("inspect data.csv --out {}", "data.csv"),
]
#: Other spellings of a path.
SPELLINGS = ["{}", "./{}", "split/../{}", "symlinks/{}", "hardlinks/{}"]


@pytest.fixture(autouse=True)
def _write_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in {name for _, name in COMMANDS}:
        for directory in (".", "symlinks", "hardlinks"):
            Path(directory, name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("a,r,b\n")
        Path("symlinks", name).symlink_to(tmp_path / name)
        Path("hardlinks", name).hardlink_to(name)


def read_all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.skipif(os.name == "nt", reason="needs symbolic links")
@pytest.mark.parametrize(("command", "input_path"), COMMANDS)
@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(spelling=st.sampled_from(SPELLINGS))
def test_no_command_changes_its_inputs(command, input_path, spelling):
    expected = read_all_files()
    message = run_command(command.format(spelling.format(input_path)), exit_code=2).stderr
    assert "Choose another path" in message or "is a file" in message
    assert read_all_files() == expected


@pytest.mark.parametrize(
    "command",
    [
        "tune data.csv --storage new.csv --out new.csv",
        "tune data.csv --storage NEW.csv --out ./new.csv",
        "tune data.csv --save new.json --config new.json",
        "tune data.csv --save tuning.db",
        "tune split --out split/valid.csv",
        "forecast split --out split/new.csv",
    ],
)
def test_a_new_file_is_no_other_output_and_no_later_input(command):
    assert "Choose another path" in run_command(command, exit_code=2).stderr


def test_every_path_parameter_takes_part_in_the_check():
    for command in main.commands.values():
        for parameter in command.params:
            assert isinstance(parameter.type, PathType) or not isinstance(parameter.type, click.Path), parameter.name
