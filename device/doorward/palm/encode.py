"""From a palm region to a field of slopes: at each cell, the way in which the skin grows brighter.

Slopes point away from a vein or a crease on both of its sides. Only their direction is kept, so that a
faint vein counts as much as a deep crease and the light does not count at all.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.palm.region import Region
from doorward.palm.view import Plane, blur, median

Field = NDArray[np.float32]
"""Rows by columns by the two parts of a vector. Zero where there is no usable skin."""

CELLS = 48
"""On a side of a field."""
PIXELS = 2 * CELLS
"""On a side of the image that is filtered. A pixel is about 0.7 mm of palm."""
REGION_SIZE = 2 * PIXELS
FINE = (1.1, 2.8)
"""A band of detail, as the sigmas in pixels of the smoothing and of the shading that is taken away."""
BROAD = (1.5, 4.5)
"""The band for a noisy image, in which only the broad veins stand above the noise."""
GRAIN, LINES = (0.5, 0.8), (1.6, 3.0)
"""The bands that are measured to tell how noisy an image is: that of a sensor's noise, and that of veins."""
CLEAR, NOISY = 0.8, 0.45
"""The clarities between which the encoding moves from its settings for a clear image to those for a noisy one."""
RIM = 7
"""Pixels across the band that is dropped along the skin's edge, where every hand rounds off alike."""
SPECK = 9
"""Pixels. A smaller hole in the skin, such as a glint, gets no such band."""
SOFTNESS, NOISY_SOFTNESS = 0.15, 1.2
"""A slope this share of the median is too weak for its direction to be trusted in full."""
STRONG_POWER = 8.0
"""Times the median power of the slopes. Where it is so high, as at dirt or a fold of the skin, slopes count less."""
TREND_SIGMA = 3.0
"""Cells. Slopes that agree over a wider area are the shape of the hand, which strangers share."""
DARK = 4.0
"""Grey levels added before the logarithm, which would blow up the noise near black."""
GLARE = 252.0
"""The grey level at which a sensor saturates."""
LEAST_RELIEF = 0.02
"""Grey levels of fine detail. Rounding a smooth ramp to whole levels leaves about this much."""
MOST_RELIEF = 0.08
"""Fine detail as a share of the brightness. More is an edge, a ring or a glint, and not skin."""

_DOWN, _RIGHT = np.indices((PIXELS, PIXELS), np.float32) / PIXELS - 0.5
_DOME = np.array([np.ones_like(_DOWN), _DOWN, _RIGHT, _DOWN**2, _DOWN * _RIGHT, _RIGHT**2])
_SPARSE_DOME = _DOME[:, ::4, ::4].reshape(len(_DOME), -1)
_RIDGE = 1e-3 * np.eye(len(_DOME))


@dataclass(frozen=True)
class Skin:
    """A region made ready for filtering, `PIXELS` on a side."""

    logs: Plane
    """The logarithm of the grey level, in which a change of exposure is a constant."""
    usable: Plane
    """1 on skin that shows detail; 0 on background, glare and blank areas."""

    @cached_property
    def contrast(self) -> float:
        """The median detail at the scale of veins, as a share of the brightness."""
        return self._strength(LINES)

    @cached_property
    def clarity(self) -> float:
        """That detail over the finest detail. Noise alone gives about 0.3, and a clear palm 3."""
        return self.contrast / (self._strength(GRAIN) + 1e-9)

    def _strength(self, band: tuple[float, float]) -> float:
        """Edges and curved shading barely move a median."""
        lines = detail(self, band)
        sizes = np.abs(lines - blur(lines, band[1]))[::2, ::2][self.usable[::2, ::2] > 0]
        return median(sizes) if sizes.size else 0.0


def prepare(region: Region) -> Skin:
    greys = _halve(region.pixels)
    sound = _halve(((region.skin > 0) & (region.pixels < GLARE)).astype(np.float32)) > 0.9
    inside = _shrink(sound, 3)
    logs = _flatten(np.log(greys + DARK), inside)
    relief = blur(np.abs(detail(Skin(logs, inside), FINE)), 2) / (blur(inside, 2) + 1e-3)
    return Skin(logs, inside * ((relief * greys > LEAST_RELIEF) & (relief < MOST_RELIEF)))


def detail(skin: Skin, band: tuple[float, float]) -> Plane:
    """The skin without its shading. What is not usable is left out of the filters, so it casts no edge."""
    smoothing, shading = band
    shade = blur(skin.logs * skin.usable, shading) / (blur(skin.usable, shading) + 1e-6)
    return blur((skin.logs - shade) * skin.usable, smoothing)


def slopes(skin: Skin) -> Field:
    """Vectors of about unit length, `CELLS` on a side."""
    noisiness = min(max((CLEAR - skin.clarity) / (CLEAR - NOISY), 0), 1)
    smoothing, shading, softness = (
        clear + noisiness * (noisy - clear)
        for clear, noisy in zip((*FINE, SOFTNESS), (*BROAD, NOISY_SOFTNESS), strict=True)
    )
    lines = detail(skin, (smoothing, shading))
    unbroken = cv2.morphologyEx(skin.usable, cv2.MORPH_CLOSE, np.ones((SPECK, SPECK), np.uint8))
    inner = _shrink(skin.usable > 0, 3) * _shrink(unbroken > 0, RIM)
    if not inner.any():
        return np.zeros((CELLS, CELLS, 2), np.float32)
    right, down = (np.asarray(cv2.Scharr(lines, -1, *order), np.float32) for order in ((1, 0), (0, 1)))
    power = right**2 + down**2
    usual = median(power[inner > 0]) + 1e-12
    gain = inner / np.sqrt((power + softness**2 * usual) * (1 + blur(power, 1.5) / (STRONG_POWER * usual)))
    field, weight = np.dstack([_halve(right * gain), _halve(down * gain)]), _halve(inner)
    trend = blur(field, TREND_SIGMA) * (weight / (blur(weight, TREND_SIGMA) + 1e-3))[..., None]
    return np.asarray(field - trend, np.float32)


def _flatten(logs: Plane, inside: Plane) -> Plane:
    """Without the best-fitting dome. A filter cut short by an edge would take its slope for a line."""
    terms = _SPARSE_DOME * inside[::4, ::4].ravel()
    weights = cv2.solve(terms @ _SPARSE_DOME.T + _RIDGE, (terms @ logs[::4, ::4].ravel()).astype(float))[1]
    dome = weights.astype(np.float32).T @ _DOME.reshape(len(_DOME), -1)
    return np.asarray(logs - dome.reshape(logs.shape), np.float32)


def _halve(plane: Plane) -> Plane:
    return np.asarray(cv2.resize(plane, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _shrink(mask: NDArray[np.bool_], width: int) -> Plane:
    return np.asarray(cv2.erode(mask.astype(np.uint8), np.ones((width, width), np.uint8)), np.float32)
