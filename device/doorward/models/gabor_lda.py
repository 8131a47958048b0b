"""The iris's texture under a Gabor filter, weighed by discriminant analysis (after Ma, Tan, Wang and Zhang, 2003)."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from doorward.models.arrays import Matrix, calibrated_row, unpack
from doorward.models.embedding import Embedding
from doorward.models.iris_texture import COLUMNS, CYCLES, RINGS, local_mean, texture
from doorward.traits import Patch

GREATEST_TURN = 11
"""Columns: 31 degrees, as for the built-in matcher."""
ENERGY_SPREAD, EVENING = (3.0, 1.5), 0.25
"""The output is divided by its energy over so many columns and rings, to this power. One lash then cannot rule it."""
REDUNDANCY_EXPONENT = 0.15
SECTORS = 8
SLACK, SLACK_COST = 3, 0.2
"""A sector may move so many half columns from the turn of the whole. For each squared half column, it pays this
share of its chance deviation."""

_HALF_TURNS = np.arange(-2 * GREATEST_TURN - SLACK, 2 * GREATEST_TURN + SLACK + 1)
_SECTOR_COLUMNS = COLUMNS // SECTORS
_REACH = int(_HALF_TURNS[-1] + 1) // 2
_WRAPPED = np.arange(-_REACH, COLUMNS + _REACH + 1) % COLUMNS
_BETWEEN = np.array([-0.09, 0.59, 0.59, -0.09], np.float32)
"""Interpolates midway between two columns."""


class GaborLda:
    """Its file holds a matrix for each frequency round the iris. Together they are a filter, which gives a strip.

    The embedding is that strip, by column and ring.
    """

    shape = (1, COLUMNS * RINGS)

    def __init__(self, file: bytes) -> None:
        self._filters = unpack(file, {"filters": (CYCLES.size * RINGS, RINGS)}, "Gabor/LDA")["filters"]

    def embed(self, patch: Patch) -> Embedding:
        return project(patch, self._filters)

    def cosines(self, probe: Embedding, enrolled: Matrix) -> Matrix:
        """At the best turn, when every sector makes its own best move from there."""
        products = _turned_sectors(probe) @ enrolled.reshape(len(enrolled), SECTORS, -1).transpose(1, 2, 0)
        cost = SLACK_COST * np.sqrt(np.einsum("stg,stg->sg", products, products) / len(_HALF_TURNS))[:, None]
        best = products[:, SLACK:-SLACK]
        for move in range(1, SLACK + 1):
            either = np.maximum(*(products[:, SLACK + way :][:, : best.shape[1]] for way in (move, -move)))
            best = np.maximum(best, either - move**2 * cost)
        return np.asarray(best.sum(axis=0).max(axis=0), np.float32)


def project(patch: Patch, filters: Matrix) -> Embedding:
    own = texture(patch)
    pairs = own.spectra.view(np.float32).reshape(CYCLES.size, RINGS, 2)
    filtered = (filters.reshape(CYCLES.size, RINGS, RINGS) @ pairs).view(np.complex64)[..., 0]
    # The filter spreads texture into what is hidden, where it could only agree by chance.
    weight = own.seen * own.seen
    strip = np.asarray(np.fft.irfft(filtered, axis=0) * weight, np.float32)
    energy = local_mean(strip * strip, weight, ENERGY_SPREAD)
    strip /= (energy + (0.1 * energy.mean() + 1e-12)) ** EVENING
    return calibrated_row(strip, REDUNDANCY_EXPONENT)


def _turned_sectors(probe: Embedding) -> Matrix:
    """By sector, half column of turn, and value."""
    whole = probe.reshape(COLUMNS, RINGS)[_WRAPPED]
    halves = np.stack([whole, cv2.filter2D(whole, -1, _BETWEEN[:, None], anchor=(0, 1))])
    windows = sliding_window_view(halves.reshape(2, -1), _SECTOR_COLUMNS * RINGS, axis=1)[:, ::RINGS]
    starts = _REACH + _SECTOR_COLUMNS * np.arange(SECTORS)[:, None] + _HALF_TURNS // 2
    return np.asarray(windows[_HALF_TURNS % 2, starts], np.float32)
