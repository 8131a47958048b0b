"""A few real eyes from each sensor, where the research sets are laid out."""

import cv2
import numpy as np
import pytest

from doorward import iris
from doorward.images import read_image
from doorward.traits import Hint
from doorward_training.degradations import veil
from real_images import real_images

EYES = 40


@pytest.fixture(scope="module", params=["casia-v1", "casia-interval", "casia-lamp", "mmu"])
def pairs(request):
    """An enrolled frame and a probe frame of each eye."""
    enrolled, probes = (
        {file.parent.name: file for file in reversed(real_images(request.param, part))}
        for part in ("enrol", "probe")
    )
    eyes = sorted(enrolled.keys() & probes.keys())[:EYES]
    return [(read_image(enrolled[eye]), read_image(probes[eye])) for eye in eyes]


def templates(frames):
    return np.stack([iris.read(frame).template for frame in frames])


def tilted(frame):
    turn = cv2.getRotationMatrix2D((frame.shape[1] / 2, frame.shape[0] / 2), 15, 1)
    return cv2.warpAffine(frame, turn, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def test_real_eyes_need_no_advice(pairs):
    assert [iris.read(probe).hint for _, probe in pairs] == [None] * len(pairs)


def test_eyes_behind_a_shining_lens_need_no_advice(pairs):
    results = [iris.read(veil(probe, 0.4, None)) for _, probe in pairs[:16]]
    assert [one if isinstance(one, Hint) else one.hint for one in results] == [None] * len(results)


def test_tilted_members_match_and_strangers_do_not(pairs):
    enrolled, probes = zip(*pairs, strict=True)
    scores = iris.score(templates(map(tilted, probes)), templates(enrolled))
    same = np.eye(len(pairs), dtype=bool)
    assert np.mean(scores[same] >= 4) >= 0.95
    assert np.mean(scores[~same] >= 2) < 0.03
    assert scores[~same].max() < 5


def test_strangers_smeared_by_the_same_motion_stay_strangers(pairs):
    smear = round(iris.read(pairs[0][0]).figures["iris_diameter"] / 14), 1
    enrolled, probes = (templates(cv2.blur(f, smear) for f in frames) for frames in zip(*pairs, strict=True))
    strangers = iris.score(probes, enrolled)[~np.eye(len(pairs), dtype=bool)]
    assert np.mean(strangers >= 2) < 0.03
    assert strangers.max() < 5


@pytest.mark.parametrize("name", ["casia-palm", "close-palm", "polyu"])
def test_a_hand_is_no_eye(name):
    files = real_images(name, "probe")
    results = [iris.read(read_image(file)) for file in files[:: len(files) // 25]]
    readings = [one for one in results if not isinstance(one, Hint)]
    # About one palm region in forty gives a reading, which the door must refuse.
    assert len(readings) <= 2 * (name == "polyu") and all(one.hint for one in readings)
