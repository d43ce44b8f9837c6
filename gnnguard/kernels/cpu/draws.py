"""Random numbers as a pure function of a seed and a position, so threads cannot change them."""

from __future__ import annotations

import math

import numpy as np

from .runtime import subroutine


@subroutine
def mix(seed: int, position: int) -> int:
    """The SplitMix64 generator's output at `position`; also the seed of a substream."""
    state = np.uint64(seed) + (np.uint64(position) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(state ^ (state >> np.uint64(31)))  # type: ignore[return-value]


@subroutine
def uniform(seed: int, position: int) -> float:
    """In the open interval (0, 1)."""
    return ((mix(seed, position) & (2**52 - 1)) + 0.5) * 2.0**-52


@subroutine
def below(seed: int, position: int, limit: int) -> int:
    return min(int(uniform(seed, position) * limit), limit - 1)


@subroutine
def normal(seed: int, position: int) -> float:
    radius = math.sqrt(-2 * math.log(uniform(seed, position)))
    return radius * math.cos(2 * math.pi * uniform(~seed, position))
