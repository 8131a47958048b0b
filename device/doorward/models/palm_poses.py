"""Comparing two maps of a palm, when one may be shifted, turned, scaled or tilted against the other.

The map is cut into blocks, and each block is correlated at every shift. A pose picks one shift for each block, so
trying thousands of poses costs little more than trying one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from doorward.models.arrays import Matrix
from doorward.palm.view import shifted_blocks

Strain = tuple[complex, complex]
"""A scaling and a shear. A point z, as a complex number, moves by `scaling * z + shear * conj(z)`."""

GREATEST_SHIFT = 0.13
"""Of the whole palm, as a share of its side."""
SLACK_COST = 0.35
"""A block may also move one pixel each way by itself. It pays so many of its chance deviations for each."""
SLACK_GAIN = 0.75
"""The deviations that a stranger's block gains by that. They are subtracted."""
LEVELS = 12_000
"""A cosine of 1 in whole numbers, which are quicker to add. Every total fits in 16 bits."""
BATCH = 64
"""Enrolled maps whose correlations fit in a processor's cache."""


def _ring(radius: float, count: int) -> list[complex]:
    return [complex(one) for one in radius * np.exp(2j * np.pi * np.arange(count) / count)]


_SMALL = [0, *_ring(0.05, 4)]
FACING = tuple((scaling, shear) for scaling in _SMALL for shear in _SMALL)
"""The strains that a locator's errors leave."""
TILTED = (
    *((scaling, shear) for scaling in _SMALL for shear in (0, *_ring(0.07, 6))),
    *((scaling, shear) for scaling in (0, 0.08, -0.08, 0.06j, -0.06j) for shear in _ring(0.14, 10)),
)
"""Those, and the strains of a palm whose tilt was misjudged."""
FORESHORTENED = (*FACING, *((scaling, shear) for scaling in (0.13, -0.13) for shear in _ring(0.13, 8)))
"""Also those of a palm whose tilt was not undone at all, as in a region that was cut elsewhere."""


@dataclass(frozen=True)
class PoseSearch:
    shape: tuple[int, int, int]
    """Rows, columns and channels of a map."""
    blocks: int
    """On a side."""
    reach: int
    """Pixels that a block may lie from its enrolled place."""
    strains: tuple[Strain, ...]

    def by_block(self, cells: Matrix) -> Matrix:
        """A map's values in the order that `cosines` takes them."""
        return cells.reshape(self.blocks, len(cells) // self.blocks, self.blocks, -1).swapaxes(1, 2).ravel()

    def cosines(self, probe: Matrix, enrolled: Matrix) -> Matrix:
        """The best pose's correlation, divided by the spread of that pair's correlations over all shifts.

        Blurred or streaked maps agree by larger chances, and that division evens it out. The result is scaled to be
        the cosine that maps of independent values would need to stand out as far.
        """
        cells = probe.reshape(self.blocks, self.blocks, self.shape[0] // self.blocks, -1).swapaxes(1, 2)
        shifted = shifted_blocks(LEVELS * cells.reshape(self.shape), self.blocks, self.reach)
        best = np.empty(len(enrolled), np.float32)
        for start in range(0, len(enrolled), BATCH):
            batch = enrolled[start : start + BATCH]
            blocks = np.ascontiguousarray(batch.T).reshape(self.blocks, self.blocks, 1, -1, len(batch))
            products = (shifted @ blocks).reshape(self.blocks**2, -1, len(batch))
            variances = np.einsum("bsg,bsg->bg", products, products) / products.shape[1]
            deviations, table = np.sqrt(variances), products.astype(np.int16)
            self._add_slack(table, np.rint(SLACK_COST * deviations).astype(np.int16))
            totals = table.reshape(-1, len(batch)).take(self._places, axis=0).sum(axis=0, dtype=np.int16)
            lead = totals.max(axis=0) - SLACK_GAIN * deviations.sum(axis=0)
            best[start : start + BATCH] = lead / np.sqrt(probe.size * variances.sum(axis=0) + 1e-3)
        return best

    def _add_slack(self, table: NDArray[np.int16], cost: NDArray[np.int16]) -> None:
        """Each correlation becomes the best within one pixel, less the cost of moving there."""
        shifts = 2 * self.reach + 1
        # Stepping along the flat table is much quicker. It joins the end of each row of shifts to the start of
        # the next, so no block may move to either end of a row.
        for step in (shifts, 1):
            paid = table - cost[:, None]
            if step == 1:
                paid[:, ::shifts] = paid[:, shifts - 1 :: shifts] = -LEVELS
            np.maximum(table[:, step:], paid[:, :-step], out=table[:, step:])
            np.maximum(table[:, :-step], paid[:, step:], out=table[:, :-step])

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        """By block and pose: where that block's correlation lies in a table of blocks by shifts."""
        side, reach = self.shape[0], self.reach
        along = ((np.arange(self.blocks) + 0.5) / self.blocks - 0.5) * side
        centres = (along + 1j * along[:, None]).ravel()
        steps = np.arange(-reach, reach + 1)
        shifts = (steps + 1j * steps[:, None]).ravel()
        # The slack reaches the shifts in between.
        shifts = shifts[(np.abs(shifts) <= GREATEST_SHIFT * side) & ((shifts.real + shifts.imag) % 2 == 0)]
        moves = np.concatenate([a * centres + b * centres.conj() + shifts[:, None] for a, b in self.strains])
        rows, columns = (
            np.rint(part).clip(-reach, reach).astype(np.intp) + reach for part in (moves.imag, moves.real)
        )
        places = (np.arange(self.blocks**2) * len(steps) + rows) * len(steps) + columns
        return np.ascontiguousarray(np.unique(places, axis=0).T)
