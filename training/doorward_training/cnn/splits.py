"""The paper's data: how images are cropped, split and augmented."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numpy.typing import NDArray

from doorward.errors import InputError
from doorward.palm.locate import locate
from doorward.palm.region import cut_region
from doorward.traits import Frame, Hint
from doorward_training.cnn.fists import fist_patch
from doorward_training.folders import Labelled

Indices = NDArray[np.intp]

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.1
"""Of each person's images, and at least one. Validation sets the learning rate, so it is not the test."""
COPIES = 5
"""Of each image, one of them as it is: the paper grew 1,104 images to 5,520."""
TURN = 10.0
SHEAR = 5.0
"""Degrees, at most. The paper names its augmentations but not their ranges."""
SHIFT = 0.05
ZOOM = 0.1
BRIGHTNESS = 0.2


class Shows(StrEnum):
    FISTS = "fists"
    PALMS = "palms"
    REGIONS = "regions"


class By(StrEnum):
    IMAGE = "image"
    SESSION = "session"
    LEAKY = "leaky"
    """As in the authors' notebooks: augmented before the split, which is dealt afresh for every epoch."""


@dataclass(frozen=True)
class Split:
    """Places in a list of images."""

    train: Indices
    validation: Indices
    test: Indices

    def with_copies(self) -> "Split":
        """Places in what `copied` makes of the images."""
        parts = self.train, self.validation, self.test
        return Split(*((COPIES * part[:, None] + np.arange(COPIES)).ravel() for part in parts))

    def dealt_afresh(self, random: np.random.Generator) -> "Split":
        """Parts of the same sizes, drawn from all three."""
        places = random.permutation(np.concatenate([self.train, self.validation, self.test]))
        return Split(*np.split(places, np.cumsum([self.train.size, self.validation.size])))


def split(images: Sequence[Labelled], by: By, seed: int) -> Split:
    """People with too few images to train and to validate on are left out."""
    random = np.random.default_rng(seed)
    people, sessions = classes(images), np.array([image.session for image in images])
    parts = []
    for person in range(people.max() + 1):
        own = random.permutation(np.flatnonzero(people == person))
        if by is By.SESSION:
            later = sessions[own] > sessions.min()
            test, rest = own[later], own[~later]
        else:
            test, rest = np.split(own, [max(1, round(TEST_SHARE * own.size))])
        validation, train = np.split(rest, [max(1, round(VALIDATION_SHARE * rest.size))])
        if train.size:
            parts.append((train, validation, test))
    if sum(test.size > 0 for _, _, test in parts) < 2:
        sessions_needed = "two images in the first session and one in a later session"
        need = sessions_needed if by is By.SESSION else "three images"
        raise InputError(f"--split {by} needs at least two people with {need}")
    return Split(*(np.concatenate(part) for part in zip(*parts, strict=True)))


def classes(images: Sequence[Labelled]) -> Indices:
    """One for each person, as in the paper, whose flips make a left hand look like a right."""
    return np.unique([image.person for image in images], return_inverse=True)[1]


def crop(frame: Frame, shows: Shows, side: int) -> Frame | None:
    if shows is Shows.FISTS:
        if (fist := fist_patch(frame, side)) is None:
            return None
        frame = fist.grey
    elif shows is not Shows.REGIONS:
        if isinstance(hand := locate(frame), Hint):
            return None
        frame = np.rint(cut_region(frame, hand, side).pixels).astype(np.uint8)
    method = cv2.INTER_AREA if min(frame.shape) > side else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(frame, (side, side), interpolation=method), np.uint8)


def copied(images: NDArray[np.uint8], seed: int) -> NDArray[np.uint8]:
    """Each image, followed by its augmented copies."""
    random = np.random.default_rng(seed)
    return np.stack(
        [augmented(image, random) if copy else image for image in images for copy in range(COPIES)]
    )


def augmented(image: Frame, random: np.random.Generator) -> Frame:
    """Turned, shifted both ways, sheared, zoomed, perhaps flipped, and lit differently."""
    side = len(image)
    turn, shear = np.radians(random.uniform(-1, 1, 2) * (TURN, SHEAR))
    linear = np.array([[np.cos(turn), -np.sin(turn + shear)], [np.sin(turn), np.cos(turn + shear)]])
    linear *= random.uniform(1 - ZOOM, 1 + ZOOM, 2) * (random.choice((-1, 1)), 1)
    centre = np.full(2, (side - 1) / 2)
    offset = centre - linear @ centre + side * random.uniform(-SHIFT, SHIFT, 2)
    moved = cv2.warpAffine(
        image, np.column_stack([linear, offset]), (side, side), borderMode=cv2.BORDER_REPLICATE
    )
    return np.asarray(
        cv2.convertScaleAbs(moved, alpha=random.uniform(1 - BRIGHTNESS, 1 + BRIGHTNESS)), np.uint8
    )
