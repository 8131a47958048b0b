"""Quality measures after ISO/IEC 29794-6, and the advice that follows from them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from doorward.iris.encoding import STRIDE, decode
from doorward.iris.focus import ACROSS, RAYS, profiles
from doorward.iris.geometry import Floats, fourier_basis
from doorward.iris.glare import GLARE_GREY
from doorward.iris.location import Eye
from doorward.iris.mask import Strip
from doorward.traits import Code, Hint

NO_EYE = Hint("no-eye", "Look straight into the camera.")
TOO_FAR = Hint("eye-too-far", "Come closer.")
OFF_CENTRE = Hint("eye-off-centre", "Bring your eye to the middle of the picture.")
GLARE = Hint("eye-glare", "Take off your glasses, or move back a little.")
TOO_DARK = Hint("eye-too-dark", "Come closer to the light.")
COVERED = Hint("eye-covered", "Open your eye wider.")
BLURRED = Hint("eye-blurred", "Hold still.")

SURE_EVIDENCE = 0.98
"""Below this, what was found may be no eye at all."""
LEAST_DIAMETER = 64
"""Pixels."""
LEAST_USABLE_AREA = 0.25
LEAST_INFORMATION = 150
"""Independent bits."""
LEAST_SHARPNESS = 7
LEAST_BRIGHTNESS = 5
"""Grey levels."""
GREATEST_GLARE = 0.7
GREATEST_PUPIL_GLARE = 0.9
"""With more of its edge burnt out, the pupil is only a guess."""
NOTABLE_GLARE = 0.1
"""The saturated share of the iris from which glare, and not a lid, is blamed for a small usable area."""
NEAR_EDGE = np.abs(ACROSS) < 0.09
"""Of a profile across the pupil's edge, the part in which glare could move that edge."""
AMPLE_INFORMATION, AMPLE_SHARPNESS = 1000, 12
"""Where each measure's part of the score reaches about three quarters."""


@dataclass(frozen=True)
class Quality:
    figures: dict[str, float]
    score: float
    hint: Hint | None


def judge(eye: Eye, strip: Strip, template: Code) -> Quality:
    figures = _measure(eye, strip, template)
    score = math.tanh(figures["information"] / AMPLE_INFORMATION) * math.tanh(
        figures["sharpness"] / AMPLE_SHARPNESS
    )
    return Quality(figures, score, _advise(figures))


def _measure(eye: Eye, strip: Strip, template: Code) -> dict[str, float]:
    pupil, limbus = eye.geometry.pupil, eye.geometry.limbus
    down = fourier_basis(RAYS)[:, 2]
    across_pupil = strip.across_pupil
    inner = across_pupil[down > -0.3]
    outer = profiles(eye.view, limbus, limbus.radius)[(down > -0.1) & (down < 0.6)]
    height, width = eye.view.shape
    clearance = min(limbus.x, limbus.y, width - 1 - limbus.x, height - 1 - limbus.y)
    code = decode(template)
    figures = {
        "iris_diameter": 2 * limbus.radius,
        "dilation": pupil.radius / limbus.radius,
        "ovality_level": pupil.ovality[0],
        "ovality_slanted": pupil.ovality[1],
        "pupil_glare": np.count_nonzero((across_pupil[:, NEAR_EDGE] > GLARE_GREY).any(axis=1)) / RAYS,
        "usable_area": np.count_nonzero(strip.visible) / strip.visible.size,
        "sharpness": strip.sharpness,
        "pupil_contrast": _contrast(inner),
        "sclera_contrast": _contrast(outer),
        "concentricity": 1 - pupil.distance_to(limbus) / limbus.radius,
        "pupil_circularity": 1 - math.hypot(*pupil.bends) / pupil.radius,
        "margin": clearance / limbus.radius - 1,
        "brightness": cv2.mean(strip.grey, strip.visible.view(np.uint8) if strip.visible.any() else None)[0],
        "glare": np.count_nonzero(strip.between_lids & (strip.grey > GLARE_GREY))
        / max(int(np.count_nonzero(strip.between_lids)), 1),
        "evidence": eye.geometry.evidence,
        "information": np.bitwise_count(code.valid[0, ::STRIDE]).sum() / code.redundancy[0],
    }
    return {name: float(value) for name, value in figures.items()}


def _contrast(rays: Floats) -> float:
    """Michelson's, from the darkest place inside the boundary to the outer end."""
    profile: list[float] = np.sort(rays, axis=0)[len(rays) // 2].tolist()
    inside, outside = min(profile[: len(profile) // 2]), sum(profile[-4:]) / 4
    return (outside - inside) / max(outside + inside, 1)


def _advise(figures: dict[str, float]) -> Hint | None:
    """The first thing to put right, if the eye is too poor to match."""
    if figures["evidence"] < SURE_EVIDENCE:
        return GLARE if figures["glare"] > NOTABLE_GLARE else NO_EYE
    if figures["iris_diameter"] < LEAST_DIAMETER:
        return TOO_FAR
    if figures["glare"] > GREATEST_GLARE or figures["pupil_glare"] > GREATEST_PUPIL_GLARE:
        return GLARE
    if figures["brightness"] < LEAST_BRIGHTNESS:
        return TOO_DARK
    if figures["usable_area"] < LEAST_USABLE_AREA:
        if figures["margin"] < 0:
            return OFF_CENTRE
        return GLARE if figures["glare"] > NOTABLE_GLARE else COVERED
    if figures["sharpness"] < LEAST_SHARPNESS or figures["information"] < LEAST_INFORMATION:
        return BLURRED
    return None
