"""Real hands, where the research sets are laid out."""

import cv2
import numpy as np
import pytest

from doorward import palm
from doorward.hamming import by_word
from doorward.images import read_image
from doorward.traits import Hint, Reading
from real_images import real_images


def read_set(name, part, step, read):
    files = real_images(name, part)[::step]
    return np.array([file.parent.name for file in files]), [read(read_image(file)) for file in files]


def stacked(readings):
    return np.stack([reading.template for reading in readings])


@pytest.mark.parametrize(
    ("name", "step", "read"),
    [("casia-palm", 3, palm.read), ("close-palm", 1, palm.read), ("polyu", 24, palm.read_region)],
)
def test_a_score_of_four_admits_members_and_hardly_a_stranger(name, step, read):
    enrolled_names, enrolled = read_set(name, "enrol", step, read)
    probe_names, probes = read_set(name, "probe", step, read)
    same = np.equal.outer(probe_names, enrolled_names)
    scores = palm.score(stacked(probes), stacked(enrolled))
    assert not any(reading.hint for reading in enrolled + probes)
    assert np.mean(scores[same] >= 4) >= 0.98
    assert np.sum(scores[~same] >= 4) <= 2


@pytest.mark.parametrize("sigma", [4, 12])
def test_blurred_strangers_do_not_match_each_other(sigma):
    _, results = read_set(
        "casia-palm", "probe", 3, lambda frame: palm.read(cv2.GaussianBlur(frame, (0, 0), sigma))
    )
    templates = stacked([result for result in results if isinstance(result, Reading)])
    scores = palm.score(templates, templates)
    assert scores[~np.eye(len(templates), dtype=bool)].max() < 4.5


def test_noisy_palms_are_accepted_and_match_their_owners_and_not_each_other():
    random = np.random.default_rng(0)

    def read_noisy(frame):
        return palm.read((frame + random.normal(0, 10, frame.shape)).clip(0, 255).astype(np.uint8))

    _, enrolled = read_set("casia-palm", "enrol", 6, palm.read)
    _, noisy = read_set("casia-palm", "probe", 6, read_noisy)
    templates = stacked(noisy)
    own = palm.score(templates, stacked(enrolled)).diagonal()
    assert np.mean([one.hint is None and score >= 4 for one, score in zip(noisy, own, strict=True)]) >= 0.85
    assert palm.score(templates, templates)[~np.eye(len(noisy), dtype=bool)].max() < 4.5


def test_coarse_likeness_is_standardised_and_shortlists_members():
    enrolled_names, enrolled = read_set("casia-palm", "enrol", 1, palm.read)
    probe_names, probes = read_set("casia-palm", "probe", 3, palm.read)
    codes = np.stack([palm.coarse(template) for template in stacked(enrolled)])
    likeness = np.stack([palm.coarse_similarity(template, by_word(codes)) for template in stacked(probes)])
    same = np.equal.outer(probe_names, enrolled_names)
    assert likeness[~same].mean() == pytest.approx(0, abs=0.2)
    assert likeness[~same].std() == pytest.approx(1, abs=0.15)
    assert np.mean(np.where(same, likeness, 0).max(axis=1) > 3.09) >= 0.95


def test_most_frames_from_a_pi_are_accepted():
    _, results = read_set("pi-noir", "probe", 2, palm.read)
    assert np.mean([isinstance(result, Reading) and not result.hint for result in results]) >= 0.8


def test_an_open_hand_under_a_narrow_lamp_is_accepted():
    assert palm.read(read_image(real_images("pi-noir", "probe")[48])).hint is None


@pytest.mark.parametrize("name", ["casia-v1", "casia-interval"])
def test_an_eye_is_not_a_hand(name):
    _, results = read_set(name, "probe", 40, palm.read)
    assert all(isinstance(result, Hint) for result in results)


def test_bare_skin_is_seldom_taken_for_a_hand():
    _, results = read_set("polyu", "probe", 6, lambda frame: palm.read(cv2.resize(frame, (512, 512))))
    assert sum(isinstance(result, Reading) for result in results) <= 2
