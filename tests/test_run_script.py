"""`run.sh`, with a stand-in for Python that installs nothing and logs what it is asked."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="run.sh needs a Unix shell")

PYTHON = """#!/bin/sh
case "$*" in
  *version_info*) exit {too_old} ;;
  --version) echo "Python {version}" ;;
  *importlib.metadata*) echo "$TORCH" ;;
  "-m venv"*) echo venv >> log; mkdir -p .venv/bin; cp "$0" .venv/bin/python ;;
  *--editable*) echo project >> log ;;
  *--index-url*) echo index >> log; echo unreachable >&2; exit "${{INDEX:-1}}" ;;
  *+cpu*) echo own-sources >> log; exit "${{OWN:-1}}" ;;
esac
"""


def program(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def install(tmp_path):
    for name in "run.sh", "constraints.txt":
        shutil.copy(ROOT / name, tmp_path)
    program(tmp_path / "new", PYTHON.format(too_old=0, version="3.12.1"))
    program(tmp_path / "old", PYTHON.format(too_old=1, version="3.9.2"))
    program(tmp_path / "bin/uname", '#!/bin/sh\necho "${SYSTEM:-Linux}"')
    program(tmp_path / "bin/nvidia-smi", '#!/bin/sh\nexit "${GPU:-1}"')
    (tmp_path / "log").touch()

    def install(python="./new", **variables):
        variables |= {"PATH": f"{tmp_path / 'bin'}:/usr/bin:/bin", "PYTHON": python}
        command = [shutil.which("bash"), tmp_path / "run.sh", "install"]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        return done.returncode, done.stderr, (tmp_path / "log").read_text().split()

    return install


def test_too_old_a_python_is_named_before_anything_is_made(install):
    status, message, steps = install("./old")
    assert (status, steps) == (1, [])
    assert "needs Python 3.11 or newer, but ./old is Python 3.9.2" in message


@pytest.mark.parametrize(("maker", "steps"), [("old", ["venv", "project"]), ("new", ["project"])])
def test_only_a_venv_from_too_old_a_python_is_made_again(install, tmp_path, maker, steps):
    program(tmp_path / ".venv/bin/python", (tmp_path / maker).read_text())
    assert install(GPU="0") == (0, "", steps)


PINNED = next(p for p in (ROOT / "constraints.txt").read_text().split() if p.startswith("torch=="))


@pytest.mark.parametrize(
    ("variables", "tried"),
    [
        ({"INDEX": "0"}, ["own-sources", "index"]),
        ({"INDEX": "1"}, ["own-sources", "index"]),
        ({"OWN": "0"}, ["own-sources"]),
        ({"TORCH": PINNED.removeprefix("torch==") + "+cpu"}, []),
        ({"GPU": "0"}, []),
        ({"SYSTEM": "Darwin"}, []),
    ],
)
def test_the_cpu_build_of_torch_is_sought_only_where_it_helps(install, variables, tried):
    assert install(**variables) == (0, "", ["venv", *tried, "project"])
