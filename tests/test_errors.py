import warnings

import pytest

from loopdraw import InputError, InputWarning
from loopdraw.cli import app
from loopdraw.errors import about, collecting_warnings, warn
from loopdraw.files import read_json
from loopdraw.parallel import on_all_cores
from loopdraw.progress import console

NAME = "a\x1b]0;title\x07\x9b2J\u202eé"


def test_a_warning_names_its_source_and_points_at_the_callers_line():
    with warnings.catch_warnings(record=True, action="always") as caught, about("a.dcm"):
        warn("one\ncontour")
    (warning,) = caught
    assert (warning.category, warning.filename) == (InputWarning, __file__)
    assert str(warning.message) == "a.dcm: one\\ncontour"


def test_warnings_are_collected_from_worker_threads():
    with collecting_warnings() as messages:
        on_all_cores(warn, ["a", "b"], "")
    assert sorted(messages) == ["a", "b"]


def test_no_control_character_reaches_the_terminal(monkeypatch, capsys):
    def command(_):
        print(NAME)
        console.print(NAME)
        warn(NAME)
        warn(NAME)
        raise InputError(NAME)

    assert app.main(["slice", NAME, "-o", "a.json"]) == 1
    with pytest.raises(SystemExit):
        app.main(["slice", f"--{NAME}"])
    monkeypatch.setattr(app, "build", lambda _: command)
    assert app.main(["any"]) == 1
    text = "".join(capsys.readouterr())
    assert text.count("a\\x1b]0;title") == 6
    assert text.count("loopdraw: warning: ") == 1
    assert text.replace("\n", "").isprintable()


def test_json_in_another_encoding_is_explained_in_words(tmp_path):
    (tmp_path / "a.json").write_bytes('{\n"name": "é"}'.encode("cp1252"))
    with pytest.raises(InputError, match="line 2 is not UTF-8 text; if it is JSON, save it as"):
        read_json(tmp_path / "a.json")
