"""How good a capture is, and the one thing that would most improve it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from doorward.palm import hints
from doorward.palm.encode import GLARE, Field, Skin
from doorward.palm.geometry import SIDE
from doorward.palm.outliner import Hand
from doorward.palm.region import Region
from doorward.palm.view import median
from doorward.traits import Fingers, Hint


@dataclass(frozen=True)
class Limit:
    """A figure beyond `worst` refuses the frame with the hint. Its part of the score is full from `ample` on."""

    figure: str
    worst: float
    ample: float
    hint: Hint
    voids: bool = False
    """Whether a frame that fails this limit could match a stranger. Its template is then blanked."""

    def margin(self, figures: Mapping[str, float]) -> float:
        return (figures.get(self.figure, self.ample) - self.worst) / (self.ample - self.worst)


LIMITS = (
    Limit("fill", 1.0, 0.9, hints.FURTHER),
    Limit("in_frame", 0.75, 1.0, hints.CENTRE),
    Limit("span", 50.0, 110.0, hints.CLOSER),
    Limit("reach", 0.5, 1.2, hints.OPEN_HAND),
    Limit("tilt", 45.0, 30.0, hints.FACE_CAMERA),
    Limit("glare", 0.25, 0.0, hints.TOO_BRIGHT),
    Limit("brightness", 18.0, 80.0, hints.TOO_DARK),
    Limit("blur", 0.065, 0.03, hints.HOLD_STILL, voids=True),
    Limit("usable", 0.55, 0.9, hints.NO_VEINS),
    Limit("contrast", 0.085, 0.3, hints.NO_VEINS, voids=True),
    Limit("clarity", 0.37, 1.5, hints.NO_VEINS, voids=True),
    Limit("richness", 140.0, 400.0, hints.NO_VEINS, voids=True),
)
"""In the order in which advice is given: a cause comes before its effects.

Each `worst` lies between the poorest real palm and the point where degraded ones stop matching.
"""
REGION_LIMITS = (*LIMITS, Limit("clarity", 0.5, 0.51, hints.NO_VEINS, voids=True))
"""For an image that is already a region. No outline shows that it is a palm, so it must be further from noise."""


@dataclass(frozen=True)
class Quality:
    figures: Mapping[str, float]
    score: float
    hint: Hint | None
    void: bool
    """The template must be blanked."""


def judge(region: Region, skin: Skin, field: Field, pose: Mapping[str, float]) -> Quality:
    figures = {**pose, **_exposure(region), **_texture(skin), "richness": _richness(field)}
    limits = LIMITS if pose else REGION_LIMITS
    margins = [limit.margin(figures) for limit in limits]
    broken = [limit for limit, margin in zip(limits, margins, strict=True) if margin < 0]
    score = 0.0 if broken else math.prod((1 + min(margin, 1)) / 2 for margin in margins)
    return Quality(figures, score, broken[0].hint if broken else None, any(limit.voids for limit in broken))


def pose_figures(hand: Hand, fingers: Fingers, region: Region, shape: tuple[int, ...]) -> dict[str, float]:
    """What can be told only from a whole hand, in a frame of this shape."""
    return {
        "span": hand.span,
        "fill": SIDE * hand.span / min(shape),
        "in_frame": cv2.mean(region.seen)[0],
        "evidence": hand.evidence,
        "tilt": math.degrees(math.acos(hand.axes.squash)),
        "reach": fingers.reach,
        "spread": fingers.spread,
        "blur": hand.blur,
    }


def _exposure(region: Region) -> dict[str, float]:
    greys = region.pixels[::4, ::4][region.skin[::4, ::4] > 0]
    if not greys.size:
        return {"brightness": 0.0, "glare": 0.0}
    return {"brightness": median(greys), "glare": int(np.count_nonzero(greys >= GLARE)) / greys.size}


def _texture(skin: Skin) -> dict[str, float]:
    return {"usable": cv2.mean(skin.usable)[0], "contrast": 100 * skin.contrast, "clarity": skin.clarity}


def _richness(field: Field) -> float:
    """How many spatial frequencies the field uses, in effect. Stripes, rings and dots use few."""
    parts = np.square(cv2.dft(field), dtype=np.float64)
    power = parts[..., 0] + parts[..., 1]
    return float(power.sum() ** 2 / (np.square(power).sum() + 1e-9))
