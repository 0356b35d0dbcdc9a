"""Named arrays as one small file: NumPy's npz, compressed with Blosc. It never holds a pickle."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numcodecs import Blosc
from numpy.typing import NDArray

SUFFIX = ".npz.blosc"
# Ten times as fast as the zip format's own compression. Most of what is packed is float32.
_CODEC = Blosc("zstd", clevel=1, shuffle=Blosc.SHUFFLE, typesize=4)

Arrays = dict[str, NDArray[Any]]


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return bytes(_CODEC.encode(file.getbuffer()))


def unpack(content: bytes) -> Arrays:
    with np.load(io.BytesIO(_CODEC.decode(content)), allow_pickle=False) as archive:
        return dict(archive)
