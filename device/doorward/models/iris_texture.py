"""What both iris models start from: the strip's texture, with its contrast and its spectrum evened out.

Evening out the spectrum sharpens a blurred iris, mutes noise, and makes one sensor's images look like another's.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.models.arrays import Matrix
from doorward.models.embedding import once_per_patch
from doorward.traits import Patch

ROWS, COLUMNS = 24, 128
"""Of the reduced strip."""
RINGS = 22
"""The rows that are kept. The last two hold the limbus's own edge."""
CYCLES = np.arange(COLUMNS // 2 + 1)
"""The frequencies round the iris, in cycles for a whole turn."""
DARK_FLOOR = 8
"""Grey levels added before a logarithm, which would otherwise magnify the noise in shadows."""
SHADING_SPREAD, CONTRAST_SPREAD = (3.5, 1.6), (3.0, 1.6)
"""Columns and rows over which brightness is lighting, and over which contrast is evened out."""
LEAST_CONTRAST = 0.002
"""In log brightness: about a third of a grey level."""
EVENING = 1.2
"""The power of the contrast by which the texture is divided. Above 1, because the starkest places are seldom iris."""
FLAT = 1e-4
"""Less contrast than this is rounding error."""
POWER_SPREAD = (2.0, 1.2)
"""Frequencies, round the iris and across it, over which the spectrum's power is averaged."""
POWER_FLOOR = 0.1
"""Power under this share of the mean is not raised any further."""

Spectra = NDArray[np.complex64]
"""A row for each of `CYCLES`, and a column for each frequency across the rings."""

ACROSS = np.asarray(cv2.dct(np.eye(RINGS, dtype=np.float32), flags=cv2.DCT_ROWS), np.float32)
"""From rings to frequencies across them. Its transpose goes back."""


@dataclass(frozen=True)
class Texture:
    spectra: Spectra
    seen: Matrix
    """By column and ring, the share of each cell that shows iris."""


@once_per_patch
def texture(patch: Patch) -> Texture:
    weight = patch.valid.astype(np.float32)
    seen, level = (_reduced(one) for one in (weight, np.log(patch.grey + np.float32(DARK_FLOOR)) * weight))
    # Rings of even brightness are much alike in all eyes.
    level -= seen * (level.sum(axis=0) / (seen.sum(axis=0) + 1e-6))
    detail = level - seen * local_mean(level, seen, SHADING_SPREAD)
    contrast = local_mean(np.abs(detail), seen, CONTRAST_SPREAD)
    tone = (detail * (contrast > FLAT) / (contrast + LEAST_CONTRAST) ** EVENING)[:, :RINGS]
    spectra = np.fft.rfft(tone @ ACROSS, axis=0)
    around, across = POWER_SPREAD
    power = cv2.GaussianBlur(
        np.abs(spectra) ** 2, (7, 13), across, sigmaY=around, borderType=cv2.BORDER_REFLECT
    )
    spectra /= np.sqrt(power + (POWER_FLOOR * cv2.mean(power)[0] + 1e-12))
    return Texture(np.asarray(spectra, np.complex64), seen[:, :RINGS])


def local_mean(values: Matrix, seen: Matrix, spread: tuple[float, float]) -> Matrix:
    """By column and ring, over the cells that are seen. `values` are already weighted by `seen`."""
    around, across = spread
    reach = round(2.5 * around)
    size = 2 * round(2.5 * across) + 1, 2 * reach + 1
    total, share = (
        cv2.GaussianBlur(np.concatenate([one[-reach:], one, one[:reach]]), size, across, sigmaY=around)
        for one in (values, seen)
    )
    return np.asarray((total / (share + 1e-3))[reach:-reach], np.float32)


def gabor_band(around: float, across: float) -> Matrix:
    """The gain of a circularly symmetric Gabor filter, laid out like `Spectra`. It fades beyond these frequencies."""
    radius = np.hypot(CYCLES[:, None] / around, np.arange(RINGS) / across)
    return np.asarray(np.exp(-np.square(radius - 0.1) / 2) * (CYCLES[:, None] > 1), np.float32)


def _reduced(strip: Matrix) -> Matrix:
    return np.asarray(
        cv2.transpose(cv2.resize(strip, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)), np.float32
    )
