"""Float64 arguments, and random numbers that are the CPU kernels' own."""

import struct

import triton
import triton.language as tl


def bits_of(value: float) -> int:
    """Triton would pass a Python float as float32. A kernel undoes this with `as_float64`."""
    return struct.unpack("q", struct.pack("d", value))[0]


@triton.jit
def as_float64(bits: tl.tensor) -> tl.tensor:
    return bits.to(tl.int64).to(tl.float64, bitcast=True)


@triton.jit
def mix(seed: tl.tensor, position: tl.tensor) -> tl.tensor:
    """As `cpu.draws.mix`."""
    state = seed.to(tl.uint64) + (position + 1).to(tl.uint64) * 0x9E3779B97F4A7C15
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9
    state = (state ^ (state >> 27)) * 0x94D049BB133111EB
    return (state ^ (state >> 31)).to(tl.int64)


@triton.jit
def uniform(seed: tl.tensor, position: tl.tensor) -> tl.tensor:
    return ((mix(seed, position) & (2**52 - 1)).to(tl.float64) + 0.5) * 2.0**-52


@triton.jit
def below(seed: tl.tensor, position: tl.tensor, limit: tl.tensor) -> tl.tensor:
    return tl.minimum((uniform(seed, position) * limit.to(tl.float64)).to(tl.int64), limit - 1)
