import llvmlite.binding as llvm
import numpy as np
import pytest
from numba import njit

from loopdraw.geometry.spatial import simd


@njit(_nrt=False)  # numba's own reference counting is specific to the host
def every_operation(values, limit):
    lanes, limits = simd.load(values), simd.splat(limit)
    squared = simd.squared_length(lanes, simd.minus(lanes, limits), limits)
    simd.store(values, simd.where_less(lanes, limits, squared, lanes))
    return simd.any_less(lanes, limits)


@pytest.mark.parametrize("limit", [0, 1, 20])
def test_lanes_agree_with_numpy(limit):
    values = np.arange(simd.LANES, dtype=np.float32)[::-1].copy()
    expected = np.where(values < limit, values**2 + (values - limit) ** 2 + limit**2, values)
    assert every_operation(values, limit) == (limit > 0)
    assert np.array_equal(values, expected)


@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
def test_the_ir_compiles_to_neon(triple):
    every_operation(np.zeros(simd.LANES, np.float32), 1)
    source = every_operation.inspect_llvm(every_operation.signatures[0])
    assert "llvm.x86" not in source
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    try:
        machine = llvm.Target.from_triple(triple).create_target_machine()
    except RuntimeError:
        pytest.skip("this build of llvmlite has no Arm target")
    module = llvm.parse_assembly(source)
    module.triple, module.data_layout = triple, str(machine.target_data)
    assert ".4s" in machine.emit_assembly(module)  # four floats in one register
