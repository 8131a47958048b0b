"""The drawings that the eye locator learns from."""

import cv2
import numpy as np
import pytest

from doorward.iris import finder, outline
from doorward.simulation.synthetic.eye.painting import UNIT
from doorward.simulation.synthetic.eye.scenes import draw_close_up, draw_open_eye, draw_shut_eye
from doorward_training.locator.album import Album
from doorward_training.locator.decoys import draw_decoy
from doorward_training.locator.examples import FINDER_RADII, batch, finder_example, outline_example


def examples(make, seed, count):
    chance = np.random.default_rng(seed)
    return batch(make, chance, Album(chance), count)


def test_the_truth_has_a_darker_pupil_inside_an_iris_of_the_canvass_unit():
    chance = np.random.default_rng(0)
    darker = []
    for _ in range(40):
        drawing = draw_open_eye(chance)
        pupil, iris, opening, clear = np.moveaxis(drawing.maps > 127, 2, 0)
        assert not (pupil & ~iris).any() and not (clear & ~opening).any()
        assert 0.65 < iris.sum() / (np.pi * (UNIT / 2) ** 2) < 1.02
        grey = cv2.resize(drawing.image, pupil.shape[::-1], interpolation=cv2.INTER_AREA)
        if (pupil & clear).any():
            darker.append(np.median(grey[pupil & clear]) < np.median(grey[iris & ~pupil & clear]))
    assert np.mean(darker) > 0.85


def test_a_close_up_has_a_larger_iris_and_the_other_drawings_have_none():
    chance = np.random.default_rng(0)
    for _ in range(20):
        assert (draw_close_up(chance).maps[..., 1] > 127).sum() > 1.3 * np.pi * (UNIT / 2) ** 2
        assert draw_shut_eye(chance).maps is draw_decoy(chance).maps is None


def test_examples_are_in_range_and_some_show_no_eye():
    crops, maps = examples(outline_example, 0, 200)
    assert maps.shape[1:] == (48, 48, len(outline.MAPS))
    assert crops.min() >= -128 and crops.max() <= 127 and maps.min() >= 0 and maps.max() <= 1
    assert 0.1 < np.mean(maps.max(axis=(1, 2, 3)) == 0) < 0.4

    _, cells = examples(finder_example, 0, 200)
    radii = np.exp(cells[cells[..., 0] == 1][:, 3]) * finder.CELL
    assert (radii.min(), radii.max()) == pytest.approx(FINDER_RADII, rel=0.1)
