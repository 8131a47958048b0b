import csv

import numpy as np
import pytest
from PIL import Image

from command import doorward
from doorward import palm
from doorward.images import read_image, to_png
from people import PROBE, write_images

FLAT = to_png(np.full((200, 200), 90, np.uint8))


def compare(trait, root, probes="probes"):
    outcome = doorward(
        "compare", trait, root / "gallery" / trait, root / probes / trait, "--out", root / "out.csv"
    )
    with (root / "out.csv").open(newline="", encoding="utf-8") as file:
        return outcome, list(csv.reader(file))


@pytest.mark.parametrize("trait", ["iris", "palm"])
def test_compare_scores_every_pair_and_each_row_stands_alone(tmp_path, trait):
    write_images(tmp_path / "gallery", trait, [(1, 0), (2, 0)])
    write_images(tmp_path / "probes", trait, [(2, PROBE), (3, PROBE)])
    write_images(tmp_path / "alone", trait, [(2, PROBE)])
    (tmp_path / "probes" / trait / "=flat é.PNG").write_bytes(FLAT)
    outcome, (header, member, stranger, flat) = compare(trait, tmp_path)
    assert (outcome.status, header, flat) == (1, ["probe", "0.png", "1.png"], ["'=flat é.PNG", "", ""])
    assert [float(cell) >= 4 for cell in member[1:] + stranger[1:]] == [False, True, False, False]
    outcome, rows = compare(trait, tmp_path, "alone")
    assert (outcome.status, rows[1]) == (0, member)


def test_compare_suggests_cropped_for_a_palm_region_but_not_for_a_blank_image(tmp_path):
    (hand,) = write_images(tmp_path / "gallery", "palm", [(1, 0)])
    (probe,) = write_images(tmp_path / "probes", "palm", [(1, 1)])
    probe.write_bytes(to_png(palm.read(read_image(hand)).patch().grey[12:-12, 12:-12]))
    assert "--cropped" in compare("palm", tmp_path)[0].err
    probe.write_bytes(FLAT)
    assert "--cropped" not in compare("palm", tmp_path)[0].err


def test_a_damaged_image_leaves_the_old_scores_as_they_were(tmp_path):
    write_images(tmp_path / "gallery", "iris", [(1, 0)])
    write_images(tmp_path / "probes", "iris", [(1, 1)])[0].write_bytes(b"junk")
    (tmp_path / "out.csv").write_text("old")
    outcome, rows = compare("iris", tmp_path)
    assert outcome.is_error_about("0.png") and rows == [["old"]]
    assert {path.name for path in tmp_path.iterdir()} == {"gallery", "probes", "out.csv"}
    image = tmp_path / "gallery" / "iris" / "0.png"
    assert doorward("compare", "iris", image.parent, image.parent, "--out", image).is_error_about(
        "another kind"
    )


@pytest.mark.parametrize("trait", ["iris", "palm"])
def test_inspect_tells_an_eye_from_a_hand_and_draws_it(tmp_path, monkeypatch, trait):
    monkeypatch.chdir(tmp_path)
    (image,) = write_images(tmp_path, trait, [(1, 0)])
    (result,) = doorward("inspect", image, "--json").json
    assert (result["trait"], result["usable"]) == (trait, True) and len(result["figures"]) > 2
    with Image.open("0-inspected.png") as drawing:
        assert np.ptp(np.asarray(drawing), axis=2).max() > 100
    assert doorward("inspect", image, "--out", image).is_error_about("replace")


def test_inspect_says_what_is_wrong(tmp_path):
    (tmp_path / "flat.png").write_bytes(FLAT)
    outcome = doorward("inspect", tmp_path / "flat.png", "--out", tmp_path / "out.png")
    assert outcome.status == 1 and "nothing found" in outcome.out
