"""A short vector of float32 for numba kernels, kept in the processor's SIMD registers.

Numba does not vectorise short loops with early exits, which is all that a tree search has.
These intrinsics emit only LLVM's generic vector instructions, which it maps to whatever the
processor offers: AVX-512, AVX2, SSE or NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

# Each takes numba's typing context first, which callers leave out: types cannot say that.
intrinsic: Any = extending.intrinsic

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"lanes{LANES}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()


def _emit(signature: Any, build: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    return signature, lambda context, builder, _, values: build(builder, *values)


def _address(builder: Any, array: Any, kind: Any, context: Any) -> Any:
    return builder.bitcast(
        context.make_array(kind)(context, builder, array).data, _VECTOR.as_pointer()
    )


@intrinsic
def load(_: Any, array: Any) -> Any:
    """The first `LANES` values of a contiguous float32 array."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(builder, values[0], array, context), align=4)

    return _lanes(array), build


@intrinsic
def store(_: Any, array: Any, lanes: Any) -> Any:
    """Write `lanes` to the start of a contiguous float32 array."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[1], _address(builder, values[0], array, context), align=4)

    return types.void(array, _lanes), build


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def build(builder: Any, number: Any) -> Any:
        blank = ir.Constant(_VECTOR, None)
        first = builder.insert_element(blank, number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), LANES)(None))

    return _emit(_lanes(types.float32), build)


@intrinsic
def minus(_: Any, a: Any, b: Any) -> Any:
    """Lane by lane, `a - b`."""
    return _emit(_lanes(_lanes, _lanes), lambda builder, a, b: builder.fsub(a, b))


@intrinsic
def squared_length(_: Any, x: Any, y: Any, z: Any) -> Any:
    """Lane by lane, x² + y² + z²."""

    def build(builder: Any, *parts: Any) -> Any:
        fused = ["contract"]
        x, y, z = (builder.fmul(part, part, flags=fused) for part in parts)
        return builder.fadd(builder.fadd(x, y, flags=fused), z, flags=fused)

    return _emit(_lanes(_lanes, _lanes, _lanes), build)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, `then if a < b else otherwise`."""

    def build(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _emit(_lanes(_lanes, _lanes, _lanes, _lanes), build)


@intrinsic
def any_less(_: Any, a: Any, b: Any) -> Any:
    """Whether `a < b` in any lane."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return _emit(types.boolean(_lanes, _lanes), build)
