"""Run the tests with the lowest version of each dependency that pyproject.toml allows.

    python scripts/lowest_versions.py FOLDER [PYTEST ARGUMENTS]

FOLDER gets a virtual environment, which later runs reuse. Use Python 3.11, for which all the old
releases have wheels. On Linux, PyPI's torch is a download of gigabytes; for the CPU build, set
PIP_EXTRA_INDEX_URL=https://download.pytorch.org/whl/cpu.
"""

import os
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

ROOT = Path(__file__).parents[1]


def lowest_pins() -> list[str]:
    """`name==version` for the dependencies and the extra `all`."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    ranges = project["dependencies"] + project["optional-dependencies"]["all"]
    return [each.partition(",")[0].replace(">=", "==") for each in ranges]


def main(folder: str, *pytest_arguments: str) -> int:
    python = Path(folder).absolute() / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(folder, with_pip=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--prefer-binary"]
    tools = ["hypothesis", "playwright", "pytest"]
    if failed := subprocess.call([*install, *lowest_pins(), *tools, "--editable", ROOT]):
        return failed
    return subprocess.call([python, "-m", "pytest", *pytest_arguments], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
