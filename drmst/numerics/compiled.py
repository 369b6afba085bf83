"""The one way in which loops are compiled."""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first use and keep the result on disk. Division by zero gives inf, as in NumPy."""
    return cast(Function, numba.njit(cache=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions. NaN still spreads."""
    flags = {"reassoc", "contract"}
    return cast(Function, numba.njit(cache=True, error_model="numpy", fastmath=flags)(function))


def stacked(array: Array, core_dims: int) -> Array:
    """Give `array` exactly one leading axis, in the one memory layout that kernels are compiled for."""
    batch, core = array.shape[: array.ndim - core_dims], array.shape[array.ndim - core_dims :]
    flat = np.ascontiguousarray(array, dtype=np.float64).reshape(math.prod(batch), *core)
    return flat if flat.flags.writeable else flat.copy()
