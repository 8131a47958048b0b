"""The square of palm that is encoded, and the part of the frame that enrolment keeps."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorward.palm.geometry import DROP, SIDE, Axes, upright
from doorward.palm.outliner import Hand
from doorward.palm.pyramid import footprint
from doorward.palm.view import Mask, Plane, Points, median
from doorward.traits import Frame, Patch, Place

DIMMEST_SKIN = 0.25
"""Of the region's median grey. The skin's map can leak into the backdrop, which all visitors share."""
SAMPLE_SIDE = 1100
"""Most pixels on a side of a sample."""
SAMPLE_REACH = 3.4
"""Spans kept around the palm's centre in a larger frame: enough for long fingers and the wrist."""
PATCH_SIDE = 96


@dataclass(frozen=True)
class Region:
    """A palm with the fingers up."""

    pixels: Plane
    """Grey levels, from 0 to 255."""
    skin: Mask
    seen: Mask
    """Where the frame reaches."""

    def patch(self) -> Patch:
        grey, skin = (
            cv2.resize(plane, (PATCH_SIDE, PATCH_SIDE), interpolation=cv2.INTER_AREA)
            for plane in (self.pixels, self.skin)
        )
        return Patch(np.rint(grey).clip(0, 255).astype(np.uint8), np.asarray(skin > 0))


def cut_region(frame: Frame, hand: Hand, size: int) -> Region:
    """The square as it would look from straight ahead: the palm's tilt is undone."""
    step = SIDE / size
    square = hand.axes.after(upright(DROP * 1j - step * (1 + 1j) * (size - 1) / 2, step))
    pixels = resample(frame, square, size)
    seen = footprint(frame.shape, square, size, size)
    # The skin's map is coarse, and enlarging is several times quicker than warping.
    reduced = hand.skin_axes.inverse().after(square.after(upright(1 + 1j, 3)))
    bare = cv2.resize(_warp(hand.skin, reduced, -(-size // 3)), None, fx=3, fy=3)[:size, :size] > 0
    lit = pixels > DIMMEST_SKIN * median(pixels[::4, ::4])
    return Region(pixels, (bare & lit) & seen, seen)


def whole_region(frame: Frame, size: int) -> Region:
    """An image that is already a palm region."""
    method = cv2.INTER_AREA if min(frame.shape) > size else cv2.INTER_LINEAR
    pixels = cv2.resize(frame.astype(np.float32), (size, size), interpolation=method)
    everywhere = np.ones((size, size), np.uint8)
    return Region(np.asarray(pixels, np.float32), everywhere, everywhere)


def place(hand: Hand) -> Place:
    centre = _centre(hand)
    return Place(centre.real, centre.imag, SIDE * hand.span / 2)


def corners(hand: Hand) -> Points:
    """The region's corners in the frame."""
    return hand.axes.at_each(DROP * 1j + SIDE / 2 * np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j]))


def cut_sample(frame: Frame, hand: Hand) -> Frame:
    """A copy of the frame; of a large one, only the hand and its surroundings, reduced."""
    if max(frame.shape) <= SAMPLE_SIDE:
        return frame.copy()
    centre, reach = _centre(hand), SAMPLE_REACH * hand.span
    rows, columns = (slice(max(0, int(at - reach)), int(at + reach)) for at in (centre.imag, centre.real))
    part = frame[rows, columns]
    # Shrinking by a whole number is many times quicker than by a fraction.
    shrink = -(-max(part.shape) // SAMPLE_SIDE)
    height, width = part.shape[0] // shrink, part.shape[1] // shrink
    small = cv2.resize(
        part[: height * shrink, : width * shrink], (width, height), interpolation=cv2.INTER_AREA
    )
    return np.asarray(small, np.uint8)


def _centre(hand: Hand) -> complex:
    return hand.axes.at(DROP * 1j)


def resample(frame: Frame, axes: Axes, size: int) -> Plane:
    """A square of samples, averaged rather than aliased where it shrinks the frame."""
    block = max(1, min(int(abs(axes.unit) + 0.5), *frame.shape))
    centre, diagonals = axes.at((1 + 1j) * (size - 1) / 2), (axes.across + axes.down, axes.across - axes.down)
    reach = (
        max(abs(diagonal.real) for diagonal in diagonals),
        max(abs(diagonal.imag) for diagonal in diagonals),
    )
    left, right = _blocks_around(centre.real, reach[0] * size / 2 + 2 * block, frame.shape[1], block)
    top, bottom = _blocks_around(centre.imag, reach[1] * size / 2 + 2 * block, frame.shape[0], block)
    blocks = upright(complex(left, top) + (1 + 1j) * (block - 1) / 2, block)
    return _warp(_block_means(frame[top:bottom, left:right], block), blocks.inverse().after(axes), size)


def _blocks_around(middle: float, reach: float, length: int, block: int) -> tuple[int, int]:
    """Whole blocks, at least one, that cover as much of middle +- reach as lies in the frame."""
    first = int(min(max(middle - reach, 0), length - block))
    return first, first + max(1, (int(min(middle + reach, length)) - first) // block) * block


def _block_means(part: Frame, block: int) -> Plane:
    """Not rounded: averaging gains bits of depth, which faint veins need. Quicker than OpenCV's own."""
    if block == 1:
        return part.astype(np.float32)
    rows = part.reshape(-1, block, part.shape[1]).sum(axis=1, dtype=np.min_scalar_type(255 * block))
    sums = rows[:, ::block].astype(np.float32)
    for column in range(1, block):
        sums += rows[:, column::block]
    sums *= 1 / block**2
    return np.asarray(sums, np.float32)


def _warp(plane: Plane, axes: Axes, size: int) -> Plane:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(plane, axes.matrix(), (size, size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.float32)
