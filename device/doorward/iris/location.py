"""From a frame of any size to the eye in it: a rough sighting, an outline, and then a fine tracing."""

from dataclasses import dataclass

from doorward.iris.finder import Sighting, sight
from doorward.iris.geometry import Boundary, EyeGeometry
from doorward.iris.outline import outline
from doorward.iris.tracing import traced
from doorward.traits import Frame

__all__ = ["Eye", "Sighting", "find_eyes", "locate", "locate_at"]

LEAST_SIDE = 48
"""Pixels. No readable iris fits in less."""
GREATEST_SIDE = 32_000
"""Pixels. OpenCV cannot sample a longer image, and no camera makes one."""
CLOSE_UP_SIDE = 960
"""Pixels. A frame with no longer side is its own view."""
VIEW_SIZE = (640, 480)
"""The least width and height, in pixels, of the view cut from a large frame."""
VIEW_IRIS_RADIUS = 140
"""Pixels. The view grows in proportion to an iris larger than this."""

LEAST_DIAMETER, GREATEST_DIAMETER = 16, 1000
"""Pixels."""
FRAME_IN_IRISES = 72
"""The most irises that fit along a frame, unless the caller says otherwise: 64 pixels each in 4608."""
LEAST_READ_DIAMETER = 32
"""Pixels. Half of what the door accepts, so that someone who stands too far away is told so."""

SURE, LIKELY, POSSIBLE, FAINT = 0.98, 0.5, 0.1, 0.03
"""A sighting's confidence. A faint one is worth the outliner's time only in a single picture, not in a stream."""
MOST_TRIES = 6
"""Sightings in one frame that are outlined."""
MOST_PASSES = 4
"""Outlines of one sighting."""
GREATEST_MISFIT = 0.2
"""Iris radii between an outline and the circle that placed its crop. With more, it has not settled on an eye."""


@dataclass(frozen=True)
class _Care:
    least_evidence: float
    good_fit: float
    """The misfit under which the outline is not drawn again."""


FOLLOWING, READING = _Care(0.7, GREATEST_MISFIT), _Care(0.93, 0.08)
"""An eye is followed while it is still too blurred or too dark to read."""
TRUSTING = _Care(0.93, 0.16)
"""For reading an eye that the finder was sure of. Another outline would move it by only 1% of its radius."""
DOUBTING = _Care(0.98, GREATEST_MISFIT)
"""For following an eye that the finder thought only possible."""


@dataclass(frozen=True)
class Eye:
    view: Frame
    """The frame, or the part of a large one that holds the eye. The geometry is in its pixels."""
    geometry: EyeGeometry
    corner: tuple[int, int]
    """The row and column of the frame at which the view starts."""


def find_eyes(frame: Frame, diameters: tuple[float, float] | None = None) -> list[Sighting]:
    """The open eyes in a frame, the surest first.

    `diameters` is the least and the greatest iris to look for, in pixels. Some a little beyond are also found.
    Each doubling of the least, from 16, makes the search about four times as fast.
    """
    eyes: list[Sighting] = []
    for rough in sight(frame, diameters or _diameters(frame, LEAST_DIAMETER), POSSIBLE)[:MOST_TRIES]:
        care = FOLLOWING if rough.confidence >= LIKELY else DOUBTING
        if geometry := _settled_outline(frame, Boundary(rough.x, rough.y, rough.radius), care):
            limbus = geometry.limbus
            eye = Sighting(limbus.x, limbus.y, limbus.radius, rough.confidence * geometry.evidence)
            if not any(map(eye.is_like, eyes)):
                eyes.append(eye)
    return sorted(eyes, key=lambda eye: -eye.confidence)


def locate(frame: Frame) -> Eye | None:
    """The surest eye in the frame, if there is one."""
    if min(frame.shape) < LEAST_SIDE or max(frame.shape) > GREATEST_SIDE:
        return None
    diameters = _diameters(frame, LEAST_READ_DIAMETER)
    sightings = sight(frame, diameters, FAINT, SURE)
    if sightings and sightings[0].confidence >= SURE:
        if eye := locate_at(frame, sightings[0]):
            return eye
        # That search may have stopped before it looked for larger eyes.
        sightings = sight(frame, diameters, FAINT)
    return next(filter(None, (locate_at(frame, sighting) for sighting in sightings[:MOST_TRIES])), None)


def locate_at(frame: Frame, sighting: Sighting) -> Eye | None:
    """The eye within half a radius of the sighting, or None if it is shut or not there."""
    view, (top, left) = _view_about(frame, sighting)
    # NumPy's own floats would turn the sampling maps into double precision, which OpenCV refuses.
    around = Boundary(float(sighting.x - left), float(sighting.y - top), float(sighting.radius))
    geometry = _settled_outline(view, around, TRUSTING if sighting.confidence >= SURE else READING)
    return Eye(view, traced(view, geometry), (top, left)) if geometry else None


def _settled_outline(frame: Frame, around: Boundary, care: _Care) -> EyeGeometry | None:
    """Each outline places the next crop, until one of them fits the crop that it was drawn on."""
    for passes in range(1, MOST_PASSES + 1):
        geometry = outline(frame, around)
        if geometry is None:
            break
        limbus = geometry.limbus
        misfit = (limbus.distance_to(around) + abs(limbus.radius - around.radius)) / around.radius
        if misfit < (care.good_fit if passes < MOST_PASSES else GREATEST_MISFIT):
            return geometry if geometry.evidence >= care.least_evidence else None
        around = limbus
    return None


def _diameters(frame: Frame, least: float) -> tuple[float, float]:
    return max(least, max(frame.shape) / FRAME_IN_IRISES), GREATEST_DIAMETER


def _view_about(frame: Frame, iris: Sighting) -> tuple[Frame, tuple[int, int]]:
    """A copy, which outlives a camera's buffer, and its corner."""
    if max(frame.shape) <= CLOSE_UP_SIDE:
        return frame.copy(), (0, 0)
    width, height = (round(side * max(1, iris.radius / VIEW_IRIS_RADIUS)) for side in VIEW_SIZE)
    left = max(0, min(round(iris.x - width / 2), frame.shape[1] - width))
    top = max(0, min(round(iris.y - height / 2), frame.shape[0] - height))
    return frame[top : top + height, left : left + width].copy(), (top, left)
