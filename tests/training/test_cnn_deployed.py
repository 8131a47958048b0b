"""The palm networks that a door runs, from training to the door's own loader."""

import subprocess
import sys

import cv2
import numpy as np
import pytest

from doorward import palm
from doorward.errors import BundleError, InputError
from doorward.models.cnn import Cnn, vote
from doorward.models.ensemble import best_cosines, shipped_models
from doorward.models.palm_inputs import INPUTS
from doorward.palm.region import PATCH_SIDE
from doorward.recognition.batch import quietly
from doorward.simulation.synthetic.hand import draw_hand
from doorward.traits import Patch, Trait
from doorward_training.cnn.training import train_cnns
from doorward_training.methods import Examples, Run

EVERYWHERE = np.ones((PATCH_SIDE, PATCH_SIDE), bool)


def palms(hands, captures):
    return [palm.read(draw_hand(hand, capture)).patch() for hand in hands for capture in captures]


@pytest.fixture(scope="module")
def examples():
    return Examples(palms(range(10), range(3)), np.repeat(np.arange(10), 3))


@pytest.fixture(scope="module")
def strangers():
    return palms(range(20, 26), [0]), palms(range(20, 26), [1])


@pytest.fixture(scope="module")
def trained(examples, tmp_path_factory):
    pytest.importorskip("tensorflow")
    return train_cnns(examples, Run(1, True, tmp_path_factory.mktemp("checkpoints"), quietly))


def cosines(network, gallery, probes):
    return best_cosines(
        network, *(np.stack([network.embed(one) for one in side]) for side in (probes, gallery))
    )


def test_each_network_tells_apart_hands_that_it_never_saw(trained, strangers):
    assert [one.name for one in trained] == ["alexnet", "vgg16", "vgg19"]
    for one in trained:
        scores = cosines(Cnn(one.name, one.file), *strangers)
        assert scores.diagonal().min() > scores[~np.eye(len(scores), dtype=bool)].max()
        assert one.weights[-1].any(), "the correction starts at zero"


def test_int8_gives_the_float_networks_embeddings(trained, strangers):
    patch = strangers[0][0]
    for one in trained:
        network = Cnn(one.name, one.file)
        embedding, exact = network.embed(patch), one.embed_float(patch)
        assert embedding.shape == network.shape and np.linalg.norm(embedding) == pytest.approx(1, abs=1e-4)
        assert np.linalg.norm(embedding - exact) < 0.1 * np.linalg.norm(exact)


def test_a_run_goes_on_from_the_weights_that_it_is_given(trained, examples, tmp_path):
    start = {one.name: one.weights for one in trained}
    few = Examples(examples.patches[:6], examples.labels[:6])
    for before, after in zip(trained, train_cnns(few, Run(2, True, tmp_path, quietly, start)), strict=True):
        assert 0 < np.abs(after.weights[0] - before.weights[0]).max() < 0.01


def test_files_are_small_and_hold_only_integers(trained):
    from ai_edge_litert.interpreter import Interpreter

    assert sum(len(one.file) for one in trained) < 7e6
    for one in trained:
        tensors = Interpreter(model_content=one.file).get_tensor_details()
        assert {tensor["dtype"] for tensor in tensors} <= {np.int8, np.int32}


@pytest.mark.parametrize(
    "move, names",
    [
        ([[1, 0, 0], [0, 1, 6]], INPUTS),
        ([[1, 0, -6], [0, 1, -3]], INPUTS),
        ([[1, 0.1, -5], [0, 1, 0]], INPUTS),
        ([[1, 0, 0], [0, 0.75, 12]], ["vgg16"]),
    ],
)
def test_a_palm_placed_aside_or_tilted_is_found_by_another_pose(strangers, move, names):
    patch = strangers[0][0]
    grey, valid = (
        cv2.warpAffine(np.uint8(plane), np.float32(move), (PATCH_SIDE, PATCH_SIDE))
        for plane in vars(patch).values()
    )
    for network in map(shipped_models().ensembles[Trait.PALM].embedders.get, names):
        own, *others = cosines(network, strangers[0], [Patch(grey, valid > 0)])[0]
        assert own > 1.4 * max(others)


@pytest.mark.parametrize("grey, valid", [(0, True), (128, True), (255, True), (128, False)])
def test_a_blank_patch_resembles_nothing(trained, grey, valid):
    blank = Patch(np.full((PATCH_SIDE, PATCH_SIDE), grey, np.uint8), EVERYWHERE & valid)
    assert not any(Cnn(one.name, one.file).embed(blank).any() for one in trained)


def test_an_interrupted_run_goes_on_to_the_same_networks(trained, examples, tmp_path):
    begun_at = []

    def interrupting(steps, doing):
        begun_at.append(steps[0])
        yield from steps if len(begun_at) > 1 else steps[:-3]
        if len(begun_at) == 1:
            raise KeyboardInterrupt

    run = Run(1, True, tmp_path, interrupting)
    with pytest.raises(KeyboardInterrupt):
        train_cnns(examples, run)
    resumed = train_cnns(examples, run)
    assert begun_at[1] > 0
    for one, other in zip(trained, resumed, strict=True):
        assert one.curves == other.curves
        assert np.array_equal(*(Cnn(run.name, run.file).embed(examples.patches[0]) for run in (one, other)))


def test_a_damaged_checkpoint_is_named(trained, examples, tmp_path):
    (tmp_path / "cnns.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match=r"cnns\.npz"):
        train_cnns(examples, Run(1, True, tmp_path, quietly))


def test_one_hand_is_too_few(trained, examples, tmp_path):
    with pytest.raises(InputError, match="two hands"):
        train_cnns(Examples(examples.patches[:3], examples.labels[:3]), Run(1, True, tmp_path, quietly))


def test_bytes_that_are_no_network_are_refused(trained):
    whole = trained[0].file
    for file in (b"", b"not a model at all", whole[:100], whole[: len(whole) // 2]):
        with pytest.raises(BundleError):
            Cnn("alexnet", file)


def test_the_door_runs_a_network_silently_and_without_tensorflow(trained):
    script = (
        "import sys, doorward_training.cnn.command, doorward_training.cnn.training\n"
        "from doorward.models.cnn import Cnn\n"
        "Cnn('alexnet', sys.stdin.buffer.read())\n"
        "print('tensorflow' in sys.modules)"
    )
    ran = subprocess.run(
        [sys.executable, "-c", script], input=trained[0].file, capture_output=True, check=True
    )
    assert (ran.stdout, ran.stderr) == (b"False\n", b"")


def test_dimmer_light_hardly_changes_the_input(strangers):
    patch = strangers[0][0]
    dim = Patch(np.rint(patch.grey * 0.6).astype(np.uint8), patch.valid)
    for kind in INPUTS.values():
        assert np.corrcoef(kind.of(patch).ravel(), kind.of(dim).ravel())[0, 1] > 0.9


def test_two_networks_outvote_a_surer_one():
    assert vote(["ana", "bo", "bo"], [0.99, 0.2, 0.1]) == "bo"


def test_confidence_settles_a_three_way_tie():
    assert vote(["ana", "bo", "cy"], [0.3, 0.5, 0.4]) == "bo"
