"""Batches for the deployed recipe: for each of several hands, a capture as enrolled and another as at a kiosk."""

from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from doorward.models.arrays import Matrix
from doorward.models.palm_inputs import INPUTS
from doorward.palm.region import PATCH_SIDE
from doorward.traits import Patch
from doorward_training.methods import Examples

HANDS = 24
"""In a batch, at most."""
POSE_TURN, POSE_ZOOM = 0.35, 0.15
"""Radians beyond a quarter turn, and the log of a scale, by which a whole batch is moved at most."""
SHIFT, STRETCH, BEND = 0.003, 0.008, 0.01
"""Spreads of one capture's own shift, linear distortion and local bending, as shares of the palm's side."""
BLOTCHES = 2.0
"""The largest spread of uneven light, in units of the palm's own fine relief."""
ALIGNMENT_MARGIN = 8
"""Pixels of the texture map by which two captures of a hand may be shifted."""


@dataclass(frozen=True)
class Wear:
    blur: float
    """The largest sigma, in pixels."""
    grain: float
    """The largest spread of noise, in units of the palm's own fine relief."""
    specks: int
    """The most specks of dirt."""


ENROLLED, NOISY, DIRTY = Wear(1.2, 1.5, 0), Wear(2.2, 24.0, 0), Wear(1.2, 4.0, 500)
PROBE_WEAR = {"alexnet": NOISY, "vgg16": NOISY, "vgg19": DIRTY}
"""Fine lines cannot be seen under heavy noise. Their network would only learn to blur them."""
SPECK_DEPTH, SPECK_SIGMAS = 12.0, (0.5, 1.3)
"""The mean darkness of a speck, in units of the palm's own fine relief, and its size in pixels."""


@dataclass(frozen=True)
class Capture:
    grey: Matrix
    valid: Matrix
    relief: float
    """The median fine detail, in grey levels."""
    placing: Matrix
    """The affine map from its hand's first capture to this one, about their centres and in shares of a side."""


class Pairs:
    def __init__(self, examples: Examples, seed: int) -> None:
        self._seed = seed
        self._hands: list[list[Capture]] = []
        for hand in range(examples.labels.max() + 1):
            own = [examples.patches[number] for number in np.flatnonzero(examples.labels == hand).tolist()]
            self._hands.append([_capture(own[0], patch) for patch in own])
        along = np.linspace(-0.5, 0.5, PATCH_SIDE, dtype=np.float32)
        self._grid = np.dstack(np.meshgrid(along, along))

    def batch(self, number: int) -> list[Matrix]:
        """Each network's inputs. Rows 2n and 2n + 1 show one hand, aligned. The same number gives the same batch."""
        random = np.random.default_rng([self._seed, number])
        # A turned or mirrored palm is as good as a new one. The hands of a batch all move alike, so that
        # what strangers share, such as the main creases, still lines up and is learnt to be worthless.
        pose = _pose(random)
        inputs: dict[str, list[Matrix]] = {name: [] for name in INPUTS}
        for hand in random.permutation(len(self._hands))[:HANDS]:
            chosen = random.choice(len(self._hands[hand]), 2, replace=False)
            first, second = (self._moved(self._hands[hand][one], pose, random) for one in chosen)
            enrolled, probes = (
                _worn(first, ENROLLED, random),
                {wear: _worn(second, wear, random) for wear in (NOISY, DIRTY)},
            )
            for name, kind in INPUTS.items():
                inputs[name] += kind.of(enrolled), kind.of(probes[PROBE_WEAR[name]])
        return [np.stack(maps) for maps in inputs.values()]

    def _moved(self, capture: Capture, pose: Matrix, random: np.random.Generator) -> Capture:
        own = _affine(np.eye(2) + random.normal(0, STRETCH, (2, 2)), random.normal(0, SHIFT, 2))
        points = cv2.transform(self._grid, (capture.placing @ pose @ own)[:2]) + BEND * _smooth(random, 4, 2)
        across, down = cv2.split((points + 0.5) * (len(capture.grey) - 1))
        grey = cv2.remap(capture.grey, across, down, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        valid = cv2.remap(capture.valid, across, down, cv2.INTER_NEAREST)
        return replace(capture, grey=np.asarray(grey, np.float32), valid=np.asarray(valid, np.float32))


def _worn(capture: Capture, wear: Wear, random: np.random.Generator) -> Patch:
    faults = random.uniform(0, wear.grain) * random.standard_normal(capture.grey.shape, np.float32)
    faults += random.uniform(0, BLOTCHES) * _smooth(random, 12, 1)
    if wear.specks:
        faults -= _specks(random, int(wear.specks * random.random() ** 2))
    seen = cv2.GaussianBlur(capture.grey, (11, 11), random.uniform(0.1, wear.blur)) + capture.relief * faults
    return Patch(np.rint(seen).clip(0, 255).astype(np.uint8), capture.valid > 0)


def _specks(random: np.random.Generator, count: int) -> Matrix:
    points, sigma = np.zeros((PATCH_SIDE, PATCH_SIDE), np.float32), random.uniform(*SPECK_SIGMAS)
    points.flat[random.integers(points.size, size=count)] = random.exponential(SPECK_DEPTH, count)
    return np.asarray(cv2.GaussianBlur(points, (7, 7), sigma) * (2 * np.pi * sigma**2), np.float32)


def _capture(first: Patch, patch: Patch) -> Capture:
    grey = patch.grey.astype(np.float32)
    smooth = cv2.GaussianBlur(grey, (5, 5), 0.6)
    relief = float(np.median(np.abs(smooth - cv2.blur(smooth, (5, 5)))[::3, ::3]))
    return Capture(grey, patch.valid.astype(np.float32), relief, _placing(first, patch))


def _placing(first: Patch, patch: Patch) -> Matrix:
    """The door tries poses itself. Left to bridge them, a network would learn to blur."""
    ours, theirs = (cv2.GaussianBlur(INPUTS["alexnet"].of(one), (5, 5), 1) for one in (first, patch))
    inner = np.s_[ALIGNMENT_MARGIN:-ALIGNMENT_MARGIN]
    best = cv2.minMaxLoc(cv2.matchTemplate(theirs, ours[inner, inner], cv2.TM_CCORR))[3]
    warp = _affine(np.eye(2), np.subtract(best, ALIGNMENT_MARGIN))
    # If it does not converge, the shift is the best that is known.
    with suppress(cv2.error):
        warp[:2] = cv2.findTransformECC(ours, theirs, warp[:2].copy(), cv2.MOTION_AFFINE)[1]
    pixels = _affine(len(ours) * np.eye(2), np.full(2, (len(ours) - 1) / 2))
    return np.asarray(np.linalg.inv(pixels) @ warp @ pixels, np.float32)


def _affine(linear: ArrayLike, shift: ArrayLike) -> Matrix:
    return np.vstack([np.column_stack([linear, shift]), (0, 0, 1)]).astype(np.float32)


def _pose(random: np.random.Generator) -> Matrix:
    angle = np.pi / 2 * random.integers(4) + random.uniform(-POSE_TURN, POSE_TURN)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    scales = np.exp(random.uniform(-POSE_ZOOM, POSE_ZOOM, 2)) * (random.choice((-1, 1)), 1)
    return _affine(turn * scales, (0, 0))


def _smooth(random: np.random.Generator, knots: int, channels: int) -> Matrix:
    values = random.standard_normal((knots, knots, channels), np.float32)
    return np.asarray(cv2.resize(values, (PATCH_SIDE, PATCH_SIDE), interpolation=cv2.INTER_CUBIC), np.float32)
