"""The examples that the hand locator learns from."""

import numpy as np

from doorward.network import OUTLINER_FILE, run_network
from doorward.palm.outliner import PALM_CELLS
from doorward.traits import Trait
from doorward_training.hand_locator.examples import FIELD_VALUES, SKIN_VALUES, outline_example
from doorward_training.hand_locator.stock import Stock
from doorward_training.locator.examples import batch


def examples(make, seed, count):
    chance = np.random.default_rng(seed)
    return batch(make, chance, Stock(chance), count)


def test_the_shipped_outliner_gives_the_answers_that_the_examples_ask_for():
    crops, answers = examples(outline_example, 5, 200)
    _, fields, summaries = np.split(answers, (SKIN_VALUES, SKIN_VALUES + FIELD_VALUES), axis=1)
    outputs = [run_network(Trait.PALM, OUTLINER_FILE, crop.astype(np.int8)) for crop in crops]
    is_hand = summaries[:, 0] == 1
    assert 0.6 < is_hand.mean() < 0.85
    assert np.mean([summary[0] > 0 for _, _, summary in outputs] == is_hand) > 0.95
    errors = np.abs([field[PALM_CELLS].ravel() for _, field, _ in outputs] - fields)[is_hand]
    assert np.median(errors) < 0.5 * np.median(np.abs(fields[is_hand]))
