from itertools import pairwise

import cv2
import numpy as np
import pytest

from doorward import iris
from doorward.images import read_image
from doorward.iris.location import locate
from doorward.recognition.liveness import EyeSample, FrameMemory, baseline, moving_part_matches, reflex
from doorward.simulation.synthetic.eye import draw_eye
from real_images import real_images


def closed(frame, share, unevenness=1.0):
    """The eye with its pupil's radius scaled. With an unevenness over 1, the outer iris hardly follows."""
    geometry = locate(frame).geometry
    pupil, limbus = geometry.pupil, geometry.limbus
    xs, ys = np.meshgrid(np.arange(frame.shape[1]) - pupil.x, np.arange(frame.shape[0]) - pupil.y)
    radius = np.hypot(xs, ys) + 1e-6
    depths = np.linspace(0, 1, 20)
    rest = pupil.radius + depths * (limbus.radius - pupil.radius)
    moved = rest - (1 - share) * pupil.radius * (1 - depths) ** unevenness
    stretch = np.interp(radius, (0, *moved, 1e4), (0, *rest, 1e4)) / radius
    maps = (np.float32(pupil.x + xs * stretch), np.float32(pupil.y + ys * stretch))
    return cv2.remap(frame, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def cut_out(frame, share, behind=None, hole=0.0):
    """A print, with a living eye behind a hole that takes the pupil and this share of the iris's depth.

    Unless it is given, that eye looks just like the print.
    """
    behind = frame if behind is None else behind
    ours, theirs = locate(frame).geometry, locate(behind).geometry.pupil
    pupil, scale = ours.pupil, theirs.radius / ours.pupil.radius
    xs, ys = np.meshgrid(np.arange(frame.shape[1]) - pupil.x, np.arange(frame.shape[0]) - pupil.y)
    maps = (np.float32(theirs.x + xs * scale), np.float32(theirs.y + ys * scale))
    within = np.hypot(xs, ys) < pupil.radius + hole * (ours.limbus.radius - pupil.radius)
    return np.where(within, cv2.remap(closed(behind, share), *maps, cv2.INTER_LINEAR), frame)


def taken(frame, rng, tilt=1.0, at=0.0):
    """As a camera would take it from someone who sways and leans. None if the door would not use it."""
    matrix = cv2.getRotationMatrix2D(
        np.divide(frame.shape[::-1], 2), rng.uniform(-1, 1), rng.uniform(0.96, 1.04)
    )
    matrix[1] *= tilt
    matrix[:, 2] += rng.uniform(-4, 4, 2)
    moved = cv2.warpAffine(frame, matrix, frame.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    blurred = cv2.GaussianBlur(moved, (0, 0), rng.uniform(0.4, 1.2))
    eye = locate(np.uint8((blurred + rng.normal(0, 2, frame.shape)).clip(0, 255)))
    reading = eye and iris.read_eye(eye)
    return EyeSample(at, eye, reading) if reading and not reading.hint else None


def answers(before, after, rng, tilt=1.0):
    one, other = taken(before, rng), taken(after, rng, tilt)
    return bool(one and other and reflex(one, other))


def eyes(source, count=12):
    if source == "drawn":
        return [draw_eye(identity, 0, 0.45) for identity in range(3)]
    files = real_images(source, "probe")
    return [read_image(file) for file in files[:: len(files) // count][:count]]


SOURCES = ["drawn", "casia-interval", "casia-lamp"]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("share", "unevenness"), [(0.9, 1), (0.72, 1), (0.8, 2)])
def test_an_iris_that_follows_its_pupil_is_alive(source, share, unevenness):
    rng = np.random.default_rng(0)
    passed = [answers(frame, closed(frame, share, unevenness), rng) for frame in eyes(source)]
    assert np.mean(passed) > 0.8


@pytest.mark.parametrize("source", SOURCES)
def test_a_living_pupil_behind_a_print_is_no_reflex(source):
    rng = np.random.default_rng(0)
    for frame in eyes(source):
        assert not answers(frame, cut_out(frame, rng.uniform(0.7, 0.92)), rng)


@pytest.mark.parametrize("source", SOURCES)
def test_tilting_a_print_or_its_cut_out_is_no_reflex(source):
    rng = np.random.default_rng(0)
    for frame in eyes(source):
        assert not answers(frame, frame, rng, tilt=rng.uniform(0.7, 0.95))
        assert not answers(frame, cut_out(frame, 0.8), rng, tilt=rng.uniform(0.7, 0.95))


def with_limbus_moved(frame, share):
    """Only the edge moves outwards, as it seems to when the focus or the light changes."""
    limbus = locate(frame).geometry.limbus
    xs, ys = np.meshgrid(np.arange(frame.shape[1]) - limbus.x, np.arange(frame.shape[0]) - limbus.y)
    stretch = np.interp(np.hypot(xs, ys) / limbus.radius, (0.9, 0.97), (1, 1 / share))
    maps = (np.float32(limbus.x + xs * stretch), np.float32(limbus.y + ys * stretch))
    return cv2.remap(frame, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize("source", SOURCES)
def test_a_limbus_that_seems_to_move_gives_a_cut_out_no_reflex(source):
    rng = np.random.default_rng(0)
    for frame in eyes(source, 6):
        for share in (1.04, 1.06):
            assert not answers(frame, with_limbus_moved(cut_out(frame, 0.95), share), rng)


def with_window_edges(frame, geometry, inwards):
    """What is left of a window's reflection, beside the pupil, when taking it away was not quite right."""
    pupil, depth = geometry.pupil, geometry.limbus.radius - geometry.pupil.radius
    edges = np.ones(frame.shape, np.float32)
    for out in (0.2, 0.45):
        x = round(pupil.x + pupil.radius + (out - inwards) * depth)
        cv2.line(edges, (x, round(pupil.y - depth)), (x, round(pupil.y + depth)), 0.6, 3)
    return np.uint8(frame * cv2.GaussianBlur(edges, (0, 0), 1.5))


@pytest.mark.parametrize("source", SOURCES)
def test_the_edges_of_a_reflection_that_moves_give_a_cut_out_no_reflex(source):
    rng = np.random.default_rng(0)
    for frame in eyes(source, 6):
        geometry = locate(frame).geometry
        for inwards in (0.04, 0.07):
            before = with_window_edges(frame, geometry, 0)
            assert not answers(before, with_window_edges(cut_out(frame, 0.92), geometry, inwards), rng)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("hole", [0.15, 0.3, 0.5])
def test_a_strangers_iris_in_a_wide_hole_does_not_pass_for_the_print_around_it(source, hole):
    rng = np.random.default_rng(0)
    for frame, other in pairwise(eyes(source, 6)):
        enrolled = iris.read(frame).template[None]
        assert moving_part_matches([iris.read(closed(frame, 0.8))], enrolled)
        before, after = (taken(cut_out(frame, share, other, hole), rng) for share in (1.0, 0.8))
        if before and after and reflex(before, after):
            assert not moving_part_matches([before.reading, after.reading], enrolled)


def test_another_iris_with_a_smaller_pupil_is_no_reflex():
    rng = np.random.default_rng(0)
    assert not answers(draw_eye(0, 0, 0.45), draw_eye(1, 0, 0.36), rng)


def test_a_pupil_that_closes_sooner_than_a_living_one_could_is_its_own_baseline():
    rng, wide, narrow = np.random.default_rng(0), draw_eye(0, 0, 0.45), draw_eye(0, 0, 0.36)
    late = taken(narrow, rng, at=0.6)
    for early, alive in ((wide, True), (narrow, False)):
        samples = [taken(wide, rng, at=-0.1), taken(early, rng, at=0.1), late]
        assert reflex(baseline(samples, flash_at=0.0), late) == alive


def test_an_eye_that_is_first_read_during_the_flash_must_contract_from_there():
    rng = np.random.default_rng(0)
    first = taken(draw_eye(0, 0, 0.42), rng, at=0.35)
    assert baseline([first], flash_at=0.0) is None
    for dilation, alive in ((0.36, True), (0.42, False)):
        late = taken(draw_eye(0, 0, dilation), rng, at=0.6)
        assert reflex(baseline([first, late], flash_at=0.0), late) == alive


def test_real_pupils_that_a_lamp_has_contracted_pass():
    """These pairs are separate photographs, so their irises stretch as real ones do."""
    by_eye = {}
    for file in real_images("casia-lamp", "probe")[::3]:
        eye = locate(read_image(file))
        by_eye.setdefault(file.parent, []).append(EyeSample(0.0, eye, iris.read_eye(eye)))
    passed = [
        reflex(before, after)
        for samples in by_eye.values()
        for before in samples
        for after in samples
        if 0.72 < after.reading.figures["dilation"] / before.reading.figures["dilation"] < 0.9
    ]
    assert len(passed) > 20 and np.mean(passed) > 0.83


def test_a_frame_of_an_earlier_visit_is_known():
    one, other = np.random.default_rng(0).integers(0, 9, (2, 99, 99), dtype=np.uint8)
    memory = FrameMemory()
    assert [memory.is_new(frame) for frame in (one, other, one.copy())] == [True, True, False]
