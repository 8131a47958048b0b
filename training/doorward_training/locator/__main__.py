"""python -m doorward_training.locator DIR"""

import typer

from doorward_training.extra import require_train_extra
from doorward_training.locator.album import Album
from doorward_training.locator.options import Effort, Folder, Seed


def train_locator(folder: Folder, seed: Seed = 0, effort: Effort = 1) -> None:
    """Train the networks that locate an eye, on drawn eyes. The defaults made the ones that ship."""
    require_train_extra("tensorflow")
    from doorward_training.locator.learning import train_all
    from doorward_training.locator.networks import FINDER, OUTLINER

    train_all(FINDER, OUTLINER, Album, folder, seed, effort)


if __name__ == "__main__":
    typer.run(train_locator)
