"""What the trained matchers share: files of quantized matrices, and the scaling of embeddings."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.errors import BundleError

Matrix = NDArray[np.float32]

FILE_LIMIT = 1_200_000
"""Bytes."""
HEADER = re.compile(
    rb"\x93NUMPY\x01\x00v\x00\{'descr': '([<|]\w+)', 'fortran_order': False, 'shape': \((\d+), (\d+)\), \} *\n"
)
"""The start of a matrix in version 1.0 of the .npy format."""
LARGEST_STEP = 127
LARGEST_SCALE = 1e4
"""Far above any trained weight, and low enough that no product overflows."""

TURNS = (0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5)
"""The views, in half blocks. A strip is 64 blocks round, so these reach 14 degrees either way."""
LEAST_LENGTH = 0.01
"""A view is from 1 to 50 long before it is scaled. One under this holds only rounding errors."""

_BOTH_PARTS = np.ones((1, 2), np.float32)
_SMOOTHING = np.array([1, 4.5, 7.4, 4.5, 1], np.float32)


def pack(matrices: Mapping[str, Matrix]) -> bytes:
    """An .npz file with each matrix as 8-bit steps, and a scale for each of its rows."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, matrix in matrices.items():
            largest = np.abs(matrix).max(axis=1, keepdims=True)
            scales = (np.where(largest > 0, largest, 1) / LARGEST_STEP).astype("<f4")
            steps = np.ascontiguousarray(np.rint(matrix / scales), np.int8)
            for member, array in zip(_members(name), (steps, scales), strict=True):
                # A ZipInfo carries no date of its own, so the same weights always give the same bytes.
                with archive.open(zipfile.ZipInfo(member), "w") as stream:
                    np.save(stream, array, allow_pickle=False)
    return buffer.getvalue()


def unpack(file: bytes, shapes: Mapping[str, tuple[int, int]], method: str) -> dict[str, Matrix]:
    """The matrices in a file, which must have just these names and shapes."""
    try:
        if len(file) > FILE_LIMIT:
            raise ValueError(f"it is over {FILE_LIMIT:,} bytes")
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            if sorted(archive.namelist()) != sorted(member for name in shapes for member in _members(name)):
                raise ValueError("it holds other arrays than this model's")
            return {name: _matrix(archive, name, shape) for name, shape in shapes.items()}
    except (ValueError, OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise BundleError(f"the {method} model cannot be used: {error}") from None


def turned(half_blocks: Matrix, turns: tuple[int, ...] = TURNS) -> Matrix:
    """A row of features for each turn, from measures of blocks that start every half block round the iris."""
    columns = half_blocks.shape[1]
    chosen = (np.arange(0, columns, 2) + np.array(turns)[:, None]) % columns
    return half_blocks[:, chosen].transpose(1, 0, 2).reshape(len(turns), -1)


def unit_rows(rows: Matrix) -> Matrix:
    """A blank or wholly hidden patch gives rows of zeros, which resemble nothing, not even each other."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    return np.asarray(rows / np.where(lengths > LEAST_LENGTH, lengths, np.inf), np.float32)


def calibrated_row(plane: Matrix, exponent: float) -> Matrix:
    """One row of at most unit length, which is shorter the more redundant the plane is.

    A blurred or streaked image has few independent values, so it agrees with strangers by larger chances.
    Scaled like this, strangers' cosines spread about equally on every sensor. Theory gives an exponent of a quarter.
    """
    spectrum = cv2.dft(plane, flags=cv2.DFT_COMPLEX_OUTPUT)
    power = cv2.transform(spectrum * spectrum, _BOTH_PARTS)
    wrapped = cv2.copyMakeBorder(power, 2, 2, 2, 2, cv2.BORDER_WRAP)
    smooth = cv2.sepFilter2D(wrapped, -1, _SMOOTHING, _SMOOTHING)[2:-2, 2:-2]
    mean, deviation = (float(one[0, 0]) for one in cv2.meanStdDev(smooth))
    redundancy = 1 + (deviation / (mean + 1e-20)) ** 2
    row = plane.reshape(1, -1)
    length = cv2.norm(row)
    return np.asarray(
        row * float((length > LEAST_LENGTH) / (length + 1e-20) / redundancy**exponent), np.float32
    )


def _members(name: str) -> tuple[str, str]:
    return f"{name}.npy", f"{name}_scales.npy"


def _matrix(archive: zipfile.ZipFile, name: str, shape: tuple[int, int]) -> Matrix:
    steps_member, scales_member = _members(name)
    steps = _array(archive, steps_member, shape, "i1")
    scales = _array(archive, scales_member, (shape[0], 1), "<f4")
    if not ((scales > 0) & (scales < LARGEST_SCALE)).all():
        raise ValueError(f"{scales_member} holds a number out of range")
    return np.asarray(steps * scales, np.float32)


def _array(archive: zipfile.ZipFile, member: str, shape: tuple[int, int], dtype: str) -> Matrix:
    """The header is checked before NumPy reads on, so that no file can ask for more memory than its shape."""
    if archive.getinfo(member).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{member} is compressed in an unknown way")
    with archive.open(member) as stream:
        data = stream.read(FILE_LIMIT)
    header = HEADER.match(data)
    expected = (np.dtype(dtype).str, *map(str, shape))
    if not header or tuple(field.decode() for field in header.groups()) != expected:
        raise ValueError(f"{member} is not {shape[0]} by {shape[1]} values of {np.dtype(dtype)}")
    if len(data) != header.end() + shape[0] * shape[1] * np.dtype(dtype).itemsize:
        raise ValueError(f"{member} has the wrong size")
    return np.asarray(np.load(io.BytesIO(data), allow_pickle=False), np.float32)
