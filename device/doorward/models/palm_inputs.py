"""The three maps of a palm that the networks see, and how each is compared.

They differ in scale and in kind, because no one map suits every fault: broad veins outlast noise, and fine lines
outlast the folds and shadows of a relaxed hand. None depends on contrast or shading, which differ between sensors.
All are zero where there is no skin.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.models.arrays import Matrix
from doorward.models.embedding import once_per_patch
from doorward.models.palm_poses import FACING, FORESHORTENED, TILTED, PoseSearch
from doorward.palm.region import PATCH_SIDE
from doorward.palm.view import blur, median
from doorward.traits import Patch

HALF_SIDE, SLOPE_SIDE = PATCH_SIDE // 2, PATCH_SIDE // 3
"""Pixels on a side of the maps. A pixel of a patch is about 0.7 mm of palm."""
RIM, BROAD_RIM = np.ones((7, 7), np.uint8), np.ones((3, 3), np.uint8)
"""What is dropped along the skin's edge, where every hand rounds off alike; and further, at half size."""
GLARE = 252
"""The grey level at which a sensor saturates."""
DARK = 4
"""Grey levels added before the logarithm, which would blow up the noise near black."""
LEAST_RESPONSE = 2e-5
"""Above the rounding error of filtering a flat image, and far below one grey level."""

SHADING, CONTRAST = 2.0, 1.0
"""Sigmas at half size: of the shading that is removed, and of the area in which contrast is evened out."""
POWER_FLOOR = 0.02
"""Power under this share of the mean is not raised any further."""
FINEST_CYCLES = 20
"""Across the palm. Finer waves are mostly noise, and are faded out of the texture."""
SLOPE_SMOOTHING, LINE_SMOOTHING = 0.65, 1.2
"""Sigmas: at half size for the slopes, and at full size for the lines."""
SLOPE_SOFTNESS, LINE_SOFTNESS = 1.0, 0.3
"""A response this share of the median is too weak for its direction to be trusted in full."""
STRONG_POWER = 4.0
"""Times the median power. Where it is so high, as at a fold of the skin, directions count less."""
TREND = 1 / 16
"""Of the palm's side. Directions that agree over a wider area are the shape of the hand, which strangers share."""

_FREQUENCIES = np.hypot(*np.indices((HALF_SIDE, HALF_SIDE))) / 2
_FADE = ((1 + (_FREQUENCIES / FINEST_CYCLES) ** 2) ** -2).astype(np.float32)
_DIAGONAL = np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], np.float32) / 2
_LEVEL = np.array([[0, -1, 0], [1, 0, 1], [0, -1, 0]], np.float32)
"""With `_DIAGONAL`, the part of the curvature that depends on direction."""


@dataclass(frozen=True)
class PalmMap:
    of: Callable[[Patch], Matrix]
    """Its values have a spread of about 1."""
    search: PoseSearch

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.search.shape


@dataclass(frozen=True)
class _Detail:
    """The logarithm of the grey level without its shading, and the skin as ones, at full and at half size."""

    levels: Matrix
    skin: Matrix
    half_levels: Matrix
    half_skin: Matrix


def _texture(patch: Patch) -> Matrix:
    """Light and dark at every scale, with the spectrum evened out: that sharpens a blurred palm and mutes noise."""
    own = _detail(patch)
    skin = np.asarray(cv2.erode(own.half_skin, BROAD_RIM), np.float32)
    detail = own.half_levels * skin
    contrast = _local_mean(np.abs(detail), skin, CONTRAST)
    even = detail * (contrast > LEAST_RESPONSE) / (contrast + (0.1 * _mean(contrast) + LEAST_RESPONSE))
    spectrum = np.asarray(cv2.dct(even), np.float32)
    power = blur(spectrum * spectrum, 2)
    flat = cv2.idct(spectrum * _FADE / np.sqrt(power + (POWER_FLOOR * _mean(power) + 1e-12))) * skin
    return np.asarray(flat / (_mean(flat * flat) ** 0.5 + 1e-9), np.float32)[..., None]


def _slopes(patch: Patch) -> Matrix:
    """The direction in which the skin grows brighter, which points away from a broad vein on both of its sides."""
    own = _detail(patch)
    band = blur(own.half_levels, SLOPE_SMOOTHING)
    parts = cv2.Scharr(band, -1, 1, 0), cv2.Scharr(band, -1, 0, 1)
    return _directions(*parts, own.half_skin, SLOPE_SOFTNESS, SLOPE_SIDE)


def _lines(patch: Patch) -> Matrix:
    """The direction of thin veins and creases. A round speck of dirt has none."""
    own = _detail(patch)
    band = blur(own.levels, LINE_SMOOTHING)
    parts = cv2.filter2D(band, -1, _LEVEL), cv2.filter2D(band, -1, _DIAGONAL)
    return _directions(*parts, own.skin, LINE_SOFTNESS, HALF_SIDE)


INPUTS = {
    "alexnet": PalmMap(_texture, PoseSearch((HALF_SIDE, HALF_SIDE, 1), 4, 9, FORESHORTENED)),
    "vgg16": PalmMap(_slopes, PoseSearch((SLOPE_SIDE, SLOPE_SIDE, 2), 4, 6, TILTED)),
    "vgg19": PalmMap(_lines, PoseSearch((HALF_SIDE, HALF_SIDE, 2), 6, 7, FACING)),
}


@once_per_patch
def _detail(patch: Patch) -> _Detail:
    grey, valid = (_resize(plane.astype(np.float32), PATCH_SIDE) for plane in (patch.grey, patch.valid))
    skin = np.asarray(cv2.erode((valid > 0.9).view(np.uint8), RIM) * (grey < GLARE), np.float32)
    logs = np.log(grey + DARK)
    logs = (logs - _mean(logs * skin) / (_mean(skin) + 1e-9)) * skin
    half_skin = _resize(skin, HALF_SIDE)
    shading = _local_mean(_resize(logs, HALF_SIDE), half_skin, SHADING)
    levels = np.asarray(logs - skin * cv2.resize(shading, skin.shape), np.float32)
    return _Detail(levels, skin, _resize(levels, HALF_SIDE), half_skin)


def _directions(
    first: NDArray[Any], second: NDArray[Any], skin: Matrix, softness: float, side: int
) -> Matrix:
    """A field of vectors, given by its two parts: at about even length, reduced to this side, and without its trend."""
    power = first * first + second * second
    sampled = power[::2, ::2][skin[::2, ::2] > 0]
    usual = median(sampled) if sampled.size else 0
    if usual < (LEAST_RESPONSE / 10) ** 2:
        return np.zeros((side, side, 2), np.float32)
    strong = cv2.blur(power, (5, 5)) / (STRONG_POWER * usual)
    gain = 3 * skin / np.sqrt((power + softness**2 * usual) * (1 + strong))
    weight = _resize(skin, side)
    share = weight / (blur(weight, TREND * side) + 1e-3)
    parts = [_resize(part * gain, side) for part in (first, second)]
    return np.asarray(cv2.merge([part - share * blur(part, TREND * side) for part in parts]), np.float32)


def _local_mean(values: Matrix, skin: Matrix, sigma: float) -> Matrix:
    return np.asarray(blur(values, sigma) / np.maximum(blur(skin, sigma), 1e-4), np.float32)


def _mean(plane: NDArray[Any]) -> float:
    return cv2.mean(plane)[0]


def _resize(image: NDArray[Any], side: int) -> Matrix:
    return np.asarray(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA), np.float32)
