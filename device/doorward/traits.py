"""The values that the iris and palm matchers hand to the rest of the door."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]
"""A grey image, rows by columns."""

Code = NDArray[np.uint8]
"""A template or a coarse code: bytes of a fixed length. Several are stacked as rows."""

Words = NDArray[np.uint64]
"""Bits, 64 at a time."""

Scores = NDArray[np.float64]

Side = Literal["left", "right"]
"""A person's own."""


class Trait(StrEnum):
    IRIS = "iris"
    PALM = "palm"


EYE_OR_HAND = {Trait.IRIS: "eye", Trait.PALM: "hand"}


@dataclass(frozen=True)
class Hint:
    """Why a frame will not do: a stable code for programs, and advice that a person can act on."""

    code: str
    advice: str


@dataclass(frozen=True, eq=False)
class Patch:
    """What trained matchers see: an iris unwrapped to 48x256, pupil at the top, or a palm of 96x96, fingers up."""

    grey: Frame
    valid: NDArray[np.bool_]
    """Where it shows iris, or skin."""


@dataclass(frozen=True)
class Place:
    """Where something was found, in pixels of the frame that was read.

    For an eye this is the limbus's circle. For a hand it is the centre of the palm's square, and half its side.
    """

    x: float
    y: float
    radius: float

    def scaled(self, factor: float) -> "Place":
        return Place(self.x * factor, self.y * factor, self.radius * factor)

    def radii_from(self, other: "Place") -> float:
        """How far it has moved, sideways or in size, in its own radii."""
        return math.dist((self.x, self.y, self.radius), (other.x, other.y, other.radius)) / self.radius


@dataclass(frozen=True)
class Fingers:
    """How a hand is held. Lengths are in spans of its own palm, so distance and tilt change them little."""

    tips: tuple[complex, ...]
    """From the thumb to the little finger, as column + row * 1j in the frame. One outside the frame is a guess."""
    spread: float
    """Sideways from the index fingertip to the little one: about 1.1 when they are together, and 2 when spread."""
    reach: float
    """From the palm to the three long fingers' tips: about 1.7 when they are straight, and below 0 in a fist."""
    side: Side | None
    """None if the picture does not show it clearly."""


@dataclass(frozen=True, eq=False)
class Reading:
    """An eye or a hand that was found in a frame."""

    template: Code
    sample: Frame
    """What enrolment keeps: the whole hand, or a wide view of the eye. It can be read again."""
    figures: Mapping[str, float]
    """The quality measures, by name."""
    quality: float
    """From 0 to 1; ranks the frames of a burst."""
    hint: Hint | None
    """Set when the capture is too poor for the door. The template can still be scored."""
    patch: Callable[[], Patch]
    """Made only when asked for, because the trained matchers run only when a match is in doubt."""
    place: Place
    corner: tuple[int, int] = (0, 0)
    """For an eye: the row and column of the frame at which the sample starts."""
    fingers: Fingers | None = None
    """For a whole hand."""
    outline: tuple[complex, ...] = ()
    """For a whole hand: the corners of the square that is encoded, as column + row * 1j in the frame."""


class Matcher(Protocol):
    """What `doorward.iris` and `doorward.palm` both provide."""

    ENCODER: str
    """Names the template format and everything that shapes it. Stored templates carry it."""
    TEMPLATE_BYTES: int
    COARSE_BYTES: int

    def read(self, frame: Frame) -> Reading | Hint:
        """Find, judge and encode. A bare hint means that nothing was found."""

    def similarity(self, probes: Code, gallery: Code) -> Scores:
        """Uncalibrated likeness, probes by gallery. Each cell depends on its own pair alone."""

    def score(self, probes: Code, gallery: Code) -> Scores:
        """`similarity` as minus log10 of the chance that a stranger's image scores as high."""

    def coarse(self, template: Code) -> Code:
        """The short code that stands for a template in memory."""

    def coarse_similarity(self, probe: Code, codes: Sequence[Words]) -> NDArray[np.float32]:
        """A quick likeness of one template to many coarse codes; strangers lie near 0, with spread near 1.

        The codes are laid out by `doorward.hamming.by_word`.
        """

    def sieve_distances(self, probe: Code, codes: Sequence[Words]) -> NDArray[np.uint16]:
        """Quicker and rougher still: Hamming distances over a few words of those codes."""

    def picture(self, frame: Frame) -> NDArray[np.uint8]:
        """An RGB drawing of what `read` finds in the frame."""
