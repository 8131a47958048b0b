"""The likeness of two fields of slopes, allowing for the way in which a palm bends.

Each patch is correlated at every shift. A patch may then move a cell from its block of four. Each row of three blocks
may stretch and turn about its middle block, and so may the column of three rows. Every such move has a cost.

The best total is divided by the standard deviation (the spread) of the same pair's correlations over all shifts,
nearly all of which are wrong. That is what these two palms would score by chance, whatever the sensor, focus or
light, and it needs no other template.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from doorward.palm.encode import CELLS
from doorward.palm.template import Levels, unpack
from doorward.palm.view import Plane, shifted_blocks
from doorward.traits import Code, Scores

PATCH = 8
"""Cells on a side."""
PATCHES = CELLS // PATCH
REACH = 6
"""Cells that a patch may be shifted, each way."""
SHIFTS = 2 * REACH + 1
SLACK = 2
"""Cells by which the outer blocks of a row, or the outer rows, may move against the middle one."""
PATCH_COST, BLOCK_COST, ROW_COST = 0.14, 0.04, 0.06
"""In spreads, for each square cell of a move. Without a cost, strangers gain more from moving than members do."""
CHANCE = 1.15
"""What a patch of a stranger's palm gains, in spreads, from being free to move. It is subtracted."""
SKIN_CREDIT = 2.4
"""A bonus, in spreads, if both squares are all skin. A little skin agrees by luck more often than a lot does.

Set so that strangers reach no higher on partly masked palms than on whole ones.
"""
LEAST_SHARED = 0.35
"""Two palms with less of the square in common say nothing of each other."""
BATCH = 64
"""Gallery fields whose correlations fit in a processor's cache."""
BATCHES_HELD = 8
SCALE = 1 / 8
"""Of the correlations, so that the total of all patches fits in 16 bits. A power of two keeps them exact."""

Totals = NDArray[np.int16]
"""Correlations, or sums of them. The last three axes are shift down, shift right and field."""

_MOVES = np.arange(-SLACK, SLACK + 1)
_SQUARED_MOVES = (_MOVES**2 + _MOVES[:, None] ** 2).reshape(-1, 1, 1, 1, 1)


def similarity(probes: Code, gallery: Code) -> Scores:
    """Probes by gallery, in spreads: about 2 for a stranger."""
    likeness = np.empty((len(probes), len(gallery)))
    for first in range(0, len(gallery), BATCH * BATCHES_HELD):
        held = np.s_[first : first + BATCH * BATCHES_HELD]
        fields = _Fields.of(unpack(gallery[held]))
        for row, probe in zip(likeness[:, held], map(unpack, probes), strict=True):
            row[:] = fields.likeness(shifted_blocks(probe[0], PATCHES, REACH), _skins(probe))
    return likeness


@dataclass(frozen=True)
class _Fields:
    """Gallery fields, laid out for comparison with any number of probes."""

    batches: list[NDArray[np.float32]]
    skins: Code

    @classmethod
    def of(cls, fields: Levels) -> Self:
        return cls(
            [_patches(fields[start : start + BATCH]) for start in range(0, len(fields), BATCH)],
            _skins(fields),
        )

    def likeness(self, shifted: Plane, skin: Code) -> Scores:
        gain = np.concatenate([_gain(shifted, batch) for batch in self.batches])
        shared = np.bitwise_count(self.skins & skin).sum(axis=1) / CELLS**2
        return np.where(shared < LEAST_SHARED, 0, np.maximum(gain + SKIN_CREDIT * shared, 0))


def _skins(fields: Levels) -> Code:
    """A bit for each cell that holds a slope."""
    return np.packbits(fields.view(np.int16).reshape(len(fields), -1) != 0, axis=1)


def _patches(fields: Levels) -> NDArray[np.float32]:
    """Patch row, patch column, value, field."""
    cut = fields.reshape(len(fields), PATCHES, PATCH, PATCHES, 2 * PATCH).transpose(1, 3, 2, 4, 0)
    return np.ascontiguousarray(cut).reshape(PATCHES, PATCHES, -1, len(fields)) * np.float32(SCALE)


def _gain(shifted: Plane, patches: Plane) -> Scores:
    count = patches.shape[-1]
    totals = np.empty((PATCHES, PATCHES, SHIFTS**2, count), np.int16)
    powers = np.empty((PATCHES, PATCHES, count))
    for row in range(PATCHES):
        totals[row] = correlations = (shifted[row] @ patches[row, :, None]).reshape(totals.shape[1:])
        # Neighbouring shifts are much alike, so every other one is enough.
        sampled = correlations[:, ::2].astype(np.float64)
        powers[row] = np.einsum("psf,psf->pf", sampled, sampled) / sampled.shape[1]
    # Whole numbers add up alike in any order, so a batch never changes a score.
    spreads = np.rint(np.sqrt(powers) / SCALE).astype(np.int64).reshape(-1, count)
    spread = SCALE * np.sqrt(np.maximum(np.square(spreads).sum(axis=0), 1))

    moved = _best_nearby(totals.reshape(3, 2, 3, 2, SHIFTS, SHIFTS, count), PATCH_COST * spread)
    pairs = moved[:, 0] + moved[:, 1]
    rows = _best_line((pairs[:, :, 0] + pairs[:, :, 1]).swapaxes(0, 1), BLOCK_COST * spread, SLACK)
    best = _best_line(rows[:, None], ROW_COST * spread, 0).max(axis=(0, 1, 2))
    return np.asarray((best - CHANCE * SCALE * spreads.sum(axis=0)) / spread, np.float64)


def _best_nearby(totals: Totals, cost: Scores) -> Totals:
    """The best within one cell of each shift, less the cost for each way in which it moves."""
    lost = np.rint(cost).astype(np.int16)
    down = np.maximum(
        np.maximum(totals[..., :-2, :, :], totals[..., 2:, :, :]) - lost, totals[..., 1:-1, :, :]
    )
    return np.maximum(np.maximum(down[..., :-2, :], down[..., 2:, :]) - lost, down[..., 1:-1, :])


def _best_line(parts: Totals, cost: Scores, margin: int) -> Totals:
    """The best total of three parts in a line, at each shift of the middle one. The outer two move opposite ways.

    The axes are part, line, and those of `Totals`. The shifts' range is first extended by the margin.
    """
    if margin:
        extended = np.arange(-margin, parts.shape[2] + margin)
        parts = parts.take(extended, axis=2, mode="clip").take(extended, axis=3, mode="clip")
    parts, size = np.ascontiguousarray(parts), parts.shape[2] - 2 * SLACK
    part, line, down, right, field = parts.strides
    windows = np.ndarray(
        (3, len(_MOVES), len(_MOVES), parts.shape[1], size, size, parts.shape[-1]),
        np.int16,
        parts.data,
        strides=(part, down, right, line, down, right, field),
    )
    outer = np.add(windows[0, ::-1, ::-1], windows[2], order="C").reshape(-1, *windows.shape[3:])
    outer -= np.rint(_SQUARED_MOVES * cost).astype(np.int16)
    return np.asarray(outer.max(axis=0) + windows[1, SLACK, SLACK], np.int16)
