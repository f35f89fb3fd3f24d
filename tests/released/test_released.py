"""The programs in the docs of each release still run, unchanged.

A release's folder holds the code blocks of its pages, and in names.txt the calls and dotted names
that they list. Never edit those: a change that breaks one needs an upgrade step in the changelog.
Lines that start other programs (`accelerate launch`, `./run.sh`, benchmarks) are not run.
"""

import ast
import functools
import inspect
import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest

import loopdraw as ld
from loopdraw.cli.app import main
from loopdraw.studio import StudioServer

HERE = Path(__file__).parent
PAGES = sorted(HERE.glob("*/*.md"))
NAMES = [name for path in HERE.glob("*/names.txt") for name in path.read_text("utf-8").splitlines()]
TOUR = HERE.parents[1] / "docs" / "tour.md"

# Arguments that replace a program's own once they are parsed, so that it ends soon.
ONE_EPOCH = {"minutes": None, "epochs": 1}
SHORTENED = {
    "loopdraw:train": ONE_EPOCH,
    "loopdraw:evaluate": {"samples": 2},
    "loopdraw.cli.train:run": ONE_EPOCH,
    "loopdraw.cli.train_image:run": ONE_EPOCH | {"views": 1, "size": 56, "points": 200},
    "loopdraw.cli.evaluate:run": {"samples": 2},
    "loopdraw.cli.sample:run": {"count": 1},
    "loopdraw.cli.shapes:run": {"count": 4},
    "loopdraw.cli.render:run": {"size": 32},
    "loopdraw.cli.studio:run": {"port": 0, "browser": False},
}
# In 0.1.0 too this was refused: the page's height of 0.9 lies outside the model's frame.
FAILED_WHEN_RELEASED = {"model.decode(model.encode(base), edits)": "height 0.9 is outside"}
OUTPUT = re.compile(r'(?: -o |(?:save\w*|export_stack)\([^"\n]*")([\w.-]+)')


def blocks(page):
    """The (language, text) of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


if all(blocks(TOUR) != blocks(page) for page in PAGES):
    PAGES.append(TOUR)


def overriding(function, overrides):
    @functools.wraps(function)
    def shortened(*args, **kwargs):
        return function(*args, **kwargs | overrides)

    return shortened


@pytest.fixture
def shortened(monkeypatch):
    for target, overrides in SHORTENED.items():
        module, name = target.split(":")
        function = overriding(pkgutil.resolve_name(target), overrides)
        monkeypatch.setattr(pkgutil.resolve_name(module), name, function)
    monkeypatch.setattr(StudioServer, "serve_forever", lambda server: None)
    monkeypatch.setattr("gc.freeze", lambda: None)  # the studio would keep other tests' garbage


def run_python(text, variables):
    for statement in ast.parse(text).body:
        source = ast.get_source_segment(text, statement)
        try:
            exec(source, variables)
        except ld.InputError as error:
            if source not in FAILED_WHEN_RELEASED or FAILED_WHEN_RELEASED[source] not in str(error):
                raise


def run_command(line, capsys):
    if main(shlex.split(line, comments=True)[1:]):
        raise ld.InputError(f"{line}: {capsys.readouterr().err}")


def programs(page):
    """Each Python block, and each `loopdraw` line, as (is it Python, its text)."""
    for language, text in blocks(page):
        if language == "python":
            yield True, text
        else:
            yield from ((False, line) for line in re.findall(r"^loopdraw .*", text, re.M))


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@pytest.mark.usefixtures("shortened")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}-{page.stem}")
def test_a_pages_programs(page, stand_in_files, stand_in_variables, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(stand_in_files, tmp_path / "work"))
    for text in (text for language, text in blocks(page) if language == "json"):
        if json.loads(text)["format"] == "loopdraw-edits":
            Path("edits.json").write_text(text)
        else:
            assert ld.LoopStack.from_document(json.loads(text)).to_mesh().is_watertight
    for is_python, text in programs(page):
        outputs = [Path(name) for name in OUTPUT.findall(text)]
        for path in outputs:  # a page's programs are alternatives, and may share an output
            remove(path)
        try:
            run_python(text, stand_in_variables) if is_python else run_command(text, capsys)
        except ld.InputError as error:
            if "facebook/dinov2-small" not in str(error):
                raise
            pytest.skip(f"the image encoder cannot be downloaded: {error}")
        assert all(path.exists() for path in outputs), text
    if page.stem == "tour":
        assert all(stand_in_variables[name].to_mesh().is_watertight for name in ("wider", "whole"))


@pytest.mark.parametrize("text", NAMES)
def test_a_name_exists_and_takes_its_arguments(text, vase_model):
    owner, _, name = (dotted := text.partition("(")[0]).partition(".")
    owners = {"model": vase_model, "stack": ld.LoopStack("y", [0], [[[(0, 0), (1, 0), (0, 1)]]])}
    found = getattr(owners[owner], name) if owner in owners else pkgutil.resolve_name(dotted)
    if "(" in text:
        call = ast.parse(re.sub(r"(, )?\.\.\.", "", text), mode="eval").body
        inspect.signature(found).bind_partial(*call.args, **{k.arg: k for k in call.keywords})
