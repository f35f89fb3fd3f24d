#!/usr/bin/env bash
# Install LoopDraw into .venv with the pinned versions, then run the demo or the tests.
set -euo pipefail
cd "$(dirname "$0")"

CPU_TORCH_INDEX=${LOOPDRAW_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}

fail() {
  echo "run.sh: $*" >&2
  exit 1
}

is_new_enough() {
  "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
}

find_python() {
  local name names=(python3 python3.13 python3.12 python3.11 python3.14 python)
  [ -z "${PYTHON:-}" ] || names=("$PYTHON")
  for name in "${names[@]}"; do
    if is_new_enough "$name"; then
      echo "$name"
      return
    fi
  done
  fail "LoopDraw needs Python 3.11 or newer, but ${names[0]} is" \
    "$("${names[0]}" --version 2>/dev/null || echo "not installed")." \
    "Install a newer one, and if need be name it: PYTHON=/path/to/python3.12 ./run.sh demo"
}

# A .venv from too old a Python, or one that was left half made, is made again.
make_venv() {
  local python
  if is_new_enough .venv/bin/python && .venv/bin/python -c 'import pip' 2>/dev/null; then
    return
  fi
  python=$(find_python)
  "$python" -m venv --clear .venv ||
    fail "$python cannot make a virtual environment. On Debian and Ubuntu, install python3-venv."
}

pip_install() {
  .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

# On Linux, PyPI's torch comes with 3 GB of CUDA libraries, which only an NVIDIA GPU can use.
prefer_cpu_torch() {
  local pin installed
  if [ "$(uname -s)" != Linux ] || nvidia-smi -L >/dev/null 2>&1; then
    return
  fi
  pin=$(grep -o '^torch==[0-9.]*' constraints.txt)
  installed=$(.venv/bin/python -c \
    'from importlib.metadata import version; print(version("torch"))' 2>/dev/null || true)
  if [ "torch==${installed%+*}" = "$pin" ]; then
    return
  fi
  # The sources that pip already has come first. If neither has it, the usual build follows.
  pip_install --no-deps "$pin+cpu" >/dev/null 2>&1 ||
    pip_install --no-deps --retries 0 --timeout 10 --index-url "$CPU_TORCH_INDEX" "$pin+cpu" \
      >/dev/null 2>&1 || true
}

install() {
  make_venv
  [ -x .venv/bin/loopdraw ] || echo "Installing into .venv; the first time takes a few minutes."
  prefer_cpu_torch
  pip_install --constraint constraints.txt --editable "$1"
}

case "${1:-}" in
  install)
    install '.[all]'
    .venv/bin/python -m loopdraw.cli.warming # so that the first commands need not compile
    ;;
  demo)
    install .
    exec .venv/bin/loopdraw demo -o out/demo --force "${@:2}"
    ;;
  test)
    install '.[all,dev]'
    OMP_NUM_THREADS=1 exec .venv/bin/pytest --numprocesses 2 --dist loadfile "${@:2}"
    ;;
  *)
    echo "usage: ./run.sh install | demo | test" >&2
    exit 2
    ;;
esac
