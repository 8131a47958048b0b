"""Small image operations. A point in an image is a complex number: column + row * 1j."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.traits import Frame

Plane = NDArray[np.float32]
Mask = NDArray[np.uint8]
"""1 inside, 0 outside."""
Points = NDArray[np.complex128]


def blur(plane: Plane, sigma: float) -> Plane:
    width = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(plane, (width, width), sigma), np.float32)


def sample(plane: Plane, points: Points) -> Plane:
    """The plane's values at a 2-D array of points."""
    columns, rows = points.real.astype(np.float32), points.imag.astype(np.float32)
    return np.asarray(cv2.remap(plane, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def median(values: Plane | Frame) -> float:
    """The middle value, at a fraction of the cost of NumPy's own on small arrays."""
    ordered = values.astype(np.float32).ravel()
    ordered.partition(ordered.size // 2)
    return float(ordered[ordered.size // 2])


def shifted_blocks(cells: NDArray[Any], blocks: int, reach: int) -> Plane:
    """A square of rows, columns and channels, cut into blocks at every shift up to `reach`. Beyond its edge are zeros.

    The axes are block row, block column, shift down, shift right and value.
    """
    size, side, shifts = len(cells) + 2 * reach, len(cells) // blocks, 2 * reach + 1
    padded = np.zeros((size, size, cells.shape[2]), np.float32)
    padded[reach:-reach, reach:-reach] = cells
    down, right, value = padded.strides
    # Only the shifts to the right are copied, with each row of a block as one item. The shifts down are views.
    columns = np.ndarray(
        (blocks, shifts, size), f"V{side * right}", padded.data, strides=(side * right, right, down)
    ).copy()
    block, shift, row = columns.strides
    return np.ndarray(
        (blocks, blocks, shifts, shifts, side * side * cells.shape[2]),
        np.float32,
        columns.view(np.float32).data,
        strides=(side * row, block, row, shift, value),
    )
