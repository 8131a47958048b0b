"""Roughly where the irises in a frame are. A small network looks at every place, in a pyramid of sizes."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.iris.geometry import halved, logistic
from doorward.network import FINDER_FILE, run_network
from doorward.traits import Frame, Trait

LEAST_DIAMETER, LEVEL_STEP = 8, 4
"""The network sees irises from this many pixels across to this many times as large."""
WELL_SEEN = 54
"""Pixels across. The network was trained on irises of up to this size, and places them well."""
CELL = 8
"""Pixels. For each cell the network gives the log odds of an iris, the way to its centre, and its log radius."""
SURROUND = 25
"""Pixels on a side of the square within which brightness and contrast are evened out."""
CONTRAST_LEVELS, LEAST_CONTRAST = 28, 2
"""The input's value for the usual contrast of a surround, and the grey levels under which that is noise."""
SAME_SIZE = 1.6
"""The greatest ratio of two radii that are taken for one iris's."""
MOST_CELLS = 64
"""The surest cells of each level that are heard."""


@dataclass(frozen=True)
class Sighting:
    """An iris, in pixels of the frame."""

    x: float
    y: float
    radius: float
    confidence: float
    """From 0 to 1."""

    def is_like(self, other: "Sighting") -> bool:
        """Whether both are of one iris."""
        small, large = min(self.radius, other.radius), max(self.radius, other.radius)
        return large < SAME_SIZE * small and math.hypot(self.x - other.x, self.y - other.y) < large


def network_input(picture: Frame) -> NDArray[np.int8]:
    """Each pixel's difference from its surround, over the contrast there. Exposure and stray light drop out."""
    mean = cv2.blur(picture, (SURROUND, SURROUND))
    contrast = cv2.blur(cv2.absdiff(picture, mean), (SURROUND, SURROUND)) + LEAST_CONTRAST
    difference = cv2.subtract(picture, mean, dtype=cv2.CV_16S)
    return np.asarray(cv2.divide(difference, contrast, scale=CONTRAST_LEVELS, dtype=cv2.CV_8S), np.int8)


def sight(
    frame: Frame, diameters: tuple[float, float], least_confidence: float, enough: float = math.inf
) -> list[Sighting]:
    """The surest first. The diameters choose the levels of the pyramid, which also show irises a little beyond.

    Once a level shows an iris with `enough` confidence, the coarser ones are skipped. They would place it less well.
    """
    least_odds = math.log(least_confidence / (1 - least_confidence))
    votes: list[Sighting] = []
    for picture, reduction in _pyramid(frame, *diameters):
        votes = sorted([*votes, *_votes(picture, reduction, least_odds)], key=lambda vote: -vote.confidence)
        if votes and votes[0].confidence >= enough and 2 * votes[0].radius < WELL_SEEN * reduction:
            break
    sightings = []
    while votes:
        alike = [one.is_like(votes[0]) for one in votes]
        sightings.append(_merged([one for one, like in zip(votes, alike, strict=True) if like]))
        votes = [one for one, like in zip(votes, alike, strict=True) if not like]
    return sightings


def _pyramid(frame: Frame, least: float, greatest: float) -> Iterator[tuple[Frame, int]]:
    """Reduced frames, each with its reduction."""
    reduction, wanted = 1, 2 ** max(0, math.floor(math.log2(least / LEAST_DIAMETER)))
    while min(frame.shape) >= LEAST_DIAMETER:
        if reduction == wanted:
            yield frame, reduction
            wanted *= LEVEL_STEP
            if wanted * LEAST_DIAMETER >= greatest:
                return
        frame, reduction = halved(frame), 2 * reduction


def _votes(picture: Frame, reduction: int, least_odds: float) -> Iterator[Sighting]:
    height, width = picture.shape
    # A blank margin, out to whole cells.
    padded = np.zeros([CELL * (math.ceil(side / CELL) + 2) for side in picture.shape], np.int8)
    padded[CELL : CELL + height, CELL : CELL + width] = network_input(picture)
    (cells,) = run_network(Trait.IRIS, FINDER_FILE, padded[..., None])
    odds, cell = cells[..., 0].ravel(), CELL * reduction
    heard = np.flatnonzero(odds > least_odds)
    for index in heard[np.argsort(-odds[heard])[:MOST_CELLS]].tolist():
        row, column = divmod(index, cells.shape[1])
        sureness, right, down, size = cells[row, column].tolist()
        x, y = (column + right - 0.5) * cell - 0.5, (row + down - 0.5) * cell - 0.5
        yield Sighting(x, y, math.exp(size) * cell, logistic(sureness))


def _merged(votes: list[Sighting]) -> Sighting:
    total = sum(one.confidence for one in votes)
    return Sighting(
        sum(one.x * one.confidence for one in votes) / total,
        sum(one.y * one.confidence for one in votes) / total,
        sum(one.radius * one.confidence for one in votes) / total,
        votes[0].confidence,
    )
