"""What all commands share: start-up, and how errors are reported."""

import pytest
import torch

from pykeen_group import InputError
from pykeen_group.cli import main
from support.commands import run_command
from support.programs import run_interpreter


def make_forecast_raise(monkeypatch, error):
    def raise_error(*args, **kwargs):
        raise error

    monkeypatch.setattr("pykeen_group.workflows.forecast", raise_error)


def test_help_imports_neither_torch_nor_pandas():
    code = """
import sys
from pykeen_group.cli import main
for name in main.commands:
    main([name, "--help"], standalone_mode=False)
assert not {"torch", "pandas"} & sys.modules.keys()
"""
    assert "--explain" in run_interpreter(code)


def test_every_command_that_runs_a_model_takes_a_device():
    without_device = [
        name for name, command in main.commands.items() if "device" not in {p.name for p in command.params}
    ]
    assert without_device == ["inspect"]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes."),
        RuntimeError("DefaultCPUAllocator: not enough memory: you tried to allocate 8 bytes."),
        RuntimeError("MPS backend out of memory (MPS allocated: 9.00 GB)"),
    ],
)
def test_running_out_of_memory_is_one_line(error, monkeypatch):
    make_forecast_raise(monkeypatch, error)
    [line] = run_command("forecast", exit_code=1).stderr.splitlines()
    assert "Out of memory" in line


@pytest.mark.parametrize("error", [ValueError("internal"), RuntimeError("internal"), KeyError("internal")])
def test_an_internal_error_keeps_its_traceback(error, monkeypatch):
    make_forecast_raise(monkeypatch, error)
    with pytest.raises(type(error), match="internal"):
        run_command("forecast")


def test_an_input_error_is_one_line_without_control_characters(monkeypatch):
    make_forecast_raise(monkeypatch, InputError("a\x1b[2J\nb\u202ec"))
    assert run_command("forecast", exit_code=1).stderr == "Error: a\\x1b[2J\\nb\\u202ec\n"


@pytest.mark.parametrize(
    ("command", "exit_code", "message"),
    [
        ("forecast --device nowhere", 1, "device"),
        ("forecast --seed 4294967296", 2, "not in the range"),
        ("forecast --out missing/f.csv", 2, "does not exist"),
        ("forecast --plot table.doc", 2, "must end in"),
        ("tune nations --overwrite", 2, "applies to --save"),
        ("reproduce transl-wn11 --overwrite", 2, "applies to --save"),
        ("tune nations --set mu", 2, "KEY=VALUE"),
        ("tune nations --set seed=1", 2, "Use --seed"),
        ("tune nations --set mu=1 --set model.mu=0", 2, "set twice"),
        ("tune nations --model TransA --model TransL", 2, "more than once"),
    ],
)
def test_a_shared_option_is_checked(command, exit_code, message):
    assert message in run_command(command, exit_code=exit_code).stderr.splitlines()[-1]
