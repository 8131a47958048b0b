"""Comparing templates: masked Hamming distance, with each sector free to move a little.

The similarity is a lead of agreeing over differing bits, in standard deviations of what chance would give
these two templates. Few bits, or redundant ones, therefore cannot make a high score.
"""

import numpy as np
from numpy.typing import NDArray

from doorward.iris.encoding import FILTERS, STRIDE, decode
from doorward.iris.mask import COLUMNS
from doorward.tail import Tail
from doorward.traits import Code, Scores, Words

GREATEST_TURN = 22
"""Columns: 31 degrees, for a head tilted 15 degrees one way at enrolment and the other way at the door."""
SECTORS = 8
SLACK = 2
"""Columns that a sector may move from the turn of the whole. It may also move one ring in or out."""
SLACK_COST, RING_COST = 0.06, 0.2
"""Standard deviations that a sector pays for each squared column, and each ring, that it moves."""
CHANCE_GAIN = 0.9
"""Standard deviations that a stranger's sector gains from its choice of moves."""
DOUBT_BITS = 300
"""Added to the count of bits compared, so that a sliver of overlap counts for little."""
PEAK_WIDTH = 9
"""Columns. Further from its best turn than this, even a true pair agrees mostly by chance."""
BATCH, BLOCK = 4, 64
"""Gallery templates whose bits, and whose sums, are worked on at once. Both keep the arrays in cache."""

TAIL = Tail((0.169, 1.166, 1.767, 2.357, 2.839), 0.56)
"""From `fit_tail` over 818,000 impostor pairs of CASIA-IrisV1, -Interval and -Lamp, MMU and MMU2.

The slope rests on few pairs, and has run from 0.42 to 0.56 with different locators. This is the safest of those.
"""

_TURNS = np.arange(-GREATEST_TURN - SLACK, GREATEST_TURN + SLACK + 1)
_COLUMNS = np.arange(0, COLUMNS, STRIDE).reshape(SECTORS, -1).T
"""The columns that are compared, by place in the sector and then by sector."""
_TURNED = (_COLUMNS[..., None] + _TURNS) % COLUMNS


def similarity(probes: Code, gallery: Code) -> Scores:
    """Uncalibrated likeness, probes by gallery. Each cell depends on its own pair alone."""
    ours, theirs = decode(probes), decode(gallery)
    signs, valid = (plane[:, _COLUMNS, None] for plane in (theirs.signs, theirs.valid))
    result = np.empty((len(ours.signs), len(signs)))
    for row in range(len(result)):
        moved = _alignments(ours.signs[row]), _alignments(ours.valid[row])
        spread = ((ours.redundancy[row] * theirs.redundancy) ** 0.25).astype(np.float32)
        for start in range(0, len(signs), BLOCK):
            block = slice(start, start + BLOCK)
            result[row, block] = _best_alignment(*_count(*moved, signs[block], valid[block]), spread[block])
    return result


def score(probes: Code, gallery: Code) -> Scores:
    """`similarity` as minus log10 of the chance that a stranger's image scores as high."""
    return TAIL.score(similarity(probes, gallery))


def _alignments(words: Words) -> Words:
    """For each compared column, the probe's word at every turn: in place, a ring outwards, a ring inwards."""
    turned = words.take(_TURNED)
    return np.concatenate([turned, turned << len(FILTERS), turned >> len(FILTERS)], axis=2)


def _count(
    probe_signs: Words, probe_valid: Words, signs: Words, valid: Words
) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """The bits compared and the bits that differ, by template, sector and alignment."""
    compared, differing = np.empty((2, len(signs), *probe_signs.shape[1:]), np.uint16)
    scratch = np.empty((2, BATCH, *probe_signs.shape), np.uint64)
    for start in range(0, len(signs), BATCH):
        batch = slice(start, start + BATCH)
        both, unlike = scratch[:, : len(signs[batch])]
        np.bitwise_and(probe_valid, valid[batch], out=both)
        np.bitwise_xor(probe_signs, signs[batch], out=unlike)
        unlike &= both
        np.bitwise_count(both).sum(axis=1, dtype=np.uint16, out=compared[batch])
        np.bitwise_count(unlike).sum(axis=1, dtype=np.uint16, out=differing[batch])
    return compared, differing


def _own_spread(lead: NDArray[np.float32], bits: NDArray[np.float32]) -> NDArray[np.float32]:
    """The spread of this very pair's leads at its wrong turns.

    It shows what neither template can alone: that both are streaked the same way, as by a moving head.
    """
    squares, count = (a.sum(axis=(1, 2), dtype=np.float64) for a in (np.square(lead), bits))
    peak = lead.sum(axis=(1, 2)).argmax(axis=0)
    wrong = np.abs(np.arange(len(_TURNS))[:, None] - peak) > PEAK_WIDTH
    variance = (squares * wrong).sum(axis=0) / ((count * wrong).sum(axis=0) + 1)
    return np.asarray(np.sqrt(variance), np.float32)


def _best_alignment(
    compared: NDArray[np.uint16], differing: NDArray[np.uint16], spread: NDArray[np.float32]
) -> NDArray[np.float32]:
    """The similarity at the best turn, when every sector makes its own best move from there."""
    shape = (len(spread), SECTORS, 3, len(_TURNS))
    bits, unlike = (np.ascontiguousarray(a.reshape(shape).T, np.float32) for a in (compared, differing))
    lead = bits - 2 * unlike
    lead /= np.maximum(spread, _own_spread(lead, bits))
    bits = bits[:, 0]
    deviation = np.sqrt(bits)
    lead = np.maximum(lead[:, 0], np.maximum(lead[:, 1], lead[:, 2]) - RING_COST * deviation)
    whole = slice(SLACK, -SLACK)
    best = lead[whole]
    for move in range(1, SLACK + 1):
        either = np.maximum(*(lead[SLACK + way :][: len(best)] for way in (move, -move)))
        best = np.maximum(best, either - SLACK_COST * move**2 * deviation[whole])
    # Summed one sector at a time, or the rounding would vary with the size of the gallery.
    gain = sum((best - CHANCE_GAIN * deviation[whole]).swapaxes(0, 1))
    return np.asarray((gain / np.sqrt(bits[whole].sum(axis=1) + DOUBT_BITS)).max(axis=0), np.float32)
