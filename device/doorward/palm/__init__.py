"""The built-in palm matcher. As a module, it satisfies `doorward.traits.Matcher`.

frame -> finder -> outliner -> locate -> region -> encode, quality -> template -> match
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from doorward.palm import hints
from doorward.palm.coarse import COARSE_BYTES, coarse, coarse_similarity, sieve_distances
from doorward.palm.encode import REGION_SIZE, prepare, slopes
from doorward.palm.locate import locate
from doorward.palm.match import similarity
from doorward.palm.picture import picture
from doorward.palm.quality import judge, pose_figures
from doorward.palm.region import Region, corners, cut_region, cut_sample, place, whole_region
from doorward.palm.template import TEMPLATE_BYTES, pack
from doorward.tail import Tail
from doorward.traits import Code, Frame, Hint, Place, Reading, Scores

__all__ = [
    "COARSE_BYTES",
    "ENCODER",
    "TAIL",
    "TEMPLATE_BYTES",
    "coarse",
    "coarse_similarity",
    "picture",
    "read",
    "read_region",
    "score",
    "sieve_distances",
    "similarity",
]

ENCODER = "palm-slopes-6"
TAIL = Tail((0.737, 1.796, 2.460, 2.998, 3.404), 0.62)
"""From `fit_tail`, over the impostor pairs of casia-palm (also with noise of 8 greys), close-palm and polyu.

A sixth of polyu's images were used. The slope is casia-palm's: whole hands have a longer tail than regions.
"""
LEAST_REGION = 32
"""Pixels on a side of an image that can hold a palm's lines."""


def read(frame: Frame) -> Reading | Hint:
    hand = locate(frame)
    if isinstance(hand, Hint):
        return hand
    region = cut_region(frame, hand, REGION_SIZE)
    fingers = hand.fingers
    pose = pose_figures(hand, fingers, region, frame.shape)
    reading = _reading(region, pose, cut_sample(frame, hand), place(hand))
    return replace(reading, fingers=fingers, outline=tuple(corners(hand).tolist()))


def read_region(frame: Frame) -> Reading | Hint:
    """As `read`, for an image that is already a palm region. One that shows no lines gets a bare hint."""
    if min(frame.shape) < LEAST_REGION:
        return hints.NO_HAND
    rows, columns = frame.shape
    whole = Place((columns - 1) / 2, (rows - 1) / 2, min(rows, columns) / 2)
    reading = _reading(whole_region(frame, REGION_SIZE), {}, frame.copy(), whole)
    return reading if reading.template.any() else reading.hint or hints.NO_HAND


def score(probes: Code, gallery: Code) -> Scores:
    return TAIL.score(similarity(probes, gallery))


def _reading(region: Region, pose: Mapping[str, float], sample: Frame, where: Place) -> Reading:
    skin = prepare(region)
    field = slopes(skin)
    quality = judge(region, skin, field, pose)
    template = pack(np.zeros_like(field) if quality.void else field)
    return Reading(template, sample, quality.figures, quality.score, quality.hint, region.patch, where)
