"""What holds for the training of both locators."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from doorward.network import FINDER_FILE, OUTLINER_FILE
from doorward_training.hand_locator import examples as hands
from doorward_training.hand_locator.stock import Stock
from doorward_training.locator import examples as eyes
from doorward_training.locator.album import Album


@pytest.mark.parametrize("make", ["finder_example", "outline_example"])
@pytest.mark.parametrize("module, draw", [(eyes, Album), (hands, Stock)])
def test_a_seed_fixes_the_examples(module, draw, make):
    chances = map(np.random.default_rng, (1, 1, 2))
    first, again, other = (eyes.batch(getattr(module, make), one, draw(one), 8) for one in chances)
    assert all(map(np.array_equal, first, again))
    assert not np.array_equal(first[0], other[0])


@pytest.mark.parametrize("package, trait", [("locator", "iris"), ("hand_locator", "palm")])
def test_the_command_writes_networks_of_the_kind_that_ship(tmp_path, package, trait):
    pytest.importorskip("tensorflow")
    command = [sys.executable, "-m", f"doorward_training.{package}", tmp_path, "--effort", "0.0005"]
    subprocess.run(command, check=True, capture_output=True)

    def ports(file):
        network = Interpreter(model_content=file.read_bytes())
        (picture,) = network.get_input_details()
        assert picture["dtype"] is np.int8 and picture["quantization"] == (1, 0)
        return sorted(one["shape_signature"].tolist() for one in (picture, *network.get_output_details()))

    for name in (FINDER_FILE, OUTLINER_FILE):
        assert ports(tmp_path / name) == ports(files(f"doorward.{trait}") / "weights" / name)
