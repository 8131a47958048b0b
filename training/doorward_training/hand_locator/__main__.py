"""python -m doorward_training.hand_locator DIR"""

import typer

from doorward_training.extra import require_train_extra
from doorward_training.hand_locator.stock import Stock
from doorward_training.locator.options import Effort, Folder, Seed


def train_hand_locator(folder: Folder, seed: Seed = 0, effort: Effort = 1) -> None:
    """Train the networks that locate a hand, on drawn hands. The defaults made the ones that ship."""
    require_train_extra("tensorflow")
    from doorward_training.hand_locator.networks import FINDER, OUTLINER
    from doorward_training.locator.learning import train_all

    train_all(FINDER, OUTLINER, Stock, folder, seed, effort)


if __name__ == "__main__":
    typer.run(train_hand_locator)
