"""The studio reaches shapes and models through the public API."""

import ast
from pathlib import Path

import loopdraw as ld

PACKAGE = Path(ld.__file__).parent
API_PAGE = Path(__file__).parents[2] / "docs" / "api.md"
# docs/studio.md names these exceptions.
SHARED = ("errors", "files", "limits", "locating", "studio")
MIGRATING = ("loopdraw.editing.edits_by_plane", "loopdraw.editing.documents.from_version_1")


def test_the_studio_imports_only_documented_names():
    documented = API_PAGE.read_text("utf-8")
    for path in PACKAGE.glob("studio/*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("loopdraw."):
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    shared = name.removeprefix("loopdraw.").startswith(SHARED)
                    shared |= path.name == "work.py" and name in MIGRATING
                    assert shared or f"`{name}" in documented, f"{path.name} imports {name}"
