"""The numbered examples run as they are written. tests/released runs the tour."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import loopdraw as ld

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_draws_a_picture(script, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [str(script), str(tmp_path)])
    try:
        runpy.run_path(str(script), run_name="__main__")
    except ld.InputError as error:
        if "facebook/dinov2-small" not in str(error):
            raise
        pytest.skip(f"the image encoder cannot be downloaded: {error}")
    assert list(tmp_path.glob("*.png"))


def test_links_in_the_docs_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
