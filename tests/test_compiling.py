import os
import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from loopdraw.geometry.polygons import arc_lengths, signed_distance

square = np.array([[0.0, 0], [2, 0], [2, 2], [0, 2]])
print(arc_lengths(square)[-1], signed_distance(square, 0.5, 1.0)[0])
print("numba.np.linalg" in sys.modules)
"""


def test_a_second_process_loads_kernels_without_the_compiler(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True).split()
        for _ in range(2)
    )
    assert first == ["8.0", "-0.5", "True"]
    assert second == ["8.0", "-0.5", "False"]


def test_a_kernel_is_compiled_again_when_code_that_it_calls_changes(tmp_path):
    header = "from loopdraw.compiling import kernel, subroutine\n"
    caller = "from .callee import value\n@kernel()\ndef twice():\n    return 2 * value()\n"
    (package := tmp_path / "package").mkdir()
    (package / "caller.py").write_text(header + caller)
    command = [sys.executable, "-B", "-c", "from package.caller import twice; print(twice())"]
    for value in 1, 2:
        callee = f"@subroutine\ndef value():\n    return {value}\n"
        (package / "callee.py").write_text(header + callee)
        assert int(subprocess.check_output(command, cwd=tmp_path)) == 2 * value
