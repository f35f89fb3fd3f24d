"""Imports flow one way, and the lower layers know nothing of torch."""

import ast
from pathlib import Path

import pytest

import loopdraw

ROOT = Path(loopdraw.__file__).parent
LAYERS = [
    *("errors", "limits", "files", "caching", "compiling", "progress", "parallel", "locating"),
    *("geometry", "editing", "io", "families", "metrics"),
    *("losses", "training", "model", "vision", "loading", "evaluation", "studio", "cli"),
]
MODULES = [p.relative_to(ROOT) for p in ROOT.rglob("*.py") if p.parent != ROOT or p.stem[0] != "_"]


def imports_of(module):
    for node in ast.walk(ast.parse((ROOT / module).read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def rank(name):
    return LAYERS.index(name.removesuffix(".py"))


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_from_those_before_it(layer):
    for module in (module for module in MODULES if rank(module.parts[0]) == rank(layer)):
        for package, *inner in imports_of(module):
            if package == "loopdraw":  # its top level offers everything
                needs = rank(inner[0]) if inner and inner[0] in LAYERS else rank("studio")
                assert needs <= rank(layer), f"{module} imports {inner}"
            assert package != "torch" or rank(layer) >= rank("losses"), f"{module} imports torch"


def test_every_public_name_exists():
    assert all(callable(getattr(loopdraw, name)) for name in loopdraw.__all__)
