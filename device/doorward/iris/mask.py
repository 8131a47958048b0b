"""Which cells of the strip show iris, and not lid, lash, glint or what lies beyond the frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from doorward.iris.focus import profiles, sharpness
from doorward.iris.geometry import EyeGeometry, Floats, Mask, quantile
from doorward.iris.unwrap import greys_at, sheet_points
from doorward.traits import Frame

ROWS, COLUMNS = 48, 256
"""The size of the strip in which lashes and glints are judged."""

DARK_FLOOR = 8
"""Grey levels added before a logarithm, which would otherwise magnify the noise in shadows."""

LEAST_OPEN, LEAST_CLEAR = 0.7, 0.4
"""How sure the network must be that a cell lies between the lids, and that nothing covers it."""

SHARP_EDGE = 0.07
"""Limbus radii. The width of a pupil's edge that does the rings beside it no harm."""

DARK_LIMIT, BRIGHT_LIMIT = 4.2, 3.5
"""How many of the iris's own standard deviations from its level make a lash, or a glint."""
LASH_REACH = 0.25
"""Limbus radii above the centre. Lower down, a dark cell is more often a crypt than a lash."""
DEEP_LIMIT = 6
"""The standard deviations that are too dark even for a crypt."""
LEAST_GLINT, LEAST_DEEP = 0.25, 0.5
LEAST_SPREAD = 0.035
"""These three are in log brightness."""


@dataclass(frozen=True)
class Strip:
    """The unwrapped iris."""

    grey: Floats
    between_lids: Mask
    visible: Mask
    """Between the lids, in the frame, and neither lash nor glint."""
    sharpness: float
    across_pupil: Floats
    """The `profiles` of the pupil's edge."""

    def visible_at(self, rows: int, columns: int) -> Mask:
        """The mask for a strip of another size."""
        share = cv2.resize(self.visible.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        return np.asarray(share > 0.5)


def log_grey(grey: Floats) -> Floats:
    """Brightness on a scale where exposure and shading add, and do not multiply."""
    return np.log(grey + DARK_FLOOR)


def masked_strip(frame: Frame, geometry: EyeGeometry) -> Strip:
    xs, ys = sheet_points(geometry, ROWS, COLUMNS)
    across_pupil = profiles(frame, geometry.pupil, geometry.limbus.radius)
    grey, focus = greys_at(frame, geometry, xs, ys), sharpness(across_pupil)
    framed = (xs >= 0) & (ys >= 0) & (xs <= frame.shape[1] - 1) & (ys <= frame.shape[0] - 1)
    between = framed & (geometry.opening.between_lids_at(xs, ys) > LEAST_OPEN)
    clear = between & (geometry.opening.clear_at(xs, ys) > LEAST_CLEAR)
    hidden = _outliers(log_grey(grey), clear, ys > geometry.limbus.y - LASH_REACH * geometry.limbus.radius)
    hidden[: _smeared_rows(focus, geometry)] = True
    return Strip(grey, between, clear & ~hidden, focus, across_pupil)


def _smeared_rows(focus: float, geometry: EyeGeometry) -> int:
    """The rows over which blur has spread the pupil. A smeared disc looks the same in every eye."""
    smear = 1 / max(focus, 1) - SHARP_EDGE
    return max(0, round(ROWS * smear / (1 - geometry.pupil.radius / geometry.limbus.radius)))


def _outliers(level: Floats, between_lids: Mask, lower_half: Mask) -> Mask:
    """Cells too dark or too bright to be iris, judged by the lower half, which lashes seldom cross."""
    trusted = between_lids & lower_half
    if not trusted.any():
        return between_lids
    counts = trusted.sum(axis=1)
    ranked = np.sort(np.where(trusted, level, np.inf), axis=1)
    seen = np.flatnonzero(counts > 0)
    usual = np.interp(np.arange(ROWS), seen, ranked[seen, counts[seen] // 2])
    departure = level - usual[:, None].astype(np.float32)
    spread = max(1.48 * quantile(np.abs(departure[trusted]), 0.5), LEAST_SPREAD)
    lashes = (departure < -DARK_LIMIT * spread) & ~lower_half
    glints = departure > max(BRIGHT_LIMIT * spread, LEAST_GLINT)
    odd = lashes | glints | (departure < -max(DEEP_LIMIT * spread, LEAST_DEEP))
    return np.asarray(cv2.dilate(odd.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0)
