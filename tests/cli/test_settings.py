import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from factstream.cli.main import COMMANDS, build_parser, main
from factstream.cli.settings import load_settings
from factstream.runtime.errors import FactstreamError


class Example(BaseModel):
    a: int = 0
    b: int = 0
    c: int = 0
    long_name: str = ""
    folder: Path | None = None
    kinds: tuple[Literal["x", "y"], ...] = ()


KNOWN = {*Example.model_fields, "of_another_command"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_flags_beat_variables_which_beat_the_file(tmp_path, monkeypatch, encoding):
    file = tmp_path / "settings.toml"
    text = 'a = 1\r\nb = 1\r\nc = 1\r\nlong-name = "café"\r\nof_another_command = 1\r\n'
    file.write_bytes(text.encode(encoding))
    for name, value in {"B": "2", "C": "2", "KINDS": "x, y"}.items():
        monkeypatch.setenv(f"FACTSTREAM_{name}", value)
    settings = load_settings(Example, {"c": "3"}, file, KNOWN)
    given = {"a": 1, "b": 2, "c": 3, "long_name": "café", "kinds": ("x", "y")}
    assert settings.model_dump(exclude_unset=True) == given


def test_a_bad_value_is_blamed_on_the_source_that_won(tmp_path, monkeypatch):
    file = tmp_path / "settings.toml"
    file.write_text("a = 'bad'\nb = 'bad'\nc = 'bad'")
    for name, value in {"A": "", "B": "hunter2", "C": "hunter2"}.items():
        monkeypatch.setenv(f"FACTSTREAM_{name}", value)
    with pytest.raises(FactstreamError, match=r"^'a' in .*; FACTSTREAM_B: .*; --c: ") as raised:
        load_settings(Example, {"c": "bad"}, file, KNOWN)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("long_nam = 1", "unknown setting 'long_nam' in .*Did you mean 'long_name'"),
        ("a = 'many'", "'a' in .*settings.toml: input should be a valid integer"),
        ("folder = ''", "'folder' in .* is empty"),
        ("a = ", "not valid TOML"),
        ("long_name = “x”", "Use straight quotes"),
        (r'folder = "C:\Users"', "in single quotes"),
        (r'folder = "C:\temp\new"', "'folder' in .* control character"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    (tmp_path / "settings.toml").write_text(text, encoding="utf-8")
    with pytest.raises(FactstreamError, match=cause):
        load_settings(Example, {}, tmp_path / "settings.toml", KNOWN)


def test_an_unknown_variable_stops_a_command(monkeypatch, capsys):
    monkeypatch.setenv("FACTSTREAM_INDX", "somewhere")
    assert main(["check", "-"]) == 2
    assert "Did you mean 'FACTSTREAM_INDEX'?" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-in-flight", "0"], "--max-in-flight: input should be greater than or equal to 1"),
        (["--bootstrap-servers", "kafka"], "'kafka' is not HOST:PORT"),
        (["--verdicts-topic", "factstream.posts"], "both an input and an output"),
    ],
)
def test_a_bad_value_stops_the_worker_before_it_starts(capsys, flags, cause):
    assert main(["worker", *flags]) == 2
    assert cause in capsys.readouterr().err


def test_a_switch_has_a_negative_flag():
    assert build_parser().parse_args(["worker", "--no-correct"]).correct is False


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "--config FILE" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("tail --index https://me:hunter2@host/name", "unknown flag --index."),
        ("tail --index=https://me:hunter2@host/name", "unknown flag --index."),
        ("dead-letters --llm-api-key hunter2", "unknown flag --llm-api-key."),
        ("worker --sasl-pasword hunter2", "Did you mean --sasl-password?"),
        ("--sasl-password hunter2 worker", "Flags go after the command."),
        ("worker https://me:hunter2@host/name", "unrecognized arguments: https://***@host/***"),
        ("tail --last https://me:a/[hunter2@host?key=hunter2", "'https://***@host?***'"),
        ("worker https://[hunter2", "unrecognized arguments: ***"),
    ],
)
def test_a_usage_error_repeats_no_secret(line, cause, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    said = capsys.readouterr().err
    assert cause in said and "hunter2" not in said


def test_help_loads_no_model_library():
    code = (
        "import sys; from factstream.cli.main import build_parser; build_parser().format_help();"
        "print(sorted(sys.modules.keys() & {'torch', 'transformers', 'sklearn', 'numpy'}))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
