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
