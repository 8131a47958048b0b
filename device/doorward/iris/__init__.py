"""The built-in iris matcher. This module is a `doorward.traits.Matcher`."""

from functools import partial

from doorward.images import as_frame
from doorward.iris.drawing import picture
from doorward.iris.encoding import TEMPLATE_BYTES, encode
from doorward.iris.glare import dazzled
from doorward.iris.location import Eye, locate
from doorward.iris.mask import masked_strip
from doorward.iris.match import TAIL, score, similarity
from doorward.iris.patch import cut_patch
from doorward.iris.quality import GLARE, NO_EYE, judge
from doorward.iris.shortlist import COARSE_BYTES, coarse, coarse_similarity, sieve_distances
from doorward.traits import Frame, Hint, Place, Reading

__all__ = [
    "COARSE_BYTES",
    "ENCODER",
    "TAIL",
    "TEMPLATE_BYTES",
    "coarse",
    "coarse_similarity",
    "picture",
    "read",
    "read_eye",
    "score",
    "sieve_distances",
    "similarity",
]

ENCODER = "iris-phase-6"


def read(frame: Frame) -> Reading | Hint:
    """Find the eye, judge it and encode it. A bare hint means that the frame shows no eye."""
    frame = as_frame(frame)
    eye = locate(frame)
    if eye is None:
        return GLARE if dazzled(frame) else NO_EYE
    return read_eye(eye)


def read_eye(eye: Eye) -> Reading:
    """Judge and encode an eye that has been located."""
    strip = masked_strip(eye.view, eye.geometry)
    template = encode(strip)
    quality = judge(eye, strip, template)
    limbus, (top, left) = eye.geometry.limbus, eye.corner
    return Reading(
        template,
        eye.view,
        quality.figures,
        quality.score,
        quality.hint,
        partial(cut_patch, strip),
        Place(left + limbus.x, top + limbus.y, limbus.radius),
        eye.corner,
    )
