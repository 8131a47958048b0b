"""Grey-level profiles across the boundaries, and the blur that the pupil's edge reveals."""

import numpy as np

from doorward.iris.geometry import Boundary, Floats, fourier_basis, sample
from doorward.traits import Frame

RAYS = 64
STEP = 0.0125
ACROSS = np.arange(-12, 13, dtype=np.float32) * STEP
"""Distances outwards from a boundary, in limbus radii."""

_BY_ARC = np.arange(RAYS) - RAYS // 16


def profiles(frame: Frame, boundary: Boundary, limbus_radius: float) -> Floats:
    """The grey levels outwards across a boundary, a row for each ray."""
    xs, ys = boundary.points(RAYS)
    basis, distances = fourier_basis(RAYS), ACROSS * limbus_radius
    return sample(frame, xs[:, None] + basis[:, 1:2] * distances, ys[:, None] + basis[:, 2:3] * distances)


def sharpness(across_pupil: Floats) -> float:
    """The limbus's radius over the width of the pupil's edge, in the direction where that is widest.

    Motion smears one direction only. Of two opposite arcs the sharper counts, since a lid may hide the other.
    """
    rays = across_pupil[_BY_ARC]
    arcs = np.sort(rays.reshape(8, RAYS // 8, -1), axis=1)[:, RAYS // 16]
    # A glint in the pupil is no part of its edge.
    arcs = np.minimum.accumulate(arcs[:, ::-1], axis=1)[:, ::-1]
    steepest = (arcs[:, 2:] - arcs[:, :-2]).max(axis=1) / (2 * STEP)
    return float((steepest / np.maximum(np.ptp(arcs, axis=1), 1)).reshape(2, -1).max(axis=0).min())
