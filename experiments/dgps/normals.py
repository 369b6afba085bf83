"""Standard normal numbers by Marsaglia and Tsang's ziggurat on SFC64 bits.

NumPy has the same exact method and generator. Drawing is most of a simulation, and joining the two in one
loop makes it three times as fast.
"""

import math

import numpy as np

from drmst.numerics.compiled import Array, kernel

_LAYERS = 256
_TAIL = 3.6541528853610088  # where the lowest of these layers of equal area gives way to the tail


def _edges() -> Array:
    """Each layer's half-width, from the lowest (widened to stand for its tail too) up to 0."""
    height = math.exp(-(_TAIL**2) / 2)
    area = _TAIL * height + math.sqrt(math.pi / 2) * math.erfc(_TAIL / math.sqrt(2))
    edges = [area / height, _TAIL]
    while len(edges) < _LAYERS:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _edges()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)


State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]


def standard_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
    """Each call seeds a stream of its own from `rng`."""
    out = np.empty(shape)
    _ziggurat(rng.bit_generator.random_raw(3), _EDGES, _HEIGHTS, out.reshape(-1))
    return out


@kernel
def next_bits(state: State) -> tuple[np.int64, State]:
    a, b, c, counter = state
    bits = a + b + counter
    turned = (c << np.uint64(24)) | (c >> np.uint64(40))
    return np.int64(bits), (b ^ (b >> np.uint64(11)), c + (c << np.uint64(3)), turned + bits, counter + np.uint64(1))


@kernel
def _uniform(state: State) -> tuple[float, State]:
    """Above 0, up to 1."""
    bits, state = next_bits(state)
    return ((bits >> 11) + 2**52 + 1) * 2.0**-53, state


@kernel
def _ziggurat(seed: Array, edges: Array, heights: Array, out: Array) -> None:
    state = seed[0], seed[1], seed[2], np.uint64(1)
    for _ in range(12):
        _, state = next_bits(state)
    for i in range(out.size):
        while True:
            bits, state = next_bits(state)
            layer = np.uint64(bits & (_LAYERS - 1))
            above = layer + np.uint64(1)
            x = (bits >> 10) * 2.0**-53 * edges[layer]  # the top 54 bits, with their sign
            if abs(x) < edges[above]:
                break
            u, state = _uniform(state)
            if layer == 0:
                slack, state = _uniform(state)
                while -2 * math.log(slack) <= (math.log(u) / _TAIL) ** 2:
                    u, state = _uniform(state)
                    slack, state = _uniform(state)
                x = math.copysign(_TAIL - math.log(u) / _TAIL, x)
                break
            if heights[layer] + u * (heights[above] - heights[layer]) < math.exp(-x * x / 2):
                break
        out[i] = x
