"""The one way in which loops are compiled."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

Array = NDArray[Any]
Numbers = float | Array  # one number, or one for each replication or row
Number = TypeVar("Number", float, Array)
Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(*liberties: str) -> Callable[[Function], Function]:
    """Compile on first use and keep the result on disk. NaN and division by zero behave as in NumPy."""
    njit: Any = partial(numba.njit, error_model="numpy", fastmath=set(liberties))

    def compile_later(function: Function) -> Function:
        try:
            return njit(function, cache=True)
        except RuntimeError:  # Numba found no folder that it can write to, so each process compiles for itself
            return njit(function)

    return compile_later


kernel = _compiler()
fused_kernel = _compiler("contract")  # may fuse a multiplication with an addition
vector_kernel = _compiler("contract", "reassoc")  # may also reorder sums, to use vector instructions


def inlined(function: Function) -> Function:
    """Left as it is for NumPy's arrays, and compiled into any kernel that calls it."""
    return register_jitable(inline="always")(function)


def stacked(array: Array, core_dims: int) -> Array:
    """Give `array` exactly one leading axis, in the one memory layout that kernels are compiled for."""
    if array.ndim == core_dims + 1 and array.flags.carray and array.dtype == np.float64:
        return array
    batch, core = array.shape[: array.ndim - core_dims], array.shape[array.ndim - core_dims :]
    flat = np.ascontiguousarray(array, dtype=np.float64).reshape(math.prod(batch), *core)
    return flat if flat.flags.writeable else flat.copy()
