"""The first network: rough sightings of palms, anywhere in a frame and at any angle."""

import math
from collections.abc import Iterator

import numpy as np

from doorward.network import FINDER_FILE, run_network
from doorward.palm.geometry import DROP, Axes, upright
from doorward.palm.pyramid import SHADING_BLOCK, Pyramid, network_input
from doorward.traits import Trait

CELL = 8
"""Pixels to a cell of the output. A cell holds a logit; the offset to the square's centre, in cells; the logarithm of
the span, in cells; and the cosine and sine of the hand's turn."""
PICTURE_SIDE = 72
"""The frame is reduced to the area of a square with this side."""
LEAST_SPAN = 5.0
"""Pixels of that picture. Smaller hands are sought in a second picture, `ENLARGEMENT` times as wide."""
ENLARGEMENT = 3
LEAST_USEFUL_SPAN = 50.0
"""Pixels of the frame. The second picture is skipped if the first shows hands as small as this."""
LEAST_LOGIT = -0.5
MOST_SIGHTINGS = 2
"""In each picture."""


def sightings(pyramid: Pyramid, rows: int, columns: int) -> Iterator[tuple[Axes, float]]:
    """Palms' coordinates, each with its logit, likeliest first."""
    step = math.sqrt(rows * columns) / PICTURE_SIDE
    yield from _sightings_at(pyramid, rows, columns, step)
    if LEAST_SPAN * step > LEAST_USEFUL_SPAN:
        yield from _sightings_at(pyramid, rows, columns, step / ENLARGEMENT)


def _sightings_at(pyramid: Pyramid, rows: int, columns: int, step: float) -> Iterator[tuple[Axes, float]]:
    height, width = (SHADING_BLOCK * math.ceil(length / step / SHADING_BLOCK) for length in (rows, columns))
    placing = upright((complex(columns - 1, rows - 1) - step * complex(width - 1, height - 1)) / 2, step)
    (cells,) = run_network(Trait.PALM, FINDER_FILE, network_input(pyramid.cut(placing, height, width)))
    logits = cells[..., 0].copy()
    for _ in range(MOST_SIGHTINGS):
        row, column = divmod(int(logits.argmax()), logits.shape[1])
        if logits[row, column] < LEAST_LOGIT:
            return
        near = np.s_[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2]
        weights = np.exp(logits[near] - logits[row, column])
        weights /= weights.sum()
        right, down, size, cos, sin = (weights.ravel() @ cells[near].reshape(-1, cells.shape[2]))[1:].tolist()
        downs, rights = (
            np.arange(part.start, part.start + n) for part, n in zip(near, weights.shape, strict=True)
        )
        middle = complex((weights @ rights).sum(), (downs @ weights).sum())
        centre = CELL * (middle + complex(right, down) + 0.5 + 0.5j) - 0.5 - 0.5j
        unit = CELL * math.exp(size) * complex(cos, sin) / (math.hypot(cos, sin) or 1)
        if unit:
            yield placing.after(upright(centre - DROP * 1j * unit, unit)), float(logits[row, column])
        logits[near] = -np.inf
