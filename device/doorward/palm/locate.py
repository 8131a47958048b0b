"""Finding a hand: the finder's sightings are outlined in turn, until one proves to be a hand."""

import cmath

import cv2
import numpy as np

from doorward.palm import hints
from doorward.palm.encode import DARK
from doorward.palm.finder import sightings
from doorward.palm.geometry import DROP, Axes
from doorward.palm.outliner import Hand, outline
from doorward.palm.pyramid import OUTSIDE, Pyramid
from doorward.palm.view import median
from doorward.traits import Frame, Hint

LEAST_FRAME = 48
"""Pixels on the shorter side of a frame that can show a hand."""
MOST_ELONGATION = 8
LEAST_EVIDENCE = 4.5
"""Sharp real hands give 5 or more."""
SURE_EVIDENCE = 5.5
"""With less, the picture must also show the edge that the network drew."""
LEAST_EDGE, LEAST_EDGE_RATIO = 30.0, 1.5
"""The contrast summed over the cells of that edge, and its mean over the median contrast inside the skin.

Real hands gave at least 47 and 2.1. Bare skin gave under 18, and an eye a ratio of 1.2.
"""
CLEAR_SIGHTING = 1.5
"""The finder's logit. Whatever a sighting lacks of it, the outline's evidence must make up."""
HOPELESS_EVIDENCE = -4.0
"""Below this, a sighting gets no second crop."""
MOST_CROPS = 3
SETTLED = 0.15
"""An outline is final if it moves its crop by less than this, in spans at one span from the square's centre."""
LEAST_SQUASH = 0.25
"""Flatter coordinates than this are no palm's, and can't be inverted safely."""


def locate(frame: Frame) -> Hand | Hint:
    if min(frame.shape) < max(LEAST_FRAME, max(frame.shape) / MOST_ELONGATION):
        return hints.NO_HAND
    pyramid = Pyramid(frame)
    for sighting, logit in sightings(pyramid, *frame.shape):
        hand = _settle(pyramid, sighting)
        if hand is None or hand.evidence + min(logit - CLEAR_SIGHTING, 0) < LEAST_EVIDENCE:
            continue
        if hand.evidence >= SURE_EVIDENCE or _shows_edge(pyramid, hand):
            return hand
    return hints.NO_HAND


def _shows_edge(pyramid: Pyramid, hand: Hand) -> bool:
    """The networks raise every picture to one contrast, so they can see a hand in the faint shading of bare skin."""
    picture, skin = pyramid.cut(hand.skin_axes, *hand.skin.shape), (hand.skin > 0).astype(np.uint8)
    near = np.ones((3, 3), np.uint8)
    darkest, brightest = (np.asarray(one(picture, near), np.float32) for one in (cv2.erode, cv2.dilate))
    contrast, seen = (brightest - darkest) / (brightest + DARK), darkest != OUTSIDE
    edge = contrast[seen & (cv2.morphologyEx(skin, cv2.MORPH_GRADIENT, near) > 0)]
    inner = contrast[seen & (cv2.erode(skin, near, iterations=2) > 0)]
    return bool(edge.sum() >= LEAST_EDGE and inner.size and edge.mean() >= LEAST_EDGE_RATIO * median(inner))


def _settle(pyramid: Pyramid, sighting: Axes) -> Hand | None:
    """Each outline places the next crop. One that never fits its crop is no hand."""
    for _ in range(MOST_CROPS):
        hand = outline(pyramid, sighting)
        if hand.evidence < HOPELESS_EVIDENCE or hand.axes.squash < LEAST_SQUASH:
            return None
        shift = (hand.axes.at(DROP * 1j) - sighting.at(DROP * 1j)) / sighting.unit
        if max(abs(shift), abs(cmath.log(hand.axes.unit / sighting.unit))) < SETTLED:
            return hand
        sighting = hand.axes
    return None
